package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
)

// queues sets the bundle's queues, which is all or nothing as long as they fit one call.
func (w *writer) queues(ctx context.Context, before *configuration) error {
	for batch := range wire.Batches(parentsFirst(Protos(w.bundle.Queues))) {
		response, err := w.client.Clusters.SetQueues(ctx, &pb.SetQueuesRequest{Queues: batch})
		if err != nil {
			return fmt.Errorf("setting the queues: %w", err)
		}
		for _, queue := range batch {
			switch name := queue.GetName(); {
			case before.queues[name] == nil:
				w.report.Queues.Created++
			case slices.Contains(response.GetChanged(), name):
				w.report.Queues.Changed++
			default:
				w.report.Queues.Unchanged++
			}
			w.advance()
		}
	}
	return nil
}

// parentsFirst sorts queues by depth, so that none names a parent that a later call brings.
func parentsFirst(queues []*pb.QueueSpec) []*pb.QueueSpec {
	parents, depths := map[string]string{}, map[string]int{}
	for _, queue := range queues {
		parents[queue.GetName()] = queue.GetParent()
	}
	for name, above := range parents {
		for ; above != "" && depths[name] < len(queues); above = parents[above] { // a cycle is the server's to refuse
			depths[name]++
		}
	}
	slices.SortStableFunc(queues, func(a, b *pb.QueueSpec) int { return cmp.Compare(depths[a.GetName()], depths[b.GetName()]) })
	return queues
}
