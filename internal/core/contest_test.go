package core_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// TestContest runs random histories in which queues and groups compete. It checks every revision against
// the promises in contest_checks_test.go, and that:
//   - a second scheduler, which keeps being restored, does just the same;
//   - on a frozen clock scheduling ends, even if every victim stops at once and asks for room again;
//   - a review's shortcuts give what a look at every pod does;
//   - a second later no pod is left that could be placed, or have room made for it.
func TestContest(t *testing.T) {
	var mu sync.Mutex
	seen := map[string]uint64{}
	t.Cleanup(func() {
		for _, event := range []string{sawAssignment, sawGroupPlaced, sawReclaim, sawGroupEvicted, sawSetAside} {
			if seen[event] < *seeds/4 {
				t.Errorf("only %d of these were checked: %s", seen[event], event)
			}
		}
		t.Log(seen)
	})
	forEachSeed(t, func(t *testing.T, seed uint64) {
		c := newContest(t, seed)
		for range 150 {
			c.round()
		}
		mu.Lock()
		defer mu.Unlock()
		for event, count := range c.seen {
			seen[event] += count
		}
	})
}

// In this history, reclaims and a preemption within a queue can chase each other, with no minimum run time.
func TestEvictionsDoNotGoRoundInOneInstant(t *testing.T) {
	c := newContest(t, 1084)
	for range 150 {
		c.round()
	}
}

const seats = "seats" // a cluster resource

type contest struct {
	*history
	seen map[string]uint64
	// moves is whether pods are moved too.
	moves bool
	// recent is the last few steps, which a failure shows.
	recent []*core.Changes
}

func newContest(t *testing.T, seed uint64) *contest {
	c := &contest{history: newEmptyHistory(t, seed), seen: map[string]uint64{}, moves: seed%3 == 0}
	t.Cleanup(func() {
		for _, changes := range c.recent {
			if t.Failed() {
				t.Log(describeChanges(changes))
			}
		}
	})
	c.nodes = pick(c.dice, 3, 4, 6, 8, 12)
	profile := c.profile()
	c.both(func(s *core.Scheduler) any { return s.SetProfile(profile) })
	for i := range c.nodes {
		c.register(fmt.Sprint("n", i))
	}
	for _, name := range []string{"org", "org", "a", "b", "c", "a", "b", "c"} {
		c.setQueue(name)
	}
	c.setSettings()
	c.commit()
	return c
}

func (c *contest) round() {
	if c.chance(25) {
		var err error
		if c.other, err = core.RestoreWithLimits(c.ledger.snapshot(), pick(c.dice, 0, 1<<20), c.IntN(2)); err != nil {
			c.Fatal(err)
		}
	}
	c.advance(pick(c.dice, 0, 0, time.Millisecond, time.Second, 20*time.Second, time.Minute))
	for range 1 + c.IntN(3) {
		c.command()
		c.commit()
	}
	for c.chance(85) && c.step() {
	}
	if c.chance(20) {
		c.advance(time.Second)
		c.commit()
		c.settle(c.chance(50))
		c.checkNoneAsleep()
	}
	c.checkBooks()
	if err := c.main.CheckShortcuts(c.podsWhere(func(p *model.Pod) bool { return p.State == model.Pending })); err != nil {
		c.Fatal(err)
	}
}

// step makes one decision or holds one review, checks it, and reports whether there may be more.
func (c *contest) step() (more bool) {
	c.advance(0)
	c.commit()
	before := *c.ledger
	before.pods, before.groups = maps.Clone(before.pods), maps.Clone(before.groups)
	c.both(func(s *core.Scheduler) any {
		more = s.Schedule(1)
		return nil
	})
	if changes := c.commit(); changes != nil {
		c.recent = append(c.recent[max(len(c.recent)-7, 0):], changes)
		c.checkRevision(&before, changes)
	}
	return more
}

func describeChanges(changes *core.Changes) string {
	if changes == nil {
		return "no changes"
	}
	lines := []string{fmt.Sprintf("revision %d, review %+v", changes.Head.Revision, changes.Head.Review)}
	for _, change := range changes.Groups {
		lines = append(lines, fmt.Sprintf("group %#v", change.After))
	}
	for _, change := range changes.Pods {
		p := change.After
		lines = append(lines, fmt.Sprintf("%s (queue %q, priority %d, group %v, %v) is %s %s %+v %+v",
			p.Key, p.Spec.Queue, p.Spec.Priority, p.Spec.Group, p.Spec.Requests, p.State, p.Node, p.Nomination, p.Eviction))
	}
	return strings.Join(lines, "\n")
}

func (c *contest) settle(stopVictims bool) {
	for range 500 {
		more := c.step()
		for _, p := range c.podsWhere(func(p *model.Pod) bool { return stopVictims && p.State == model.Evicting }) {
			more = true
			c.both(func(s *core.Scheduler) any {
				return s.Report(core.Report{PodRef: core.PodRef{Key: p.Key}, Assignment: p.Assignment, Outcome: core.Stopped})
			})
		}
		if !more {
			return
		}
	}
	c.Fatal("scheduling does not end")
}

func (c *contest) command() {
	waiting := c.podsWhere(func(p *model.Pod) bool { return p.State == model.Pending })
	placed := c.podsWhere(func(p *model.Pod) bool { return p.State != model.Pending })
	switch roll := c.IntN(100); {
	case roll < 50 && len(waiting) > 15:
		owner := pick(c.dice, waiting...)
		c.both(func(s *core.Scheduler) any {
			return s.ReleaseOwner(model.Key{Namespace: owner.Namespace, Name: owner.Owners[0]})
		})
	case roll < 50:
		c.submitJob()
	case roll < 60 && len(placed) > 0 && c.moves:
		p := pick(c.dice, placed...)
		move := core.PodMove{PodRef: core.PodRef{Key: p.Key}, Destination: c.nodeName()}
		move.Assignment = p.Assignment
		c.both(func(s *core.Scheduler) any { return s.MovePod(move) })
	case roll < 75 && len(placed) > 0:
		c.podCommand(pick(c.dice, placed...))
	case roll < 78 && len(waiting) > 0:
		c.podCommand(pick(c.dice, waiting...))
	case roll < 82:
		c.nodeCommand(c.nodeName(), placed)
	case roll < 87:
		c.register(c.nodeName())
	case roll < 93:
		c.setQueue(pick(c.dice, "org", "a", "b", "c", "d", model.DefaultQueue))
	case roll < 94:
		names := []string{pick(c.dice, "org", "c", "d", model.DefaultQueue)}
		c.both(func(s *core.Scheduler) any { return fmt.Sprint(s.RemoveQueues(names)) })
	case roll < 96:
		ns := &model.Namespace{Name: "team", Quota: c.amounts(40)}
		c.both(func(s *core.Scheduler) any { return s.SetNamespace(ns) })
	case roll < 97:
		budget := c.budget()
		c.both(func(s *core.Scheduler) any { return s.SetBudget(budget) })
	default:
		c.setSettings()
	}
}

func (c *contest) register(name string) {
	node := c.node(name)
	if c.chance(80) {
		node.Taints, node.Allocatable = nil, sized(pick[int64](c.dice, 4000, 8000), 16<<10).Requests
	}
	if c.chance(15) {
		node.AvailableUntil = c.now.Add(pick(c.dice, 5*time.Minute, time.Hour))
	}
	c.both(func(s *core.Scheduler) any { return s.RegisterNode(node) })
}

// amounts returns a guarantee, a limit or a quota, which names each resource with some chance.
func (c *contest) amounts(percent int) (amounts model.Resources) {
	for _, r := range []model.Resource{
		{Name: model.CPU, Amount: 1000 * c.Int64N(int64(3*c.nodes))}, {Name: model.GPU, Amount: c.Int64N(5)},
		{Name: model.Pods, Amount: c.Int64N(20)}, {Name: seats, Amount: c.Int64N(3)},
	} {
		if c.chance(percent) {
			amounts = append(amounts, r)
		}
		percent = min(percent, 15)
	}
	return amounts
}

func (c *contest) setQueue(name string) {
	queues := []*model.Queue{{
		Name: name, Guarantee: c.amounts(50), Limit: c.amounts(15), Weight: pick[int32](c.dice, 1, 1, 2, 5),
		MinRunTime: pick(c.dice, 0, 0, time.Minute), Reclaim: pick(c.dice, 0, 0, 0, 0, model.ReclaimGuarantee, model.ReclaimNever),
	}}
	if name != model.DefaultQueue {
		queues[0].Parent = pick(c.dice, "", "", "", "org", "org", "d")
	}
	c.both(func(s *core.Scheduler) any { return fmt.Sprint(s.SetQueues(queues)) })
}

func (c *contest) setSettings() {
	c.set(core.SettingsUpdate{
		Profile: new(pick(c.dice, model.ProfileSpread, model.ProfilePack, model.ProfilePackGPU)), AutoConfirm: new(c.chance(60)),
		PauseEvictions: new(c.chance(5)), MaxUnconfirmed: new(pick[int32](c.dice, 0, 0, 0, 0, 2)),
		StarvationTimeout: new(pick(c.dice, 0, time.Minute, time.Minute)), Resources: &model.Resources{{Name: seats, Amount: c.Int64N(5)}},
	})
}

func (c *contest) jobSpec(queue string, group *model.GroupSpec) *model.PodSpec {
	spec := new(sized(pick[int64](c.dice, 500, 1000, 1000, 2000, 4000), 1024))
	spec.Labels, spec.Priority = c.podLabels(), c.priority()
	if c.chance(15) {
		spec = c.spec()
		// The recount cannot price a request whose cost depends on what is granted.
		spec.Devices = slices.DeleteFunc(spec.Devices, func(r model.DeviceRequest) bool { return r.Memory > 0 || len(r.Alternatives) > 0 })
	} else if c.chance(15) {
		spec.Devices = []model.DeviceRequest{{Kind: model.GPU, Count: 1, Share: pick[int32](c.dice, 500, model.WholeDevice)}}
	}
	if c.chance(10) {
		spec.ClusterRequests = model.Resources{{Name: seats, Amount: 1 + c.Int64N(2)}}
	}
	spec.Queue, spec.Group, spec.ExpectedDuration = queue, group, pick(c.dice, 0, 0, time.Minute, 10*time.Minute)
	return spec
}

// submitJob submits a few pods of one owner, which may be a group.
func (c *contest) submitJob() {
	c.submitted++
	name, namespace, queue, size := fmt.Sprint("j", c.submitted), c.namespace(), pick(c.dice, "", "a", "a", "b", "b", "c", "d"), 1+c.Int32N(5)
	var group *model.GroupSpec
	if c.chance(40) {
		group = &model.GroupSpec{
			Name: name, MinSize: max(size-c.Int32N(3), 1), StopOnLoss: c.chance(40), ReplaceTimeout: pick(c.dice, 0, 30*time.Second),
			RequiredTopology:  pick(c.dice, "", "", model.LabelZone),
			PreferredTopology: pick(c.dice, nil, []string{"rack"}, []string{model.LabelHostname, "rack"}),
		}
		group.MaxSize = pick(c.dice, 0, 0, group.MinSize+1)
	}
	spec := c.jobSpec(queue, group)
	for i := range size {
		if c.chance(20) {
			spec = c.jobSpec(queue, group)
		}
		pod := model.Pod{
			Key: model.Key{Namespace: namespace, Name: fmt.Sprint(name, "-", i)}, UID: "u", Spec: spec, Owners: []string{name},
			Requeue: c.chance(95), DoNotEvict: c.chance(3), WaitDeadline: pick(c.dice, 0, 0, 0, 0, 0, 0, 0, 10*time.Minute),
		}
		if c.chance(3) {
			pod.Status = c.runningOn(c.nodeName(), spec)
		} else if c.chance(2) {
			pod.Gates = []string{"approval"}
		}
		c.both(func(s *core.Scheduler) any { return s.Submit(new(pod)) })
	}
}
