package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/core/internal/cluster"
	"github.com/berth-scheduler/berth/core/internal/nodeset"
	"github.com/berth-scheduler/berth/core/model"
)

func addDevices(p *Plan) {
	c, requests := p.cluster, p.spec.Devices
	if len(requests) == 0 {
		return
	}
	free := c.Where(c.Key("devices").Devices(requests), cluster.OnUsage, func(n *cluster.Node) bool {
		return devicesSuffice(requests, n.Record.Devices, n.DeviceShares)
	})
	p.filter(&deviceFilter{free, requests})
}

// GrantDevices picks the devices that a pod gets on a node.
func GrantDevices(requests []model.DeviceRequest, n *cluster.Node) []model.Grant {
	if len(requests) == 0 {
		return nil
	}
	devices := n.Record.Devices
	owners := matchDevices(requests, devices, n.DeviceShares)
	if owners == nil {
		return seizeDevices(requests, n)
	}
	var grants []model.Grant
	for i := range requests {
		for device, owner := range owners {
			if owner == &requests[i] {
				grants = append(grants, model.Grant{ID: devices[device].ID, Share: owner.Share})
			}
		}
	}
	return grants
}

// seizeDevices is for an adopted pod whose requests cannot be met. It is using that much regardless, so
// it takes what is left: of the devices that it accepts, then of others of the kind, and then of those
// that are full. Nothing that it may be using then seems free.
func seizeDevices(requests []model.DeviceRequest, n *cluster.Node) (grants []model.Grant) {
	const (
		accepted = iota
		sameKind
		full
	)
	devices := n.Record.Devices
	shares := make([]int64, len(devices))
	for _, r := range requests {
		wanted := int64(r.Count) * int64(r.Share)
		for choice := accepted; choice <= full; choice++ {
			for i := range devices {
				left := model.WholeDevice - shares[i]
				if choice <= sameKind {
					left = max(left-n.DeviceShares[i], 0)
				}
				if devices[i].Kind == r.Kind && (choice != accepted || r.Accepts(&devices[i])) {
					shares[i], wanted = shares[i]+min(left, wanted), max(wanted-left, 0)
				}
			}
		}
	}
	for i, share := range shares {
		if share > 0 {
			grants = append(grants, model.Grant{ID: devices[i].ID, Share: int32(share)})
		}
	}
	return grants
}

func devicesSuffice(requests []model.DeviceRequest, devices []model.Device, held []int64) bool {
	for i := range requests {
		if usable(&requests[i], devices, held) < int(requests[i].Count) {
			return false
		}
	}
	return len(requests) == 1 || matchDevices(requests, devices, held) != nil
}

// usable counts the devices that the request accepts and that have its share free. If held is nil,
// all are free.
func usable(r *model.DeviceRequest, devices []model.Device, held []int64) (n int) {
	for i := range devices {
		if (held == nil || held[i]+int64(r.Share) <= model.WholeDevice) && r.Accepts(&devices[i]) {
			n++
		}
	}
	return n
}

// matchDevices gives each request its devices, and returns the request that each device went to, or
// nil if there is no way. Taking the first that suit is not enough, as a lenient request might take
// the only device that a strict one accepts; so a request may push another on to its next choice.
//
// A request takes the fullest device that has room, which keeps whole ones free.
func matchDevices(requests []model.DeviceRequest, devices []model.Device, held []int64) []*model.DeviceRequest {
	order := make([]int, len(devices))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(held[b], held[a]) })

	owners, tried := make([]*model.DeviceRequest, len(devices)), make([]bool, len(devices))
	var find func(r *model.DeviceRequest) bool
	find = func(r *model.DeviceRequest) bool {
		for _, push := range [...]bool{false, true} {
			for _, d := range order {
				if tried[d] || (owners[d] != nil) != push || owners[d] == r ||
					held[d]+int64(r.Share) > model.WholeDevice || !r.Accepts(&devices[d]) {
					continue
				}
				if tried[d] = true; !push || find(owners[d]) {
					owners[d] = r
					return true
				}
			}
		}
		return false
	}
	for i := range requests {
		for range requests[i].Count {
			if clear(tried); !find(&requests[i]) {
				return nil
			}
		}
	}
	return owners
}

// deviceShares adds up the requests by kind.
func deviceShares(requests []model.DeviceRequest) (shares model.Resources) {
	for _, r := range requests {
		at := slices.IndexFunc(shares, func(s model.Resource) bool { return s.Name == r.Kind })
		if at < 0 {
			at, shares = len(shares), append(shares, model.Resource{Name: r.Kind})
		}
		shares[at].Amount += int64(r.Count) * int64(r.Share)
	}
	return shares
}

type deviceFilter struct {
	free     *cluster.SetView
	requests []model.DeviceRequest
}

func (*deviceFilter) Rule() string                  { return DynamicResources }
func (f *deviceFilter) Admits(n *cluster.Node) bool { return f.free.Admits(n) }
func (f *deviceFilter) Narrow(nodes *nodeset.Meet)  { f.free.Narrow(nodes) }

func (f *deviceFilter) Possible(n *cluster.Node) bool {
	return devicesSuffice(f.requests, n.Record.Devices, make([]int64, len(n.Record.Devices)))
}

func (f *deviceFilter) Trials() []Trial { return []Trial{&deviceTrial{requests: f.requests}} }

type deviceTrial struct {
	requests []model.DeviceRequest
	node     *cluster.Node
	held     []int64
}

func (t *deviceTrial) Begin(n *cluster.Node) {
	t.node, t.held = n, append(t.held[:0], n.DeviceShares...)
}
func (t *deviceTrial) Shift(p *cluster.Pod, sign int) { t.node.ShiftShares(t.held, p, sign) }
func (t *deviceTrial) Passes() bool                   { return devicesSuffice(t.requests, t.node.Record.Devices, t.held) }

func (f *deviceFilter) Explain(refused []*cluster.Node) []Complaint {
	// Each request has two causes: the node has no such device, or too little of it is free.
	together := 2 * len(f.requests)
	return complainByCause(refused, func(n *cluster.Node) int {
		for i := range f.requests {
			if r := &f.requests[i]; usable(r, n.Record.Devices, n.DeviceShares) < int(r.Count) {
				return 2*i + min(usable(r, n.Record.Devices, nil), 1)
			}
		}
		return together
	}, func(cause int, nodes []*cluster.Node) []Complaint {
		if cause == together {
			return complain(nodes, has, "too few free devices for all of the pod's requests together")
		}
		r := &f.requests[cause/2]
		kind := r.Kind
		if len(r.Selector) > 0 {
			kind = "matching " + kind
		}
		if cause%2 == 0 {
			return complain(nodes, has, "no %s", kind)
		}
		return complain(nodes, has, "too little %s (%s)", kind, deviceShortfall(r, nodes))
	})
}

func deviceShortfall(r *model.DeviceRequest, nodes []*cluster.Node) string {
	var mostWhole int
	var mostShare int64
	for _, n := range nodes {
		mostWhole = max(mostWhole, usable(r, n.Record.Devices, n.DeviceShares))
		for i := range n.Record.Devices {
			if free := model.WholeDevice - n.DeviceShares[i]; free > mostShare && r.Accepts(&n.Record.Devices[i]) {
				mostShare = free
			}
		}
	}
	if r.Share == model.WholeDevice {
		return fmt.Sprintf("needs %d, most free %d", r.Count, mostWhole)
	}
	return fmt.Sprintf("needs %g of one, most free %g", float64(r.Share)/model.WholeDevice, float64(mostShare)/model.WholeDevice)
}
