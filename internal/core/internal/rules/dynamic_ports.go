package rules

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// portWish is a pod's need for dynamic ports. One gets a number that nothing on the node holds under
// any protocol or address, the pod's own fixed ports included.
type portWish struct {
	count int
	fixed []model.HostPort
}

func portWishOf(ports []model.HostPort) portWish {
	fixed := fixedPorts(ports)
	return portWish{len(ports) - len(fixed), fixed}
}

// taken returns the numbers of the range that are not to be had, sorted.
func (w portWish) taken(within model.PortRange, held []model.HostPort) (numbers []uint16) {
	for _, port := range slices.Concat(held, w.fixed) {
		if within.Has(port.Port) {
			numbers = append(numbers, port.Port)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

func (w portWish) fits(within model.PortRange, held []model.HostPort) bool {
	spare := within.Size() - w.count
	return spare >= len(held)+len(w.fixed) || spare >= 0 && spare >= len(w.taken(within, held))
}

// GrantPorts picks the numbers of a pod's dynamic ports on a node. It starts at a place in the range
// that turn decides, so that a number which was just freed is not the next one given.
func GrantPorts(ports []model.HostPort, n *cluster.Node, turn int64) (numbers []uint16) {
	wish := portWishOf(ports)
	if wish.count == 0 {
		return nil
	}
	within := n.Record.PortRange
	taken := wish.taken(within, n.Ports)
	for i := 0; i < within.Size() && len(numbers) < wish.count; i++ {
		number := within.First + uint16((turn+int64(i))%int64(within.Size()))
		if _, held := slices.BinarySearch(taken, number); !held {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

func addDynamicPorts(p *Plan) {
	c, wish := p.cluster, portWishOf(p.spec.Ports)
	if wish.count == 0 {
		return
	}
	key := c.Key("dynamic ports").Number(int64(wish.count)).Ports(wish.fixed)
	p.filter(&dynamicPortFilter{wish, c.Where(key, cluster.OnUsage, func(n *cluster.Node) bool { return wish.fits(n.Record.PortRange, n.Ports) })})
}

type dynamicPortFilter struct {
	portWish
	free *cluster.SetView
}

func (*dynamicPortFilter) Rule() string                    { return NodePorts }
func (f *dynamicPortFilter) Admits(n *cluster.Node) bool   { return f.free.Admits(n) }
func (f *dynamicPortFilter) Narrow(nodes *nodeset.Meet)    { f.free.Narrow(nodes) }
func (f *dynamicPortFilter) Possible(n *cluster.Node) bool { return f.fits(n.Record.PortRange, nil) }
func (f *dynamicPortFilter) Trials() []Trial               { return []Trial{&portTrial{portWish: f.portWish}} }

func (f *dynamicPortFilter) Explain(refused []*cluster.Node) []Complaint {
	return complainByCause(refused, func(n *cluster.Node) int { return min(n.Record.PortRange.Size(), 1) },
		func(hasRange int, nodes []*cluster.Node) []Complaint {
			if hasRange == 0 {
				return complain(nodes, has, "no port range for dynamic ports")
			}
			return complain(nodes, has, "too few free dynamic ports (needs %d)", f.count)
		})
}

type portTrial struct {
	portWish
	within model.PortRange
	held   []model.HostPort
}

func (t *portTrial) Begin(n *cluster.Node) {
	t.within, t.held = n.Record.PortRange, append(t.held[:0], n.Ports...)
}

func (t *portTrial) Shift(p *cluster.Pod, sign int) { t.held = cluster.ShiftPorts(t.held, p, sign) }
func (t *portTrial) Passes() bool                   { return t.fits(t.within, t.held) }
