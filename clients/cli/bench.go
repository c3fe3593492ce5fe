package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/bench"
	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/scratch"
	"github.com/berth-scheduler/berth/internal/wire"
)

const (
	defaultBatch        = 100
	pacedCallsPerSecond = 100
)

type benchOptions struct {
	bench.Options
	paths  []string
	format string
}

func (a *app) benchCommand() *cobra.Command {
	var options benchOptions
	cmd := &cobra.Command{
		Use:   "bench -f FILE...",
		Short: "Measure how fast a server places the pods in files",
		Long: `Register the files' nodes, submit their pods over gRPC, see each placement on a watch,
and confirm it. Latency is from a pod's submit to its placement on the watch.

Without --server, bench starts a server of its own on a temporary folder; it does not
read $BERTH_SERVER. With --server, it refuses to touch what the cluster holds already,
and removes what it added.`,
		Example: `  berth bench -f nodes.csv -f pods.csv

  # Latency at a steady rate, on a separate server
  berth bench -f cluster.json --server 127.0.0.1:7420 --rate 1000 --batch 1 -o json`,
		Args: filesOnly,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.OwnServer = !cmd.Flags().Changed("server")
			if options.Rate > 0 && !cmd.Flags().Changed("batch") {
				// Large batches at a low rate would be bursts, not a steady flow.
				options.Batch = max(int(min(options.Rate/pacedCallsPerSecond, defaultBatch)), 1)
			}
			return a.bench(cmd.Context(), options)
		},
	}
	cmd.Flags().StringVarP(&a.server, "server", "s", "", "the server's `HOST:PORT` (default a temporary server)")
	a.clusterFlag(cmd)
	a.credentials.addFlags(cmd)
	fileFlag(cmd, &options.paths)
	outputFlag(cmd, &options.format)
	cmd.Flags().Float64Var(&options.Rate, "rate", 0, "submit `R` pods a second (default as fast as they are taken)")
	cmd.Flags().IntVar(&options.Batch, "batch", defaultBatch, "submit `N` pods in each call; a low --rate lowers the default")
	cmd.Flags().IntVar(&options.InFlight, "in-flight", 0, "have at most `N` calls under way (default 4 to 64, to suit --batch)")
	cmd.Flags().BoolVar(&options.WatchEachNode, "watch-each-node", false, "see placements on a watch for each node, beside one that is never read")
	cmd.Flags().BoolVar(&options.Keep, "keep", false, "with --server, leave the nodes and pods there")
	return cmd
}

func (a *app) checkBench(o benchOptions) error {
	switch {
	case o.Batch < 1 || o.Batch > wire.MaxBatchItems:
		return usagef("--batch must be from 1 to %d", wire.MaxBatchItems)
	case o.InFlight < 0 || o.InFlight > bench.MaxInFlight:
		return usagef("--in-flight must be from 1 to %d", bench.MaxInFlight)
	case o.Rate != 0 && !(o.Rate >= bench.MinRate): // NaN is not less than anything
		return usagef("--rate must be at least %v pods a second", bench.MinRate)
	case o.OwnServer && (o.Keep || a.cluster != ""):
		return usagef("--keep and --cluster need --server")
	case !o.OwnServer && a.server == "":
		return usagef("--server is empty; write HOST:PORT, or leave it out to use a temporary server")
	}
	return nil
}

func (a *app) bench(ctx context.Context, options benchOptions) error {
	if err := a.checkBench(options); err != nil {
		return err
	}
	defer padHeap()()
	if options.OwnServer {
		return a.withOwnServer(ctx, scratch.AnyPort, func(*scratch.Server) error { return a.measure(ctx, options) })
	}
	if err := a.connect(ctx); err != nil {
		return err
	}
	return a.measure(ctx, options)
}

func (a *app) measure(ctx context.Context, options benchOptions) error {
	bundle, err := a.readFiles(ctx, options.paths)
	if err != nil {
		return err
	}
	if options.OwnServer && len(bundle.Nodes) == 0 {
		return errors.New("the files hold no nodes; add some with another -f")
	}
	progress := display.NewProgress(a.stderr, "placing")
	options.Progress, options.Warnf = progress.Set, a.warnf
	result, err := bench.Run(ctx, a.client, bundle, options.Options)
	progress.Close()
	if result == nil {
		return err
	}
	return cmp.Or(err, a.print(options.format, result, func() { a.printBench(result) }))
}

func (a *app) printBench(result *bench.Result) {
	ms := func(n float64) string { return display.Duration(time.Duration(n * float64(time.Millisecond))) }
	table := display.Table{{"placed:", fmt.Sprintf("%s on %s in %s",
		display.Count(result.Placed, "pod"), display.Count(result.Nodes, "node"), ms(1000*result.Seconds))}}
	if result.Pending > 0 {
		table.Add("pending:", display.Count(result.Pending, "pod")+", which could not be placed; berth simulate says why")
	}
	if result.Placed > 0 {
		table.Add("rate:", display.Rate(result.PodsPerSecond)+" pods/s")
		table.Add("latency:", fmt.Sprintf("p50 %s, p99 %s, max %s", ms(result.P50Ms), ms(result.P99Ms), ms(result.MaxMs)))
	}
	table.Add("calls:", fmt.Sprintf("%s each, up to %d at once", display.Count(result.Batch, "pod"), result.InFlight))
	a.out.Table(table)
}
