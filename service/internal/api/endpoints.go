package api

import (
	"context"
	"slices"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/token"
	"github.com/berth-scheduler/berth/service/internal/watch"
)

// Endpoints are ordered by rank, and then by key. A ready one's rank is its distance, and the others
// rank after all of those.
const (
	distances = 4
	ranks     = 2 * distances
)

type endpoint struct {
	pod  *model.Pod
	node *model.Node
	rank byte
}

func (h *placementService) ListEndpoints(ctx context.Context, r *pb.ListEndpointsRequest) (*pb.ListEndpointsResponse, error) {
	filter, err := readFilter(r.GetFilter())
	if err != nil {
		return nil, err
	}
	size, from, err := readPage(r, token.EndpointPage)
	if err != nil {
		return nil, err
	}
	query := endpointQuery{filter: filter, near: r.GetNear()}
	if from != "" {
		if query.fromRank, query.fromKey = from[0], keyAt(from[1:]); query.fromRank >= ranks {
			return nil, badPageToken()
		}
	}
	_, view, err := h.clusters.viewFor(ctx, r)
	if err != nil {
		return nil, err
	}

	p := pickPage(slices.Values(query.first(size+1, view)), size, func(*endpoint) bool { return true })
	messages := render(&p, maxReplyBytes, func(e *endpoint) *pb.Endpoint { return wire.EndpointToProto(e.pod, e.node, int(e.rank%distances)) })
	ready := 0
	for ready < len(p.objects) && p.objects[ready].rank < distances {
		ready++
	}
	return &pb.ListEndpointsResponse{
		Revision:      view.Revision(),
		Ready:         messages[:ready],
		NotReady:      messages[ready:],
		NextPageToken: p.nextToken(token.EndpointPage, func(e *endpoint) string { return string([]byte{e.rank}) + positionOf(e.pod.Key) }),
	}, nil
}

type endpointQuery struct {
	filter   *watch.Filter
	near     *pb.Locality
	fromRank byte
	fromKey  model.Key
}

// first returns the first count endpoints, if there are so many, and perhaps some later ones. Pods come
// in the order of their keys, so dealing them out by rank sorts them.
func (q *endpointQuery) first(count int, view *engine.View) []*endpoint {
	var byRank [ranks][]*endpoint
	for pod := range view.Pods(q.filter.Namespace, model.Key{}) {
		if pod.State == model.Pending || pod.State == model.Lost || pod.CopyOf != "" || !q.filter.Matches(pod) {
			continue
		}
		node := view.Node(pod.Node)
		rank := q.distance(node)
		if !pod.Ready() || node.Health.SilentSince != 0 {
			rank += distances
		}
		if rank < q.fromRank || rank == q.fromRank && pod.Compare(q.fromKey) < 0 || len(byRank[rank]) == count {
			continue
		}
		if byRank[rank] = append(byRank[rank], &endpoint{pod, node, rank}); len(byRank[q.fromRank]) == count {
			break
		}
	}
	return slices.Concat(byRank[:]...)
}

// distance is set by the widest part of the locality that is asked about and differs.
func (q *endpointQuery) distance(node *model.Node) byte {
	differs := func(label, asked string) bool {
		value, _ := node.Label(label)
		return asked != "" && value != asked
	}
	switch {
	case differs(model.LabelRegion, q.near.GetRegion()):
		return 3
	case differs(model.LabelZone, q.near.GetZone()):
		return 2
	case differs(model.LabelSubzone, q.near.GetSubzone()):
		return 1
	}
	return 0
}
