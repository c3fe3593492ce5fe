package doctest

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service"
)

const (
	grpcAddress = "127.0.0.1:7420"
	httpAddress = "127.0.0.1:7421"
	timeLimit   = time.Minute
)

var (
	root, _ = filepath.Abs("../..")
	pages   = []string{"README.md", "docs/integration.md", "docs/http.md", "docs/*-client.md"}

	// A toolchain readies all of a page's programs in one language at once, since compilers are slow to start.
	toolchains = map[string]func(*testing.T, []*sample) launcher{"go": buildGo}

	newClient = regexp.MustCompile(`\b(Client|Dial)\([^)]*`)
)

// A launcher returns the command line that runs a program against a server.
type launcher func(*testing.T, *sample, *service.Server) []string

func TestPages(t *testing.T) {
	for _, pattern := range pages {
		paths, _ := filepath.Glob(filepath.Join(root, pattern))
		if len(paths) == 0 {
			t.Errorf("there is no page %s", pattern)
		}
		for _, path := range paths {
			t.Run(filepath.Base(path), func(t *testing.T) {
				t.Parallel()
				testPage(t, path)
			})
		}
	}
}

func testPage(t *testing.T, path string) {
	samples, err := parse(path, read(t, path))
	check(t, err)
	programs := map[string][]*sample{}
	for _, s := range samples {
		if s.from == "" {
			programs[s.language] = append(programs[s.language], s)
		} else if !s.isExcerptOf(read(t, filepath.Join(root, s.from))) {
			t.Errorf("%s:%d: this is not an excerpt of %s:\n%s", s.page, s.line, s.from, s.code)
		}
	}
	for language, ready := range toolchains {
		if len(programs[language]) == 0 {
			continue
		}
		t.Run(language, func(t *testing.T) {
			launch := ready(t, programs[language])
			for _, s := range programs[language] {
				t.Run(s.name(), func(t *testing.T) {
					t.Parallel()
					testProgram(t, s, launch)
				})
			}
		})
	}
}

func (s *sample) name() string { return fmt.Sprint("line", s.line) }

func testProgram(t *testing.T, s *sample, launch launcher) {
	for _, call := range newClient.FindAllString(s.code, -1) {
		if !strings.Contains(call, `"`+grpcAddress) {
			t.Fatalf("%s:%d: %s) could reach a server that is not the test's; give it %q", s.page, s.line, call, grpcAddress)
		}
	}
	folder := t.TempDir()
	check(t, os.Symlink(filepath.Join(root, "proto"), filepath.Join(folder, "proto")))
	if output := run(t, folder, launch(t, s, startServer(t, s.empty))...); !s.prints(output) {
		t.Errorf("%s:%d printed:\n%s\nbut the page says:\n%s", s.page, s.line, output, s.output)
	}
}

func startServer(t *testing.T, empty bool) *service.Server {
	server, err := service.Start(service.Config{
		Listen: "127.0.0.1:0", HTTP: service.HTTPConfig{Listen: "127.0.0.1:0"},
		DataDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler),
	})
	check(t, err)
	t.Cleanup(func() { check(t, server.Close()) })
	if empty {
		return server
	}
	client, err := berth.Dial(server.Addr())
	check(t, err)
	defer client.Close()
	size := map[string]string{"cpu": "8", "memory": "32Gi"}
	_, err = client.Nodes.RegisterNodes(t.Context(), &pb.RegisterNodesRequest{Nodes: []*pb.NodeSpec{
		{Name: "n1", Allocatable: size, Labels: map[string]string{"topology.kubernetes.io/zone": "a"}},
		{Name: "n2", Allocatable: size, Labels: map[string]string{"topology.kubernetes.io/zone": "b"}},
	}})
	check(t, err)
	return server
}

// run returns what a command printed, and fails the test unless it succeeds.
func run(t *testing.T, folder string, line ...string) string {
	t.Helper()
	limit := timeLimit
	if line[0] == "go" {
		limit *= 5 // its cache may be cold
	}
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	var complaints strings.Builder
	command := exec.CommandContext(ctx, line[0], line[1:]...)
	command.Dir, command.Stderr, command.WaitDelay = folder, &complaints, time.Second
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", line[0], err, output, &complaints)
	}
	return string(output)
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

func write(t *testing.T, folder, name, text string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
