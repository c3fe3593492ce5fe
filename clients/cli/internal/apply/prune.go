package apply

import (
	"context"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	"github.com/berth-scheduler/berth/clients/cli/internal/settle"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Resync compares files with all that a source has on a server. The files say which pods should
// exist, but not where they run.
type Resync struct {
	Client *berth.Client
	Bundle *files.Bundle
	Source string
	// Force lifts the limit on how much may be removed.
	Force bool
}

// PruneReport is what a prune found, and where the files' pods then stood.
type PruneReport struct {
	*Drift
	Outcome
}

// Diff returns the drift that Prune would repair. It changes nothing.
func (r Resync) Diff(ctx context.Context) (*Drift, error) {
	drift, have, err := r.compareConfiguration(ctx)
	if err != nil {
		return nil, err
	}
	l, err := r.list(ctx)
	if err != nil {
		return nil, err
	}
	// The server cannot judge a pod that names a profile or a queue which it does not have yet.
	newQueues := map[string]bool{}
	for _, item := range r.Bundle.Queues {
		newQueues[item.Model.Name] = have.queues[item.Model.Name] == nil
	}
	for i, pod := range l.pods {
		isNamed := func(p files.Item[pb.Profile, model.Profile]) bool { return p.Model.Name == pod.GetProfile() }
		if have.profiles[pod.GetProfile()] == nil && slices.ContainsFunc(r.Bundle.Profiles, isNamed) {
			l.pods[i] = proto.CloneOf(pod)
			l.pods[i].Profile = ""
		}
		if newQueues[pod.GetQueue()] {
			l.pods[i] = proto.CloneOf(l.pods[i])
			l.pods[i].Queue = ""
		}
	}
	return drift, r.resync(ctx, l, true, drift)
}

// Prune writes the bundle and removes the source's other nodes and pods, and waits as Run does. If the
// report has a refusal, no node or pod was changed.
func (r Resync) Prune(ctx context.Context, progress func(done, total int64)) (*PruneReport, error) {
	w := newWriter(r.Client, r.Bundle, r.Source, progress)
	// The configuration is written before the resync, so find out first whether that will be refused.
	if !r.Force {
		if drift, err := r.Diff(ctx); err != nil || drift.Refusal != "" {
			return &PruneReport{drift, w.report.Outcome}, err
		}
	}
	drift, _, err := r.compareConfiguration(ctx)
	if err != nil {
		return nil, err
	}
	l, err := r.list(ctx)
	if err != nil {
		return nil, err
	}
	if err := w.configure(ctx); err != nil {
		return nil, err
	}
	err = r.resync(ctx, l, false, drift)
	if err == nil && drift.Refusal == "" {
		err = w.takeStock(ctx)
	}
	return &PruneReport{drift, w.report.Outcome}, err
}

func (r Resync) compareConfiguration(ctx context.Context) (*Drift, *configuration, error) {
	have, err := readConfiguration(ctx, r.Client, r.Bundle)
	if err != nil {
		return nil, nil, err
	}
	drift := &Drift{Differences: []Difference{}}
	have.compare(r.Bundle, drift)
	return drift, have, nil
}

func (r Resync) resync(ctx context.Context, l *listing, dryRun bool, drift *Drift) error {
	options := &pb.ResyncOptions{DryRun: dryRun, Force: r.Force, IgnorePlacements: true}
	result, err := r.Client.Resync(ctx, r.Source, options, func(context.Context) (*pb.Listing, error) {
		return &pb.Listing{Nodes: Protos(r.Bundle.Nodes), Pods: l.pods}, nil
	})
	if berth.CallError(err) != nil {
		return err
	}
	if refusal := result.GetError(); refusal != nil && refusal.GetReason() != pb.ErrorReason_ERROR_REASON_TOO_MANY_REMOVALS {
		return errors.New(view.Refusal(refusal))
	}
	drift.add(result)
	for _, key := range l.doubtful {
		const why = "a DaemonSet's pod on a node that an operator has tainted; release it if it is not wanted"
		drift.Redundant, drift.Unchanged = drift.Redundant+1, max(drift.Unchanged-1, 0)
		drift.Differences = append(drift.Differences, Difference{"redundant", "pod", key.String(), why, true})
	}
	return nil
}

// takeStock waits for the bundle's pods to have their turns, and counts them by how they then stand.
func (w *writer) takeStock(ctx context.Context) error {
	mine := make(map[model.Key]bool, len(w.bundle.Pods))
	for _, pod := range w.bundle.Pods {
		mine[pod.Model.Key] = true
	}
	waiting, err := settle.Wait(ctx, w.client, func(key model.Key) bool { return mine[key] },
		func(pending int) { w.progress(int64(max(w.done, w.total-pending)), int64(w.total)) })
	if err != nil {
		return err
	}
	w.report.Pending = append(w.report.Pending, waiting...)
	if err := w.findUnknownNodes(ctx); err != nil {
		return err
	}
	for pod, err := range w.client.ListPods(ctx, nil) {
		switch placement := pod.GetPlacement(); {
		case err != nil:
			return err
		case mine[view.Key(placement)] && placement.GetState() != pb.PodState_POD_STATE_PENDING:
			w.countPlaced(placement)
		}
	}
	return nil
}
