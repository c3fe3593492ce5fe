//go:build tools

package doctest

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/service"
)

func init() {
	toolchains["sh"] = interpreter("bash", "-euo", "pipefail", "-c")
	toolchains["python"] = interpreter("env", "PYTHONPATH="+filepath.Join(root, "clients/python/src"),
		cmp.Or(os.Getenv("PYTHON"), "python3"), "-B", "-u", "-c")
	toolchains["ts"] = buildTypeScript
}

func pointedAt(server *service.Server, code string) string {
	return strings.NewReplacer(grpcAddress, server.Addr(), httpAddress, server.HTTPAddr()).Replace(code)
}

// interpreter is the toolchain of a command that takes a program as its last argument.
func interpreter(line ...string) func(*testing.T, []*sample) launcher {
	return func(*testing.T, []*sample) launcher {
		return func(_ *testing.T, s *sample, server *service.Server) []string {
			return append(line[:len(line):len(line)], pointedAt(server, s.code))
		}
	}
}

// buildTypeScript compiles the programs in a project that has the client and its dependencies installed.
func buildTypeScript(t *testing.T, programs []*sample) launcher {
	project, client := t.TempDir(), filepath.Join(root, "clients/typescript")
	folder := filepath.Join(project, "programs")
	scope := filepath.Join(folder, "node_modules/@berth-scheduler")
	check(t, os.MkdirAll(scope, 0o700))
	check(t, os.Symlink(client, filepath.Join(scope, "client")))
	check(t, os.Symlink(filepath.Join(client, "node_modules"), filepath.Join(project, "node_modules")))

	line := []string{filepath.Join(client, "node_modules/.bin/tsc"),
		"--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022", "--lib", "esnext", "--types", "node"}
	for _, s := range programs {
		line = append(line, write(t, folder, s.name()+".mts", s.code))
	}
	run(t, folder, line...)
	return func(t *testing.T, s *sample, server *service.Server) []string {
		name := s.name() + ".mjs"
		return []string{"node", write(t, folder, name, pointedAt(server, read(t, filepath.Join(folder, name))))}
	}
}
