package files_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/berth-scheduler/berth/clients/cli/internal/files"
)

// write puts files, given as name and content in turn, into a new working folder, and returns the names.
func write(t *testing.T, namesAndContents ...string) []string {
	t.Helper()
	t.Chdir(t.TempDir())
	var names []string
	for file := range slices.Chunk(namesAndContents, 2) {
		if err := os.MkdirAll(filepath.Dir(file[0]), 0o750); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file[0], []byte(file[1]), 0o600); err != nil {
			t.Fatal(err)
		}
		names = append(names, file[0])
	}
	return names
}

func read(t *testing.T, namesAndContents ...string) *files.Bundle {
	t.Helper()
	return readPaths(t, files.Options{}, write(t, namesAndContents...)...)
}

func readPaths(t *testing.T, options files.Options, paths ...string) *files.Bundle {
	t.Helper()
	bundle, err := files.Read(paths, options)
	if err != nil {
		t.Fatal(err)
	}
	return bundle
}

func readError(t *testing.T, paths ...string) string {
	t.Helper()
	bundle, err := files.Read(paths, files.Options{})
	if err == nil || bundle != nil {
		t.Fatalf("got a bundle: %v, and the error %v; want only an error", bundle != nil, err)
	}
	return err.Error()
}

// checkErrors takes a file's content and how its error starts, in turn.
func checkErrors(t *testing.T, name string, contentsAndErrors ...string) {
	t.Helper()
	for test := range slices.Chunk(contentsAndErrors, 2) {
		t.Run("", func(t *testing.T) {
			if got := readError(t, write(t, name, test[0])...); !strings.HasPrefix(got, test[1]) {
				t.Errorf("reading %.200q:\n got %s\nwant %s", test[0], got, test[1])
			}
		})
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// is compares a message with one in protobuf's text format.
func is(t *testing.T, got proto.Message, text string) {
	t.Helper()
	want := got.ProtoReflect().New().Interface()
	if err := prototext.Unmarshal([]byte(text), want); err != nil {
		t.Fatal(err)
	}
	equal(t, got, want)
}

func podNames(b *files.Bundle) string {
	var names []string
	for _, pod := range b.Pods {
		names = append(names, pod.Model.Name)
	}
	return strings.Join(names, " ")
}
