package cluster

import "github.com/berth-scheduler/berth/internal/core/model"

// Load is a rough size, for ruling nodes out quickly. A pod fits only where its Load does, but not
// everywhere that its Load does.
type Load struct {
	CPU, Memory int64
	// Scarce lumps together the shares of devices and all resources that are counted in pieces.
	Scarce int64
}

// maxScarce is where Scarce stops growing, so that no sum of them overflows.
const maxScarce = 1 << 40

func (l *Load) addScarce(amount int64) { l.Scarce = min(l.Scarce+max(amount, 0), maxScarce) }

// Load returns the least that a pod of the class needs.
func (class *Class) Load() Load {
	load := class.loadWithoutDevices()
	// On a device that is large enough, any amount of memory is the smallest share.
	load.addScarce(leastShares(class.Spec.Devices, func(*model.DeviceRequest) int64 { return 1 }))
	return load
}

// Load returns what the pod holds.
func (p *Pod) Load() Load {
	load := p.Class.loadWithoutDevices()
	for _, grant := range p.Grants {
		load.addScarce(int64(grant.Share))
	}
	return load
}

func (class *Class) loadWithoutDevices() Load {
	load := Load{CPU: class.Need.CPU, Memory: class.Need.Memory}
	for _, r := range class.Need.Others {
		if !model.CountsBytes(r.Name) {
			load.addScarce(r.Amount)
		}
	}
	return load
}

// Free returns what the node has left. Its cpu and memory are negative if they are over-assigned.
func (n *Node) Free() Load {
	load := Load{CPU: n.Stock(model.CPU).Free(), Memory: n.Stock(model.Memory).Free()}
	for i := range n.others {
		if other := &n.others[i]; !model.CountsBytes(other.name) {
			load.addScarce(other.capacity - other.used.amount())
		}
	}
	for i, held := range n.DeviceShares {
		if !n.Record.Devices[i].Unhealthy {
			load.addScarce(model.WholeDevice - held)
		}
	}
	return load
}

// Plus returns the sum of two loads, which stops short of overflowing.
func (l Load) Plus(other Load) Load {
	const most = 1 << 61
	return Load{min(l.CPU+other.CPU, most), min(l.Memory+other.Memory, most), min(l.Scarce+other.Scarce, most)}
}

// AtLeast returns the greater of each part.
func (l Load) AtLeast(other Load) Load {
	return Load{max(l.CPU, other.CPU), max(l.Memory, other.Memory), max(l.Scarce, other.Scarce)}
}

// Covers reports whether so much free room is enough for a need. One of zero fits even a node that is over-assigned.
func (l Load) Covers(need Load) bool {
	return max(l.CPU, 0) >= need.CPU && max(l.Memory, 0) >= need.Memory && l.Scarce >= need.Scarce
}

// StepsToCover returns how often a step must be added to so much free room before it covers a need.
func (l Load) StepsToCover(need, step Load) int {
	steps := func(free, need, step int64) int64 {
		if need == 0 || need <= free || step == 0 {
			return 0
		}
		return (need - free + step - 1) / step
	}
	return int(max(steps(l.CPU, need.CPU, step.CPU), steps(l.Memory, need.Memory, step.Memory), steps(l.Scarce, need.Scarce, step.Scarce)))
}
