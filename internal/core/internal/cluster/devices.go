package cluster

import (
	"fmt"
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// NoIsland is the island of a device that lacks the attribute.
const NoIsland = -1

// deviceFacts is what has been parsed of a node's devices. Each part is worked out when it is first wanted.
type deviceFacts struct {
	memory  []int64
	islands map[string][]int // only of attributes that some device has
}

// DeviceMemory returns the bytes of one of Record.Devices, or zero if it does not say.
func (n *Node) DeviceMemory(device int) int64 {
	if n.parsed.memory == nil {
		n.parsed.memory = make([]int64, len(n.Record.Devices))
		for i := range n.Record.Devices {
			n.parsed.memory[i] = n.Record.Devices[i].Memory()
		}
	}
	return n.parsed.memory[device]
}

// Islands numbers Record.Devices so that those which agree in an attribute have the same number. It
// returns nil if none has the attribute.
func (n *Node) Islands(attribute string) []int {
	if islands, ok := n.parsed.islands[attribute]; ok {
		return islands
	}
	devices := n.Record.Devices
	if !slices.ContainsFunc(devices, func(d model.Device) bool { return d.Attribute(attribute) != nil }) {
		return nil
	}
	islands, numbers := make([]int, len(devices)), map[model.Attribute]int{}
	for i := range devices {
		islands[i] = NoIsland
		if a := devices[i].Attribute(attribute); a != nil {
			value := a.Normal()
			if _, ok := numbers[value]; !ok {
				numbers[value] = i
			}
			islands[i] = numbers[value]
		}
	}
	if n.parsed.islands == nil {
		n.parsed.islands = map[string][]int{}
	}
	n.parsed.islands[attribute] = islands
	return islands
}

// ShareOf returns the share that a request takes of one of Record.Devices. That is more than a whole
// one if the device has too little memory.
func (n *Node) ShareOf(r *model.DeviceRequest, device int) int64 {
	if r.Memory == 0 {
		return int64(r.Share)
	}
	return r.ShareOfMemory(n.DeviceMemory(device))
}

// DeviceStock returns the node's healthy devices of one kind as a stock of shares.
func (n *Node) DeviceStock(kind string) (s Stock) {
	for i := range n.Record.Devices {
		if device := &n.Record.Devices[i]; !device.Unhealthy && device.Kind == kind {
			s.Capacity += model.WholeDevice
			s.Used += n.DeviceShares[i]
		}
	}
	s.Scored = s.Used
	return s
}

// FirstUnhealthy returns the id of the first unhealthy device among some grants, or "".
func (n *Node) FirstUnhealthy(grants []model.Grant) string {
	for i := 0; i < len(grants) && n.anyUnhealthy; i++ {
		if at := n.deviceIndex(grants[i].ID); at >= 0 && n.Record.Devices[at].Unhealthy {
			return grants[i].ID
		}
	}
	return ""
}

// ShiftShares adds a pod's grants to a list like DeviceShares (+1), or takes them out (-1).
func (n *Node) ShiftShares(shares []int64, p *Pod, sign int) {
	for _, grant := range p.Grants {
		if at := n.deviceIndex(grant.ID); at >= 0 {
			shares[at] += int64(sign) * int64(grant.Share)
		}
	}
}

func (n *Node) deviceIndex(id string) int {
	return slices.IndexFunc(n.Record.Devices, func(d model.Device) bool { return d.ID == id })
}

// leastShares returns the least that any choice among the requests' alternatives comes to. The function
// gives the least for a request of memory.
func leastShares(requests []model.DeviceRequest, ofMemory func(*model.DeviceRequest) int64) (total int64) {
	for i := range requests {
		least := int64(math.MaxInt64)
		for _, r := range requests[i].Options() {
			if r.Memory == 0 {
				least = min(least, int64(r.Count)*int64(r.Share))
			} else {
				least = min(least, ofMemory(r))
			}
		}
		total += least
	}
	return total
}

// deviceConflicts says what is wrong with the devices that a pod holds.
func (n *Node) deviceConflicts(p *Pod) (conflicts []string) {
	ungranted := leastShares(p.Class.Spec.Devices, func(r *model.DeviceRequest) int64 {
		var largest int64
		for i := range n.Record.Devices {
			if n.Record.Devices[i].Kind == r.Kind {
				largest = max(largest, n.DeviceMemory(i))
			}
		}
		return r.ShareOfMemory(largest)
	})
	for _, grant := range p.Grants {
		ungranted -= int64(grant.Share)
	}
	if ungranted > 0 {
		conflicts = append(conflicts, fmt.Sprintf("pod %s needs devices that the node does not have", p.Record.Key))
	}
	if id := n.FirstUnhealthy(p.Grants); id != "" {
		conflicts = append(conflicts, fmt.Sprintf("device %s is unhealthy, but pod %s holds it", id, p.Record.Key))
	}
	return conflicts
}
