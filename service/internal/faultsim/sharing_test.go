package faultsim

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

const licence = "licence"

// leafQueues take pods. The first is the default one, and the last two are parts of `lab`.
var leafQueues = []string{"", "ops", "speech", "vision"}

func firstQueues() map[string]*model.Queue {
	queues := map[string]*model.Queue{}
	for name, parent := range map[string]string{model.DefaultQueue: "", "ops": "", "lab": "", "speech": "lab", "vision": "lab"} {
		queues[name] = &model.Queue{Name: name, Parent: parent, Weight: 1, MinRunTime: 30 * time.Second}
	}
	return queues
}

func cores(n int64) model.Resource { return model.Resource{Name: model.CPU, Amount: n * 1000} }

// share has the operator keep changing who may have what, often to less than is held.
func (o *operator) share() {
	for _, change := range []func(){o.setQueue, o.setQueue, o.setQuota, o.setLicences} {
		change()
		o.disturb(2*time.Minute, change)
	}
}

// setQueue may be refused, as when children are guaranteed more than their parent.
func (o *operator) setQueue() {
	w := o.world
	queue := *pick(w, inOrder(w.server.books.queues)...)
	queue.Weight, queue.MinRunTime = pick[int32](w, 1, 1, 3), pick(w, 10*time.Second, time.Minute)
	queue.Reclaim = pick(w, model.ReclaimFairShare, model.ReclaimFairShare, model.ReclaimGuarantee, model.ReclaimNever)
	queue.Guarantee = pick(w, nil, model.Resources{cores(4)}, model.Resources{cores(8)})
	queue.Limit = pick(w, nil, model.Resources{cores(8)}, model.Resources{cores(12), {Name: model.GPU, Amount: 1}}, model.Resources{{Name: model.Pods, Amount: 3}})
	call(w, func(r *round) *core.Error {
		_, err := r.SetQueues([]*model.Queue{&queue})
		return err
	}, nil)
}

func (o *operator) setQuota() {
	quota := pick(o.world, nil, nil, model.Resources{cores(28)}, model.Resources{{Name: model.GPU, Amount: 2}, {Name: model.Pods, Amount: 14}})
	call(o.world, func(r *round) *core.Error {
		return r.SetNamespace(&model.Namespace{Name: model.DefaultNamespace, Quota: quota}).Err
	}, nil)
}

func (o *operator) setLicences() {
	update := core.SettingsUpdate{
		Resources:         &model.Resources{{Name: licence, Amount: pick[int64](o.world, 1, 3)}},
		StarvationTimeout: new(pick(o.world, 0, 30*time.Second, 2*time.Minute)),
	}
	call(o.world, func(r *round) *core.Error { return r.UpdateSettings(update) }, nil)
}

// enqueue gives a new spec its queue, and perhaps a licence, a duration or a place in the latest group.
func (o *orchestrator) enqueue(spec *model.PodSpec) {
	w := o.world
	spec.Queue, spec.ExpectedDuration = pick(w, leafQueues...), pick(w, 0, 30*time.Second, 5*time.Minute)
	if w.chance(15) {
		spec.ClusterRequests = model.Resources{{Name: licence, Amount: 1}}
	}
	if o.member != nil && w.chance(15) {
		spec.Queue, spec.Group = o.member.Queue, o.member.Group
	}
}

// A bound is a queue's limit, the quota or the cluster's resources.
type bound struct {
	name   string
	most   model.Resources
	covers func(*model.Pod) bool
}

func (b *books) queueOf(pod *model.Pod) *model.Queue {
	return b.queues[cmp.Or(pod.Spec.Queue, model.DefaultQueue)]
}

func (b *books) boundsOn(pod *model.Pod) []bound {
	everyPod := func(*model.Pod) bool { return true }
	bounds := []bound{{"the cluster's resources", model.Resources{{Name: licence, Amount: amount(b.settings.Resources, licence)}}, everyPod}}
	if namespace := b.namespaces[pod.Namespace]; namespace != nil {
		bounds = append(bounds, bound{"the quota", namespace.Quota, everyPod})
	}
	for queue := b.queueOf(pod); queue != nil; queue = b.queues[queue.Parent] {
		name := queue.Name
		bounds = append(bounds, bound{"the limit of " + name, queue.Limit, func(other *model.Pod) bool {
			return b.queueOf(other).Name == name || b.queueOf(other).Parent == name
		}})
	}
	return bounds
}

// charge is what a pod counts for against a bound, in thousandths.
func charge(pod *model.Pod, resource string) (thousandths int64) {
	switch resource {
	case model.CPU:
		return amount(pod.Spec.Requests, resource)
	case model.Pods:
		return 1000
	case model.GPU:
		for _, request := range pod.Spec.Devices {
			thousandths += int64(request.Count * request.Share)
		}
		return thousandths
	}
	return 1000 * amount(pod.Spec.ClusterRequests, resource)
}

// headroom returns the least that a bound leaves, in thousandths, of anything that a pod needs, beside it and
// the others that count. The name is empty if nothing bounds the pod.
func (b *books) headroom(pod *model.Pod, counts func(*model.Pod) bool, resources ...string) (least int64, name string) {
	for _, bound := range b.boundsOn(pod) {
		for _, most := range bound.most {
			if charge(pod, most.Name) == 0 || resources != nil && !slices.Contains(resources, most.Name) {
				continue
			}
			left := most.Amount
			if most.Name != model.CPU {
				left *= 1000
			}
			for _, other := range b.pods {
				if other == pod || bound.covers(other) && counts(other) {
					left -= charge(other, most.Name)
				}
			}
			if name == "" || left < least {
				least, name = left, bound.name+" on "+most.Name
			}
		}
	}
	return least, name
}

// mayPassABound counts all that could possibly count, so that a pod which it clears is certainly clear.
func (b *books) mayPassABound(pod *model.Pod) bool {
	left, _ := b.headroom(pod, func(other *model.Pod) bool { return other.State != model.Pending || other.Nomination != nil })
	return left < 0
}

// isCharged is true only of the pods that certainly count.
func (b *books) isCharged(pod *model.Pod) bool {
	return pod.State != model.Pending && pod.State != model.Lost && pod.CopyOf == "" && b.home(pod) != nil
}

func (v *audit) checkBounds(pod *model.Pod) {
	left, name := v.after.headroom(pod, v.after.isCharged)
	if v.countIf(name != "" && left == 0, "assigned up to a bound"); left < 0 {
		v.failf("pod %s was placed %d thousandths beyond %s", pod.Name, -left, name)
	}
}

// checkGrowthIsBounded leaves out what changed in the same revision, since a command may come before or after another.
func (v *audit) checkGrowthIsBounded(pod *model.Pod) {
	if changes := v.round.changes; len(changes.Queues)+len(changes.Namespaces) > 0 {
		return
	}
	steady := func(other *model.Pod) bool { return v.after.isCharged(other) && other.Version != v.round.revision }
	if left, name := v.after.headroom(pod, steady, model.CPU); left < 0 {
		v.failf("pod %s has grown %d thousandths beyond %s", pod.Name, -left, name)
	}
}
