package short

import (
	"cmp"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/intake"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// topologyLabels has the short names of well-known node labels.
var topologyLabels = map[string]string{"host": model.LabelHostname, "zone": model.LabelZone, "region": model.LabelRegion}

// joinGroup spells out the topology of the pod's group, if it has one, and leaves the rest to the collector.
func joinGroup(out *intake.Collector, origin intake.Origin, pod *pb.PodSpec) {
	group := pod.GetGroup()
	if group == nil {
		return
	}
	group.RequiredTopology = cmp.Or(topologyLabels[group.RequiredTopology], group.RequiredTopology)
	for i, name := range group.PreferredTopology {
		group.PreferredTopology[i] = cmp.Or(topologyLabels[name], name)
	}
	pod.Group = out.JoinGroup(origin, pod.GetNamespace(), group)
}
