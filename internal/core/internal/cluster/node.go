package cluster

import (
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/internal/share"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Node is a machine as the rules see it, with what its pods hold.
type Node struct {
	Record   *model.Node
	Name     string
	Slot     int
	Zone     model.Zone
	Labels   model.Labels
	Taints   []model.Taint
	Cordoned bool
	Silent   bool
	// Evicts is set if it has a NoExecute taint, or is unreachable.
	Evicts bool
	Images map[string]int64 // sizes, by full name

	Pods []*Pod
	// Ports has an entry for each hold, since adopted pods may hold one port twice.
	Ports []model.HostPort
	// DeviceShares is how much is held of each of Record.Devices.
	DeviceShares []int64
	Attached     Attachments
	// Tenants counts the pods that do not belong to the node, and Exclusives those that will not share it.
	Tenants, Exclusives int
	// These count the pods that have those roles.
	Unconfirmed, Reserved int

	liveNumbers             model.Numbers
	cpu, memory             stock
	scoredCPU, scoredMemory sum
	maxPods                 int64
	others                  []namedStock
	anyUnhealthy            bool
	parsed                  deviceFacts
}

// Room is the part of a node that every search reads, kept in one array.
type Room struct {
	CPU, Memory Stock
	FreePods    int64
}

// Stock is how much a node has of a resource, and how much its pods take.
type Stock struct {
	Capacity, Used int64
	// Scored is Used as NodeResourcesFit's score counts it.
	Scored int64
}

// Free returns what is left, which is negative on a node that is over-assigned.
func (s Stock) Free() int64 { return s.Capacity - s.Used }

// Stock returns the node's stock of any resource but pods.
func (n *Node) Stock(resource string) Stock {
	switch resource {
	case model.CPU:
		return Stock{n.cpu.capacity, n.cpu.used.amount(), n.scoredCPU.amount()}
	case model.Memory:
		return Stock{n.memory.capacity, n.memory.used.amount(), n.scoredMemory.amount()}
	}
	for i := range n.others {
		if other := &n.others[i]; other.name == resource {
			return Stock{other.capacity, other.used.amount(), other.used.amount()}
		}
	}
	return Stock{}
}

// MaxPods returns how many pods the node may have.
func (n *Node) MaxPods() int64 { return n.maxPods }

// Number returns one of the node's named numbers, and whether it has it.
func (n *Node) Number(name string) (float64, bool) {
	if value, ok := n.liveNumbers.Get(name); ok {
		return value, true
	}
	return n.Record.Numbers.Get(name)
}

func (n *Node) room() Room {
	return Room{n.Stock(model.CPU), n.Stock(model.Memory), n.maxPods - int64(len(n.Pods))}
}

// capacity returns what the node adds to the cluster that queues share.
func (n *Node) capacity() share.Charge {
	c := make(share.Charge, 0, 3).With(model.CPU, n.cpu.capacity).With(model.Memory, n.memory.capacity)
	for i := range n.others {
		c = c.With(n.others[i].name, n.others[i].capacity)
	}
	for i := range n.Record.Devices {
		if device := &n.Record.Devices[i]; !device.Unhealthy {
			c = c.With(device.Kind, 1)
		}
	}
	return c
}

// describe takes in the node's facts. Nothing may be accounted on it.
func (n *Node) describe(record *model.Node, policy *Policy) {
	*n = Node{
		Record: record, Name: record.Name, Slot: n.Slot, Pods: n.Pods, liveNumbers: n.liveNumbers,
		Zone: record.Zone(), Labels: record.AllLabels(), Taints: record.AllTaints(),
		Cordoned:     record.Unschedulable || record.Overrides.Cordoned,
		Evicts:       len(record.Evictors) > 0 || record.Health.UnreachableSince != 0,
		Silent:       record.Health.SilentSince != 0,
		DeviceShares: make([]int64, len(record.Devices)),
		maxPods:      math.MaxInt64,
		anyUnhealthy: slices.ContainsFunc(record.Devices, func(d model.Device) bool { return d.Unhealthy }),
	}
	for _, r := range record.Allocatable {
		switch r.Amount = policy.capacity(r); r.Name {
		case model.CPU:
			n.cpu.capacity = r.Amount
		case model.Memory:
			n.memory.capacity = r.Amount
		case model.Pods:
			n.maxPods = r.Amount
		default:
			n.others = append(n.others, namedStock{r.Name, stock{capacity: r.Amount}})
		}
	}
	if len(record.Images) > 0 {
		n.Images = map[string]int64{}
	}
	for _, image := range record.Images {
		for _, name := range image.Names {
			n.Images[FullImageName(name)] = image.Size
		}
	}
}

// account adds what a pod holds (+1), or takes it away (-1). Resources and devices that the node
// does not list need no account: nothing can be placed on them.
func (n *Node) account(p *Pod, sign int) {
	need := &p.Class.Need
	n.cpu.used.add(need.CPU, sign)
	n.memory.used.add(need.Memory, sign)
	n.scoredCPU.add(need.ScoredCPU, sign)
	n.scoredMemory.add(need.ScoredMemory, sign)
	for i := 0; i < len(n.others) && len(need.Others) > 0; i++ {
		amount, _ := need.Others.Get(n.others[i].name)
		n.others[i].used.add(amount, sign)
	}
	n.Ports = ShiftPorts(n.Ports, p, sign)
	n.ShiftShares(n.DeviceShares, p, sign)
	n.Attached.Add(p.Class.Spec.Volumes, sign)
	if !p.Class.BelongsToNode {
		n.Tenants += sign
	}
	if p.Class.Spec.Exclusive {
		n.Exclusives += sign
	}
}

// ShiftPorts adds a pod's ports to a list of holds (+1), or takes them out (-1).
func ShiftPorts(held []model.HostPort, p *Pod, sign int) []model.HostPort {
	if sign > 0 {
		return append(held, p.Ports...)
	}
	for _, port := range p.Ports {
		swapOut(&held, slices.Index(held, port))
	}
	return held
}

// FullImageName adds the tag "latest" to a name that has none.
func FullImageName(name string) string {
	if strings.Contains(name[strings.LastIndexByte(name, '/')+1:], ":") {
		return name
	}
	return name + ":latest"
}

type stock struct {
	capacity int64
	used     sum
}

type namedStock struct {
	name string
	stock
}

// sum has 128 bits, because adopted pods are counted however many and however large they are.
type sum struct{ high, low uint64 }

func (s *sum) add(amount int64, sign int) {
	signed := amount * int64(sign)
	var carry uint64
	s.low, carry = bits.Add64(s.low, uint64(signed), 0)
	s.high += uint64(signed>>63) + carry
}

// amount returns the sum, or just more than any node has if it is greater.
func (s *sum) amount() int64 {
	if s.high != 0 || s.low > model.MaxAmount {
		return model.MaxAmount + 1
	}
	return int64(s.low)
}
