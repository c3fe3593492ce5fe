package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	exitFailure = 1
	exitUsage   = 2
	// As diff(1) has them.
	exitDiffers = 1
	exitTrouble = 2
	// What a shell reports for a process that SIGINT or SIGPIPE ended.
	exitInterrupted = 130
	exitClosedPipe  = 141
)

// errReported fails a command that has said what went wrong already.
var errReported = errors.New("failed")

// errDiffers is the answer of a command with the annotation failsAsDiff, whose failures are exitTrouble.
var errDiffers = errors.New("differs")

const failsAsDiff = "fails as diff"

// usageError is a command line that makes no sense.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// failure is an error in a command's own work. Any other comes from reading the command line.
type failure struct{ error }

func markFailures(cmd *cobra.Command) {
	if work := cmd.RunE; work != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			err := work(cmd, args)
			if err == nil || errors.As(err, new(usageError)) {
				return err
			}
			return failure{err}
		}
	}
	for _, child := range cmd.Commands() {
		markFailures(child)
	}
}

// exit says what went wrong, if anything did, and returns the exit status.
func (a *app) exit(ctx context.Context, cmd *cobra.Command, err, outputErr error) int {
	failed, isFailure := errors.AsType[failure](err)
	ifFailed := exitFailure
	if _, ok := cmd.Annotations[failsAsDiff]; ok {
		ifFailed = exitTrouble
	}
	switch {
	case errors.Is(outputErr, syscall.EPIPE):
		return exitClosedPipe
	case outputErr != nil:
		a.complain(fmt.Errorf("cannot write the output: %w", outputErr))
		return ifFailed
	case err == nil:
		return 0
	case !isFailure:
		a.notes.Linef("berth: %v (see '%s --help')", err, cmd.CommandPath())
		return exitUsage
	case errors.Is(failed.error, errDiffers):
		return exitDiffers
	case errors.Is(failed.error, errReported):
	case ctx.Err() != nil:
		a.notes.Linef("berth: interrupted")
		return exitInterrupted
	default:
		a.complain(failed.error)
	}
	return ifFailed
}

// complain prints an error, or several that were joined, a line each.
func (a *app) complain(err error) {
	parts := unjoin(err)
	if parts == nil {
		a.notes.Linef("berth: %s", a.inPlainWords(err))
	}
	for _, part := range parts {
		a.complain(part)
	}
}

// unjoin undoes errors.Join. Splitting the text would also split at a line break in a user's path.
func unjoin(err error) []error {
	// An error that wraps several others within a sentence has this method too.
	if many, ok := err.(interface{ Unwrap() []error }); ok && errors.Join(many.Unwrap()...).Error() == err.Error() {
		return many.Unwrap()
	}
	return nil
}

func (a *app) warnf(format string, args ...any) { a.notes.Linef("warning: "+format, args...) }

// inPlainWords replaces gRPC's own wording within an error.
func (a *app) inPlainWords(err error) string {
	var rpc interface {
		error
		GRPCStatus() *status.Status
	}
	if !errors.As(err, &rpc) {
		return err.Error()
	}
	words := rpc.GRPCStatus().Message()
	switch rpc.GRPCStatus().Code() {
	case codes.Unavailable:
		words = fmt.Sprintf("the server at %s went away; run this again when it is back", a.server)
	case codes.DeadlineExceeded:
		words = fmt.Sprintf("the server at %s did not answer in time; see its log", a.server)
	default:
	}
	return strings.Replace(err.Error(), rpc.Error(), words, 1)
}
