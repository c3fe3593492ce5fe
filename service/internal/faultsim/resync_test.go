package faultsim

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// newListing dates a listing by the mirror, which has been acted on. A later revision, such as that of
// some answer, would not be safe: berth would judge assignments and resizes that the orchestrator has yet
// to see, and will then carry out from its older mirror.
func (o *orchestrator) newListing() *core.Listing {
	o.reconcile()
	// The orphan of a job that has ended is listed because it runs. Unless it is released, berth adopts it.
	for _, p := range o.fleet.processes() {
		if o.jobs[p.job.Name] != p.job && !p.machine.away {
			o.release(p.job.ref())
		}
	}
	return &core.Listing{Source: source, Since: o.mirror.revision, DryRun: o.mishap(10)}
}

// sourceListing has every machine and job, and every process that can be seen or is believed to run.
func (o *orchestrator) sourceListing() *core.Listing {
	listing, running := o.newListing(), map[*job]bool{}
	for _, m := range inOrder(o.fleet.machines) {
		listing.Nodes = append(listing.Nodes, m.NodeSpec)
	}
	for _, p := range o.fleet.processes() {
		if !p.machine.away || !p.isOrphan() {
			listing.Pods, running[p.job] = append(listing.Pods, p.entry()), true
		}
	}
	for _, j := range inOrder(o.jobs) {
		if !running[j] {
			listing.Pods = append(listing.Pods, new(j.Pod))
		}
	}
	return listing
}

func (p *process) entry() *model.Pod {
	pod := p.job.Pod
	pod.Spec, pod.Gates = resized(pod.Spec, p.spec.Requests), nil
	pod.Status = model.Status{State: model.Running, Node: p.node, Grants: p.grants, DynamicPorts: p.ports, NotReady: p.notReady}
	return &pod
}

func (o *orchestrator) resyncSource() {
	if o.isReady() {
		o.resync("resync of the source", o.sourceListing())
	}
}

func (o *orchestrator) resyncNodes() {
	if !o.isReady() {
		return
	}
	listing := o.newListing()
	for _, m := range inOrder(o.fleet.machines) {
		if o.canReach(m) && o.chance(40) {
			listing.OnNodes = append(listing.OnNodes, m.Name)
			for _, p := range m.processes {
				listing.Pods = append(listing.Pods, p.entry())
			}
		}
	}
	if listing.OnNodes != nil {
		o.resync("resync of nodes", listing)
	}
}

func (o *orchestrator) resync(form string, listing *core.Listing) {
	o.dice.Shuffle(len(listing.Pods), func(i, j int) { listing.Pods[i], listing.Pods[j] = listing.Pods[j], listing.Pods[i] })
	listing.Force = o.doubted[form]
	ask(o, func(r *round) core.DriftReport {
		report := r.Resync(copyOf(listing))
		if report.Err == nil && !listing.DryRun {
			o.noteRepairs(r, form, &report)
		}
		return report
	}, func(report core.DriftReport, _ int64) {
		o.doubted[form] = o.refused(report.Err, core.TooManyRemovals)
	})
}

func (o *orchestrator) noteRepairs(r *round, form string, report *core.DriftReport) {
	o.note(form, "")
	o.events["resync skipped a newer object"] += report.Skipped
	for _, drift := range report.Drift {
		o.note("drift: "+[]string{"", "missing", "redundant", "different", "stray"}[drift.Kind], drift.Name+": "+drift.Message)
		if !drift.Kept {
			r.letGo[drift.Name] = true
		}
	}
}

// copyOf is needed because a resync takes over its listing, and a message may arrive twice.
func copyOf(listing *core.Listing) *core.Listing {
	fresh := *listing
	fresh.Nodes, fresh.Pods = copies(listing.Nodes), copies(listing.Pods)
	return &fresh
}

func copies[T any](objects []*T) []*T {
	objects = slices.Clone(objects)
	for i, object := range objects {
		objects[i] = new(*object)
	}
	return objects
}
