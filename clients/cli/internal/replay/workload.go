package replay

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// maxShapes is how many of the commonest shapes stand for the workload.
const maxShapes = 128

// A workload is the sizes that a trace's pods come in, as seen from its main resource.
type workload struct {
	// resource is the first kind of device that pods ask for, or else a GPU that is counted, or else cpu.
	resource string
	device   bool
	shapes   []shape
}

// A shape is what some pods ask for.
type shape struct {
	requests     model.Resources
	count, share int64 // of the main resource, if that is a device
	weight       float64
}

func newWorkload(entries []entry) *workload {
	w := &workload{}
	w.resource, w.device = mainResource(entries)
	index := map[string]int{}
	for _, e := range entries {
		if w.size(e.pod.Spec) == 0 {
			continue
		}
		s := w.shapeOf(e.pod.Spec)
		key := fmt.Sprint(s)
		if _, known := index[key]; !known {
			index[key], w.shapes = len(w.shapes), append(w.shapes, s)
		}
		w.shapes[index[key]].weight++
	}
	slices.SortStableFunc(w.shapes, func(a, b shape) int { return cmp.Compare(b.weight, a.weight) })
	w.shapes = w.shapes[:min(len(w.shapes), maxShapes)]
	var pods float64
	for _, s := range w.shapes {
		pods += s.weight
	}
	for i := range w.shapes {
		w.shapes[i].weight /= pods
	}
	return w
}

func mainResource(entries []entry) (name string, device bool) {
	name = model.CPU
	for _, e := range entries {
		if devices := e.pod.Spec.Devices; len(devices) > 0 {
			return devices[0].Kind, true
		}
		for _, r := range e.pod.Spec.Requests {
			if name == model.CPU && r.Amount > 0 && strings.HasSuffix(r.Name, "/gpu") {
				name = r.Name
			}
		}
	}
	return name, false
}

func (w *workload) shapeOf(spec *model.PodSpec) shape {
	s := shape{requests: spec.Requests}
	for _, request := range spec.Devices {
		if request.Kind == w.resource {
			s.count, s.share = s.count+int64(request.Count), max(s.share, int64(request.Share))
		}
	}
	return s
}

// inUnits turns an amount of the main resource into cores or pieces.
func (w *workload) inUnits(amount int64) float64 {
	if w.device || w.resource == model.CPU {
		return float64(amount) / 1000
	}
	return float64(amount)
}

// size returns how much of the main resource a pod asks for.
func (w *workload) size(spec *model.PodSpec) float64 {
	amount, _ := spec.Requests.Get(w.resource)
	if s := w.shapeOf(spec); w.device {
		amount = s.count * s.share
	}
	return w.inUnits(amount)
}

// sizeClass names a pod's size to within a power of two, and ranks that among the others.
func (w *workload) sizeClass(spec *model.PodSpec) (name string, rank float64) {
	switch size := w.size(spec); {
	case size == 0:
		return "no " + w.resource, 0
	case size < 1:
		return "under 1 " + w.resource, 0.5
	case size == 1:
		return "1 " + w.resource, 1
	default:
		rank = math.Exp2(math.Ceil(math.Log2(size)))
		return fmt.Sprintf("up to %.0f %s", rank, w.resource), rank
	}
}

// stranded returns how much of a node's main resource is free, and yet of no use to a pod drawn from the
// workload. What a pod could not use on the empty node either is no fault of any placement, and is left out.
func (w *workload) stranded(node *model.NodeSpec, usage model.NodeUsage) (amount float64) {
	whole, free := w.roomOn(node, model.NodeUsage{Overcommitted: usage.Overcommitted}), w.roomOn(node, usage)
	all := free.usable(w.resource, 0)
	for i := range w.shapes {
		switch s := &w.shapes[i]; {
		case free.fits(s):
			amount += s.weight * w.inUnits(all-free.usable(w.resource, s.share))
		case whole.fits(s):
			amount += s.weight * w.inUnits(all)
		}
	}
	return amount
}

// room is what is free on a node: of each resource, and of each device of the main kind.
type room struct {
	resources model.Resources
	devices   []int64
}

func (w *workload) roomOn(node *model.NodeSpec, usage model.NodeUsage) (free room) {
	for _, resource := range node.Allocatable {
		if scaled, ok := usage.Overcommitted.Get(resource.Name); ok {
			resource.Amount = scaled
		}
		held, _ := usage.Requested.Get(resource.Name)
		resource.Amount = max(resource.Amount-held, 0)
		free.resources = append(free.resources, resource)
	}
	for _, device := range node.Devices {
		if held, _ := usage.Devices.Get(device.ID); w.device && device.Kind == w.resource && !device.Unhealthy {
			free.devices = append(free.devices, max(model.WholeDevice-held, 0))
		}
	}
	return free
}

// usable returns the free amount of a resource, without the devices on which less than a share is left.
func (r room) usable(resource string, share int64) int64 {
	amount, _ := r.resources.Get(resource)
	for _, free := range r.devices {
		if free >= share {
			amount += free
		}
	}
	return amount
}

func (r room) fits(s *shape) bool {
	for _, request := range s.requests {
		if free, _ := r.resources.Get(request.Name); free < request.Amount {
			return false
		}
	}
	lacking := s.count
	for _, free := range r.devices {
		if free >= s.share {
			lacking--
		}
	}
	return lacking <= 0
}
