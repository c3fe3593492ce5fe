package core

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/preempt"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Each survey looks at every pod, and then the best few ways that it found are tried. The next survey leaves
// out the pods that turned out to have nowhere to go.
const (
	maxSurveys    = 16
	waysPerSurvey = 64
)

// A way is pods without which another would fit their node.
type way struct {
	node *cluster.Node
	pods []*pod
	size float64
}

// PlanRoom returns at most so many moves after which a pending pod fits some node. It changes nothing, and
// what it returns means nothing if it was cancelled.
func (s *Scheduler) PlanRoom(ref PodRef, most int, cancelled func() bool) (*model.Rebalance, *Error) {
	p, err := s.find(ref)
	if err != nil {
		return nil, err
	}
	return s.planRoom(p, most, cancelled), nil
}

// PlanRoomForNew is PlanRoom for a pod that has not been submitted.
func (s *Scheduler) PlanRoomForNew(record *model.Pod, most int, cancelled func() bool) (*model.Rebalance, *Error) {
	switch group := record.Spec.Group; {
	case s.profile(record.Spec.Profile) == nil:
		return nil, s.unknownProfile("profile", record.Spec.Profile)
	case group != nil:
		return nil, invalid("group", "is set, and room is made for one pod at a time; leave it out, or submit the pod first")
	}
	if err := s.checkQueue(record.Spec.Queue); err != nil {
		return nil, err
	}
	p := s.newPod(new(*record))
	p.Record.Status, p.Record.Gates = model.Status{}, nil
	defer s.cluster.ReleaseClass(p.Class)
	return s.planRoom(p, most, cancelled), nil
}

func (s *Scheduler) planRoom(heir *pod, most int, cancelled func() bool) *model.Rebalance {
	b := s.newRebalancer(most, cancelled)
	if why := s.whyRoomIsNoUse(heir); why != "" {
		b.fallShort(nil, heir, func() string { return why })
		return b.finish()
	}
	b.steps = append(b.steps, s.without(heir))
	request := s.searchFor(heir.Record, heir.Class)
	if n := s.searcher.Best(request.Patiently()); n != nil {
		b.RoomOn = n.Name
	} else {
		(&roomMaker{rebalancer: b, heir: heir, stuck: map[*pod]bool{}, homeless: map[*cluster.Class]bool{}}).run()
	}
	return b.finish()
}

type roomMaker struct {
	*rebalancer
	heir *pod
	// These were found to have nowhere to go: pods once others had moved, and classes in any case.
	stuck    map[*pod]bool
	homeless map[*cluster.Class]bool
}

func (m *roomMaker) run() {
	var anyWay bool
	for range maxSurveys {
		ways := m.survey()
		if len(ways) == 0 || m.cancelled() {
			break
		}
		if anyWay = true; len(ways[0].pods) > m.most {
			m.fallShort(ways[0].node, nil, m.outOfMoves)
			break
		}
		for _, w := range ways[:min(len(ways), waysPerSurvey)] {
			if len(w.pods) <= m.most && !m.cancelled() && !slices.ContainsFunc(w.pods, m.isStuck) && m.clear(w) {
				m.RoomOn, m.Shortfalls, m.ShortfallCount = w.node.Name, nil, 0
				return
			}
		}
	}
	if !anyWay {
		m.fallShort(nil, m.heir, func() string {
			request := m.searchFor(m.heir.Record, m.heir.Class)
			return fmt.Sprintf("no node would fit it even without the pods there that may be moved; %s", m.searcher.Diagnose(request.Patiently()))
		})
	}
}

func (m *roomMaker) isStuck(p *pod) bool { return m.stuck[p] || m.homeless[p.Class] }

// survey returns the ways, those with the fewest pods first, and then those with the smallest.
func (m *roomMaker) survey() (ways []way) {
	request := m.searchFor(m.heir.Record, m.heir.Class)
	nodes, trial := m.searcher.Trials(&request)
	for slot := range nodes.All() {
		n := m.cluster.At(slot)
		var free []*pod
		for _, held := range n.Pods {
			if p := m.original(held); p != nil && !m.isStuck(p) && m.whyStays(p) == "" {
				free = append(free, p)
			}
		}
		// Keeping the small ones moves the fewest. Keeping the large ones moves those that fit most easily.
		free = m.largestFirst(free)
		for range 2 {
			if w := m.wayOn(n, free, trial); len(w.pods) > 0 {
				ways = append(ways, w)
			}
			slices.Reverse(free)
		}
	}
	slices.SortStableFunc(ways, func(v, w way) int { return cmp.Or(cmp.Compare(len(v.pods), len(w.pods)), cmp.Compare(v.size, w.size)) })
	return ways
}

// wayOn takes pods away in order until the heir fits, and then puts back each that it can. The way has no
// pods if they do not suffice.
func (m *roomMaker) wayOn(n *cluster.Node, free []*pod, trial *preempt.Trial) way {
	w, taken := way{node: n}, 0
	for trial.Begin(n); !trial.Passes(); taken++ {
		if taken == len(free) {
			return w
		}
		trial.Shift(&free[taken].Pod, -1)
	}
	for _, p := range slices.Backward(free[:taken]) {
		if trial.Shift(&p.Pod, +1); !trial.Passes() {
			trial.Shift(&p.Pod, -1)
			w.pods, w.size = append(w.pods, p), w.size+m.books.Size(p.Class.Account.Charge)
		}
	}
	return w
}

// clear moves a way's pods if all have somewhere to go and the heir then fits.
func (m *roomMaker) clear(w way) bool {
	others := m.everyNode()
	others.Put(w.node.Slot, false)
	offered, mark := rules.Offered{Among: rules.Among(others), Others: "the node to be cleared"}, len(m.steps)
	// The heir is there meanwhile, as it will be when the moves are made, so none goes where it would mind.
	m.expect(m.heir, w.node)
	if p := m.relocateAll(w.pods, offered); p != nil {
		m.fallShort(w.node, p, func() string { return m.whyStuck(p, offered) })
		m.stuck[p] = true
		m.homeless[p.Class] = len(m.hops) == 0 && m.searcher.Roomy(m.searchAmong(p, offered)).Empty()
		m.rewind(mark)
		return false
	}
	double := w.node.Pods[slices.IndexFunc(w.node.Pods, func(held *cluster.Pod) bool { return held.Record == m.heir.Record })]
	m.cluster.Uncount(double)
	why := m.whyNotOn(m.heir, w.node)
	if m.cluster.Count(double, w.node); why != "" {
		m.fallShort(w.node, m.heir, func() string { return "once others had moved, the node still " + why })
		m.stuck[w.pods[0]] = true
		m.rewind(mark)
	}
	return why == ""
}
