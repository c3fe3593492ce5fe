package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

// A call whose wait is over leaves the answer to the scheduler for answerGrace. Then it asks the
// writer to end the wait, at intervals that double up to maxAnswerGrace.
const (
	answerGrace    = 50 * time.Millisecond
	maxAnswerGrace = time.Second
)

var errWaitOver = errors.New("the wait is over")

// A placing is a call of Place. Until the call is done, only the writer touches it.
type placing struct {
	call
	refs    []core.PodRef
	groups  wire.GroupCheck
	results []core.Result[model.Pod]
	open    int // how many results are still awaited
	wait    time.Duration
	// giveUpAt counts the wait from when the writer took the call, as the scheduler does.
	giveUpAt model.Time
}

// A waiter is one item of a placing that has no answer yet.
type waiter struct {
	placing *placing
	item    int
}

// waiters holds the waiters of each pod. A retry may overlap its first try, so there can be several.
type waiters map[core.PodRef][]waiter

// Place queues pods, and returns when each has a node or a reason, durably. All the requests must
// have the same Wait. If ctx ends first, the pods that still wait are withdrawn.
func (e *Engine) Place(ctx context.Context, requests []core.PlaceRequest, cost int) ([]core.Result[model.Pod], int64, error) {
	t := e.term.Load()
	p := &placing{refs: make([]core.PodRef, len(requests)), results: make([]core.Result[model.Pod], len(requests))}
	p.call = call{Work: Work{Cost: cost, Apply: func(*core.Scheduler) { t.queue(p, requests) }}, done: make(chan struct{})}
	for i, request := range requests {
		p.refs[i], p.wait = core.PodRef{Key: request.Pod.Key, UID: request.Pod.UID}, request.Wait
		p.groups.Add(request.Pod)
	}
	if err := t.send(ctx, &p.call); err != nil {
		return nil, 0, err
	}
	revision, err := t.awaitPlacing(ctx, p)
	if err != nil {
		// If the term has ended, the pods expire by themselves in the next.
		_, _ = t.do(context.WithoutCancel(ctx), Work{Cost: len(requests), Apply: func(*core.Scheduler) { t.stopWaiting(p, true) }})
		return nil, 0, err
	}
	return p.results, revision, nil
}

// awaitPlacing keeps a caller for its own wait only. The scheduler answers for a pod when the pod's
// time is up, and another call for the same pod may have given it longer.
func (t *term) awaitPlacing(ctx context.Context, p *placing) (int64, error) {
	for wait, grace := p.wait, answerGrace; ; wait, grace = 0, min(2*grace, maxAnswerGrace) {
		patience, cancel := context.WithTimeoutCause(ctx, wait+grace, errWaitOver)
		revision, err := t.await(patience, &p.call)
		cancel()
		if !errors.Is(err, errWaitOver) {
			return revision, err
		}
		if _, err := t.do(ctx, Work{Cost: len(p.refs), Apply: func(*core.Scheduler) { t.stopWaiting(p, false) }}); err != nil {
			return 0, err
		}
	}
}

// queue takes all of a call's pods before any is decided for, so a group in one call is never tried in part.
func (t *term) queue(p *placing, requests []core.PlaceRequest) {
	p.giveUpAt = t.now().Add(p.wait)
	for i, request := range requests {
		if p.results[i].Err = p.groups.Refusal(t.scheduler, request.Pod); p.results[i].Err != nil {
			continue
		}
		result := t.scheduler.Place(request)
		if pod := result.Object; pod != nil && result.Err == nil && pod.State != model.Pending {
			// A later command of this batch could take the node away again, in place.
			result.Object = new(*pod)
		}
		p.results[i] = result
	}
	t.dropShortGroups(p, requests)
	for i, result := range p.results {
		if pod := result.Object; pod != nil && result.Err == nil && pod.State == model.Pending {
			t.waiters[p.refs[i]] = append(t.waiters[p.refs[i]], waiter{p, i})
			p.open++
		}
	}
	p.held = p.open > 0
}

// dropShortGroups withdraws the new members of the groups that refusals have left below their minimums.
// Waiting would only put off the news.
func (t *term) dropShortGroups(p *placing, requests []core.PlaceRequest) {
	groupOf := func(pod *model.Pod) model.Key { return model.Key{Namespace: pod.Namespace, Name: pod.Spec.Group.Name} }
	short := map[model.Key]*core.Error{}
	for i, request := range requests {
		if pod := request.Pod; p.results[i].Err != nil && pod.Spec.Group != nil && short[groupOf(pod)] == nil && t.scheduler.LacksMembers(pod) {
			short[groupOf(pod)] = &core.Error{Reason: core.NoNodeFits, Message: fmt.Sprintf(
				"group %s is short of its minimum without %s, which was refused: %s", pod.Spec.Group.Name, pod.Name, p.results[i].Err.Message)}
		}
	}
	for i, request := range requests {
		if pod := request.Pod; p.results[i].Created && pod.Spec.Group != nil && short[groupOf(pod)] != nil && t.scheduler.Withdraw(p.refs[i]).Changed {
			p.results[i] = core.Result[model.Pod]{Err: short[groupOf(pod)]}
		}
	}
}

// answerWaiters answers for the pods that a revision has placed or dropped.
func (t *term) answerWaiters(changes []core.PodChange) {
	for i := 0; i < len(changes) && len(t.waiters) > 0; i++ {
		change := &changes[i]
		ref := core.PodRef{Key: change.After.Key, UID: change.After.UID}
		waiting := t.waiters[ref]
		if waiting == nil {
			continue
		}
		pod, refusal := change.After, (*core.Error)(nil)
		if change.Removal != 0 {
			// A pod that one caller withdrew may have been queued again by another since.
			if pod = t.scheduler.Pod(ref.Key); pod != nil && pod.UID == ref.UID {
				continue
			}
			refusal = refusalFor(change)
		} else if pod.State == model.Pending {
			continue
		}
		delete(t.waiters, ref)
		for _, w := range waiting {
			t.answer(w, pod, refusal)
		}
	}
}

func refusalFor(change *core.PodChange) *core.Error {
	switch change.Removal {
	case core.RemovalWaitDeadline:
		return &core.Error{Reason: core.NoNodeFits, Message: change.Message + "; its wait_deadline has passed, so place it again under a new uid"}
	case core.RemovalNotPlaced:
		return &core.Error{Reason: core.NoNodeFits, Message: change.Message}
	case core.RemovalRejected:
		return &core.Error{Reason: core.AttemptsExhausted, Message: change.Message}
	case core.RemovalNotListed:
		return &core.Error{Reason: core.PodReleased, Message: fmt.Sprintf(
			"pod %s was dropped while it waited, because a resync of its source did not list it; list it, and place it again", change.After.Key)}
	default:
		return &core.Error{Reason: core.PodReleased, Message: fmt.Sprintf(
			"pod %s was released while it waited; place it again under a new uid", change.After.Key)}
	}
}

func (t *term) answer(w waiter, pod *model.Pod, refusal *core.Error) {
	p := w.placing
	result := &p.results[w.item]
	result.Object, result.Err = pod, refusal
	if refusal != nil {
		result.Changed, result.Created = false, false
	}
	if p.open--; p.open == 0 {
		t.answered = append(t.answered, &p.call)
	}
}

// stopWaiting answers a placing's open items, and withdraws the pods that nobody else waits for.
// Unless the caller is gone, it leaves those that the scheduler is about to answer for.
func (t *term) stopWaiting(p *placing, callerGone bool) {
	if !callerGone && t.now() < p.giveUpAt.Add(answerGrace) {
		return // the writer was late to take the call, and may not have tried its pods yet
	}
	s := t.scheduler
	for i, ref := range p.refs {
		w := waiter{p, i}
		at := slices.Index(t.waiters[ref], w)
		if at < 0 {
			continue
		}
		refusal := &core.Error{Reason: core.NoNodeFits}
		if !callerGone {
			pod := s.Pod(ref.Key)
			if pod == nil || pod.UID != ref.UID || pod.State != model.Pending || pod.GiveUpAt != 0 && pod.GiveUpAt <= t.now() {
				continue
			}
			refusal.Message = s.WhyPending(ref.Key).Reason
		}
		if t.waiters[ref] = slices.Delete(t.waiters[ref], at, at+1); len(t.waiters[ref]) == 0 {
			delete(t.waiters, ref)
			s.Withdraw(ref)
		}
		t.answer(w, s.Pod(ref.Key), refusal)
	}
}
