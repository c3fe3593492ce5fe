package rules

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// deviceRoom is a node's devices, with so much of each held. Nil means none. A device is known by its
// index. The methods that take one request read it alone, without its alternatives.
type deviceRoom struct {
	node *cluster.Node
	held []int64
}

// free is negative for a device that is over-assigned.
func (room deviceRoom) free(device int) int64 {
	if room.held == nil {
		return model.WholeDevice
	}
	return model.WholeDevice - room.held[device]
}

// serves reports whether a device could be granted to a request.
func (room deviceRoom) serves(r *model.DeviceRequest, device int) bool {
	d := &room.node.Record.Devices[device]
	return room.node.ShareOf(r, device) <= room.free(device) && !d.Unhealthy && r.Accepts(d)
}

// suits reports whether a device would serve a request if it were healthy and free.
func (room deviceRoom) suits(r *model.DeviceRequest, device int) bool {
	return room.node.ShareOf(r, device) <= model.WholeDevice && r.Accepts(&room.node.Record.Devices[device])
}

// hasEnough reports whether enough devices serve a request, whether or not they agree.
func (room deviceRoom) hasEnough(r *model.DeviceRequest) bool {
	wanted := int(r.Count)
	for device := len(room.node.Record.Devices) - 1; wanted > 0 && device+1 >= wanted; device-- {
		if room.serves(r, device) {
			wanted--
		}
	}
	return wanted == 0
}

// candidates returns the devices that serve a request and have the attributes that it wants them to
// agree in. The fullest come first, which keeps whole ones free.
func (room deviceRoom) candidates(r *model.DeviceRequest) []int {
	devices := make([]int, 0, len(room.node.Record.Devices))
	for device := range room.node.Record.Devices {
		if room.serves(r, device) {
			devices = append(devices, device)
		}
	}
	for _, attribute := range r.Same {
		islands := room.node.Islands(attribute)
		devices = slices.DeleteFunc(devices, func(device int) bool { return islands == nil || islands[device] == cluster.NoIsland })
	}
	slices.SortStableFunc(devices, func(a, b int) int { return cmp.Compare(room.free(a), room.free(b)) })
	return devices
}

// islands divides some of a request's candidates into the sets that agree as it wants.
func (room deviceRoom) islands(r *model.DeviceRequest, candidates []int) (islands [][]int) {
	numbers := make([][]int, len(r.Same))
	for i, attribute := range r.Same {
		numbers[i] = room.node.Islands(attribute)
	}
	compare := func(a, b int) (order int) {
		for i := 0; i < len(numbers) && order == 0; i++ {
			order = cmp.Compare(numbers[i][a], numbers[i][b])
		}
		return order
	}
	sorted, start := slices.Clone(candidates), 0
	slices.SortStableFunc(sorted, compare)
	for end := 1; end <= len(sorted); end++ {
		if end == len(sorted) || compare(sorted[start], sorted[end]) != 0 {
			islands, start = append(islands, sorted[start:end]), end
		}
	}
	return islands
}

// mostTogether returns the greatest number of a request's candidates that agree.
func (room deviceRoom) mostTogether(r *model.DeviceRequest) (most int) {
	for _, island := range room.islands(r, room.candidates(r)) {
		most = max(most, len(island))
	}
	return most
}
