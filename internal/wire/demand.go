package wire

import (
	"math"
	"slices"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Bounds on a request for demand.
const (
	maxOffers      = 1024 // types, counting each location
	maxComingNodes = 10_000
	maxDaemons     = 128
	// A price is zero, or in this range.
	minPrice, maxPrice = 1e-12, 1e15
)

// DemandQueryFromProto converts the request of GetDemand.
func DemandQueryFromProto(request *pb.GetDemandRequest) (*model.DemandQuery, *core.Error) {
	return read(request, func(r *reader, request *pb.GetDemandRequest) *model.DemandQuery {
		query := &model.DemandQuery{
			Types:   list(r, "node_types", request.GetNodeTypes(), maxOffers, readNodeType),
			Daemons: list(r, "daemons", request.GetDaemons(), maxDaemons, readDaemon),
		}
		if request.GetRemovable() != nil {
			query.Removable = nested(r, "removable", request.GetRemovable(), readSelector)
		}
		distinct(r, "node_types", "name", query.Types, func(t model.NodeType) string { return t.Name })
		offers := 0
		for _, kind := range query.Types {
			offers += len(kind.Locations)
		}
		if offers > maxOffers {
			r.fail("node_types", "have %d locations in all; give at most %d", offers, maxOffers)
		}
		coming := list(r, "coming", request.GetComing(), maxComingNodes, func(r *reader, node *pb.ComingNode) string {
			return r.comingNode(node, query.Types)
		})
		distinct(r, "coming", "name", coming, func(name string) string { return name })
		return query
	})
}

func readNodeType(r *reader, t *pb.NodeType) model.NodeType {
	template := nested(r, "template", t.GetTemplate(), readTemplate)
	if r.err != nil {
		return model.NodeType{}
	}
	if price := t.GetPrice(); price != 0 && !(price >= minPrice && price <= maxPrice) { // NaN must fail too
		r.fail("price", "is %v; give 0, or a number from %v to %v", price, minPrice, maxPrice)
	}
	kind := model.NodeType{Name: template.Name, Price: t.GetPrice(), Max: r.maxCount(t.MaxCount)}
	kind.Locations = list(r, "locations", t.GetLocations(), maxOffers, func(r *reader, l *pb.NodeLocation) model.Location {
		spec := *template
		spec.Labels = spec.Labels.With(r.labels("labels", l.GetLabels())...)
		r.checkNoHostname(spec.Labels)
		return model.Location{Name: r.name("name", l.GetName()), Spec: &spec, Max: r.maxCount(l.MaxCount)}
	})
	distinct(r, "locations", "name", kind.Locations, func(l model.Location) string { return l.Name })
	if len(kind.Locations) == 0 {
		kind.Locations = []model.Location{{Spec: template, Max: kind.Max}}
	}
	return kind
}

func readTemplate(r *reader, n *pb.NodeSpec) *model.NodeSpec {
	spec := readNodeSpec(r, n)
	if spec.UID != "" {
		r.fail("uid", "is one node's own; leave it out of a template")
	}
	r.checkNoHostname(spec.Labels)
	return spec
}

func (r *reader) checkNoHostname(labels model.Labels) {
	if _, ok := labels.Get(model.LabelHostname); ok {
		r.fail("labels", "%s is one node's own; leave it out of a template", model.LabelHostname)
	}
}

func (r *reader) maxCount(count *int32) int {
	if count == nil {
		return math.MaxInt32
	}
	return int(notNegative(r, "max_count", *count))
}

func readDaemon(r *reader, p *pb.PodSpec) *model.Pod {
	pod := readPod(r, p)
	switch {
	case r.err != nil:
	case pod.Spec.Group != nil:
		r.fail("group", "a daemon cannot be in a group; leave it out")
	case pod.Spec.Exclusive:
		r.fail("exclusive", "a daemon shares its node; leave it out")
	}
	return pod
}

// comingNode files a node under its location, and returns its name.
func (r *reader) comingNode(node *pb.ComingNode, types []model.NodeType) string {
	name := r.name("name", node.GetName())
	kind := slices.IndexFunc(types, func(t model.NodeType) bool { return t.Name == node.GetType() })
	if kind < 0 {
		r.fail("type", "%s is not among node_types; add it, with a max_count of 0 if no more may be bought", quote(node.GetType()))
		return name
	}
	locations := types[kind].Locations
	at := slices.IndexFunc(locations, func(l model.Location) bool { return l.Name == node.GetLocation() })
	if at < 0 {
		r.fail("location", "%s is not a location of the type %s; name one that it lists, or none if it lists none", quote(node.GetLocation()), quote(node.GetType()))
		return name
	}
	locations[at].Coming = append(locations[at].Coming, name)
	return name
}

// PodShapeToProto describes pods of one shape, and names the first few.
func PodShapeToProto(pods []*model.Pod, groups, named int) *pb.PodShape {
	oldest := pods[0]
	return &pb.PodShape{
		Count: int32(len(pods)), Groups: int32(groups), Namespace: oldest.Namespace,
		Names:    each(pods[:min(named, len(pods))], func(p *model.Pod) string { return p.Name }),
		Requests: resourcesToProto(oldest.Spec.Requests), Devices: each(oldest.Spec.Devices, deviceRequestToProto),
		Queue: oldest.Spec.Queue, Priority: oldest.Spec.Priority, SinceTime: timeToProto(oldest.WaitingSince),
	}
}

// IdleNodeToProto says since when a node has been idle.
func IdleNodeToProto(idle model.IdleNode) *pb.IdleNode {
	return &pb.IdleNode{Node: &pb.NodeRef{Name: idle.Name, Uid: idle.UID}, SinceTime: timeToProto(idle.Since)}
}
