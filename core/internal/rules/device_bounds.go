package rules

import (
	"math"

	"github.com/berth-scheduler/berth/core/internal/cluster"
	"github.com/berth-scheduler/berth/core/model"
)

// DeviceCopies returns no less than how many pods with these requests fit a node's devices, of which
// so much is held. Nil means none.
func DeviceCopies(requests []model.DeviceRequest, n *cluster.Node, held []int64) int {
	most := int64(math.MaxInt32)
	for i := range requests {
		r := &requests[i]
		var portions int64
		for d := range n.Record.Devices {
			free := int64(model.WholeDevice)
			if held != nil {
				free = max(free-held[d], 0)
			}
			if r.Accepts(&n.Record.Devices[d]) {
				portions += free / int64(r.Share)
			}
		}
		most = min(most, portions/int64(r.Count))
	}
	return int(most)
}

// MostDeviceShares returns, by kind, the most that a grant on a node could come to.
func MostDeviceShares(requests []model.DeviceRequest, _ *cluster.Node) model.Resources {
	return deviceShares(requests)
}
