//go:build etcd && unix

package failover

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/berth-scheduler/berth/clients/cli"
)

const (
	// asBerth, in the environment, makes the test binary be the berth command.
	asBerth = "FAILOVER_TEST_RUN_MAIN"
	// patience bounds the wait for anything that must happen, however busy the machine.
	patience = time.Minute
	// shownLines is how much of each process's log a failed test shows.
	shownLines = 25
)

func TestMain(m *testing.M) {
	if os.Getenv(asBerth) != "" {
		os.Exit(cli.Main())
	}
	os.Exit(m.Run())
}

func berth(t testing.TB, arguments ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	command := exec.Command(self, arguments...)
	command.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "BERTH_") })
	command.Env = append(command.Env, asBerth+"=1", "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	return command
}

// A process is one life of `berth serve`.
type process struct {
	t       testing.TB
	command *exec.Cmd
	address string
	ended   chan struct{}

	mu  sync.Mutex
	log bytes.Buffer
}

// serve returns once the process takes calls. It is killed when the test ends.
func serve(t testing.TB, arguments ...string) *process {
	t.Helper()
	p := &process{t: t, ended: make(chan struct{})}
	p.command = berth(t, append([]string{"serve", "--listen", "127.0.0.1:0"}, arguments...)...)
	p.command.Stderr = p
	check(t, p.command.Start())
	go func() {
		defer close(p.ended)
		_ = p.command.Wait()
	}()
	t.Cleanup(func() {
		p.kill()
		if state := p.command.ProcessState; state.Exited() && !state.Success() {
			t.Errorf("%v failed by itself, with %v:\n%s", arguments, state, p.logged())
		} else if lines := strings.Split(p.logged(), "\n"); t.Failed() {
			t.Logf("%v:\n%s", arguments, strings.Join(lines[max(len(lines)-shownLines, 0):], "\n"))
		}
	})
	await(t, "a server to start", func() bool {
		if p.hasEnded() {
			t.Fatal("a server ended before it served")
		}
		_, rest, _ := strings.Cut(p.logged(), "serving address=")
		line, _, whole := strings.Cut(rest, "\n")
		p.address, _, _ = strings.Cut(line, " ")
		return whole
	})
	return p
}

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.Write(text)
}

func (p *process) logged() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.String()
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (p *process) signal(signal syscall.Signal) {
	p.t.Helper()
	check(p.t, p.command.Process.Signal(signal))
}

func (p *process) kill() {
	_ = p.command.Process.Kill()
	<-p.ended
}

// dial returns a connection whose calls wait for it to come back, which it soon does.
func dial(t testing.TB, address string) *grpc.ClientConn {
	t.Helper()
	conn, err := grpc.NewClient("passthrough:///"+address,
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.WaitForReady(true)),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1, MaxDelay: 50 * time.Millisecond},
			MinConnectTimeout: patience,
		}))
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s", patience, what)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func replicaName(index int) string { return fmt.Sprint("replica-", index) }
