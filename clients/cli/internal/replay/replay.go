package replay

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	"github.com/berth-scheduler/berth/clients/cli/internal/simulation"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

type nodeItem = files.Item[pb.NodeSpec, model.NodeSpec]

// Options says how to replay.
type Options struct {
	// Profiles are compared. With none, the files' is used.
	Profiles []string
	// Speedup, from 1, divides the gaps between arrivals. Run times stay.
	Speedup float64
	// NodeShare, above 0 and up to 1, is how many of the nodes are kept.
	NodeShare float64
	Progress  func(done, total int64)
}

// Run replays the bundle under each profile. It leaves the bundle as it is.
func Run(ctx context.Context, bundle *files.Bundle, options Options) (*Report, error) {
	t, err := readTrace(bundle, options.Speedup)
	if err != nil {
		return nil, err
	}
	profiles := options.Profiles
	if len(profiles) == 0 {
		profiles = []string{""}
	}
	nodes, w := keepNodes(bundle, options.NodeShare), newWorkload(t.entries)
	players := make([]*player, len(profiles))
	for i, profile := range profiles { // all before any is played, so that a misspelt profile costs no time
		if players[i], err = prepare(*bundle, nodes, profile, t, w); err != nil {
			return nil, err
		}
	}
	var busy, end time.Duration
	for i, p := range players {
		events := 2 * len(t.entries)
		if err := p.play(ctx, func(done int) { options.Progress(int64(i*events+done), int64(len(players)*events)) }); err != nil {
			return nil, err
		}
		busy, end = max(busy, p.busyUntil()), max(end, p.now)
	}
	// The last pods may run on for months in an empty cluster, which would drown every mean.
	window := cmp.Or(busy, end, time.Second)
	report := &Report{Pods: len(t.entries), Nodes: len(nodes), Speedup: options.Speedup, Resource: w.resource, Seconds: window.Seconds()}
	for _, e := range t.entries {
		if e.runTime == forEver && e.pod.State == model.Pending {
			report.Endless++
		}
	}
	for _, p := range players {
		report.Profiles = append(report.Profiles, p.outcome(window))
	}
	return report, nil
}

func prepare(bundle files.Bundle, nodes []nodeItem, profile string, t *trace, w *workload) (*player, error) {
	bundle.Nodes, bundle.Pods = nodes, slices.Clone(bundle.Pods)
	for i := range bundle.Pods {
		bundle.Pods[i].Model = new(*bundle.Pods[i].Model) // the scheduler takes it over
	}
	scheduler, start, err := simulation.Load(&bundle, profile, t.start)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Model.Name
	}
	return newPlayer(scheduler, newGauge(scheduler, w, names), t, start), nil
}

// keepNodes returns a share of the nodes that has each size in proportion, and those that pods run on.
// None of them sends heartbeats, or all would fall silent.
func keepNodes(bundle *files.Bundle, share float64) (nodes []nodeItem) {
	keep, sizes := map[string]bool{}, map[string][]string{}
	for _, pod := range bundle.Pods {
		keep[pod.Model.Node] = true
	}
	var order []string
	for _, item := range bundle.Nodes {
		size := fmt.Sprint(item.Model.Allocatable, item.Model.Devices)
		if sizes[size] == nil {
			order = append(order, size)
		}
		sizes[size] = append(sizes[size], item.Model.Name)
	}
	owed := 0.5
	for _, size := range order {
		for _, name := range sizes[size] {
			if owed += share; owed >= 1 {
				keep[name], owed = true, owed-1
			}
		}
	}
	for _, item := range bundle.Nodes {
		if keep[item.Model.Name] {
			item.Model = new(*item.Model)
			item.Model.Heartbeats = false
			nodes = append(nodes, item)
		}
	}
	return nodes
}
