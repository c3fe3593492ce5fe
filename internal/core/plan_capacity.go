package core

import (
	"slices"
	"strconv"

	"github.com/berth-scheduler/berth/internal/core/internal/share"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// stepsBetweenLooks is how many pods a count of capacity places between looks at whether it is cancelled.
const stepsBetweenLooks = 64

// GroupMembers returns a group's members, oldest first.
func (s *Scheduler) GroupMembers(key model.Key) []*model.Pod {
	if g := s.gangs.byKey[key]; g != nil {
		return recordsOf(g.where(anyPod))
	}
	return nil
}

// CountCapacity submits copies of a pod, or of a group's members, until one has to wait or most are placed.
// Since they go the way of any pod that may not preempt, the count is exact under every rule. It uses
// the scheduler up, and what it returns means nothing if it was cancelled.
func (s *Scheduler) CountCapacity(originals []*model.Pod, most int, cancelled func() bool) (*model.Capacity, *Error) {
	s.StopWaiting()
	capacity := &model.Capacity{ByNode: map[string]int{}}
	placeAll := func() bool {
		for s.serveQueue(stepsBetweenLooks) && !cancelled() {
			s.Commit()
		}
		return !cancelled()
	}
	if s.doWhatIsDue(); !placeAll() {
		return capacity, nil
	}

	originals = slices.Clone(originals)
	for i, original := range originals {
		meek := *original
		meek.Spec = new(*original.Spec)
		meek.Spec.NeverPreempts, originals[i] = true, &meek
	}
	if len(originals) == 1 && originals[0].Spec.Group == nil && !s.queue.AwaitsArrivals() {
		if err := s.countDoubles(copyForCounting(originals[0], 0), most, capacity, cancelled); err != nil {
			return nil, err
		}
	}
	copies, doubles := make([]*pod, len(originals)), capacity.Copies
	for capacity.Copies < most && !cancelled() {
		for i, original := range originals {
			record := copyForCounting(original, capacity.Copies+1)
			if err := s.admit(record, nil); err != nil && err.Reason == LimitReached || s.pods.Len()+doubles >= limit(s.settings.MaxPods, maxPods) {
				capacity.Limit = model.Wait{Cause: model.WaitQuota, Reason: "the cluster would hold more pods than it may (max_pods)"}
				return capacity, nil
			} else if err != nil {
				return nil, err
			}
			copies[i] = s.create(record)
		}
		if !placeAll() {
			break
		}
		if left := slices.IndexFunc(copies, isWaiting); left >= 0 {
			capacity.Limit, capacity.Obstacles = s.whatRanOut(copies[left])
			break
		}
		for _, p := range copies {
			capacity.ByNode[p.Record.Node]++
		}
		capacity.Copies++
	}
	return capacity, nil
}

// countDoubles is the same for a lone pod whose copies can let no other in. They then need no records, and take
// a third of the time. It leaves the one that has to wait to be submitted, for its reason.
func (s *Scheduler) countDoubles(record *model.Pod, most int, capacity *model.Capacity, cancelled func() bool) *Error {
	if err := s.admit(record, nil); err != nil && err.Reason != LimitReached {
		return err
	}
	p, bySlot := s.newPod(record), make([]int, 64*s.cluster.Words())
	for s.pods.Len()+capacity.Copies < limit(s.settings.MaxPods, maxPods) && capacity.Copies < most && !cancelled() {
		s.cluster.Observe(p.Class, uint64(s.head.LastSequence+1), +1)
		request := s.request(record, p.Class)
		n := s.best(&request)
		if n == nil {
			s.cluster.Observe(p.Class, uint64(s.head.LastSequence+1), -1)
			break
		}
		s.occupy(s.seatOn(p, n, s.nextID()), share.Used|share.Settled)
		s.head.LastSequence, s.head.LastZone = s.head.LastSequence+1, n.Zone
		bySlot[n.Slot]++
		capacity.Copies++
	}
	for slot, copies := range bySlot {
		if copies > 0 {
			capacity.ByNode[s.cluster.At(slot).Name] = copies
		}
	}
	return nil
}

// StopWaiting makes a copy of a cluster place pods at once, since it has no orchestrator to wait for.
func (s *Scheduler) StopWaiting() {
	_ = s.UpdateSettings(SettingsUpdate{ // none of these can be refused
		AutoConfirm: new(true), MaxUnconfirmed: new(int32(0)), PausePlacements: new(false), RequireSync: new([]string),
	})
	s.head.Review = Review{At: s.now} // its clock stands still, so the pause after the last would never end
}

// copyForCounting keeps all that bears on where a pod may go. No real name has a slash, so none can clash.
func copyForCounting(original *model.Pod, number int) *model.Pod {
	suffix, spec := "/"+strconv.Itoa(number), original.Spec
	if spec.Group != nil {
		spec = new(*spec)
		spec.Group = new(*spec.Group)
		spec.Group.Name += suffix
	}
	return &model.Pod{
		Key: model.Key{Namespace: original.Namespace, Name: original.Name + suffix}, Spec: spec,
		PreferredNodes: original.PreferredNodes, AvoidNodes: original.AvoidNodes,
	}
}

// whatRanOut says why a pod waits. A group's members are judged beside those of the others that would fit.
func (s *Scheduler) whatRanOut(p *pod) (wait model.Wait, _ []model.Obstacle) {
	if s.entersTogether(p) {
		party := s.partyOf(p)
		t := s.beginSeating(party, s.viewerFor(party))
		defer t.end()
		if wait = t.diagnose(); t.isDone() {
			return wait, nil
		}
		p = t.guests[slices.IndexFunc(t.guests, func(g guest) bool { return !g.seated })].pod
	} else {
		wait = s.whyAloneWaits(p)
	}
	if request := s.searchFor(p.Record, p.Class); wait.Cause == model.WaitNoNodeFits {
		if judged := s.searcher.Scan(&request); judged.Feasible == 0 {
			return wait, judged.Obstacles
		}
	}
	return wait, nil
}
