package cli

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/replay"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
)

const maxSpeedup = 1e9

type replayOptions struct {
	on        bool
	report    string
	speedup   float64
	keepNodes string
}

func replayFlags(cmd *cobra.Command, options *replayOptions) {
	flags := cmd.Flags()
	flags.BoolVar(&options.on, "replay", false, "follow the pods' creation and deletion times; --profile may then list several to compare")
	flags.Float64Var(&options.speedup, "speedup", 1, "in a replay, have pods arrive `N` times as fast, and run as long as before")
	flags.StringVar(&options.keepNodes, "keep-nodes", "100%", "in a replay, use only this `PERCENT` of the nodes, with each size in proportion")
	flags.StringVar(&options.report, "report", "", "also write the replay's tables and charts to an HTML `FILE`")
	completeFlag(cmd, "report", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault))
}

func (a *app) simulateOrReplay(cmd *cobra.Command, options simulateOptions) error {
	if options.replay.on {
		return a.replay(cmd.Context(), options)
	}
	for _, name := range []string{"speedup", "keep-nodes", "report"} {
		if cmd.Flags().Changed(name) {
			return usagef("--%s is for a replay; add --replay", name)
		}
	}
	if strings.Contains(options.profile, ",") {
		return usagef("only a replay compares profiles; name one, or add --replay")
	}
	return a.simulate(cmd.Context(), options)
}

// profileList is a --profile that may be repeated. It keeps the names with commas between them.
type profileList struct{ names *string }

func (l profileList) String() string { return *l.names }
func (profileList) Type() string     { return "string" }

func (l profileList) Set(name string) error {
	*l.names = strings.TrimPrefix(*l.names+","+name, ",")
	return nil
}

func (o simulateOptions) forReplay() (replay.Options, error) {
	options := replay.Options{Speedup: o.replay.speedup}
	for name := range strings.SplitSeq(o.profile, ",") {
		if name = strings.TrimSpace(name); name != "" && !slices.Contains(options.Profiles, name) {
			options.Profiles = append(options.Profiles, name)
		}
	}
	digits, isPercent := strings.CutSuffix(o.replay.keepNodes, "%")
	percent, err := strconv.ParseFloat(digits, 64)
	switch options.NodeShare = percent / 100; {
	case len(options.Profiles) > replay.MaxProfiles:
		return options, usagef("--profile: a replay compares at most %d profiles; name fewer", replay.MaxProfiles)
	case math.IsNaN(options.Speedup) || options.Speedup < 1 || options.Speedup > maxSpeedup:
		return options, usagef("--speedup: write a number from 1 to %s", display.Number(int(maxSpeedup)))
	case !isPercent || err != nil || math.IsNaN(percent) || percent <= 0 || percent > 100:
		return options, usagef("--keep-nodes: write a percentage above 0 and up to 100, such as 10%%")
	case o.replay.report == "-":
		return options, usagef("--report: name a file, since the tables go to standard output")
	}
	return options, nil
}

func (a *app) replay(ctx context.Context, flags simulateOptions) error {
	options, err := flags.forReplay()
	if err != nil {
		return err
	}
	defer padHeap()()
	bundle, err := a.readFiles(ctx, flags.paths)
	if err != nil {
		return err
	}
	a.warnOfUnknownNodes(podsOnUnknownNodes(bundle))
	progress := display.NewProgress(a.stderr, "replaying")
	options.Progress = progress.Set
	report, err := replay.Run(ctx, bundle, options)
	progress.Close()
	if err != nil {
		return err
	}
	switch {
	case len(bundle.Nodes) == 0:
		a.warnf("the files hold no nodes; add some with another -f")
	case report.Nodes == 0:
		a.warnf("--keep-nodes leaves no node; keep more")
	}
	if report.Endless > 0 {
		a.warnf("%s had no deletion_time or run_time, and so never ended", display.Count(report.Endless, "pending pod"))
	}
	if err := a.print(flags.format, report, func() { a.printReplay(report, flags.all) }); err != nil || flags.replay.report == "" {
		return err
	}
	return saveText(flags.replay.report, report.WritePage)
}

func (a *app) printReplay(report *replay.Report, all bool) {
	reasons, names := shownReasons, shownNames
	if all {
		reasons, names = math.MaxInt, math.MaxInt
	}
	for _, outcome := range report.Profiles {
		if len(outcome.Unplaced) > 0 {
			a.out.Linef("Never placed by %s:", outcome.Profile)
			view.PrintReasons(a.out, outcome.Unplaced, reasons, names)
			a.out.Blank()
		}
	}
	for _, section := range report.Sections() {
		a.out.Linef("%s:", section.Title)
		a.out.Table(section.Table)
		a.out.Blank()
	}
	a.out.Linef("%s", report.Summary())
}
