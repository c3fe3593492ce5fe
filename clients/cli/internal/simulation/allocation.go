package simulation

import "github.com/berth-scheduler/berth/clients/cli/internal/view"

// Allocation returns how much of the nodes' resources and devices all the pods hold.
func (r *Result) Allocation() view.Allocations {
	var tally view.Tally
	for _, node := range r.bundle.Nodes {
		tally.Add(node.Model, r.scheduler.Usage(node.Model.Name))
	}
	return tally.Allocations()
}
