package replay

import (
	"cmp"
	"container/heap"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

const (
	stepsPerLook = 1024
	// maxBounces ends a pod that keeps returning to a taint which it tolerates only for a while.
	maxBounces = 100
	// maxLateDeadlines ends a replay in which no pod is left to come or go, but timers keep running out.
	maxLateDeadlines = 1000
	// horizon ends one whose pods have queued up for so long that the clock could overflow.
	horizon = longest + longest/2
)

// A life is what becomes of one pod.
type life struct {
	*entry
	order int
	// since is when it last began to wait or to run, and left is how long it had to run then.
	since, left time.Duration
	waited      time.Duration
	running     bool
	placed      bool
	evictions   int
	bounces     int
	// dropped is why it was removed before its end.
	dropped string
}

// A player stands in for the orchestrator: it submits pods, and releases them when they have run.
type player struct {
	scheduler *core.Scheduler
	gauge     *gauge
	start     model.Time
	now       time.Duration

	lives   []life
	byKey   map[model.Key]*life
	arrived int
	ended   int
	endings endings
	// waitEnds has when each wait ended, in order.
	waitEnds []time.Duration
}

func newPlayer(scheduler *core.Scheduler, gauge *gauge, t *trace, start model.Time) *player {
	p := &player{scheduler: scheduler, gauge: gauge, start: start, lives: make([]life, len(t.entries)), byKey: map[model.Key]*life{}}
	for i := range t.entries {
		e := &t.entries[i]
		p.lives[i] = life{entry: e, order: i, since: e.arrival, left: e.runTime}
		p.byKey[e.pod.Key] = &p.lives[i]
		if e.pod.State != model.Pending {
			p.run(&p.lives[i])
		}
	}
	return p
}

func (p *player) play(ctx context.Context, progress func(done int)) error {
	for late := 0; late < maxLateDeadlines; {
		p.scheduler.Advance(p.start.Add(p.now))
		p.releaseEnded()
		if err := p.submitArrivals(); err != nil {
			return err
		}
		if err := p.settle(ctx); err != nil {
			return err
		}
		p.gauge.read(p.now)
		progress(p.arrived + p.ended)

		next := p.nextEvent()
		if next == forEver {
			late++
		}
		if deadline := p.scheduler.Deadline(); deadline != 0 {
			next = min(next, max(time.Duration(deadline-p.start), p.now+time.Millisecond))
		}
		if next > horizon {
			break
		}
		p.now = next
	}
	return nil
}

// busyUntil returns when all pods had come, and all but a few stragglers had stopped waiting.
func (p *player) busyUntil() time.Duration {
	return max(p.lives[len(p.lives)-1].arrival, percentile(p.waitEnds, 99))
}

func (p *player) nextEvent() time.Duration {
	next := forEver
	if first, ok := p.firstEnding(); ok {
		next = first.at
	}
	if p.arrived < len(p.lives) {
		next = min(next, p.lives[p.arrived].arrival)
	}
	return next
}

// firstEnding passes over the endings of runs that an eviction cut short.
func (p *player) firstEnding() (ending, bool) {
	for ; len(p.endings) > 0; heap.Pop(&p.endings) {
		if first := p.endings[0]; first.life.running && first.evictions == first.life.evictions {
			return first, true
		}
	}
	return ending{}, false
}

func (p *player) releaseEnded() {
	for first, ok := p.firstEnding(); ok && first.at <= p.now; first, ok = p.firstEnding() {
		first.life.running = false
		p.ended++
		p.scheduler.Release(core.PodRef{Key: first.life.pod.Key})
	}
}

func (p *player) submitArrivals() error {
	var pods []*model.Pod
	for ; p.arrived < len(p.lives) && p.lives[p.arrived].arrival <= p.now; p.arrived++ {
		if pod := p.lives[p.arrived].pod; pod.State == model.Pending {
			pods = append(pods, new(*pod))
		}
	}
	badGroups := p.scheduler.CheckGroups(pods)
	for _, pod := range pods {
		var err *core.Error
		if group := pod.Spec.Group; group != nil {
			err = badGroups[model.Key{Namespace: pod.Namespace, Name: group.Name}]
		}
		if err == nil {
			err = p.scheduler.Submit(pod).Err
		}
		if err != nil {
			return fmt.Errorf("%s: pod %q: %w", p.byKey[pod.Key].place, pod.Name, err)
		}
	}
	return nil
}

// settle decides until there is nothing left to decide at this instant.
func (p *player) settle(ctx context.Context) error {
	for more := true; more && ctx.Err() == nil; {
		more = p.scheduler.Schedule(stepsPerLook)
		p.follow(p.scheduler.Commit())
		if p.scheduler.Counts().Evicting > 0 {
			p.completeEvictions()
			p.follow(p.scheduler.Commit())
			more = true
		}
	}
	return ctx.Err()
}

func (p *player) follow(changes *core.Changes) {
	if changes == nil {
		return
	}
	for _, change := range changes.Pods {
		pod, l := change.After, p.byKey[change.After.Key]
		p.gauge.touch(pod.Node)
		if change.Before != nil {
			p.gauge.touch(change.Before.Node)
		}
		switch {
		case change.Removal == core.RemovalWaitDeadline:
			l.dropped, p.waitEnds = change.Message, append(p.waitEnds, p.now)
		case change.Removal == 0 && pod.Node != "" && !l.running:
			l.waited += p.now - l.since
			p.waitEnds = append(p.waitEnds, p.now)
			p.run(l)
		}
	}
}

func (p *player) run(l *life) {
	l.running, l.placed, l.since = true, true, p.now
	if l.left <= horizon-p.now {
		heap.Push(&p.endings, ending{p.now + l.left, l, l.evictions})
	}
}

// completeEvictions stops pods at once. Each keeps what it has done, and waits to do the rest.
func (p *player) completeEvictions() {
	evicting := p.scheduler.PodsInState(model.Evicting)
	slices.SortFunc(evicting, func(a, b *model.Pod) int { return cmp.Compare(a.Eviction.ID, b.Eviction.ID) })
	for _, pod := range evicting {
		l, ref := p.byKey[pod.Key], core.PodRef{Key: pod.Key}
		if l.left != forEver {
			l.left -= p.now - l.since
		}
		l.running, l.since = false, p.now
		l.evictions++
		if pod.Eviction.Reason == model.Tainted {
			l.bounces++
		}
		if pod.Requeue && pod.Eviction.Reason != model.Replaced && l.bounces < maxBounces {
			p.scheduler.Report(core.Report{PodRef: ref, Assignment: pod.Assignment, Outcome: core.Stopped})
		} else {
			p.scheduler.Release(ref)
		}
	}
}

// An ending is when a pod will have run, unless it is evicted once more.
type ending struct {
	at        time.Duration
	life      *life
	evictions int
}

type endings []ending

func (h endings) Len() int      { return len(h) }
func (h endings) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *endings) Push(e any)   { *h = append(*h, e.(ending)) }

func (h endings) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].at, h[j].at), cmp.Compare(h[i].life.order, h[j].life.order)) < 0
}

func (h *endings) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
