package core

import (
	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/internal/search"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// A rehearsal moves pods in the cluster itself, so that every rule and index sees them, and then puts
// everything back. Records, the queue and timers know nothing of it. No command may be given meanwhile.
type rehearsal struct {
	*Scheduler
	lastZone model.Zone
	steps    []func()
	// nowhere is why the pods of a class fit nowhere, once that is known to go for them all. The
	// reason is empty until it is asked for.
	nowhere map[*cluster.Class]string
}

func (s *Scheduler) rehearse() *rehearsal {
	return &rehearsal{Scheduler: s, lastZone: s.head.LastZone, nowhere: map[*cluster.Class]string{}}
}

func (r *rehearsal) end() { r.rewind(0) }

// rewind undoes all but the first steps.
func (r *rehearsal) rewind(keep int) {
	undo(r.steps[keep:])
	r.steps = r.steps[:keep]
}

// suppose gives a node another record.
func (r *rehearsal) suppose(record *model.Node) *cluster.Node {
	actual := r.Node(record.Name)
	r.steps = append(r.steps, func() { r.cluster.PutNode(actual) })
	return r.cluster.PutNode(record)
}

func (r *rehearsal) requestFor(p *pod) *search.Request {
	request := r.request(p.Record, p.Class)
	request.LastZone, request.Patient = r.lastZone, true
	return &request
}

// destination returns where a placed pod would go if it stopped, or nil.
func (r *rehearsal) destination(p *pod) *cluster.Node {
	if _, known := r.nowhere[p.Class]; known {
		return nil
	}
	request := r.requestFor(p)
	defer r.without(p)()
	to := r.searcher.Best(request)
	if spec := p.Record.Spec; to == nil && len(p.Class.Terms)+len(spec.Spread)+len(spec.Limits)+len(spec.Volumes)+len(p.Record.AvoidNodes) == 0 {
		r.nowhere[p.Class] = ""
	}
	return to
}

// whyNowhere explains why a pod has no destination.
func (r *rehearsal) whyNowhere(p *pod) string {
	reason, shared := r.nowhere[p.Class]
	if reason != "" {
		return reason
	}
	request := r.requestFor(p)
	defer r.without(p)()
	reason = "it must wait for others to move first"
	if diagnosis := r.searcher.Diagnose(request); diagnosis != nil {
		reason = diagnosis.String()
	}
	if shared {
		r.nowhere[p.Class] = reason
	}
	return reason
}

// move takes a pod off its node, and puts it on the destination that was just found for it, if any.
func (r *rehearsal) move(p *pod, to *cluster.Node) {
	if r.steps = append(r.steps, r.without(p)); to == nil {
		return
	}
	spec := p.Record.Spec
	double := &cluster.Pod{
		Record: p.Record, Class: p.Class,
		Grants: r.grantDevices(p.Class, to), Ports: model.NumberPorts(spec.Ports, rules.GrantPorts(spec.Ports, to, 0)),
	}
	r.cluster.Count(double, to)
	r.steps, r.lastZone = append(r.steps, func() { r.cluster.Uncount(double) }), to.Zone
}

// moveEvicting moves those of the pods that have been asked to stop, as they will need room before any
// other. It returns how many are still within their grace periods.
func (r *rehearsal) moveEvicting(pods []*pod, visit func(p *pod, to *cluster.Node)) (vacating int) {
	for _, p := range pods {
		if p.Record.State != model.Evicting {
			continue
		}
		if p.Is(cluster.Vacating) {
			vacating++
		}
		if held := p.Record.Destination(); held != nil { // it counts there already
			visit(p, r.cluster.Node(held.Node))
			r.move(p, nil)
			continue
		}
		var to *cluster.Node
		if p.Record.CopyOf == "" {
			to = r.destination(p)
		}
		visit(p, to)
		r.move(p, to)
	}
	return vacating
}
