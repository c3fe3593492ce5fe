// Package view holds pods, nodes and clusters as the command shows them: flat entries for JSON and
// YAML, and tables made from those entries. The JSON keys are a promise to scripts.
package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Allocation is how much of one resource, or one kind of device, is held: in cores, bytes or pieces.
type Allocation struct {
	Resource string  `json:"resource"`
	Device   bool    `json:"device,omitempty"`
	Used     float64 `json:"used"`
	Total    float64 `json:"total"`
}

// String writes used/total.
func (a Allocation) String() string {
	return display.Amount(a.Resource, a.Used) + "/" + display.Amount(a.Resource, a.Total)
}

// Allocations has cpu and memory first, then devices, then the rest by name.
type Allocations []Allocation

// Table has a row for each resource.
func (all Allocations) Table() display.Table {
	table := display.Table{{"RESOURCE", "ALLOCATED", "TOTAL", "SHARE"}}
	for _, a := range all {
		share := "-"
		if a.Total > 0 {
			share = fmt.Sprintf("%.1f%%", 100*a.Used/a.Total)
		}
		table.Add(a.Resource, display.Amount(a.Resource, a.Used), display.Amount(a.Resource, a.Total), share)
	}
	return table
}

type tallyKey struct {
	name   string
	device bool
}

// Tally adds up allocations over nodes. The zero value is empty.
type Tally struct {
	// In the model's units, which are whole numbers and so add up exactly.
	sums map[tallyKey]struct{ used, total float64 }
}

// Add counts one node, as its overcommit ratios scale it.
func (t *Tally) Add(node *model.NodeSpec, usage model.NodeUsage) {
	for _, resource := range node.Allocatable {
		if scaled, ok := usage.Overcommitted.Get(resource.Name); ok {
			resource.Amount = scaled
		}
		t.add(tallyKey{name: resource.Name}, 0, resource.Amount)
		if resource.Name == model.Pods {
			t.add(tallyKey{name: model.Pods}, int64(usage.Pods), 0)
		}
	}
	for _, resource := range usage.Requested {
		if resource.Name != model.Pods && resource.Amount > 0 {
			t.add(tallyKey{name: resource.Name}, resource.Amount, 0)
		}
	}
	for _, device := range node.Devices {
		held, _ := usage.Devices.Get(device.ID)
		t.add(tallyKey{device.Kind, true}, held, model.WholeDevice)
	}
}

func (t *Tally) add(key tallyKey, used, total int64) {
	if t.sums == nil {
		t.sums = map[tallyKey]struct{ used, total float64 }{}
	}
	sum := t.sums[key]
	sum.used += float64(used)
	sum.total += float64(total)
	t.sums[key] = sum
}

// Allocations returns the sums, without those of which there is nothing.
func (t *Tally) Allocations() Allocations {
	all := Allocations{}
	for key, sum := range t.sums {
		scale := 1.0
		if key.device || key.name == model.CPU {
			scale = 1000
		}
		if math.Max(sum.used, sum.total) > 0 {
			all = append(all, Allocation{key.name, key.device, sum.used / scale, sum.total / scale})
		}
	}
	slices.SortFunc(all, func(a, b Allocation) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Resource, b.Resource))
	})
	return all
}

func (a Allocation) rank() int {
	switch {
	case a.Device:
		return 1
	case a.Resource == model.CPU, a.Resource == model.Memory:
		return 0
	}
	return 2
}
