package doctest

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/service"
)

const module = "github.com/berth-scheduler/berth"

// importable is what a block of bare statements may use, by name.
var importable = map[string]string{
	"berth": module + "/clients/go", "pb": module + "/gen/berth/v1",
	"durationpb": "google.golang.org/protobuf/types/known/durationpb", "proto": "google.golang.org/protobuf/proto",
	"context": "context", "errors": "errors", "fmt": "fmt", "log": "log", "maps": "maps", "os": "os",
	"slices": "slices", "strings": "strings", "sync": "sync", "time": "time",
}

const aroundStatements = `func main() {
	client, err := berth.Dial("` + grpcAddress + `")
	if err == nil {
		err = statements(context.Background(), client)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func statements(ctx context.Context, client *berth.Client) error {
	{
%s
	}
	return nil
}
`

// buildGo links all the programs into one, with a package for each. An overlay puts them inside this
// module, and so at its versions, without writing to the checkout.
func buildGo(t *testing.T, programs []*sample) launcher {
	folder := t.TempDir()
	overlay := map[string]string{}
	add := func(path, text string) {
		overlay[filepath.Join(root, "docs/doctest/programs", path)] = write(t, folder, fmt.Sprint(len(overlay)), text)
	}
	var imports, entries string
	for _, s := range programs {
		add(s.name()+"/sample.go", goPackage(s))
		add(s.name()+"/entry.go", "package sample\nvar address string\nfunc Main(server string) { address = server; main() }")
		imports += fmt.Sprintf("import %s %q\n", s.name(), module+"/docs/doctest/programs/"+s.name())
		entries += fmt.Sprintf("%q: %[1]s.Main,", s.name())
	}
	add("main.go", "package main\nimport \"os\"\n"+imports+
		"func main() { map[string]func(string){"+entries+"}[os.Args[1]](os.Args[2]) }")
	files, err := json.Marshal(map[string]any{"Replace": overlay})
	check(t, err)
	binary := filepath.Join(folder, "programs")
	run(t, root, "go", "build", "-buildvcs=false", "-ldflags=-s", "-o", binary,
		"-overlay", write(t, folder, "overlay.json", string(files)), "./docs/doctest/programs")
	return func(_ *testing.T, s *sample, server *service.Server) []string {
		return []string{binary, s.name(), server.Addr()}
	}
}

func goPackage(s *sample) string {
	code := fmt.Sprintf("//line %s:%d\n%s", s.page, s.line, s.code)
	if strings.Contains(code, "package main\n") {
		code = strings.Replace(code, "package main\n", "package sample\n", 1)
	} else {
		code = fmt.Sprintf(aroundStatements, code)
		for name, path := range importable {
			if regexp.MustCompile(`[^.\w]` + name + `\.[A-Z]`).MatchString(code) {
				code = fmt.Sprintf("import %s %q\n%s", name, path, code)
			}
		}
		code = "package sample\n" + code
	}
	return strings.ReplaceAll(code, `"`+grpcAddress, `address + "`)
}
