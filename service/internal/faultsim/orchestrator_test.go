package faultsim

import (
	"slices"
	"time"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/watch"
)

const source = "orchestrator"

// The orchestrator follows the protocol, but knows only what the network lets it. It keeps comparing its
// jobs and machines with its mirror of berth, and says whatever is still to be said; that is its retry.
type orchestrator struct {
	*world
	jobs  map[string]*job
	names int
	team  string // that new jobs join
	// member is the spec of one of the latest group's members. Some new jobs join that group.
	member *model.PodSpec
	// falseAlarms is the percentage of starts that are reported as failed though they succeeded.
	falseAlarms int

	// A crash loses these. The mirror is nil while the orchestrator is down.
	mirror *watcher
	saidAt map[utterance]model.Time
	// doubted is the forms of resync whose last listing berth took for a mistake. The next is forced.
	doubted map[string]bool
}

// An utterance is one thing to say about one version of a pod.
type utterance struct {
	pod     string
	version int64
	what    any
}

func newOrchestrator(w *world) *orchestrator {
	o := &orchestrator{world: w, jobs: map[string]*job{}, falseAlarms: pick(w, 5, 30)}
	o.boot()
	o.takeOrders()
	w.every(3*time.Second, o.reconcile)
	w.every(8*time.Second, o.sendHeartbeats)
	w.every(pick(w, 20*time.Second, time.Minute), o.resyncSource)
	w.every(pick(w, 8*time.Second, time.Minute), o.resyncNodes)
	w.disturb(5*time.Minute, o.crash)
	return o
}

func (o *orchestrator) boot() {
	o.mirror = newWatcher(o.world, watch.Filter{}, time.Second, o.reconcile)
	o.saidAt, o.doubted = map[utterance]model.Time{}, map[string]bool{}
}

func (o *orchestrator) crash() {
	if o.mirror != nil {
		o.note("orchestrator crashed", "")
		o.mirror.stopped, o.mirror = true, nil
		o.after(o.upTo(time.Minute), o.boot)
	}
}

func (o *orchestrator) isReady() bool { return o.mirror != nil && o.mirror.revision != 0 }

// ask is a call whose answer is lost if the orchestrator crashes meanwhile.
func ask[R any](o *orchestrator, apply func(*round) R, hear func(result R, revision int64)) {
	asker := o.mirror
	call(o.world, apply, func(result R, revision int64) {
		if o.mirror == asker {
			hear(result, revision)
		}
	})
}

// isTimeToSay spaces out retries.
func (o *orchestrator) isTimeToSay(pod *model.Pod, what any) bool {
	u := utterance{pod.Name, pod.Version, what}
	if o.now < o.saidAt[u].Add(4*time.Second) {
		return false
	}
	o.saidAt[u] = o.now
	return true
}

// canReach reports whether pods may be started on a machine. A placement names its node but not that
// node's uid, so the mirror must first show which of them were meant for the name's last holder.
func (o *orchestrator) canReach(m *machine) bool {
	return m != nil && !m.away && m.joinedAt != 0 && o.isReady() && m.joinedAt <= o.mirror.revision
}

func (o *orchestrator) reconcile() {
	if !o.isReady() {
		return
	}
	for _, pod := range inOrder(o.mirror.pods) {
		switch j := o.jobs[pod.Name]; {
		case pod.CopyOf != "":
			o.stopStray(pod)
		case j != nil && j.UID == pod.UID:
			if o.update(j, pod); pod.State != model.Pending {
				o.tend(j, pod)
			}
		case pod.State != model.Pending && pod.State != model.Running && o.isTimeToSay(pod, "release"):
			o.release(core.PodRef{Key: pod.Key, UID: pod.UID}) // the others are left for a resync to find
		}
	}
	for _, j := range inOrder(o.jobs) {
		if pod := o.mirror.pods[j.Name]; (pod == nil || pod.UID != j.UID) && o.isTimeToSay(&j.Pod, "submit") {
			o.submit(j)
		}
	}
}

// tend does the next thing that a placed pod needs.
func (o *orchestrator) tend(j *job, pod *model.Pod) {
	m := o.fleet.machines[pod.Node]
	p := m.copyOf(j.UID)
	if pod.Assignment > j.fence {
		if pod.State == model.Assigned {
			o.start(j, pod, m)
			return
		}
		if j.fence, j.failure = pod.Assignment, nil; p != nil && pod.Confirmed {
			p.assignment, p.adopted = pod.Assignment, true
		}
	}
	switch {
	case p == nil || p.assignment != pod.Assignment:
		if j.failure != nil && !pod.Confirmed {
			o.report(pod, core.Report{Outcome: core.Rejected, Cause: *j.failure})
		} else {
			o.report(pod, core.Report{Outcome: core.Stopped})
		}
	case m.away:
		if (pod.State == model.Lost || pod.State == model.Evicting && pod.Overdue) && o.mishap(20) {
			o.stop(p)
		}
	case pod.State == model.Evicting:
		o.answerEviction(p, pod)
	case pod.State != model.Running || pod.NotReady != p.notReady:
		o.report(pod, core.Report{Outcome: core.Started, NotReady: p.notReady})
	case pod.Resize != nil:
		o.resize(p, pod)
	}
}

func (o *orchestrator) start(j *job, pod *model.Pod, m *machine) {
	fail := func(event string, cause model.RejectionCause) {
		o.note(event, pod.Name+" on "+pod.Node)
		j.fence, j.failure = pod.Assignment, &cause
		o.report(pod, core.Report{Outcome: core.Rejected, Cause: cause})
	}
	// A listing has no assignment ids, so berth would take an older copy on this machine for the new one.
	if old := m.copyOf(j.UID); old != nil && !m.away {
		old.kill()
	}
	c := claimOf(pod)
	c.spec = resized(pod.Spec, wantedSize(pod))
	p := &process{job: j, machine: m, assignment: pod.Assignment, notReady: o.mishap(20)}
	switch {
	case m == nil || m.away && pod.Overdue || o.now < m.brokenUntil:
		fail("start failed", model.NodeFault)
	case !o.canReach(m) || o.hasStray(pod) || o.mishap(40):
	case o.mishap(8):
		fail("start failed", pick(o.world, model.NodeBusy, model.PodFault))
	case !o.fleet.run(p, c):
		fail("start blocked by an unknown process", model.NodeBusy)
	case o.mishap(o.falseAlarms):
		p.assignment = 0
		fail("start wrongly reported failed", model.NodeBusy)
	default:
		o.note("process started", pod.Name+" on "+pod.Node)
		j.fence, j.failure = pod.Assignment, nil
		o.report(pod, core.Report{Outcome: core.Started, NotReady: p.notReady})
	}
}

// stop ends a process or, if its machine is away, gives it up for dead.
func (o *orchestrator) stop(p *process) {
	if p.machine.away {
		o.note("process abandoned", p.pod+" on "+p.node)
		p.assignment = 0
	} else {
		p.kill()
	}
}

func (o *orchestrator) answerEviction(p *process, pod *model.Pod) {
	switch {
	case !o.calm && p.job.stubborn && !pod.Overdue:
		o.events["eviction ignored"]++
	case o.mishap(50):
	case o.mishap(15):
		o.note("eviction refused", pod.Name)
		o.report(pod, core.Report{Outcome: core.Refused, Eviction: pod.Eviction.ID})
	case pod.Eviction.Reason == model.Replaced:
		o.finish(p.job)
	default:
		o.note("eviction obeyed", pod.Name)
		p.kill()
		o.report(pod, core.Report{Outcome: core.Stopped})
	}
}

// hasStray reports whether a pod's node has yet to be cleared of a copy, which only uid and node identify.
func (o *orchestrator) hasStray(pod *model.Pod) bool {
	for _, other := range o.mirror.pods {
		if other.CopyOf == pod.Name && other.UID == pod.UID && other.Node == pod.Node {
			return true
		}
	}
	return false
}

func (o *orchestrator) stopStray(stray *model.Pod) {
	m := o.fleet.machines[stray.Node]
	if stray.State == model.Running || m != nil && m.away || o.mishap(50) {
		return
	}
	if p := m.copyOf(stray.UID); p != nil {
		p.kill()
	}
	o.report(stray, core.Report{Outcome: core.Stopped})
}

func wantedSize(pod *model.Pod) model.Resources {
	if pod.Resize != nil {
		return pod.Resize.Requests
	}
	return pod.Spec.Requests
}

func (o *orchestrator) resize(p *process, pod *model.Pod) {
	c := p.claim
	c.spec = resized(c.spec, pod.Resize.Requests)
	switch {
	case o.mishap(50):
		return
	case c.cpu() <= p.cpu():
		p.claim = c
	case !o.fleet.run(p, c):
		p.kill() // it is started again at its new size
		return
	}
	o.note("process resized", pod.Name)
	o.report(pod, core.Report{Outcome: core.Resized, Resize: pod.Resize.ID})
}

// update asks for what users have changed in a job.
func (o *orchestrator) update(j *job, pod *model.Pod) {
	if pod.State != model.Pending {
		j.Gates = nil
	}
	u := core.PodUpdate{PodRef: j.ref(), SetLabels: j.Spec.Labels, Priority: &j.Spec.Priority, DoNotEvict: new(j.DoNotEvict)}
	if u.ExpectedVersion = pod.Version; j.Gates == nil {
		u.RemoveGates = pod.Gates
	}
	if !slices.Equal(j.Spec.Requests, wantedSize(pod)) && pod.State != model.Lost && pod.State != model.Evicting {
		u.SetRequests = j.Spec.Requests
	}
	agreed := u.RemoveGates == nil && u.SetRequests == nil && j.DoNotEvict == pod.DoNotEvict &&
		j.Spec.Priority == pod.Spec.Priority && slices.Equal(j.Spec.Labels, pod.Spec.Labels)
	if agreed || !o.isTimeToSay(pod, "update") {
		return
	}
	ask(o, func(r *round) *core.Error { return r.UpdatePod(u).Err }, func(err *core.Error, _ int64) {
		if o.refused(err, core.NoRoom) {
			j.Spec = resized(j.Spec, wantedSize(pod))
		} else if o.refused(err, core.VersionMismatch) {
			o.events["late update refused"]++
		}
	})
}

func (o *orchestrator) submit(j *job) {
	pod := j.Pod
	ask(o, func(r *round) *core.Error {
		var groups wire.GroupCheck
		pod := new(pod)
		groups.Add(pod)
		return groups.Submit(r.Scheduler, pod).Err
	}, func(err *core.Error, _ int64) {
		if err != nil && err.Field == "group.min_size" {
			if o.note("group refused", j.Name); o.calm && o.jobs[j.Name] == j {
				o.drop(j) // the limit will not be raised any more
			}
		} else if o.refused(err, core.PodReleased) {
			if o.note("late submit refused", j.Name); o.jobs[j.Name] == j {
				o.drop(j)
			}
		}
	})
}

func (o *orchestrator) report(pod *model.Pod, report core.Report) {
	if !o.isTimeToSay(pod, report.Outcome) {
		return
	}
	report.PodRef, report.Assignment = core.PodRef{Key: pod.Key, UID: pod.UID}, pod.Assignment
	ask(o, func(r *round) *core.Error {
		if held := r.Pod(pod.Key); held != nil && held.Assignment == report.Assignment && report.Outcome != core.Started && report.Outcome != core.Refused {
			r.letGo[pod.Name] = true
		}
		return r.Report(report).Err
	}, func(err *core.Error, _ int64) {
		if o.refused(err, core.StaleAssignment) {
			o.events["stale report refused"]++
		}
	})
}

func (o *orchestrator) release(ref core.PodRef) {
	call(o.world, func(r *round) *core.Error {
		if held := r.Pod(ref.Key); held != nil && held.UID == ref.UID {
			r.letGo[ref.Name] = true
		}
		r.released = append(r.released, ref.UID)
		return r.Release(ref).Err
	}, nil)
}

// refused reports whether a command was refused for this reason. None may be refused as invalid.
func (o *orchestrator) refused(err *core.Error, reason core.Reason) bool {
	if err != nil && (err.Reason == core.InvalidField || err.Reason == core.LimitReached) {
		o.failf("a sound command was refused: %v", err)
	}
	return err != nil && err.Reason == reason
}
