package bench

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
)

// watchFilters returns a filter for each watch that the run reads.
func watchFilters(ctx context.Context, client *berth.Client, options Options) (filters []*pb.PodFilter, _ error) {
	if !options.WatchEachNode {
		return []*pb.PodFilter{nil}, nil
	}
	for node, err := range client.ListNodes(ctx, nil) {
		if err != nil {
			return nil, err
		}
		filters = append(filters, &pb.PodFilter{Node: node.GetSpec().GetName()})
	}
	reply, err := client.Clusters.GetCluster(ctx, &pb.GetClusterRequest{})
	if err != nil {
		return nil, err
	}
	// A watch beyond the limit would wait for ever.
	limit := min(cmp.Or(int(reply.GetCluster().GetSettings().GetMaxStreams()), wire.DefaultMaxStreams), maxWatches)
	if len(filters) >= limit {
		return nil, fmt.Errorf("the cluster has %d nodes, and bench can open %d watches on it; use fewer nodes, or leave out --watch-each-node", len(filters), limit)
	}
	return filters, nil
}

// stall opens a watch of all pods, and reads no more of it than shows that it has begun.
func stall(ctx context.Context, client *berth.Client) error {
	stream, err := client.Placements.WatchPlacements(ctx, &pb.WatchPlacementsRequest{})
	if err == nil {
		_, err = stream.Recv()
	}
	return err
}

// watch calls ready once it has its snapshot.
func (r *run) watch(ctx context.Context, filter *pb.PodFilter, ready func()) error {
	ready = sync.OnceFunc(ready)
	defer ready()
	for update, err := range r.client.Watch(ctx, filter, "") {
		if err != nil {
			return err
		}
		ready()
		now := time.Now()
		for _, event := range update.Events {
			if err := r.see(event, now); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (r *run) see(event *pb.PlacementEvent, now time.Time) error {
	p := event.GetPlacement()
	t := r.timingOf(p.GetUid())
	switch {
	case t == nil || t.seen.Load() != 0:
		return nil
	case event.GetRemoval() != pb.RemovalReason_REMOVAL_REASON_UNSPECIFIED:
		return fmt.Errorf("someone else removed pod %s during the run; run it again undisturbed", view.Key(p))
	case p.GetNode() == "":
		return nil
	}
	t.seen.Store(int64(now.Sub(r.origin)))
	if p.GetState() == pb.PodState_POD_STATE_RUNNING { // the cluster confirms by itself
		r.record(1)
		return nil
	}
	r.toConfirm <- &pb.PodReport{
		Pod:          &pb.PodRef{Namespace: p.GetNamespace(), Name: p.GetName(), Uid: p.GetUid()},
		AssignmentId: p.GetAssignmentId(),
		Outcome:      pb.Outcome_OUTCOME_RUNNING,
	}
	return nil
}
