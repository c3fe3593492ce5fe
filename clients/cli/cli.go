// Package cli is the berth command.
//
// Data goes to standard output; warnings, progress and errors go to standard error. The exit status
// is 0 for success, 1 for failure and 2 for a command line that makes no sense, except that
// "berth diff" follows diff(1).
package cli

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
)

// Main runs the command that the process was started with, and returns its exit status.
func Main() int {
	endings := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		endings = append(endings, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), endings...)
	defer stop()
	context.AfterFunc(ctx, stop) // so that a second Ctrl-C does not wait for a clean end
	// A closed pipe must fail the write, not kill the process: there may be cleaning up to do.
	signal.Ignore(syscall.SIGPIPE)
	return run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
}

// app is one run of the command.
type app struct {
	stdin  io.Reader
	output *watchedWriter
	stderr io.Writer
	out    display.Printer // data
	notes  display.Printer // warnings and errors
	connection
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	output := &watchedWriter{w: stdout, onFailure: cancel}
	a := &app{stdin: stdin, output: output, stderr: stderr, out: display.NewPrinter(output), notes: display.NewPrinter(stderr)}
	defer a.disconnect()

	root := a.rootCommand()
	root.SetArgs(args)
	root.SetOut(output)
	root.SetErr(stderr)
	root.InitDefaultCompletionCmd()
	finishCompletionCommand(root)
	finishHelpCommand(root)
	markFailures(root)
	cmd, err := root.ExecuteContextC(ctx)
	return a.exit(ctx, cmd, err, output.err)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "berth",
		Short: "berth tells an orchestrator where to run things",
		Long: `berth tells an orchestrator where to run things. You say which nodes exist and
which pods should run; berth decides, stores the decision and streams it back.`,
		Example: `  # See it work
  berth demo

  # Place the pods in some files, with no server
  berth simulate -f nodes.yaml -f pods.yaml

  # Run a server and, from another terminal, use it
  berth serve
  berth apply -f nodes.yaml -f pods.yaml
  berth get pods`,
		Version:                    readVersion().Version,
		Args:                       subcommandOnly,
		RunE:                       func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		SilenceErrors:              true,
		SilenceUsage:               true,
		SuggestionsMinimumDistance: 2,
	}
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	addGroup(root, "Try it out:", a.demoCommand(), a.simulateCommand(), a.benchCommand())
	addGroup(root, "Run a server:", a.serveCommand(), a.createCommand(), a.backupCommand(), a.restoreCommand(), a.tokenCommand())
	addGroup(root, "Look at a cluster:", a.getCommand(), a.describeCommand(), a.explainCommand(), a.watchCommand(), a.diffCommand())
	addGroup(root, "Plan ahead:", a.dumpCommand(), a.whatIfCommand(), a.capacityCommand(), a.demandCommand(), a.rebalanceCommand())
	addGroup(root, "Change a cluster:", a.applyCommand(), a.reportCommand(), a.releaseCommand(), a.cordonCommand(), a.uncordonCommand(),
		a.drainCommand(), a.taintCommand(), a.labelCommand(), a.removeCommand(), a.setCommand())
	root.AddCommand(a.versionCommand())
	return root
}

// finishHelpCommand makes help on a command that does not exist the mistake that it is.
func finishHelpCommand(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, args []string) error {
		found, rest, _ := root.Find(args)
		if !found.HasSubCommands() {
			return nil
		}
		return subcommandOnly(found, rest)
	}
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// watchedWriter keeps the first error of a stream, so that no command need check each line it prints.
type watchedWriter struct {
	w         io.Writer
	err       error
	onFailure func()
}

func (w *watchedWriter) Write(data []byte) (n int, err error) {
	if w.err != nil {
		return 0, w.err
	}
	if n, w.err = w.w.Write(data); w.err != nil {
		w.onFailure()
	}
	return n, w.err
}
