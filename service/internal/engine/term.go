package engine

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/service/internal/activity"
	"github.com/berth-scheduler/berth/service/internal/record"
	"github.com/berth-scheduler/berth/service/internal/store"
	"github.com/berth-scheduler/berth/service/internal/watch"
)

const (
	// maxQueuedCalls may wait for the writer. Further callers block.
	maxQueuedCalls = 1024
	// maxQueuedBatches is how far the writer may run ahead of the sync that is under way.
	maxQueuedBatches = 4
	// nodeViewCost is that of listing a full node's pods.
	nodeViewCost = 8
)

// A term is a cluster's life in memory, from a load to a failure or the end.
type term struct {
	config Config
	log    store.Log
	ctx    context.Context
	end    context.CancelCauseFunc

	calls       chan *call
	reads       chan *call // these pass the writer by
	batches     chan batch
	checkpoints chan *View
	sources     sources
	activity    activity.Log

	// These are the writer's.
	scheduler *core.Scheduler
	// head is that of the last revision. The scheduler's own is in the term's epoch even before there is one.
	head     core.Head
	waiters  waiters
	answered []*call // for the batch that is being made

	encoder record.Encoder // the committer's

	// mu makes a revision appear in the state and in the window at one instant.
	mu      sync.Mutex
	state   *View // changed in place
	frozen  *View // a copy of state, if one was asked for since it last changed
	window  *watch.Log
	planner checkpointPlanner
}

// A call is work on its way through the writer and the committer.
type call struct {
	Work
	// held keeps the call out of its own batch, for a later one to answer.
	held     bool
	revision int64
	done     chan struct{}
}

// A batch is one revision, or none, and the calls to answer once it and all before it are durable.
type batch struct {
	changes *core.Changes
	calls   []*call
}

// run returns why the term ended, once nothing of it is running.
func (t *term) run() error {
	var running sync.WaitGroup
	for _, loop := range []func() error{t.writeLoop, t.commitLoop, t.checkpointLoop} {
		running.Go(func() { t.end(catchPanic(loop)) })
	}
	running.Wait()
	return context.Cause(t.ctx)
}

func catchPanic(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return f()
}

func (t *term) do(ctx context.Context, work Work) (int64, error) {
	c := &call{Work: work, done: make(chan struct{})}
	if err := t.send(ctx, c); err != nil {
		return 0, err
	}
	return t.await(ctx, c)
}

func (t *term) send(ctx context.Context, c *call) error { return t.enqueue(ctx, t.calls, c) }

func (t *term) enqueue(ctx context.Context, queue chan<- *call, c *call) error {
	select {
	case queue <- c:
		return nil
	case <-t.ctx.Done():
		return ErrUnavailable
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t *term) await(ctx context.Context, c *call) (int64, error) {
	select {
	case <-c.done:
		return c.revision, nil
	case <-t.ctx.Done():
		return 0, ErrUnavailable
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
}

// confirmedView returns the state once the store has shown that nobody else can have changed it.
func (t *term) confirmedView(ctx context.Context) (*View, error) {
	c := &call{done: make(chan struct{})}
	if err := t.enqueue(ctx, t.reads, c); err != nil {
		return nil, err
	}
	if _, err := t.await(ctx, c); err != nil {
		return nil, err
	}
	return t.view(), nil
}

// viewFor is Engine.ViewFor. Only the scheduler knows pods by their nodes. A second tree for that would slow
// every revision, and without one a fleet's agents would each pass over all pods as they connect.
func (t *term) viewFor(ctx context.Context, node string) (*View, error) {
	if node == "" {
		return t.confirmedView(ctx)
	}
	var pods []*model.Pod
	view := newView()
	if _, err := t.do(ctx, Work{Cost: nodeViewCost, Read: func(s *core.Scheduler) { view.head, pods = t.head, s.PodsNaming(node) }}); err != nil {
		return nil, err
	}
	for _, pod := range pods {
		view.pods.put(pod)
	}
	return view, nil
}

func (t *term) view() *View {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.frozen == nil {
		t.frozen = t.state.clone()
	}
	return t.frozen
}
