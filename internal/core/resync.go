package core

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
)

const (
	// fewRemovals may always be made, whatever share they are.
	fewRemovals = 5
	// MaxDrift is how much of the drift a report lists.
	MaxDrift = 5000
)

// Listing is all that the orchestrator has of one source, or on some nodes.
type Listing struct {
	Source string
	// OnNodes, if not nil, makes the listing cover the pods on these nodes instead of the source's
	// objects. It then has no Nodes.
	OnNodes []string
	// Since is a revision that the orchestrator had seen before it took the listing.
	Since int64
	// IgnorePlacements means that a pod which is not listed as running may be running all the same.
	IgnorePlacements bool
	DryRun, Force    bool

	Nodes []*model.NodeSpec // each name once
	Pods  []*model.Pod      // as for Submit; a pod that runs twice is here twice
}

// DriftKind is how berth and a listing disagree.
type DriftKind uint8

// The kinds of drift.
const (
	Missing   DriftKind = iota + 1 // from berth
	Redundant                      // in berth
	Different
	Stray
)

// Drift is one disagreement, about a pod or, if it has no Namespace, a node.
type Drift struct {
	Kind DriftKind
	model.Key
	UID     string
	Message string
	// Kept is set if the resync leaves it as it is.
	Kept bool
}

// DriftReport is what a resync found.
type DriftReport struct {
	Drift []Drift // nodes first
	// These count all of the drift, however much is listed.
	Missing, Redundant, Different, Strays int
	// Unchanged counts the objects that agree, and Skipped those that changed after the listing.
	Unchanged, Skipped int
	// Err is set if the resync changed nothing because it was refused.
	Err *Error
}

// A resync first finds all the drift and only then repairs it, so that it can be refused whole.
type resync struct {
	*Scheduler
	*Listing
	// gone is the names that were released or removed after the listing's revision.
	gone map[model.Key]bool
	// arriving is the nodes that the listing adds or replaces.
	arriving map[string]bool
	onNodes  map[string]bool
	// accounted is the pods that the listing has spoken for.
	accounted map[*pod]struct{}

	findings               []finding
	report                 DriftReport
	nodeLosses, roomLosses losses
}

type finding struct {
	Drift
	repair func() *Error // nil if it is kept
}

// losses is how many objects a resync would take away, of those that it covers.
type losses struct{ lost, covered int }

// Resync compares a listing with the cluster, and makes the cluster agree. It takes over the listing.
func (s *Scheduler) Resync(listing *Listing) DriftReport {
	if err := s.checkListing(listing); err != nil {
		return DriftReport{Err: err}
	}
	r := &resync{
		Scheduler: s, Listing: listing, gone: s.tombstones.latest(func(t *model.Tombstone) bool { return t.Revision > listing.Since }),
		arriving: map[string]bool{}, onNodes: map[string]bool{}, accounted: make(map[*pod]struct{}, len(listing.Pods)),
	}
	for _, name := range listing.OnNodes {
		r.onNodes[name] = true
	}
	if listing.OnNodes == nil {
		r.compareNodes()
	}
	r.comparePods()

	if r.report.Err = r.guard(); r.report.Err == nil && !listing.DryRun {
		r.repair()
	}
	for _, f := range r.findings[:min(len(r.findings), MaxDrift)] {
		r.report.Drift = append(r.report.Drift, f.Drift)
	}
	return r.report
}

func (s *Scheduler) checkListing(listing *Listing) *Error {
	switch {
	case listing.Since > s.head.Revision:
		return refuse(RevisionTooOld, "revision %d is not from this cluster, which is at %d; get a revision, and take the listing again",
			listing.Since, s.head.Revision)
	case listing.Since < s.head.ForgottenRevision:
		return refuse(RevisionTooOld, "what was released after revision %d is no longer known; get a revision, and take the listing again", listing.Since)
	}
	for _, listed := range listing.Pods {
		if name := listed.Spec.Profile; name != "" && s.profile(name) == nil {
			err := s.unknownProfile("profile", name)
			err.Message = fmt.Sprintf("pod %s: %s", listed.Key, err.Message)
			return err
		}
	}
	return nil
}

// found notes some drift. It is kept if it has no repair.
func (r *resync) found(kind DriftKind, key model.Key, uid, message string, repair func() *Error) {
	r.findings = append(r.findings, finding{Drift{kind, key, uid, message, repair == nil}, repair})
	*[...]*int{Missing: &r.report.Missing, Redundant: &r.report.Redundant, Different: &r.report.Different, Stray: &r.report.Strays}[kind]++
}

// isForeign reports whether an object is another source's, and so not this listing's to change.
func (r *resync) isForeign(source string) bool {
	return r.OnNodes == nil && source != "" && source != r.Source
}

// guard refuses a listing that looks like the work of a bug.
func (r *resync) guard() *Error {
	limit := int(r.settings.MaxRemovalPercent)
	excessive := func(l losses) bool { return l.lost > fewRemovals && l.lost*100 > l.covered*limit }
	if r.Force || !excessive(r.nodeLosses) && !excessive(r.roomLosses) {
		return nil
	}
	var harms []string
	if l := r.nodeLosses; l.lost > 0 {
		harms = append(harms, fmt.Sprintf("remove %d of %d nodes", l.lost, l.covered))
	}
	if l := r.roomLosses; l.lost > 0 {
		harms = append(harms, fmt.Sprintf("remove or unplace %d of %d pods", l.lost, l.covered))
	}
	return refuse(TooManyRemovals, "the listing would %s, and the limit is %d%%; check it, and force it if it is right", strings.Join(harms, " and "), limit)
}

func (r *resync) repair() {
	for i := range r.findings {
		if f := &r.findings[i]; f.repair != nil {
			if err := f.repair(); err != nil {
				f.Kept, f.Message = true, err.Error()
			}
		}
	}
	// Only a source that has said where its pods run has told berth all that it must know.
	if settings := r.settings; r.OnNodes == nil && !r.IgnorePlacements && slices.Contains(settings.AwaitedSources(), r.Source) {
		settings.Synced = slices.Sorted(slices.Values(append(slices.Clip(settings.Synced), r.Source)))
		r.putSettings(settings)
	}
}

func (r *resync) compareNodes() {
	listed := make(map[string]bool, len(r.Nodes))
	for _, spec := range r.Nodes {
		listed[spec.Name], spec.Source = true, r.Source
	}
	// Removals go first, as they may free the addresses that the new nodes need.
	for n := range r.cluster.Nodes() {
		node := n.Record
		if node.Source != r.Source {
			continue
		}
		switch r.nodeLosses.covered++; {
		case listed[node.Name]:
		case node.Version > r.Since:
			r.report.Skipped++
		default:
			r.nodeLosses.lost++
			r.found(Redundant, nodeKey(node.Name), node.UID, "not listed: removed, and its pods are lost",
				func() *Error { return r.RemoveNode(NodeRef{Name: node.Name}).Err })
		}
	}
	for _, spec := range r.Nodes {
		r.compareNode(spec)
	}
}

func (r *resync) compareNode(spec *model.NodeSpec) {
	key, register := nodeKey(spec.Name), func() *Error { return r.RegisterNode(spec).Err }
	switch have := r.Node(spec.Name); {
	case have != nil && reportsTheSame(have, spec):
		r.report.Unchanged++
	case have == nil && r.gone[key], have != nil && have.Version > r.Since:
		r.report.Skipped++
	case r.wasReplaced(spec):
		r.found(Different, key, spec.UID, "it has been replaced; register it under a new uid", nil)
	case have == nil:
		r.arriving[spec.Name] = true
		r.found(Missing, key, spec.UID, "registered", register)
	case r.isForeign(have.Source):
		r.found(Different, key, spec.UID, "it belongs to the source "+have.Source, nil)
	case !sameHolder(have.UID, spec.UID):
		r.arriving[spec.Name] = true
		r.nodeLosses.lost++
		r.found(Different, key, spec.UID, fmt.Sprintf("it replaces uid %q, whose pods are lost", have.UID), register)
	default:
		listed := *spec
		listed.UID, listed.Source = have.UID, have.Source
		r.found(Different, key, spec.UID, "differs in "+cmp.Or(differingFields(&have.NodeSpec, &listed), "uid")+": updated", register)
	}
}
