package faultsim

import (
	"fmt"
	"time"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

var (
	apps       = []string{"web", "db", "batch"}
	priorities = []int32{0, 0, 10, 10, 100}
)

// A job is a pod that the orchestrator's users want. The orchestrator keeps it durably.
type job struct {
	// Pod is what is to be submitted. Its Spec is replaced, and never changed.
	model.Pod
	// fence is the latest assignment that has been acted on. None is ever started twice.
	fence int64
	// failure is why that one did not start, if it did not.
	failure *model.RejectionCause
	// A stubborn job ignores evictions until they are overdue.
	stubborn bool
}

func (j *job) ref() core.PodRef { return core.PodRef{Key: j.Key, UID: j.UID} }

func labels(app, track string) model.Labels {
	return model.Labels{{Key: "app", Value: app}, {Key: "track", Value: track}}
}

// resized returns a spec with other requests.
func resized(spec *model.PodSpec, requests model.Resources) *model.PodSpec {
	spec = new(*spec)
	spec.Requests = requests
	return spec
}

// takeOrders has users want about as much as the fleet can hold, and keep changing their minds.
func (o *orchestrator) takeOrders() {
	o.names = pick(o.world, 16, 28, 40)
	for range o.names / 2 {
		o.addJob()
	}
	onAny := func(mean time.Duration, do func(*job)) {
		o.disturb(mean, func() {
			if j := pick(o.world, inOrder(o.jobs)...); j != nil && o.mirror != nil {
				do(j)
			}
		})
	}
	o.disturb(5*time.Second, func() { o.addJob() })
	o.disturb(2*time.Minute, o.startByHand)
	if o.shared {
		o.disturb(30*time.Second, o.addGroup)
	}
	onAny(20*time.Second, o.finish)
	onAny(10*time.Second, o.edit)
	onAny(40*time.Second, o.rollOver)
	onAny(5*time.Minute, func(j *job) { o.finishTeam(j.Owners[0]) })
}

// addJob draws from a few names, so that new uids keep meeting what is left of old ones. It returns nil
// if the name is taken.
func (o *orchestrator) addJob() *job {
	w, name := o.world, fmt.Sprint("p", o.dice.IntN(o.names))
	if o.jobs[name] != nil {
		return nil
	}
	if o.team == "" || w.chance(25) {
		o.team = w.unique("team-")
	}
	j := &job{stubborn: w.chance(15), Pod: model.Pod{
		Key: keyOf(name), UID: w.unique("job-"), Source: source, Spec: o.newSpec(), Owners: []string{o.team},
		Requeue: w.chance(90), DoNotEvict: w.chance(12), GracePeriod: pick(w, 0, 10*time.Second),
	}}
	if w.chance(10) {
		j.Gates = []string{"approval"}
	}
	if w.chance(10) {
		j.WaitDeadline = time.Minute
	}
	o.jobs[name] = j
	return j
}

func (o *orchestrator) newSpec() *model.PodSpec {
	w := o.world
	spec := &model.PodSpec{
		Labels: labels(pick(w, apps...), "stable"), Requests: size(pick[int64](w, 1, 1, 2, 3), pick[int64](w, 1, 2, 4)),
		Priority: pick(w, priorities...), NeverPreempts: w.chance(15), Exclusive: w.chance(3),
	}
	if w.chance(25) {
		shape := pick(w, [2]int32{1, 400}, [2]int32{1, 600}, [2]int32{1, model.WholeDevice}, [2]int32{2, model.WholeDevice})
		spec.Devices = []model.DeviceRequest{{Kind: model.GPU, Count: shape[0], Share: shape[1]}}
	}
	if w.chance(40) {
		spec.Ports = []model.HostPort{{Port: pick[uint16](w, 80, 0)}}
	}
	if w.chance(30) {
		n := w.dice.IntN(6)
		key := model.VolumeKey{Driver: diskDriver, ID: fmt.Sprint("v", n)}
		spec.Volumes = []model.Volume{{VolumeKey: key, Access: []model.Access{model.SingleNode, model.SinglePod}[n%2]}}
	}
	if w.chance(20) {
		spec.Tolerations = model.Tolerations{{Key: maintenance, AnyValue: true}}
		if w.chance(50) {
			spec.Tolerations[0].Expires, spec.Tolerations[0].Period = true, 40*time.Second
		}
	}
	if w.shared {
		o.enqueue(spec)
	}
	return spec
}

func (o *orchestrator) edit(j *job) {
	j.Spec, j.Gates = new(*j.Spec), nil
	switch o.dice.IntN(5) {
	case 0:
		j.Spec.Priority = pick(o.world, priorities...)
	case 1:
		j.Spec.Labels = labels(pick(o.world, apps...), pick(o.world, "stable", "canary"))
	case 2:
		j.DoNotEvict = o.chance(30)
	default:
		j.Spec.Requests = size(pick[int64](o.world, 1, 2, 3), amount(j.Spec.Requests, model.Memory)/gibibyte)
	}
}

// rollOver adds a job that takes over from another.
func (o *orchestrator) rollOver(old *job) {
	if j := o.addJob(); j != nil {
		j.Spec, j.Replaces = old.Spec, old.Name
	}
}

// startByHand runs a new job behind berth's back.
func (o *orchestrator) startByHand() {
	m, j := o.fleet.any(), o.addJob()
	if j == nil || !o.canReach(m) {
		return
	}
	if c, ok := o.fleet.claims(func(*process) bool { return true }).fit(&j.Pod, m.NodeSpec); ok {
		o.note("process started by hand", j.Name+" on "+m.Name)
		m.processes, j.Gates = append(m.processes, &process{claim: c, job: j, machine: m}), nil
	}
}

// drop forgets a job, and stops the process that the orchestrator knows it to have.
func (o *orchestrator) drop(j *job) {
	o.note("job ended", j.Name+" "+j.UID)
	delete(o.jobs, j.Name)
	for _, p := range o.fleet.processes() {
		if p.job == j && !p.isOrphan() {
			o.stop(p)
		}
	}
}

// finish releases a job's pod just once. If that is lost, a resync must find it.
func (o *orchestrator) finish(j *job) {
	o.drop(j)
	o.release(j.ref())
}

func (o *orchestrator) finishTeam(team string) {
	if o.team == team {
		o.team = "" // a release that comes late would take any new member too
	}
	for _, j := range inOrder(o.jobs) {
		if j.Owners[0] == team {
			o.drop(j)
		}
	}
	call(o.world, func(r *round) int {
		r.letGo[team] = true
		return r.ReleaseOwner(keyOf(team))
	}, nil)
}
