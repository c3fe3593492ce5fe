package demo

import (
	"cmp"
	"context"
	"fmt"

	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	berth "github.com/berth-scheduler/berth/clients/go"
	"github.com/berth-scheduler/berth/core/model"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// fleet is the least that an orchestrator does: it watches its placements and confirms them.
type fleet struct {
	client *berth.Client
	next   func() (berth.Update, error, bool)
	pods   map[model.Key]*pb.Placement
}

// step takes one update from the watch, and "starts" the pods that it assigns.
func (f *fleet) step(ctx context.Context) error {
	update, err, open := f.next()
	if err != nil || !open {
		return cmp.Or(context.Cause(ctx), err)
	}
	if update.Snapshot {
		clear(f.pods)
	}
	var started []*pb.PodReport
	for _, event := range update.Events {
		pod := event.GetPlacement()
		if event.GetRemoval() != pb.RemovalReason_REMOVAL_REASON_UNSPECIFIED {
			delete(f.pods, view.Key(pod))
			continue
		}
		f.pods[view.Key(pod)] = pod
		if pod.GetState() == pb.PodState_POD_STATE_ASSIGNED {
			started = append(started, &pb.PodReport{Pod: ref(pod), AssignmentId: pod.GetAssignmentId(), Outcome: pb.Outcome_OUTCOME_RUNNING})
		}
	}
	// A report is refused if its pod has moved on since, and then the watch will say where to.
	_, err = f.client.Report(ctx, started...)
	return err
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

func ref(pod *pb.Placement) *pb.PodRef {
	return &pb.PodRef{Namespace: pod.GetNamespace(), Name: pod.GetName(), Uid: pod.GetUid()}
}
