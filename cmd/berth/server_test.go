//go:build unix

package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

// asBerth, in the environment, makes the test binary be the berth command.
const asBerth = "BERTH_TEST_RUN_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asBerth) != "" {
		main()
	}
	os.Exit(m.Run())
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A server is a process of `berth serve`.
type server struct {
	conn    *grpc.ClientConn
	http    string // its address
	process *exec.Cmd
}

var serving = regexp.MustCompile(`serving address=(\S+) http=(\S+)`)

func serve(ctx context.Context, t testing.TB, dir string, flags ...string) server {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	s := server{process: exec.CommandContext(ctx, self, append([]string{"serve", "--listen", "127.0.0.1:0", "--data-dir", dir}, flags...)...)}
	s.process.Env = append(os.Environ(), asBerth+"=1")
	stderr, err := s.process.StderrPipe()
	check(t, err)
	check(t, s.process.Start())
	t.Cleanup(func() { s.end(os.Kill) })

	var log strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(stderr, &log)); lines.Scan(); {
		if found := serving.FindStringSubmatch(lines.Text()); found != nil {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			s.http = found[2]
			s.conn, err = grpc.NewClient(found[1], grpc.WithTransportCredentials(insecure.NewCredentials()))
			check(t, err)
			t.Cleanup(func() { _ = s.conn.Close() })
			return s
		}
	}
	t.Fatalf("the server ended before it served:\n%s", &log)
	return server{}
}

// end returns once the process has gone. It may have gone already.
func (s server) end(signal os.Signal) {
	_ = s.process.Process.Signal(signal)
	_ = s.process.Wait()
}
