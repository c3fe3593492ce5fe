package rules

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Copies returns no less than how many pods of a class a node has room for: as it is, or if it were empty.
// It is exact where only sizes matter, up to the size of the largest group.
func Copies(class *cluster.Class, n *cluster.Node, empty bool) int {
	most, held := min(n.MaxPods(), 1<<31), []int64(nil)
	if !empty {
		most, held = most-int64(len(n.Pods)), n.DeviceShares
	}
	heed := func(resource string, need int64) {
		if stock := n.Stock(resource); need > 0 && empty {
			most = min(most, stock.Capacity/need)
		} else if need > 0 {
			most = min(most, stock.Free()/need)
		}
	}
	heed(model.CPU, class.Need.CPU)
	heed(model.Memory, class.Need.Memory)
	for _, r := range class.Need.Others {
		heed(r.Name, r.Amount)
	}
	spec := class.Spec
	if len(spec.Devices) > 0 {
		most = min(most, int64(DeviceCopies(spec.Devices, n, held)))
	}
	if spec.Exclusive || slices.ContainsFunc(spec.Ports, func(port model.HostPort) bool { return port.Port != 0 }) {
		most = min(most, 1)
	}
	return int(min(max(most, 0), model.MaxGroupSize))
}
