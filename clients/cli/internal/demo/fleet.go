package demo

import (
	"cmp"
	"context"
	"fmt"

	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// fleet is the least that an orchestrator does: it watches its placements and reports on them.
type fleet struct {
	client *berth.Client
	next   func() (berth.Update[*pb.PlacementEvent], error, bool)
	pods   map[model.Key]*pb.Placement
	// stopped is the pods that it stopped when asked, as they then were.
	stopped []*pb.Placement
}

// step takes one update from the watch, "starts" the pods that it assigns and "stops" those that it evicts.
func (f *fleet) step(ctx context.Context) error {
	update, err, open := f.next()
	if err != nil || !open {
		return cmp.Or(context.Cause(ctx), err)
	}
	if update.Snapshot {
		clear(f.pods)
	}
	var reports []*pb.PodReport
	for _, event := range update.Events {
		pod := event.GetPlacement()
		if event.GetRemoval() != pb.RemovalReason_REMOVAL_REASON_UNSPECIFIED {
			delete(f.pods, view.Key(pod))
			continue
		}
		f.pods[view.Key(pod)] = pod
		report := &pb.PodReport{Pod: view.Ref(pod), AssignmentId: pod.GetAssignmentId()}
		switch pod.GetState() {
		case pb.PodState_POD_STATE_ASSIGNED:
			report.Outcome = pb.Outcome_OUTCOME_RUNNING
		case pb.PodState_POD_STATE_EVICTING:
			report.Outcome, f.stopped = pb.Outcome_OUTCOME_STOPPED, append(f.stopped, pod)
		default:
			continue
		}
		reports = append(reports, report)
	}
	// A report is refused if its pod has moved on since, and then the watch will say where to.
	_, err = f.client.Report(ctx, reports...)
	return berth.CallError(err)
}

func (f *fleet) hasPodsOn(node string) bool {
	for _, pod := range f.pods {
		if pod.GetNode() == node {
			return true
		}
	}
	return false
}

// awaitRunning returns the pod once the server has said that it runs.
func (f *fleet) awaitRunning(ctx context.Context, key model.Key) (*pb.Placement, error) {
	for f.pods[key].GetState() != pb.PodState_POD_STATE_RUNNING {
		if err := f.step(ctx); err != nil {
			return nil, fmt.Errorf("waiting for pod %s: %w", key, err)
		}
	}
	return f.pods[key], nil
}
