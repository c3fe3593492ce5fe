package faultsim

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// checkAgreement checks that, with the faults over and nobody stepping in, both sides have come to one view.
func (w *world) checkAgreement() {
	b, o := w.server.books, w.orchestrator
	if !o.isReady() || !maps.Equal(o.mirror.pods, b.pods) || b.holdsPlacements() {
		w.failf("things have not come to rest")
	}
	w.checkNodesAgree(b)
	w.checkPodsAgree(b)
	w.checkNoGroupIsBroken(b)

	listing := o.sourceListing()
	report := w.server.scheduler.Resync(copyOf(listing))
	if report.Err != nil || len(report.Drift) > 0 || report.Unchanged != len(listing.Nodes)+len(listing.Pods) || w.server.scheduler.Commit() != nil {
		w.failf("the last resync found drift: %+v", report)
	}
}

func (w *world) checkNodesAgree(b *books) {
	if len(b.nodes) != len(w.fleet.machines) {
		w.failf("berth has %d nodes, and there are %d machines", len(b.nodes), len(w.fleet.machines))
	}
	held := w.fleet.claims(func(*process) bool { return true })
	for _, m := range inOrder(w.fleet.machines) {
		node := b.nodes[m.Name]
		if node == nil || node.UID != m.UID || node.Health.SilentSince != 0 || node.Health.SetAsideUntil != 0 || len(node.Health.Pressures) > 0 {
			w.failf("machine %s is well, and berth has it as %+v", m.UID, node)
		}
		usage, cpu := w.server.scheduler.Usage(m.Name), held.sum(&claim{node: m.Name}, (*claim).cpu)
		if usage.Pods != len(m.processes) || amount(usage.Requested, model.CPU) != cpu || len(usage.Conflicts) > 0 {
			w.failf("%s runs %d processes with %dm, and berth counts %+v", m.Name, len(m.processes), cpu, usage)
		}
	}
}

func (w *world) checkPodsAgree(b *books) {
	jobs := w.orchestrator.jobs
	for _, pod := range inOrder(b.pods) {
		j, p := jobs[pod.Name], w.fleet.machines[pod.Node].copyOf(pod.UID)
		switch {
		case j == nil || j.UID != pod.UID || pod.Resize != nil || pod.Nomination != nil && !pod.Nomination.SetAside ||
			!slices.Equal(pod.Spec.Requests, j.Spec.Requests):
			w.failf("pod %s is not as any job wants it: %s", pod.Name, describe(pod))
		case pod.State == model.Pending:
		case pod.State != model.Running || p == nil || p.assignment != pod.Assignment:
			w.failf("pod %s neither waits nor runs: %s", pod.Name, describe(pod))
		}
	}
	if len(b.pods) != len(jobs) {
		w.failf("berth has %d pods, and there are %d jobs", len(b.pods), len(jobs))
	}
}
