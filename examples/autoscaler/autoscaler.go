package main

import (
	"context"
	"crypto/rand"
	"errors"
	"log"
	"maps"
	"slices"
	"strings"
	"time"

	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// ours marks the nodes that the autoscaler may remove.
var ours = map[string]string{"pool": "autoscaled"}

var catalogue = map[string]struct {
	cpu, memory string
	price       float64
}{
	"small": {"4", "16Gi", 0.2},
	"large": {"16", "64Gi", 0.7},
}

func specOf(kind, name string) *pb.NodeSpec {
	return berth.Node{Name: name, CPU: catalogue[kind].cpu, Memory: catalogue[kind].memory, Labels: ours}.Spec()
}

// An autoscaler keeps nothing but its open orders, which a real one would read from its cloud.
type autoscaler struct {
	client *berth.Client
	log    *log.Logger
	// patience is how long a node may be idle.
	bootTime, patience time.Duration
	orders             []order
}

type order struct {
	name, kind string
	ready      time.Time
}

func (a *autoscaler) step(ctx context.Context, now time.Time) error {
	request := &pb.GetDemandRequest{Removable: &pb.LabelSelector{MatchLabels: ours}}
	for _, kind := range slices.Sorted(maps.Keys(catalogue)) {
		request.NodeTypes = append(request.NodeTypes, &pb.NodeType{Template: specOf(kind, kind), Price: catalogue[kind].price})
	}
	for _, o := range a.orders {
		request.Coming = append(request.Coming, &pb.ComingNode{Name: o.name, Type: o.kind})
	}
	demand, err := a.client.Plans.GetDemand(ctx, request)
	if err != nil {
		return err
	}
	for _, purchase := range demand.GetPurchases() {
		a.log.Printf("ordering %d %s for %d pods", purchase.GetCount(), purchase.GetType(), purchase.GetPods())
		for range purchase.GetCount() {
			name := purchase.GetType() + "-" + strings.ToLower(rand.Text()[:8])
			a.orders = append(a.orders, order{name, purchase.GetType(), now.Add(a.bootTime)})
		}
	}
	return errors.Join(a.boot(ctx, now), a.removeIdle(ctx, demand.GetIdle(), now), a.consolidate(ctx, demand))
}

// boot registers the nodes whose time has come.
func (a *autoscaler) boot(ctx context.Context, now time.Time) error {
	var nodes []*pb.NodeSpec
	for _, o := range a.orders {
		if !o.ready.After(now) {
			nodes = append(nodes, specOf(o.kind, o.name))
		}
	}
	if _, err := a.client.RegisterNodes(ctx, nodes...); err != nil {
		return err
	}
	a.orders = a.orders[len(nodes):] // they are in order of time
	return nil
}

// removeIdle switches a machine off only once berth has let it go, since a pod may have reached it meanwhile.
func (a *autoscaler) removeIdle(ctx context.Context, idle []*pb.IdleNode, now time.Time) error {
	for _, n := range idle {
		if now.Sub(n.GetSinceTime().AsTime()) < a.patience {
			break // the longest idle come first
		}
		reply, err := a.client.Nodes.RemoveNodes(ctx, &pb.RemoveNodesRequest{Removals: []*pb.NodeRemoval{{Node: n.GetNode(), IfEmpty: true}}})
		if err != nil {
			return err
		}
		if reply.GetResults()[0].GetChanged() {
			a.log.Printf("switching off %s", n.GetNode().GetName())
		}
	}
	return nil
}

// consolidate drains a node while the fleet is calm. Once the orchestrator has stopped its pods, it is idle.
func (a *autoscaler) consolidate(ctx context.Context, demand *pb.GetDemandResponse) error {
	if len(demand.GetEmptiable()) == 0 || demand.GetPlacedPods() > 0 {
		return nil
	}
	node := demand.GetEmptiable()[0].GetNode()
	a.log.Printf("draining %s", node.GetName())
	_, err := a.client.Nodes.DrainNodes(ctx, &pb.DrainNodesRequest{Nodes: []*pb.NodeRef{node}})
	return err
}
