package cluster

import (
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/core/model"
)

const maxConflicts = 16

// Usage adds up what the node's pods hold, and names whatever is held beyond what the node has.
func (n *Node) Usage() model.NodeUsage {
	requested, shares := totals{}, totals{}
	var conflicts []string
	for _, p := range n.Pods {
		for _, r := range p.Class.Spec.Requests {
			requested.add(r.Name, r.Amount)
		}
		for _, grant := range p.Grants {
			shares.add(grant.ID, int64(grant.Share))
		}
		if len(p.Grants) == 0 && len(p.Class.Spec.Devices) > 0 {
			conflicts = append(conflicts, fmt.Sprintf("pod %s needs devices that the node does not have", p.Record.Key))
		}
	}
	usage := model.NodeUsage{Pods: len(n.Pods), Requested: requested.resources(), Devices: shares.resources()}

	if int64(len(n.Pods)) > n.maxPods {
		conflicts = append(conflicts, fmt.Sprintf("%d pods are on a node that takes %d", len(n.Pods), n.maxPods))
	}
	for _, r := range usage.Requested {
		if capacity := n.Stock(r.Name).Capacity; requested[r.Name].amount() > capacity {
			conflicts = append(conflicts, fmt.Sprintf("%s is over-assigned: %s of %s",
				r.Name, model.FormatAmount(r.Name, r.Amount), model.FormatAmount(r.Name, capacity)))
		}
	}
	for _, share := range usage.Devices {
		if n.deviceIndex(share.Name) < 0 {
			conflicts = append(conflicts, fmt.Sprintf("device %s is held, but the node does not list it", share.Name))
		} else if share.Amount > model.WholeDevice {
			conflicts = append(conflicts, fmt.Sprintf("device %s is over-assigned: %d of 1000 thousandths", share.Name, share.Amount))
		}
	}
	conflicts = append(conflicts, n.portConflicts()...)

	slices.Sort(conflicts)
	conflicts = slices.Compact(conflicts)
	usage.Conflicts = conflicts[:min(len(conflicts), maxConflicts)]
	return usage
}

func (n *Node) portConflicts() (conflicts []string) {
	seen := map[model.HostPort][]model.HostPort{}
	for _, port := range n.Ports {
		number := model.HostPort{Port: port.Port, Protocol: port.Protocol}
		if slices.ContainsFunc(seen[number], port.Conflicts) {
			conflicts = append(conflicts, fmt.Sprintf("port %s is held more than once", number))
		} else {
			seen[number] = append(seen[number], port)
		}
	}
	return conflicts
}

type totals map[string]*sum

func (t totals) add(name string, amount int64) {
	if t[name] == nil {
		t[name] = &sum{}
	}
	t[name].add(amount, +1)
}

func (t totals) resources() (list model.Resources) {
	for _, name := range slices.Sorted(maps.Keys(t)) {
		list = append(list, model.Resource{Name: name, Amount: min(t[name].amount(), model.MaxAmount)})
	}
	return list
}
