package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/internal/bridge"
	"github.com/berth-scheduler/berth/service"
)

const (
	defaultDataDir     = "berth-data"
	defaultHTTPAddress = "127.0.0.1:7421"
	noHTTP             = "off"
)

type serveOptions struct {
	service.Config
	logLevel, logFormat string
}

func (a *app) serveCommand() *cobra.Command {
	options := serveOptions{logLevel: "info", logFormat: "text"}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a server that keeps its state in a folder or in etcd",
		Long: `Run a server until Ctrl-C or SIGTERM. Whatever it acknowledges is in its data folder
first, and is there again when it next starts on that folder.

It serves gRPC on one port, and JSON, metrics and probes on another. It listens on loopback
unless told otherwise. Its log goes to standard error.

Every flag can also be set in the environment, as BERTH_DATA_DIR for --data-dir, or in the
file that --config names, as "data-dir: /var/lib/berth". A flag comes before the
environment, and the environment before the file.`,
		Example: `  berth serve

  # As a system service
  berth serve --data-dir /var/lib/berth --log-format json

  # With the settings in a file
  berth serve --config /etc/berth/serve.yaml

  # On any free port, which the log names
  berth serve --listen 127.0.0.1:0`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkStorageFlags(cmd.Flags(), options.Replica); err != nil {
				return err
			}
			return a.serve(cmd.Context(), options)
		},
	}
	flags := cmd.Flags()
	checkedFlag(cmd, &options.Listen, "listen", defaultAddress, "the `HOST:PORT` to serve gRPC on", checkAddress)
	flags.StringVar(&options.DataDir, "data-dir", defaultDataDir, "the `FOLDER` that holds the state; it is made if it does not exist")
	completeFlag(cmd, "data-dir", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	choiceFlag(cmd, &options.logLevel, "log-level", "", "the lowest `LEVEL` that is logged", "debug", "info", "warn", "error")
	choiceFlag(cmd, &options.logFormat, "log-format", "", "the log's `FORMAT`", "text", formatJSON)
	checkedFlag(cmd, &options.HTTP.Listen, "http-listen", "",
		"the `HOST:PORT` to serve JSON, the dashboard, metrics and probes on, or off (default "+defaultHTTPAddress+" with the default --listen, or else off)", checkHTTPAddress)
	flags.StringSliceVar(&options.HTTP.Hosts, "http-hosts", nil, "the `NAMES`, besides localhost, that HTTP answers to when there is no authentication")
	flags.BoolVar(&options.HTTP.Pprof, "pprof", false, "serve Go's profiles to admins, under /debug/pprof/")
	checkedFlag(cmd, &options.Traces.Endpoint, "otlp-endpoint", "", "send traces to the OTLP/gRPC collector at this `URL`", bridge.CheckTraceEndpoint)
	options.Traces.Ratio = 1
	flags.Var((*share)(&options.Traces.Ratio), "trace-ratio", "the `SHARE` of calls that is traced, from 0 to 1, where the caller has not decided")
	addSecurityFlags(cmd, &options.Security)
	addReplicaFlags(cmd, &options.Replica)
	takeSettings(cmd)
	return cmd
}

func (a *app) serve(ctx context.Context, options serveOptions) error {
	if options.DataDir == "" {
		return usagef("--data-dir is empty; name a folder, or leave it out to use ./%s", defaultDataDir)
	}
	logger, err := options.logger(a.stderr)
	if err != nil {
		return err
	}
	options.Logger = logger
	if options.HTTP.Listen = options.httpAddress(); options.HTTP.Listen == "" && options.HTTP.Pprof {
		return usagef("--pprof needs the HTTP port; add --http-listen HOST:PORT")
	}
	defer padHeap()()
	server, err := service.Start(options.Config)
	if err != nil {
		return err
	}
	if page := server.DashboardURL(); page != "" {
		logger.InfoContext(ctx, "the dashboard is up", "url", page)
	}
	if err := server.Run(ctx); err != nil {
		// A signal is how a server is meant to end, so a failure after one is no mere interruption.
		a.complain(err)
		return errReported
	}
	logger.InfoContext(ctx, "stopped")
	return nil
}

// httpAddress gives the default port only to the one server that has gRPC's, so that others do not clash over it.
func (o serveOptions) httpAddress() string {
	switch {
	case o.HTTP.Listen == noHTTP:
		return ""
	case o.HTTP.Listen == "" && o.Listen == defaultAddress:
		return defaultHTTPAddress
	}
	return o.HTTP.Listen
}

func checkListen(address string) error {
	if err := checkAddress(address); err != nil {
		return usagef("--listen: %w", err)
	}
	return nil
}

func checkAddress(address string) error {
	if !isAddress(address) {
		return fmt.Errorf("%q is not an address; write HOST:PORT, such as %s", address, defaultAddress)
	}
	return nil
}

func checkHTTPAddress(address string) error {
	if address != noHTTP && !isAddress(address) {
		return fmt.Errorf("%q is not an address; write HOST:PORT, such as %s, or %s", address, defaultHTTPAddress, noHTTP)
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
