package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Why a node cannot meet one option of a request, from the furthest from it to the nearest.
const (
	noneSuits = iota
	tooFewFree
	tooFewHealthy
	tooFewAgree
	canBeMet
)

func deviceLack(r *model.DeviceRequest, n *cluster.Node) int {
	room := deviceRoom{n, n.DeviceShares}
	if room.hasEnough(r) {
		if len(r.Same) > 0 && room.mostTogether(r) < int(r.Count) {
			return tooFewAgree
		}
		return canBeMet
	}
	lack := noneSuits
	for device := range n.Record.Devices {
		if room.suits(r, device) {
			if lack = tooFewFree; n.Record.Devices[device].Unhealthy {
				return tooFewHealthy
			}
		}
	}
	return lack
}

func (f *deviceFilter) Explain(refused []*cluster.Node) []Complaint {
	// A node is put down to the first request that it cannot meet, and to how near it comes.
	together := canBeMet * len(f.requests)
	return complainByCause(refused, func(n *cluster.Node) int {
		for i := range f.requests {
			nearest := noneSuits
			for _, r := range f.requests[i].Options() {
				nearest = max(nearest, deviceLack(r, n))
			}
			if nearest != canBeMet {
				return canBeMet*i + nearest
			}
		}
		return together
	}, func(cause int, nodes []*cluster.Node) []Complaint {
		if cause == together {
			return complain(nodes, has, "too few free devices%s for all of the pod's requests together", withTheSame(f.agreements()))
		}
		var text strings.Builder
		for rank, r := range f.requests[cause/canBeMet].Options() {
			if rank > 0 {
				fmt.Fprintf(&text, " and, for choice %d, ", rank+1)
			}
			text.WriteString(describeLack(r, nodes))
		}
		return complain(nodes, has, "%s", text.String())
	})
}

// agreements returns all the attributes that any of the pod's devices must agree in.
func (f *deviceFilter) agreements() (attributes []string) {
	for i := range f.requests {
		for _, r := range f.requests[i].Options() {
			attributes = append(attributes, r.Same...)
		}
	}
	slices.Sort(attributes)
	return slices.Compact(attributes)
}

func withTheSame(attributes []string) string {
	if len(attributes) == 0 {
		return ""
	}
	return " with the same " + strings.Join(attributes, " and ")
}

// deviceFigures is the best that some nodes have for one option of a request.
type deviceFigures struct {
	nearest, together, unhealthy int
	share, memory                int64 // free on one device
	largest                      int64 // of memory
}

func (f *deviceFigures) include(r *model.DeviceRequest, n *cluster.Node) {
	room, serving := deviceRoom{n, n.DeviceShares}, 0
	for device := range n.Record.Devices {
		d := &n.Record.Devices[device]
		if !r.Accepts(d) {
			continue
		}
		var memory int64
		if r.Memory > 0 {
			memory = n.DeviceMemory(device)
		}
		free := max(room.free(device), 0)
		if f.largest = max(f.largest, memory); d.Unhealthy {
			f.unhealthy++
			continue
		}
		f.share, f.memory = max(f.share, free), max(f.memory, memory*free/model.WholeDevice)
		if n.ShareOf(r, device) <= free {
			serving++
		}
	}
	if len(r.Same) > 0 {
		serving = room.mostTogether(r)
	}
	f.nearest, f.together = max(f.nearest, deviceLack(r, n)), max(f.together, serving)
}

func describeLack(r *model.DeviceRequest, nodes []*cluster.Node) string {
	var f deviceFigures
	for _, n := range nodes {
		f.include(r, n)
	}
	kind, memory := r.Kind, model.FormatAmount(model.Memory, r.Memory)
	if len(r.Selector) > 0 {
		kind = "matching " + kind
	}
	var figures string
	switch {
	case f.nearest == noneSuits && f.largest > 0:
		return fmt.Sprintf("no %s with %s of memory (largest %s)", kind, memory, model.FormatLike(model.Memory, f.largest, r.Memory))
	case f.nearest == noneSuits && r.Memory > 0:
		return fmt.Sprintf("no %s that states its memory", kind)
	case f.nearest == noneSuits:
		return "no " + kind
	case f.nearest == tooFewAgree && r.Count == 1:
		return fmt.Sprintf("no free %s that states its %s", kind, strings.Join(r.Same, " and "))
	case r.Memory > 0:
		figures = fmt.Sprintf("needs %s of one, most free %s", memory, model.FormatLike(model.Memory, f.memory, r.Memory))
	case r.Share < model.WholeDevice:
		figures = fmt.Sprintf("needs %g of one, most free %g", float64(r.Share)/model.WholeDevice, float64(f.share)/model.WholeDevice)
	default:
		figures = fmt.Sprintf("needs %d, most free %d", r.Count, f.together)
	}
	if f.unhealthy > 0 {
		figures += fmt.Sprintf(", %d unhealthy", f.unhealthy)
	}
	if r.Count > 1 {
		kind += withTheSame(r.Same)
	}
	return fmt.Sprintf("too little %s (%s)", kind, figures)
}
