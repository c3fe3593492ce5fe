package berth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

const (
	defaultHeartbeatInterval = 10 * time.Second
	// leastBeatTime keeps a short interval from cutting off a round that is merely slow.
	leastBeatTime = 5 * time.Second
)

// Heartbeat says once that nodes are alive. It is never retried: the next heartbeat has fresher news.
func (c *Client) Heartbeat(ctx context.Context, heartbeats ...*pb.NodeHeartbeat) ([]*pb.HeartbeatResult, error) {
	return inBatches(heartbeats, func(batch []*pb.NodeHeartbeat) ([]*pb.HeartbeatResult, error) {
		response, err := c.Nodes.Heartbeat(ctx, &pb.HeartbeatRequest{Heartbeats: batch})
		return response.GetResults(), err
	})
}

// HeartbeatConfig says which nodes to keep alive, and how.
type HeartbeatConfig struct {
	// Nodes must have Heartbeats set. One that the cluster lacks is registered as it is here.
	Nodes []*pb.NodeSpec
	// Interval is the time between heartbeats. Zero means 10 seconds, a fifth of the default timeout.
	Interval time.Duration
	// Measure, unless nil, adds a node's live numbers and pressures to each of its heartbeats.
	Measure func(*pb.NodeHeartbeat)
	// OnError, unless nil, hears of the failures that the loop outlives: an outage, or a BatchError for
	// some nodes, each with its Index in Nodes.
	OnError func(error)
}

// RunHeartbeats sends heartbeats at once and then at each interval, through outages. It returns why it
// stopped: ctx ended, the client was closed, or the server refused the call or every one of the nodes.
func (c *Client) RunHeartbeats(ctx context.Context, config HeartbeatConfig) error {
	if err := config.check(); err != nil {
		return err
	}
	interval := cmp.Or(config.Interval, defaultHeartbeatInterval)
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		err := c.beat(ctx, config, max(interval, leastBeatTime))
		refusals, _ := errors.AsType[BatchError](err)
		switch {
		case ctx.Err() != nil:
			return contextError(ctx)
		case len(refusals) == len(config.Nodes), CallError(err) != nil && !isBreak(err) && !errors.Is(err, context.DeadlineExceeded):
			return err
		case err != nil && config.OnError != nil:
			config.OnError(err)
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return contextError(ctx)
		}
	}
}

func (config HeartbeatConfig) check() error {
	switch i := slices.IndexFunc(config.Nodes, func(node *pb.NodeSpec) bool { return !node.GetHeartbeats() }); {
	case i >= 0:
		return fmt.Errorf("the node %q does not say that it sends heartbeats; set its Heartbeats", config.Nodes[i].GetName())
	case len(config.Nodes) == 0:
		return errors.New("HeartbeatConfig.Nodes is empty; give the nodes to keep alive")
	case config.Interval < 0:
		return errors.New("HeartbeatConfig.Interval is negative; give zero for the default")
	}
	return nil
}

// beat sends one round of heartbeats, and registers the nodes that turn out to be missing.
func (c *Client) beat(ctx context.Context, config HeartbeatConfig, limit time.Duration) error {
	heartbeats := make([]*pb.NodeHeartbeat, len(config.Nodes))
	for i, node := range config.Nodes {
		heartbeats[i] = &pb.NodeHeartbeat{Node: &pb.NodeRef{Name: node.GetName(), Uid: node.GetUid()}}
		if config.Measure != nil {
			config.Measure(heartbeats[i])
		}
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	results, err := c.Heartbeat(ctx, heartbeats...)
	if CallError(err) != nil {
		return err
	}
	var missing []*pb.NodeSpec
	var theirResults []*pb.HeartbeatResult
	for i, result := range results {
		if result.GetError().GetReason() == pb.ErrorReason_ERROR_REASON_NODE_NOT_FOUND {
			missing, theirResults = append(missing, config.Nodes[i]), append(theirResults, result)
		}
	}
	registered, err := c.RegisterNodes(ctx, missing...)
	if CallError(err) != nil {
		return err
	}
	for i, result := range registered {
		theirResults[i].Error = result.GetError()
	}
	return ResultError(results...)
}
