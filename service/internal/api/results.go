package api

import (
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/codec"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

const (
	// maxReplyBytes is what a reply's lists may take of the 4 MiB that a client accepts by default.
	maxReplyBytes = 4<<20 - 64<<10
	// framingBytes covers the tag and length of an item in a list.
	framingBytes = 5

	// briefTextBytes is what an error's message and field keep at least. With the longest name of a
	// node beside them, they fit a result's share of a full batch.
	briefTextBytes = 96
	ellipsis       = "..."
)

func podResults(results []core.Result[model.Pod]) []*pb.PodResult {
	replies := toReplies(results, func(r core.Result[model.Pod], reply *pb.PodResult) {
		reply.Error, reply.Changed, reply.Created = wire.ErrorToProto(r.Err), r.Changed, r.Created
		if r.Object != nil {
			reply.Placement = wire.BriefPlacementToProto(r.Object)
		}
	})
	// Words go before facts.
	if !fit(replies, shortenError) {
		fit(replies, abridgePlacement)
	}
	return replies
}

func nodeResults(results []core.Result[model.Node]) []*pb.NodeResult {
	replies := toReplies(results, func(r core.Result[model.Node], reply *pb.NodeResult) {
		reply.Error, reply.Changed, reply.Created = wire.ErrorToProto(r.Err), r.Changed, r.Created
		if r.Object != nil {
			reply.Version, reply.PodCidrs = r.Object.Version, wire.PodCIDRsToProto(r.Object)
		}
	})
	fit(replies, shortenError)
	return replies
}

func ownerResults(results []core.Result[int]) []*pb.OwnerResult {
	replies := toReplies(results, func(r core.Result[int], reply *pb.OwnerResult) {
		if reply.Error = wire.ErrorToProto(r.Err); r.Err == nil {
			reply.Released = int32(*r.Object)
		}
	})
	fit(replies, shortenError)
	return replies
}

func namespaceResults(results []core.Result[model.Namespace]) []*pb.NamespaceResult {
	replies := toReplies(results, func(r core.Result[model.Namespace], reply *pb.NamespaceResult) {
		reply.Error, reply.Changed = wire.ErrorToProto(r.Err), r.Changed
	})
	fit(replies, shortenError)
	return replies
}

func toReplies[Result, Reply any](results []Result, fill func(Result, *Reply)) []*Reply {
	slab, replies := make([]Reply, len(results)), make([]*Reply, len(results))
	for i, result := range results {
		replies[i] = &slab[i]
		fill(result, replies[i])
	}
	return replies
}

type reply interface {
	proto.Message
	GetError() *pb.ItemError
}

// fit shrinks replies that are larger than their equal share, from the last on, until all fit one
// message. It reports whether they do.
func fit[R reply](replies []R, shrink func(reply R, excess int)) bool {
	total := 0
	for _, r := range replies {
		total += codec.Size(r) + framingBytes
	}
	for i := len(replies) - 1; i >= 0 && total > maxReplyBytes; i-- {
		size := codec.Size(replies[i])
		if excess := size + framingBytes - maxReplyBytes/len(replies); excess > 0 {
			shrink(replies[i], excess)
			total -= size - codec.Size(replies[i])
		}
	}
	return total <= maxReplyBytes
}

func shortenError[R reply](r R, excess int) {
	e := r.GetError()
	if e == nil {
		return
	}
	for _, text := range []*string{&e.Message, &e.Field} {
		if keep := max(briefTextBytes, len(*text)-excess); keep < len(*text) {
			excess -= len(*text) - keep
			*text = strings.ToValidUTF8((*text)[:keep-len(ellipsis)], "") + ellipsis
		}
	}
}

// abridgePlacement keeps a placement's state, node and ids. The absence of its name tells the caller
// to ask GetPod for the rest.
func abridgePlacement(r *pb.PodResult, _ int) {
	p := r.GetPlacement()
	if p == nil {
		return
	}
	p.Namespace, p.Name, p.Uid, p.CopyOf, p.Devices, p.Ports = "", "", "", "", nil, nil
	p.Group, p.Queue = "", ""
	if p.Eviction != nil {
		p.Eviction.Message, p.Eviction.Destination = "", ""
	}
	if p.Resize != nil {
		p.Resize.Requests = nil
	}
}
