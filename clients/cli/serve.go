package cli

import (
	"context"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/service"
)

const defaultDataDir = "berth-data"

type serveOptions struct {
	listen, dataDir     string
	logLevel, logFormat string
	security            service.SecurityConfig
	replica             service.ReplicaConfig
}

func (a *app) serveCommand() *cobra.Command {
	options := serveOptions{logLevel: "info", logFormat: "text"}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a server that keeps its state in a folder",
		Long: `Run a server until Ctrl-C or SIGTERM. Whatever it acknowledges is in its data folder
first, and is there again when it next starts on that folder.

The server has no encryption or authentication, so it listens on loopback unless told
otherwise. Its log goes to standard error.`,
		Example: `  berth serve

  # As a system service
  berth serve --data-dir /var/lib/berth --log-format json

  # On any free port, which the log names
  berth serve --listen 127.0.0.1:0`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), options) },
	}
	cmd.Flags().StringVar(&options.listen, "listen", defaultAddress, "the `HOST:PORT` to listen on")
	cmd.Flags().StringVar(&options.dataDir, "data-dir", defaultDataDir, "the `FOLDER` that holds the state; it is made if it does not exist")
	completeFlag(cmd, "data-dir", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	choiceFlag(cmd, &options.logLevel, "log-level", "", "the lowest `LEVEL` that is logged", "debug", "info", "warn", "error")
	choiceFlag(cmd, &options.logFormat, "log-format", "", "the log's `FORMAT`", "text", formatJSON)
	addSecurityFlags(cmd, &options.security)
	addReplicaFlags(cmd, &options.replica)
	return cmd
}

func (a *app) serve(ctx context.Context, options serveOptions) error {
	if err := checkListen(options.listen); err != nil {
		return err
	}
	if options.dataDir == "" {
		return usagef("--data-dir is empty; name a folder, or leave it out to use ./%s", defaultDataDir)
	}
	logger, err := options.logger(a.stderr)
	if err != nil {
		return err
	}
	server, err := service.Start(service.Config{Listen: options.listen, DataDir: options.dataDir, Logger: logger, Security: options.security, Replica: options.replica})
	if err != nil {
		return err
	}
	if err := server.Run(ctx); err != nil {
		// A signal is how a server is meant to end, so a failure after one is no mere interruption.
		a.complain(err)
		return errReported
	}
	logger.InfoContext(ctx, "stopped")
	return nil
}

func checkListen(address string) error {
	if !isAddress(address) {
		return usagef("--listen: %q is not an address; write HOST:PORT, such as %s", address, defaultAddress)
	}
	return nil
}

func (o serveOptions) logger(w io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(o.logLevel)); err != nil {
		return nil, err
	}
	options := &slog.HandlerOptions{Level: level}
	if o.logFormat == formatJSON {
		return slog.New(slog.NewJSONHandler(w, options)), nil
	}
	return slog.New(slog.NewTextHandler(w, options)), nil
}
