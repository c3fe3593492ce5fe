package api

import (
	"cmp"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/watch"
)

func (h *nodeService) WatchNodes(r *pb.WatchNodesRequest, stream pb.NodeService_WatchNodesServer) error {
	selector, refusal := wire.SelectorFromProto(r.GetSelector())
	if refusal != nil {
		return refused("selector", refusal)
	}
	filter := &watch.NodeFilter{}
	if selector != nil {
		filter.Selector = *selector
	}
	return runWatch(stream.Context(), h.clusters, r, watchedNodes{filter, stream}, h.quiet)
}

type watchedNodes struct {
	*watch.NodeFilter
	stream pb.NodeService_WatchNodesServer
}

func (watchedNodes) podsOn() string { return "" }

func (w watchedNodes) addAll(view *engine.View, out *unitWriter[*pb.NodeEvent]) error {
	for node := range view.Nodes("") {
		if !w.Matches(node) {
			continue
		}
		if err := out.add(&pb.NodeEvent{Node: wire.NodeToProto(node, nil)}); err != nil {
			return err
		}
	}
	return nil
}

func (w watchedNodes) addChanges(entry *watch.Entry, out *unitWriter[*pb.NodeEvent]) error {
	for _, change := range entry.Nodes {
		effect := w.Effect(change)
		if effect == watch.Unseen {
			continue
		}
		event := &pb.NodeEvent{Node: wire.NodeToProto(cmp.Or(change.After, change.Before), nil)}
		if effect == watch.NoLongerMatches {
			event.Removal = pb.RemovalReason_REMOVAL_REASON_NO_LONGER_MATCHES
		} else if effect != watch.Updated {
			event.Removal = pb.RemovalReason_REMOVAL_REASON_REMOVED
		}
		if err := out.add(event); err != nil {
			return err
		}
	}
	return nil
}

func (w watchedNodes) send(m message[*pb.NodeEvent]) error {
	return w.stream.Send(&pb.WatchNodesResponse{
		Events: m.events, Cursor: m.cursor, Revision: m.revision, Snapshot: m.snapshot, ResetReason: m.reset,
	})
}
