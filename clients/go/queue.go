package berth

import (
	"context"
	"maps"
	"time"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// Queue describes a part of the cluster that some pods share. Only the name is required.
type Queue struct {
	Name, Parent string
	// Guarantee is what it can always have, and Limit the most that it may hold, such as {"gpu": "8"}.
	Guarantee, Limit map[string]string
	// Weight is its part of what its siblings compete for. Zero means 1.
	Weight int32
	// MinRunTime is how long its pods run before their room may be reclaimed. Zero means a minute.
	MinRunTime time.Duration
	Reclaim    pb.Reclaim
}

// Spec returns a new message. The server checks the values.
func (q Queue) Spec() *pb.QueueSpec {
	return &pb.QueueSpec{
		Name: q.Name, Parent: q.Parent, Guarantee: maps.Clone(q.Guarantee), Limit: maps.Clone(q.Limit),
		Weight: q.Weight, MinRunTime: optionalDuration(q.MinRunTime), Reclaim: q.Reclaim,
	}
}

// SetQueues adds or replaces queues, all of them or none, and returns the names of those that changed.
func (c *Client) SetQueues(ctx context.Context, queues ...*pb.QueueSpec) ([]string, error) {
	response, err := retry(ctx, c.retries, func() (*pb.SetQueuesResponse, error) {
		return c.Clusters.SetQueues(ctx, &pb.SetQueuesRequest{Queues: queues})
	})
	return response.GetChanged(), err
}

// RemoveQueues removes queues, all of them or none, and returns the names of those that there were. It
// is never retried, since a second try could remove a name's next holder.
func (c *Client) RemoveQueues(ctx context.Context, names ...string) ([]string, error) {
	response, err := c.Clusters.RemoveQueues(ctx, &pb.RemoveQueuesRequest{Names: names})
	return response.GetChanged(), err
}
