package overview

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/service/internal/engine"
)

// These keep a reply under 4 MiB.
const (
	maxResources = 12
	maxNodes     = 50_000
	maxZones     = 200
	maxNameBytes = 2 << 20
)

// A fleet is how full every node is.
type fleet struct {
	nodes   []*model.Node // by name
	columns []*column
	placed  int
}

// A column is one resource, or kind of device, on each node.
type column struct {
	name           string
	capacity, used []float64
	unlimited      bool // on some node
}

func surveyFleet(view *engine.View, overcommit model.Resources) *fleet {
	f := &fleet{nodes: slices.Collect(view.Nodes(""))}
	for _, name := range commonest(f.nodes) {
		f.columns = append(f.columns, &column{name: name, capacity: make([]float64, len(f.nodes)), used: make([]float64, len(f.nodes))})
	}
	places, pods := make(map[string]int, len(f.nodes)), f.column(model.Pods)
	for i, node := range f.nodes {
		places[node.Name] = i
		f.stock(i, overcommit)
		if _, limited := node.Allocatable.Get(model.Pods); !limited {
			pods.unlimited = true
		}
	}
	for pod := range view.Pods("", model.Key{}) {
		if i, ok := places[pod.Node]; ok && pod.State != model.Pending && pod.State != model.Lost {
			f.placed++
			pods.used[i] += thousandthsIn(model.Pods)
			f.charge(i, pod)
		}
	}
	return f
}

// commonest names what most nodes have: cpu and memory first, and always pods, last.
func commonest(nodes []*model.Node) []string {
	holders := map[string]int{}
	for _, node := range nodes {
		for _, r := range node.Allocatable {
			holders[r.Name]++
		}
		for i, device := range node.Devices {
			if i == 0 || device.Kind != node.Devices[i-1].Kind {
				holders[device.Kind]++
			}
		}
	}
	delete(holders, model.Pods)
	precedence := map[string]int{model.CPU: 2, model.Memory: 1}
	names := slices.SortedFunc(maps.Keys(holders), func(a, b string) int {
		return cmp.Or(precedence[b]-precedence[a], holders[b]-holders[a], strings.Compare(a, b))
	})
	return append(names[:min(len(names), maxResources-1)], model.Pods)
}

func (f *fleet) column(name string) *column {
	for _, c := range f.columns {
		if c.name == name {
			return c
		}
	}
	return nil
}

func (f *fleet) stock(i int, overcommit model.Resources) {
	for _, r := range f.nodes[i].Allocatable {
		if c := f.column(r.Name); c != nil {
			ratio, _ := overcommit.Get(r.Name)
			c.capacity[i] += float64(r.Amount) * (float64(cmp.Or(ratio, 1000)) / 1000) * thousandthsIn(r.Name)
		}
	}
	for _, device := range f.nodes[i].Devices {
		if c := f.column(device.Kind); c != nil && !device.Unhealthy {
			c.capacity[i] += model.WholeDevice
		}
	}
}

func (f *fleet) charge(i int, pod *model.Pod) {
	for _, r := range pod.Spec.Requests {
		if c := f.column(r.Name); c != nil {
			c.used[i] += float64(r.Amount) * thousandthsIn(r.Name)
		}
	}
	devices := f.nodes[i].Devices
	for _, grant := range pod.Grants {
		if at := slices.IndexFunc(devices, func(d model.Device) bool { return d.ID == grant.ID }); at >= 0 && !devices[at].Unhealthy {
			if c := f.column(devices[at].Kind); c != nil {
				c.used[i] += float64(grant.Share)
			}
		}
	}
}

// thousandthsIn scales a resource's amounts. Columns count in thousandths, so that a full node adds up exactly.
func thousandthsIn(resource string) float64 {
	if resource == model.CPU {
		return 1
	}
	return 1000
}

func (f *fleet) describe(reply *pb.GetOverviewResponse, resource string) {
	for _, c := range f.columns {
		total := &pb.ResourceTotal{Name: c.name, Used: sum(c.used) / 1000}
		if !c.unlimited {
			total.Capacity = sum(c.capacity) / 1000
		}
		reply.Resources = append(reply.Resources, total)
	}
	chosen := cmp.Or(f.column(resource), f.columns[0])
	reply.Resource, reply.PlacedPods = chosen.name, int32(f.placed)

	zones := map[model.Zone]*pb.ZoneOverview{}
	shown, nameBytes := 0, 0
	for i, node := range f.nodes {
		if nameBytes += len(node.Name); shown == maxNodes || nameBytes > maxNameBytes {
			break
		}
		where := node.Zone()
		zone := zones[where]
		if zone == nil {
			if len(zones) == maxZones {
				continue
			}
			zone = &pb.ZoneOverview{Region: where.Region, Zone: where.Name, Conditions: map[int32]pb.NodeCondition{}}
			zones[where] = zone
		}
		if condition := conditionOf(node); condition != pb.NodeCondition_NODE_CONDITION_UNSPECIFIED {
			zone.Conditions[int32(len(zone.Nodes))] = condition
		}
		zone.Nodes, shown = append(zone.Nodes, node.Name), shown+1
		zone.Capacity, zone.Used = append(zone.Capacity, chosen.capacity[i]/1000), append(zone.Used, chosen.used[i]/1000)
	}
	reply.OmittedNodes = int32(len(f.nodes) - shown)
	reply.Zones = slices.SortedFunc(maps.Values(zones), func(a, b *pb.ZoneOverview) int {
		return cmp.Or(strings.Compare(a.Region, b.Region), strings.Compare(a.Zone, b.Zone))
	})
}

func sum(amounts []float64) (total float64) {
	for _, amount := range amounts {
		total += amount
	}
	return total
}

func conditionOf(node *model.Node) pb.NodeCondition {
	switch health := &node.Health; {
	case health.SilentSince != 0:
		return pb.NodeCondition_NODE_CONDITION_SILENT
	case len(health.Pressures) > 0 || health.SetAsideUntil != 0 || slices.ContainsFunc(node.Devices, func(d model.Device) bool { return d.Unhealthy }):
		return pb.NodeCondition_NODE_CONDITION_TROUBLED
	case node.Overrides.Drain != nil:
		return pb.NodeCondition_NODE_CONDITION_DRAINING
	case node.Overrides.Cordoned || node.Unschedulable:
		return pb.NodeCondition_NODE_CONDITION_CORDONED
	}
	return pb.NodeCondition_NODE_CONDITION_UNSPECIFIED
}
