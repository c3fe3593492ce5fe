package wire

import (
	"hash/maphash"
	"slices"
	"sync/atomic"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Twins keeps this many specs' maps, of up to maxTwinEntries together: about 3 MiB with usual labels.
const (
	twinSlots      = 4096
	maxTwinEntries = 32
)

// Twins lets the placements of pods with one spec share their labels and requests, whose maps would
// take most of the time to make. The zero value is ready, and safe for concurrent use.
type Twins struct {
	slots [twinSlots]atomic.Pointer[specMaps]
}

type specMaps struct {
	labels               model.Labels
	requests             model.Resources
	labelMap, requestMap map[string]string
}

var twinSeed = maphash.MakeSeed()

// PlacementToProto is as the function, but nobody may change the maps in what it returns.
func (t *Twins) PlacementToProto(pod *model.Pod) *pb.Placement {
	spec := pod.Spec
	slot := &t.slots[maphash.Comparable(twinSeed, spec)%twinSlots]
	m := slot.Load()
	if m == nil || !slices.Equal(m.labels, spec.Labels) || !slices.Equal(m.requests, spec.Requests) {
		m = &specMaps{spec.Labels, spec.Requests, spec.Labels.Map(), resourcesToProto(spec.Requests)}
		if len(m.labels)+len(m.requests) <= maxTwinEntries {
			slot.Store(m)
		}
	}
	return placementToProto(pod, m.labelMap, m.requestMap)
}
