package core

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
)

func (r *resync) comparePods() {
	// Of several entries under one name, one stands for the pod, and any others that run are strays.
	chief := make(map[model.Key]*model.Pod, len(r.Pods))
	for _, listed := range r.Pods {
		listed.Source = r.Source
		if other := chief[listed.Key]; other == nil || r.likeness(listed) > r.likeness(other) {
			chief[listed.Key] = listed
		}
	}
	for _, listed := range r.Pods {
		p := r.pods.Get(listed.Key)
		switch {
		case r.gone[listed.Key] || p != nil && p.Record.Version > r.Since:
			r.report.Skipped++
			r.accounted[p], r.accounted[r.pods.Get(strayKey(listed))] = struct{}{}, struct{}{}
		case chief[listed.Key] == listed:
			r.comparePod(listed, p)
		case listed.State == model.Running && (listed.Node != chief[listed.Key].Node || listed.UID != chief[listed.Key].UID):
			r.foundCopy(listed)
		}
	}
	for _, p := range r.unlisted() {
		r.foundAbsent(p)
	}
}

// likeness ranks an entry's claim to be the pod that berth knows by its name.
func (r *resync) likeness(listed *model.Pod) int {
	switch p := r.pods.Get(listed.Key); {
	case r.tombstones.has(listed.Key, listed.UID):
		return 0
	case listed.State == model.Running && r.pods.Get(strayKey(listed)) != nil:
		return 1
	case p == nil || !p.answersTo(listed.UID):
		return 2
	case listed.Node != p.Record.Node:
		return 3
	}
	return 4
}

// comparePod judges the entry that stands for a name, whose holder may be nil.
func (r *resync) comparePod(listed *model.Pod, p *pod) {
	running := listed.State == model.Running
	submit := func() *Error { return r.Submit(listed).Err }
	switch released := r.tombstones.has(listed.Key, listed.UID); {
	case p != nil && p.Record.CopyOf != "":
		r.accounted[p] = struct{}{}
		r.report.Unchanged++
	case released && running:
		r.foundCopy(listed)
	case released:
		r.found(Missing, listed.Key, listed.UID, "it is gone for good; give it a new uid to run it again", nil)
	case p != nil && p.answersTo(listed.UID):
		r.accounted[p] = struct{}{}
		r.compareWithSelf(listed, p)
	case running && r.pods.Get(strayKey(listed)) != nil:
		r.foundCopy(listed)
	case p == nil && running:
		r.found(Missing, listed.Key, listed.UID, "adopted on "+listed.Node, submit)
	case p == nil:
		r.found(Missing, listed.Key, listed.UID, "submitted", submit)
	case r.covers(p):
		r.accounted[p] = struct{}{}
		r.foundSuccessor(listed, p)
	case running:
		r.foundCopy(listed)
	default:
		r.found(Different, listed.Key, listed.UID, fmt.Sprintf("its name is held by uid %q, which is not this source's", p.Record.UID), nil)
	}
}

// compareWithSelf judges an entry against berth's record of the same pod.
func (r *resync) compareWithSelf(listed *model.Pod, p *pod) {
	have := p.Record
	if listed.UID = have.UID; r.OnNodes != nil && (have.Source != r.Source || r.Source == "") {
		listed = asOwnerHasIt(listed, have)
	}
	if r.IgnorePlacements && listed.Node != have.Node {
		listed.Status = model.Status{} // that is only where it once ran
	}
	if listed.Assignment != 0 && listed.Assignment != have.Assignment && listed.Node == have.Node && !have.Confirmed {
		r.found(Different, have.Key, have.UID, fmt.Sprintf("a copy runs on %s under assignment %d, and the present one is %d: stop it, and start that",
			have.Node, listed.Assignment, have.Assignment), nil)
		return
	}
	if listed.State == model.Running && listed.Node != have.Node {
		// The listed copy is the pod itself only if nothing else can be, and it has not been told to stop.
		vacant := have.State == model.Pending || (have.State == model.Lost || have.Confirmed) && r.covers(p)
		if vacant && !r.isForeign(have.Source) && r.pods.Get(strayKey(listed)) == nil {
			r.found(Different, have.Key, have.UID, fmt.Sprintf("%s, but runs on %s: adopted there", whereabouts(have), listed.Node),
				func() *Error { r.readopt(p, listed); return nil })
			return
		}
		r.foundCopy(new(*listed))
		if listed.Status = (model.Status{}); !r.covers(p) {
			return
		}
	}

	running := listed.State == model.Running
	resized := hasNewSize(have, listed)
	fields, inPlace := r.differences(p, listed)
	stopped := !running && have.Confirmed && !r.IgnorePlacements
	homeless := have.State == model.Lost && r.cluster.Node(have.Node) == nil && !r.arriving[have.Node]
	started := running && !homeless && (!runsAsReported(have, listed) || r.arriving[have.Node] && p.Node != nil)
	var what []string
	switch {
	case stopped:
		what = append(what, whereabouts(have)+", but has stopped")
	case started && have.Confirmed && have.State != model.Lost && !runsAsReported(have, listed):
		what = append(what, "runs with other readiness, devices or ports")
	case started:
		what = append(what, whereabouts(have)+", and runs as listed")
	}
	if fields != "" {
		what = append(what, "differs in "+fields)
	} else if resized {
		what = append(what, "has its new size")
	}
	message := strings.Join(what, "; ")

	switch {
	case message == "":
		r.report.Unchanged++
	case r.isForeign(have.Source):
		r.found(Different, have.Key, have.UID, message+": it belongs to the source "+have.Source, nil)
	case !running && !stopped && have.State != model.Pending && !inPlace:
		r.found(Different, have.Key, have.UID, message+": it has a node already; release it to have it placed anew", nil)
	default:
		if stopped {
			r.roomLosses.lost++
		}
		r.found(Different, have.Key, have.UID, message+": updated", func() *Error {
			r.redescribe(p, listed, func(record *model.Pod) {
				if started {
					r.markRunning(record, listed.Status)
				}
				if resized {
					record.Resize = nil
				}
			})
			if stopped {
				r.stop(p) // last, since this finishes any resize
			}
			return nil
		})
	}
}

// asOwnerHasIt returns an entry that says only how another source's pod runs, and if it has grown.
// What the pod is, is for that source to say, and an agent may know little of it. A caller that names
// no source is taken for an agent.
func asOwnerHasIt(listed, have *model.Pod) *model.Pod {
	entry, spec := *have, *have.Spec
	entry.Spec, entry.Status = &spec, listed.Status
	if hasNewSize(have, listed) {
		spec.Requests = listed.Spec.Requests
	} else if have.Resize == nil {
		spec.Requests = mergeResources(spec.Requests, listed.Spec.Requests, larger)
	}
	return &entry
}

func whereabouts(record *model.Pod) string {
	if record.State == model.Pending {
		return "was pending"
	}
	return fmt.Sprintf("was %s on %s", record.State, record.Node)
}

// foundCopy notes a copy that runs where it should not.
func (r *resync) foundCopy(listed *model.Pod) {
	key := strayKey(listed)
	if stray := r.pods.Get(key); stray != nil {
		r.accounted[stray] = struct{}{}
		if stray.Record.State != model.Lost || stray.Node == nil || stray.Record.Version > r.Since {
			r.report.Unchanged++
			return
		}
		r.found(Stray, listed.Key, listed.UID, "a copy still runs on "+listed.Node+": asked to stop", func() *Error { return r.confirm(stray, false).Err })
	} else if r.gone[key] {
		r.report.Skipped++
	} else {
		r.found(Stray, listed.Key, listed.UID, fmt.Sprintf("a copy runs on %s: counted as %s, and asked to stop", listed.Node, key.Name),
			func() *Error { r.addStray(listed); return nil })
	}
}

// foundSuccessor notes that a name has passed to another uid.
func (r *resync) foundSuccessor(listed *model.Pod, old *pod) {
	r.roomLosses.lost++
	r.found(Different, listed.Key, listed.UID, fmt.Sprintf("it takes the name from uid %q", old.Record.UID), func() *Error {
		last := *old.Record
		r.remove(old, RemovalNotListed, "another uid has its name", true)
		if last.State != model.Pending && (!last.Confirmed || r.IgnorePlacements) {
			r.addStray(&last) // it may be running for all that the listing shows
		}
		return r.Submit(listed).Err
	})
}

// covers reports whether the listing would have had a pod, if the orchestrator did.
func (r *resync) covers(p *pod) bool {
	if r.OnNodes != nil {
		return r.onNodes[p.Record.Node]
	}
	return p.Record.Source == r.Source
}

// unlisted returns the pods that the listing covers and has not spoken for, oldest first.
func (r *resync) unlisted() (absent []*pod) {
	visit := func(p *pod) {
		if !r.covers(p) {
			return
		}
		r.roomLosses.covered++
		if _, listed := r.accounted[p]; !listed {
			absent = append(absent, p)
		}
	}
	if r.OnNodes == nil {
		for p := range r.pods.All() {
			visit(p)
		}
	}
	for name := range r.onNodes {
		for _, p := range r.podsNaming(name) {
			visit(p)
		}
	}
	slices.SortFunc(absent, bySequence)
	return absent
}

func (r *resync) foundAbsent(p *pod) {
	switch have := p.Record; {
	case have.CopyOf != "" && r.IgnorePlacements:
	case have.Version > r.Since:
		r.report.Skipped++
	case have.State != model.Pending && !have.Confirmed:
		r.found(Redundant, have.Key, have.UID,
			fmt.Sprintf("not listed, but it may be starting on %s; it keeps its room until it is released", have.Node), nil)
	case have.State == model.Evicting && have.CopyOf == "" && have.Requeue && r.OnNodes != nil:
		// A node's agent knows that it has stopped, not that it is unwanted.
		r.found(Different, have.Key, have.UID, whereabouts(have)+", and has stopped: it waits for another node",
			func() *Error { return r.stop(p).Err })
	default:
		if have.CopyOf == "" {
			r.roomLosses.lost++
		}
		// Its uid is not buried, so that the next listing can put a mistake right.
		r.found(Redundant, have.Key, have.UID, whereabouts(have)+", and is not listed: removed",
			func() *Error { r.remove(p, RemovalNotListed, "", false); return nil })
	}
}
