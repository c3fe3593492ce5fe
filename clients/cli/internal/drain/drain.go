// Package drain starts drains and follows them. The server does all the work, so whatever becomes of
// the follower, they go on.
package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
)

const (
	interval = 100 * time.Millisecond
	// Each look has the server plan the drains afresh, so it is given this many times as long to rest.
	restPerLook = 10
)

// Drain is the drains of some nodes.
type Drain struct {
	// Nodes is how each stood at the last look. One that has failed is dropped.
	Nodes []view.NodeDrain

	client   *berth.Client
	uids     map[string]string
	failures []error
}

// Start begins to drain the nodes or, in a dry run, only plans to.
func Start(ctx context.Context, client *berth.Client, nodes []view.Node, force, dryRun bool) (*Drain, error) {
	d := &Drain{Nodes: []view.NodeDrain{}, client: client, uids: map[string]string{}}
	for _, node := range nodes {
		if _, repeated := d.uids[node.Node]; !repeated {
			d.Nodes, d.uids[node.Node] = append(d.Nodes, view.NodeDrain{Node: node.Node}), node.UID
		}
	}
	return d, d.call(ctx, force, dryRun)
}

// Failures returns the errors of the nodes that were dropped.
func (d *Drain) Failures() error { return errors.Join(d.failures...) }

// Total returns the sums over the nodes.
func (d *Drain) Total() (sum view.NodeDrain) {
	for _, node := range d.Nodes {
		sum.Remaining += node.Remaining
		sum.Evicting += node.Evicting
		sum.Blocked += node.Blocked
	}
	return sum
}

// Wait returns once no pod has yet to leave, and calls looked whenever Nodes is fresh. Drains outlive
// a server's restart, and so does this: it calls lost when the server goes away.
func (d *Drain) Wait(ctx context.Context, looked, lost func()) error {
	pause, away := interval, false
	for looked(); d.Total().Remaining > 0; {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
		start := time.Now()
		switch err := d.look(ctx); {
		case err == nil:
			pause, away = max(interval, restPerLook*time.Since(start)), false
			looked()
		case status.Code(err) != codes.Unavailable:
			return err
		case !away:
			away = true
			lost()
		}
	}
	return nil
}

func (d *Drain) look(ctx context.Context) error {
	// A dry run plans for any node, so it cannot tell that somebody has ended the drain.
	for _, node := range slices.Clone(d.Nodes) {
		if node.Remaining == 0 {
			continue
		}
		// The client would sit out an outage in silence, and Wait has to tell of it.
		response, err := d.client.Nodes.GetNode(ctx, &pb.GetNodeRequest{Name: node.Node}, grpc.WaitForReady(false))
		switch {
		case status.Code(err) == codes.NotFound:
			d.drop(node.Node, "it was removed before its drain was done")
		case err != nil:
			return err
		case response.GetNode().GetOverrides().GetDrain() == nil:
			d.drop(node.Node, "it was uncordoned, which has ended its drain")
		}
	}
	return d.call(ctx, false, true)
}

func (d *Drain) call(ctx context.Context, force, dryRun bool) error {
	refs := make([]*pb.NodeRef, len(d.Nodes))
	for i, node := range d.Nodes {
		refs[i] = &pb.NodeRef{Name: node.Node, Uid: d.uids[node.Node]}
	}
	var results []*pb.DrainResult
	for batch := range wire.Batches(refs) {
		response, err := d.client.Nodes.DrainNodes(ctx, &pb.DrainNodesRequest{Nodes: batch, Force: force, DryRun: dryRun})
		if err != nil {
			return err
		}
		results = append(results, response.GetResults()...)
	}
	for i, result := range results {
		d.Nodes[i] = view.NewNodeDrain(refs[i].GetName(), result)
	}
	for i, result := range results {
		if result.GetError() != nil {
			d.drop(refs[i].GetName(), view.Refusal(result.GetError()))
		}
	}
	return nil
}

func (d *Drain) drop(name, why string) {
	d.failures = append(d.failures, fmt.Errorf("node %s: %s", name, why))
	d.Nodes = slices.DeleteFunc(d.Nodes, func(node view.NodeDrain) bool { return node.Node == name })
}
