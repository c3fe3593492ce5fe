package pinned_test

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/pinned"
)

const module = "github.com/berth-scheduler/berth/"

// public is the packages that programs import. The generated one follows the protos, which buf holds.
var public = []string{"clients/go", "clients/cli", "service"}

func TestPinnedGoNames(t *testing.T) {
	packages := importer.ForCompiler(token.NewFileSet(), "gc", openExportData)
	var lines []string
	for _, path := range public {
		// go test then knows that its cached result depends on these files.
		if _, err := os.ReadDir("../../" + path); err != nil {
			t.Fatal(err)
		}
		pkg, err := packages.Import(module + path)
		if err != nil {
			t.Fatal(err)
		}
		for _, line := range exportsOf(pkg) {
			if strings.Contains(line, "internal/") {
				t.Errorf("%s exports an internal type: %s", path, line)
			}
			lines = append(lines, path+": "+line)
		}
	}
	pinned.Check(t, "../../pinned/go.txt", lines)
}

func openExportData(path string) (io.ReadCloser, error) {
	list := exec.Command("go", "list", "-export", "-f", "{{.Export}}", path)
	list.Stderr = os.Stderr
	file, err := list.Output()
	if err != nil {
		return nil, err
	}
	return os.Open(strings.TrimSpace(string(file)))
}

// exportsOf gives a line to each name, field and method, so that adding one changes no other.
func exportsOf(pkg *types.Package) (lines []string) {
	add := func(kind, name string, of types.Type) {
		text := types.TypeString(withoutNames(of), types.RelativeTo(pkg))
		lines = append(lines, fmt.Sprint(kind, " ", name, " ", strings.ReplaceAll(text, module, "")))
	}
	for _, name := range pkg.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		switch object := pkg.Scope().Lookup(name).(type) {
		case *types.Func:
			add("func", name, object.Type())
		case *types.Const:
			add("const", name, object.Type())
		case *types.Var:
			add("var", name, object.Type())
		case *types.TypeName:
			addType(object, add)
		}
	}
	return lines
}

func addType(object *types.TypeName, add func(kind, name string, of types.Type)) {
	name := object.Name()
	named, defined := object.Type().(*types.Named)
	if !defined {
		add("alias", name, types.Unalias(object.Type()))
		return
	}
	for method := range named.Methods() {
		if method.Exported() {
			add("method", name+"."+method.Name(), method.Type())
		}
	}
	fields, isStruct := named.Underlying().(*types.Struct)
	if !isStruct {
		add("type", name, named.Underlying())
		return
	}
	add("struct", name, named)
	for field := range fields.Fields() {
		if field.Exported() {
			add("field", name+"."+field.Name(), field.Type())
		}
	}
}

// withoutNames drops the names of a function's parameters and results, on which no caller depends.
func withoutNames(of types.Type) types.Type {
	signature, isFunc := of.(*types.Signature)
	if !isFunc {
		return of
	}
	unnamed := func(tuple *types.Tuple) *types.Tuple {
		var all []*types.Var
		for v := range tuple.Variables() {
			all = append(all, types.NewParam(token.NoPos, nil, "", withoutNames(v.Type())))
		}
		return types.NewTuple(all...)
	}
	return types.NewSignatureType(nil, nil, nil, unnamed(signature.Params()), unnamed(signature.Results()), signature.Variadic())
}
