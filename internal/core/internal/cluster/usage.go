package cluster

import (
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

const maxConflicts = 16

// Usage adds up what the node's pods hold, and names whatever is held beyond what the node has.
// Room that is only reserved is left out.
func (c *Cluster) Usage(n *Node) model.NodeUsage {
	pods := slices.DeleteFunc(slices.Clone(n.Pods), func(p *Pod) bool { return p.Is(Reserved) })
	requested, shares := totals{}, totals{}
	var conflicts []string
	for _, p := range pods {
		for _, r := range p.Class.Spec.Requests {
			requested.add(r.Name, r.Amount)
		}
		for _, grant := range p.Grants {
			shares.add(grant.ID, int64(grant.Share))
		}
		conflicts = append(conflicts, n.deviceConflicts(p)...)
	}
	usage := model.NodeUsage{Pods: len(pods), Requested: requested.resources(), Devices: shares.resources(), LiveNumbers: n.liveNumbers}
	for _, r := range n.Record.Allocatable {
		if capacity := c.policy.capacity(r); capacity != r.Amount {
			usage.Overcommitted = append(usage.Overcommitted, model.Resource{Name: r.Name, Amount: capacity})
		}
	}

	if int64(len(pods)) > n.maxPods {
		conflicts = append(conflicts, fmt.Sprintf("%d pods are on a node that takes %d", len(pods), n.maxPods))
	}
	for _, r := range usage.Requested {
		if capacity := n.Stock(r.Name).Capacity; requested[r.Name].amount() > capacity {
			held := model.FormatAmount(r.Name, r.Amount)
			if requested[r.Name].amount() > r.Amount {
				held = "more than " + held
			}
			conflicts = append(conflicts, fmt.Sprintf("%s is over-assigned: %s of %s", r.Name, held, model.FormatAmount(r.Name, capacity)))
		}
	}
	for _, share := range usage.Devices {
		if n.deviceIndex(share.Name) < 0 {
			conflicts = append(conflicts, fmt.Sprintf("device %s is held, but the node does not list it", share.Name))
		} else if share.Amount > model.WholeDevice {
			conflicts = append(conflicts, fmt.Sprintf("device %s is over-assigned: %d of 1000 thousandths", share.Name, share.Amount))
		}
	}
	conflicts = slices.Concat(conflicts, portConflicts(pods), c.volumeConflicts(n, pods), exclusiveConflicts(pods))

	slices.Sort(conflicts)
	conflicts = slices.Compact(conflicts)
	usage.Conflicts = conflicts[:min(len(conflicts), maxConflicts)]
	return usage
}

func portConflicts(pods []*Pod) (conflicts []string) {
	seen := map[model.HostPort][]model.HostPort{}
	for _, p := range pods {
		for _, port := range p.Ports {
			number := model.HostPort{Port: port.Port, Protocol: port.Protocol}
			if slices.ContainsFunc(seen[number], port.Conflicts) {
				conflicts = append(conflicts, fmt.Sprintf("port %s is held more than once", number))
			} else {
				seen[number] = append(seen[number], port)
			}
		}
	}
	return conflicts
}

func (c *Cluster) volumeConflicts(n *Node, pods []*Pod) (conflicts []string) {
	var attached Attachments
	for _, p := range pods {
		attached.Add(p.Class.Spec.Volumes, +1)
		for i := range p.Class.Spec.Volumes {
			v := &p.Class.Spec.Volumes[i]
			for hold := range c.Rivals(v) {
				if hold.Pod != p && !hold.Pod.Is(Reserved) && hold.Excludes(v, n) {
					conflicts = append(conflicts, fmt.Sprintf("volume %s is also held by pod %s", v.ID, hold.Pod.Record.Key))
				}
			}
		}
	}
	for _, limit := range n.Record.VolumeLimits {
		if count := attached.Of(limit.Name); count > limit.Amount {
			conflicts = append(conflicts, fmt.Sprintf("%d volumes of %s are on a node that takes %d", count, limit.Name, limit.Amount))
		}
	}
	return conflicts
}

func exclusiveConflicts(pods []*Pod) (conflicts []string) {
	tenants := slices.DeleteFunc(slices.Clone(pods), func(p *Pod) bool { return p.Class.BelongsToNode })
	for _, p := range tenants {
		if p.Class.Spec.Exclusive && len(tenants) > 1 {
			conflicts = append(conflicts, fmt.Sprintf("pod %s should have the node to itself", p.Record.Key))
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
