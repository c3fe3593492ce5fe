package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
)

// nodeUpdate is one change to the nodes that were named or selected.
type nodeUpdate struct {
	names    []string
	selector string
	change   *pb.NodeUpdate // without its node
	// What is said of a node that changed, and of one that did not.
	done, same string
	// check returns an error if the node, as it was, keeps the change from having its whole effect.
	check func(node view.Node) error
}

// anyNode completes a change that is only to be checked.
var anyNode = &pb.NodeRef{Name: "any"}

func (a *app) updateNodes(ctx context.Context, u nodeUpdate) error {
	probe := proto.CloneOf(u.change)
	probe.Node = anyNode
	if _, err := wire.NodeUpdateFromProto(probe); err != nil {
		return usagef("%s", err.Message)
	}
	nodes, missing, err := a.pickNodes(ctx, u.names, u.selector)
	if err != nil {
		return err
	}
	updates := make([]*pb.NodeUpdate, len(nodes))
	for i, node := range nodes {
		updates[i] = proto.CloneOf(u.change)
		updates[i].Node = &pb.NodeRef{Name: node.Node, Uid: node.UID}
	}

	failures := []error{missing}
	for batch := range wire.Batches(updates) {
		response, err := a.client.Nodes.UpdateNodes(ctx, &pb.UpdateNodesRequest{Updates: batch})
		if err != nil {
			return err
		}
		for i, result := range response.GetResults() {
			failures = append(failures, a.sayNodeUpdated(u, nodes[i], result))
		}
		nodes = nodes[len(batch):]
	}
	return errors.Join(failures...)
}

func (a *app) sayNodeUpdated(u nodeUpdate, node view.Node, result *pb.NodeResult) error {
	if result.GetError() != nil {
		return fmt.Errorf("node %s: %s", node.Node, view.Refusal(result.GetError()))
	}
	if result.GetChanged() {
		a.out.Linef("node %s %s", node.Node, u.done)
	}
	if err := u.check(node); err != nil {
		return err
	}
	if !result.GetChanged() {
		a.out.Linef("node %s %s", node.Node, u.same)
	}
	return nil
}

// pickNodes connects, and returns the nodes with the names or matching the selector. Missing names
// do not stop the others from being worked on.
func (a *app) pickNodes(ctx context.Context, names []string, selectorText string) (nodes []view.Node, missing, err error) {
	selector, err := parseSelector(selectorText)
	if err := cmp.Or(err, checkNames(nodeName, names...)); err != nil {
		return nil, nil, err
	}
	if !exactlyOne(len(names) > 0, selector != nil) {
		return nil, nil, usagef("say which nodes, either by name or with -l")
	}
	if err := a.connect(ctx); err != nil {
		return nil, nil, err
	}
	if selector == nil {
		nodes, missing = fetchEach(names, func(name string) (view.Node, error) { return a.getNode(ctx, name) })
		return nodes, missing, nil
	}
	nodes, err = a.listNodes(ctx, selector)
	if err == nil && len(nodes) == 0 {
		err = fmt.Errorf("no node matches %q; 'berth get nodes -o wide' shows their labels", selectorText)
	}
	return nodes, nil, err
}
