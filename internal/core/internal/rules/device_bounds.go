package rules

import (
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// DeviceCopies returns no less than how many pods with these requests fit a node's devices, of which
// so much is held. Nil means none. It is exact for one request without alternatives, and never falls
// when less is held.
func DeviceCopies(requests []model.DeviceRequest, n *cluster.Node, held []int64) int {
	room, most := deviceRoom{n, held}, int64(math.MaxInt32)
	for i := range requests {
		var copies int64
		for _, r := range requests[i].Options() {
			copies += room.copies(r)
		}
		most = min(most, copies)
	}
	return int(most)
}

// copies returns how many times a request could be met, if it were the only one.
func (room deviceRoom) copies(r *model.DeviceRequest) (copies int64) {
	if len(r.Same) == 0 {
		for device := range room.node.Record.Devices {
			if room.serves(r, device) {
				copies += room.free(device) / room.node.ShareOf(r, device)
			}
		}
		return copies / int64(r.Count)
	}
	for _, island := range room.islands(r, room.candidates(r)) {
		var portions int64
		for _, device := range island {
			portions += room.free(device) / room.node.ShareOf(r, device)
		}
		copies += portions / int64(r.Count)
	}
	return copies
}

// MostDeviceShares returns, by kind, the most that a grant on a node could come to, whatever is held there.
func MostDeviceShares(requests []model.DeviceRequest, n *cluster.Node) (shares model.Resources) {
	empty := deviceRoom{node: n}
	for i := range requests {
		var most model.Resources
		for _, r := range requests[i].Options() {
			if empty.copies(r) == 0 {
				continue
			}
			amount := amountOf(&most, r.Kind)
			for _, device := range empty.candidates(r) {
				*amount = max(*amount, int64(r.Count)*n.ShareOf(r, device))
			}
		}
		for _, kind := range most {
			*amountOf(&shares, kind.Name) += kind.Amount
		}
	}
	return shares
}

// fixedShares adds up requests by kind. It fails if what they come to depends on the devices granted.
func fixedShares(requests []model.DeviceRequest) (shares model.Resources, ok bool) {
	for i := range requests {
		r := &requests[i]
		if r.Memory > 0 || len(r.Alternatives) > 0 {
			return nil, false
		}
		*amountOf(&shares, r.Kind) += int64(r.Count) * int64(r.Share)
	}
	return shares, true
}

// amountOf returns a kind's amount in an unsorted list, to which it adds the kind if need be.
func amountOf(shares *model.Resources, kind string) *int64 {
	at := slices.IndexFunc(*shares, func(s model.Resource) bool { return s.Name == kind })
	if at < 0 {
		at, *shares = len(*shares), append(*shares, model.Resource{Name: kind})
	}
	return &(*shares)[at].Amount
}
