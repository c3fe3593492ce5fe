package rules

import (
	"fmt"
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func addResources(p *Plan) {
	size := size{Need: p.class.Need, pack: p.profile.pack, fitWeight: p.weight(NodeResourcesFit), balanceWeight: p.weight(BalancedAllocation)}
	if size.pack {
		var fixed bool
		if size.devices, fixed = fixedShares(p.spec.Devices); !fixed {
			size.varying = p.spec.Devices
		}
	}
	if size.CPU == 0 && size.Memory == 0 {
		size.balanceWeight = 0 // such a pod cannot change any node's balance
	}
	p.Room = roomFor(p.cluster, size, p.class.IsLone())
	p.filter(resourceFilter{p.Room})
}

// size is all that fit and the two resource scores read of a pod and its profile.
type size struct {
	cluster.Need
	devices                  model.Resources       // shares by kind, if they are scored
	varying                  []model.DeviceRequest // in their stead, if they differ from node to node
	pack                     bool
	fitWeight, balanceWeight int64
}

// Causes of a misfit, in the order in which they are checked. Other resources follow.
const (
	fitting = iota
	lacksPods
	lacksCPU
	lacksMemory
	lacksOther
)

// misfit returns the first thing that the node lacks. A request of zero fits even a node that is
// over-assigned.
func (s *size) misfit(room *cluster.Room, n *cluster.Node) int {
	switch {
	case room.FreePods < 1:
		return lacksPods
	case s.CPU > max(room.CPU.Free(), 0):
		return lacksCPU
	case s.Memory > max(room.Memory.Free(), 0):
		return lacksMemory
	}
	for i, r := range s.Others {
		if r.Amount > n.Stock(r.Name).Free() {
			return lacksOther + i
		}
	}
	return fitting
}

func (s *size) score(room *cluster.Room, n *cluster.Node) int64 {
	return s.fitWeight*s.fitScore(room, n) + s.balanceWeight*s.balanceScore(room)
}

// fitScore is the mean percentage of cpu and memory that would be left. When packing it is the mean
// percentage that would be taken, of those and of whatever else the pod asks for.
func (s *size) fitScore(room *cluster.Room, n *cluster.Node) int64 {
	var total, terms int64
	add := func(stock cluster.Stock, request int64) {
		if stock.Capacity == 0 {
			return
		}
		amount := min(stock.Scored+request, stock.Capacity)
		if !s.pack {
			amount = stock.Capacity - amount
		}
		total, terms = total+amount*maxScore/stock.Capacity, terms+1
	}
	add(room.CPU, s.ScoredCPU)
	add(room.Memory, s.ScoredMemory)
	if s.pack {
		for _, r := range s.Others {
			add(n.Stock(r.Name), r.Amount)
		}
		shares := s.devices
		if s.varying != nil {
			shares = grantedShares(s.varying, n)
		}
		for _, r := range shares {
			add(n.DeviceStock(r.Name), r.Amount)
		}
	}
	if terms == 2 {
		return total / 2 // the usual case, without a division
	}
	return total / max(terms, 1)
}

// balanceScore is 75 if the pod leaves the node's use of cpu and memory as even as it was, and
// moves by half of what it does to that evenness.
func (s *size) balanceScore(room *cluster.Room) int64 {
	return balanceAfter(evenness(room, s.CPU, s.Memory) - evenness(room, 0, 0))
}

func balanceAfter(change int64) int64 { return maxScore/2 + (maxScore/2+change)/2 }

func evenness(room *cluster.Room, moreCPU, moreMemory int64) int64 {
	if room.CPU.Capacity == 0 || room.Memory.Capacity == 0 {
		return maxScore
	}
	gap := fraction(room.CPU.Used+moreCPU, room.CPU.Capacity) - fraction(room.Memory.Used+moreMemory, room.Memory.Capacity)
	return int64((1 - math.Abs(gap/2)) * maxScore)
}

func fraction(used, capacity int64) float64 { return float64(min(used, capacity)) / float64(capacity) }

type resourceFilter struct{ room *Room }

func (resourceFilter) Rule() string                  { return NodeResourcesFit }
func (f resourceFilter) Admits(n *cluster.Node) bool { return f.misfit(n) == fitting }
func (f resourceFilter) Narrow(nodes *nodeset.Meet)  { f.room.narrow(nodes) }

func (f resourceFilter) misfit(n *cluster.Node) int {
	return f.room.misfit(&f.room.cluster.Rooms()[n.Slot], n)
}

func (f resourceFilter) Possible(n *cluster.Node) bool {
	return n.MaxPods() > 0 && f.room.CPU <= n.Stock(model.CPU).Capacity && f.room.Memory <= n.Stock(model.Memory).Capacity &&
		hasCapacityFor(n, f.room.Others)
}

func hasCapacityFor(n *cluster.Node, requests model.Resources) bool {
	return !slices.ContainsFunc(requests, func(r model.Resource) bool { return r.Amount > n.Stock(r.Name).Capacity })
}

func (f resourceFilter) Trials() []Trial {
	rooms := f.room.cluster.Rooms()
	trials := []Trial{&deficit{
		short: func(n *cluster.Node) (int64, bool) { return 1 - rooms[n.Slot].FreePods, true },
		held:  func(*cluster.Pod) int64 { return 1 },
	}}
	add := func(resource string, need int64, held func(*cluster.Pod) int64) {
		if need > 0 {
			trials = append(trials, &deficit{held: held, short: func(n *cluster.Node) (int64, bool) {
				stock := n.Stock(resource)
				// A node keeps no count of a resource that it lacks, nor an exact one of a sum past MaxAmount.
				return need - stock.Free(), need <= stock.Capacity && stock.Used <= model.MaxAmount
			}})
		}
	}
	add(model.CPU, f.room.CPU, func(p *cluster.Pod) int64 { return p.Class.Need.CPU })
	add(model.Memory, f.room.Memory, func(p *cluster.Pod) int64 { return p.Class.Need.Memory })
	for _, r := range f.room.Others {
		add(r.Name, r.Amount, func(p *cluster.Pod) int64 {
			amount, _ := p.Class.Need.Others.Get(r.Name)
			return amount
		})
	}
	return trials
}

func (f resourceFilter) Explain(refused []*cluster.Node) []Complaint {
	return complainByCause(refused, f.misfit, func(cause int, nodes []*cluster.Node) []Complaint {
		var need model.Resource
		switch cause {
		case lacksPods:
			return complain(nodes, is, "at the limit of pods")
		case lacksCPU:
			need = model.Resource{Name: model.CPU, Amount: f.room.CPU}
		case lacksMemory:
			need = model.Resource{Name: model.Memory, Amount: f.room.Memory}
		default:
			need = f.room.Others[cause-lacksOther]
		}
		return complain(nodes, has, "too little %s (%s)", need.Name, shortfall(need, nodes))
	})
}

func shortfall(need model.Resource, nodes []*cluster.Node) string {
	var mostFree, largest int64
	for _, n := range nodes {
		stock := n.Stock(need.Name)
		mostFree, largest = max(mostFree, stock.Free()), max(largest, stock.Capacity)
	}
	text := fmt.Sprintf("needs %s, most free %s", model.FormatAmount(need.Name, need.Amount), model.FormatLike(need.Name, mostFree, need.Amount))
	if largest < need.Amount && largest != mostFree {
		text += ", largest " + model.FormatLike(need.Name, largest, need.Amount)
	}
	return text
}
