package rules

import (
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/internal/packing"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// DevicePacking is the name of berth's own rule that keeps devices from being stranded.
const DevicePacking = "DevicePacking"

// A node's cost is the worth that the pod takes from it. Two lesser terms settle ties: how much of its
// devices is free, and then how empty it is otherwise.
const (
	perFreeShare = maxScore + 1
	maxFreeShare = 1<<16 - 1
	perWorth     = perFreeShare * (maxFreeShare + 1)
)

func addDevicePacking(p *Plan) {
	if p.weight(DevicePacking) > 0 {
		p.score(newPackingScorer(p.cluster, p.class))
	}
}

// GrantDevices picks the devices that a pod of the profile gets on a node.
func (p *Profile) GrantDevices(c *cluster.Cluster, class *cluster.Class, n *cluster.Node) []model.Grant {
	if requests := class.Spec.Devices; sharesOneDevice(requests) && p.weights[DevicePacking] > 0 {
		s := newPackingScorer(c, class)
		s.learn()
		if _, device := s.loss(n, s.reachesOf(n)); device >= 0 {
			return []model.Grant{{ID: n.Record.Devices[device].ID, Share: requests[0].Share}}
		}
	}
	return GrantDevices(class.Spec.Devices, n)
}

func sharesOneDevice(requests []model.DeviceRequest) bool {
	return isOnePlainRequest(requests) && requests[0].Share < model.WholeDevice
}

func isOnePlainRequest(requests []model.DeviceRequest) bool {
	return len(requests) == 1 && requests[0].Memory == 0 && len(requests[0].Same)+len(requests[0].Alternatives) == 0
}

// packingScorer favours the nodes where a pod takes the least from what the workload could use.
type packingScorer struct {
	*packer
	spec  *model.PodSpec
	size  size
	known *lotCosts
}

func newPackingScorer(c *cluster.Cluster, class *cluster.Class) *packingScorer {
	return &packingScorer{packer: packerOf(c), spec: class.Spec, size: size{Need: class.Need, pack: true}}
}

func (*packingScorer) Rule() string { return DevicePacking }

// Normalize has nothing to do, as Raw and Split have seen all the feasible nodes.
func (*packingScorer) Normalize([]float64) {}

func (s *packingScorer) Raw(feasible []*cluster.Node) []float64 {
	s.learn()
	costs := make([]int64, len(feasible))
	for i, n := range feasible {
		costs[i] = s.cost(n, s.reachesOf(n))
	}
	raw, least := make([]float64, len(feasible)), slices.Min(costs)
	for i, cost := range costs {
		raw[i] = float64(packingScore(cost - least))
	}
	return raw
}

func (s *packingScorer) Split(cells *nodeset.Cells) {
	c := s.cluster
	if s.learn(); s.within == nil {
		slots := 64 * c.Words()
		s.within, s.costs, s.scores = make([]uint64, slots), make([]int64, slots), make([]uint8, slots)
		s.levels = nodeset.NewLevels(c.Words(), false)
		c.Grew(s.Bytes())
	}
	if s.known == nil {
		s.known = lotCostsFor(c, s.spec)
	}
	feasible := cells.Whole.Dense()
	lots, numbers := c.Likeness().Lots()
	known, within, least := s.known.under(s.lesson, numbers), s.reachesBySlot(), int64(math.MaxInt64)
	for slot := range feasible.All() {
		lot := lots[slot]
		k := &known[lot.Number]
		if k.serial != lot.Serial || k.within != within[slot] {
			*k = lotCost{lot.Serial, within[slot], s.cost(c.At(slot), within[slot])}
		}
		s.costs[slot], least = k.cost, min(least, k.cost)
	}
	for slot := range feasible.All() {
		s.scores[slot] = packingScore(s.costs[slot] - least)
	}
	s.levels.Assign(feasible, s.scores)
	cells.Split(s.levels, func(score int64) float64 { return float64(score) })
}

// packingScore is 100 for the cheapest nodes alone, and 50 for one that strands a whole device more. The scale
// is fixed, so that a small difference yields to any preference.
func packingScore(excess int64) uint8 {
	const device = packing.Device * perWorth
	return uint8(maxScore * device / (device + excess))
}

// cost reads no more of a node than its cluster.Lot tells.
func (s *packingScorer) cost(n *cluster.Node, within uint64) int64 {
	loss, _ := s.loss(n, within)
	var free int64
	for d, held := range n.DeviceShares {
		if !n.Record.Devices[d].Unhealthy {
			free += max(model.WholeDevice-held, 0)
		}
	}
	return loss*perWorth + min(free, maxFreeShare)*perFreeShare + maxScore - s.size.fitScore(&s.cluster.Rooms()[n.Slot], n)
}

// loss returns the worth that the pod takes from a node. If it shares one device, that is the least over
// the devices, and the index of the one to take comes with it. Otherwise the index is negative.
func (s *packingScorer) loss(n *cluster.Node, within uint64) (loss int64, device int) {
	w, space, requests := s.workload, &s.space, s.spec.Devices
	s.survey(n)
	audience := w.Audience(within)
	fitting := w.Fitting(&audience, space.Resources)
	before := w.Worth(&fitting, space)
	s.takeResources()
	if fitting = w.Fitting(&fitting, space.Resources); s.cluster.Rooms()[n.Slot].FreePods <= 1 {
		fitting = packing.Audience{}
	}

	switch {
	case sharesOneDevice(requests):
		after, device := s.bestShare(n, &requests[0], &fitting)
		return before - after, device
	case isOnePlainRequest(requests):
		s.free(requests[0].Kind).Whole -= int64(requests[0].Count) // any whole ones come to the same
	case len(requests) > 0:
		for _, grant := range GrantDevices(requests, n) {
			d := slices.IndexFunc(n.Record.Devices, func(d model.Device) bool { return d.ID == grant.ID })
			s.free(n.Record.Devices[d].Kind).Take(model.WholeDevice-n.DeviceShares[d], int64(grant.Share))
		}
	}
	return before - w.Worth(&fitting, space), -1
}

// bestShare returns the device that leaves the most worth, and that worth. The fuller wins a tie.
func (s *packingScorer) bestShare(n *cluster.Node, r *model.DeviceRequest, fitting *packing.Audience) (worth int64, device int) {
	free, share := s.free(r.Kind), int64(r.Share)
	var tried [model.WholeDevice/64 + 1]uint64
	device = -1
	for d, held := range n.DeviceShares {
		if held+share > model.WholeDevice || tried[held>>6]>>(held&63)&1 != 0 || !(deviceRoom{n, n.DeviceShares}).serves(r, d) {
			continue
		}
		tried[held>>6] |= 1 << (held & 63)
		free.Take(model.WholeDevice-held, share)
		after := s.workload.Worth(fitting, &s.space)
		free.Take(model.WholeDevice-held-share, -share)
		if device < 0 || after > worth || after == worth && held > n.DeviceShares[device] {
			worth, device = after, d
		}
	}
	return worth, device
}

func (s *packingScorer) takeResources() {
	for _, r := range s.spec.Requests {
		if at := slices.Index(s.workload.Resources, r.Name); at >= 0 {
			s.space.Resources[at] = max(s.space.Resources[at]-r.Amount, 0)
		} else if cluster.IsCountedGPU(r.Name) {
			free := s.free(r.Name)
			free.Whole = max(free.Whole-r.Amount, 0)
		}
	}
}

// free returns the part of the space that is for a kind. If the sample has missed the kind, that is no part.
func (s *packingScorer) free(kind string) *packing.Free {
	if at := slices.Index(s.workload.Kinds, kind); at >= 0 {
		return &s.space.Devices[at]
	}
	return &packing.Free{}
}
