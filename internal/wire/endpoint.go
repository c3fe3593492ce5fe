package wire

import (
	"slices"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// EndpointToProto returns where a pod on a node can be reached.
func EndpointToProto(pod *model.Pod, node *model.Node, distance int) *pb.Endpoint {
	zone := node.Zone()
	subzone, _ := node.Label(model.LabelSubzone)
	return &pb.Endpoint{
		Pod:       PodRefToProto(core.PodRef{Key: pod.Key, UID: pod.UID}),
		Node:      node.Name,
		Addresses: slices.Clone(node.Addresses),
		Ports:     each(pod.Ports(), portToProto),
		Locality:  &pb.Locality{Region: zone.Region, Zone: zone.Name, Subzone: subzone},
		Distance:  int32(distance),
	}
}
