package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/demo"
	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/scratch"
)

// readingPause is about as long as a step of the demo takes to read.
const readingPause = 1500 * time.Millisecond

func (a *app) demoCommand() *cobra.Command {
	var listen string
	var options demo.Options
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a real server place pods on a hollow fleet",
		Long: `Start a real server on a temporary folder, and a fleet of hollow nodes that talks to it
over gRPC, and show what the server decides. The folder is removed at the end.`,
		Example: `  berth demo

  # Stay up afterwards, to try the dashboard and the other commands on it
  berth demo --keep`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flags().Changed("pause") && display.Terminal(a.output.w) != nil {
				options.Pause = readingPause
			}
			return a.demo(cmd.Context(), listen, options)
		},
	}
	cmd.Flags().StringVar(&listen, "listen", scratch.AnyPort, "the `HOST:PORT` to listen on; port 0 is any free one")
	cmd.Flags().BoolVar(&options.Keep, "keep", false, "keep the server and the fleet up until Ctrl-C")
	cmd.Flags().DurationVar(&options.Pause, "pause", 0, "how long to wait between steps (default "+readingPause.String()+" on a terminal, and otherwise 0s)")
	return cmd
}

func (a *app) demo(ctx context.Context, listen string, options demo.Options) error {
	if err := checkListen(listen); err != nil {
		return err
	}
	if options.Pause < 0 || options.Pause > demo.MaxPause {
		return usagef("--pause must be from 0s to %s", demo.MaxPause)
	}
	return a.withOwnServer(ctx, listen, func(server *scratch.Server) error {
		options.Address, options.Dashboard = server.Addr(), server.DashboardURL()
		return demo.Run(ctx, a.client, a.out.StyledFor(a.output.w), options)
	})
}

// withOwnServer does the work connected to a new, empty server, whatever the environment names.
func (a *app) withOwnServer(ctx context.Context, listen string, work func(*scratch.Server) error) (err error) {
	server, err := scratch.Start(listen, a.stderr)
	if err != nil {
		return err
	}
	defer func() {
		a.disconnect()
		err = errors.Join(err, server.Close())
	}()
	a.server, a.cluster, a.credentials = server.Addr(), defaultCluster, credentials{unwanted: true}
	if err := a.connect(ctx); err != nil {
		return err
	}
	return work(server)
}
