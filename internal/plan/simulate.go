package plan

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/proto"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

const defaultListed = 500

// Simulate makes a request's changes, and reports how the scheduler answers them.
func Simulate(ctx context.Context, s *core.Scheduler, r *pb.SimulateRequest) (*pb.SimulateResponse, error) {
	if r.GetMaxListed() < 0 {
		return nil, badField("max_listed", "is negative; give zero for the default of %d, or more", defaultListed)
	}
	reply := &pb.SimulateResponse{Revision: s.Revision()}
	c := newScenario(s)
	if err := c.apply(ctx, r); err != nil {
		return nil, err
	}
	run := NewRun(s)
	if err := run.Settle(ctx, nil); err != nil {
		return nil, err
	}

	var newly, still []*model.Pod
	for _, pod := range s.PodsInState(model.Pending) {
		if c.waitedBefore[pod.Key] {
			still = append(still, pod)
		} else {
			newly = append(newly, pod)
		}
	}
	reply.Counts = &pb.SimulationCounts{
		Nodes: int32(s.Counts().Nodes), RemovedNodes: int32(c.removedNodes), Displaced: int32(len(c.displacedFrom)), Ended: int32(c.ended),
		Placed: int32(len(run.Placed)), Evicted: int32(len(run.Evicted)), Waiting: int32(len(newly) + len(still)), StillWaiting: int32(len(still)),
	}

	// What waits matters most, so it is first to take its part of the reply. Each list leaves what it does not use.
	left, most, room := newDepartures(c.displacedFrom, run.Evicted), cmp.Or(int(r.GetMaxListed()), defaultListed), maxReplyBytes/3
	reply.Waiting = listWithin(ctx, append(newly, still...), most, &room, func(pod *model.Pod) *pb.SimulatedWait {
		wait := s.WhyPending(pod.Key)
		return &pb.SimulatedWait{
			Pod: refOf(pod), Cause: pb.PendingCause(wait.Cause), Reason: wait.Reason,
			FormerNode: left.formerNode(pod), WaitedBefore: c.waitedBefore[pod.Key],
		}
	})
	room += maxReplyBytes / 3
	reply.Evictions = listWithin(ctx, run.Evicted, most, &room, func(e Eviction) *pb.SimulatedEviction {
		why := e.Pod.Eviction
		return &pb.SimulatedEviction{Pod: refOf(e.Pod), Node: e.Pod.Node, Reason: pb.EvictionReason(why.Reason), Message: why.Message, Requeued: e.Requeued}
	})
	room += maxReplyBytes / 3
	reply.Placements = listWithin(ctx, run.Placed, most, &room, func(pod *model.Pod) *pb.SimulatedPlacement {
		return &pb.SimulatedPlacement{
			Pod: refOf(pod), Node: pod.Node, Devices: wire.BriefPlacementToProto(pod).GetDevices(), FormerNode: left.formerNode(pod),
		}
	})
	return reply, ctx.Err()
}

// departures is the nodes that pods had to leave.
type departures struct {
	displacedFrom map[model.Key]string
	evicted       map[model.Key][]*model.Pod // in order
}

func newDepartures(displacedFrom map[model.Key]string, evictions []Eviction) departures {
	d := departures{displacedFrom, map[model.Key][]*model.Pod{}}
	for _, e := range evictions {
		d.evicted[e.Pod.Key] = append(d.evicted[e.Pod.Key], e.Pod)
	}
	return d
}

// formerNode returns the last node that a pod left before it came to be as its record says.
func (d departures) formerNode(pod *model.Pod) string {
	node := d.displacedFrom[pod.Key]
	for _, evicted := range d.evicted[pod.Key] {
		if pod.State == model.Pending || evicted.Eviction.ID < pod.Assignment {
			node = evicted.Node
		}
	}
	return node
}

func refOf(pod *model.Pod) *pb.PodRef {
	return wire.PodRefToProto(core.PodRef{Key: pod.Key, UID: pod.UID})
}

// listWithin renders the first items, as far as a number and some room in bytes allow.
func listWithin[Item any, Entry proto.Message](ctx context.Context, items []Item, most int, room *int, render func(Item) Entry) (list []Entry) {
	const framingBytes = 8
	for _, item := range items[:min(most, len(items))] {
		entry := render(item)
		size := proto.Size(entry) + framingBytes
		if size > *room || ctx.Err() != nil {
			break
		}
		list, *room = append(list, entry), *room-size
	}
	return list
}
