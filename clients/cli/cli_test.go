package cli

import (
	"bytes"
	"context"
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/pinned"
)

func TestEveryCommandHasAnExample(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		if !cmd.Hidden && !strings.Contains(cmd.Example, "berth") {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for _, sub := range cmd.Commands() {
			check(sub)
		}
	}
	check(new(app).rootCommand())
}

func TestPinnedCommandsAndFlags(t *testing.T) {
	var lines []string
	var add func(*cobra.Command)
	add = func(cmd *cobra.Command) {
		path := cmd.CommandPath()
		lines = append(lines, path)
		for _, alias := range cmd.Aliases {
			lines = append(lines, path+" (or "+alias+")")
		}
		addFlag := func(flag *pflag.Flag) {
			lines = append(lines, strings.TrimSpace(path+" --"+flag.Name+" "+flag.DefValue))
			if flag.Shorthand != "" {
				lines = append(lines, path+" --"+flag.Name+" (or -"+flag.Shorthand+")")
			}
		}
		cmd.LocalFlags().VisitAll(addFlag)
		cmd.InheritedFlags().VisitAll(addFlag)
		for _, sub := range cmd.Commands() {
			add(sub)
		}
	}
	add(new(app).rootCommand())
	pinned.Check(t, "../../pinned/cli.txt", lines)
}

type brokenWriter struct{ err error }

func (w brokenWriter) Write([]byte) (int, error) { return 0, w.err }

func TestOutputThatCannotBeWritten(t *testing.T) {
	for _, test := range []struct {
		err    error
		status int
		stderr string
	}{
		{syscall.EPIPE, exitClosedPipe, ""},
		{syscall.ENOSPC, exitFailure, "berth: cannot write the output: no space left on device\n"},
	} {
		var stderr bytes.Buffer
		status := run(t.Context(), []string{"version"}, nil, brokenWriter{test.err}, &stderr)
		if status != test.status || stderr.String() != test.stderr {
			t.Errorf("%v: got status %d and %q, want %d and %q", test.err, status, &stderr, test.status, test.stderr)
		}
	}
}

func TestInterruptWhileReading(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	stdin, feeder := io.Pipe()
	defer feeder.Close()
	go func() {
		_, _ = io.WriteString(feeder, "nodes:\n") // returns once the command is reading
		interrupt()
	}()
	var stdout, stderr bytes.Buffer
	status := run(ctx, []string{"simulate", "-f", "-"}, stdin, &stdout, &stderr)
	if status != exitInterrupted || stdout.Len() > 0 || stderr.String() != "berth: interrupted\n" {
		t.Errorf("got status %d, output %q and errors %q", status, &stdout, &stderr)
	}
}

func TestAWatchedNodeThatCannotBeReadIsAnError(t *testing.T) {
	spec := &pb.NodeSpec{Name: "n", Allocatable: map[string]string{"cpu": "lots"}}
	if _, _, err := nodeEntry(&pb.NodeEvent{Node: &pb.Node{Spec: spec}}); err == nil || !strings.Contains(err.Error(), `cannot read node "n"`) {
		t.Errorf("got the error %v", err)
	}
}
