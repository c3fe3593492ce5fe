package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/service/internal/activity"
	"github.com/berth-scheduler/berth/service/internal/store"
	"github.com/berth-scheduler/berth/service/internal/watch"
)

// ErrUnavailable means that the cluster is reloading or stopping. A write may or may not have happened.
var ErrUnavailable = errors.New("the cluster is reloading or stopping")

const (
	defaultMinLogBytes = 16 << 20

	minReloadDelay = 50 * time.Millisecond
	maxReloadDelay = 10 * time.Second
)

// Config is what an engine needs.
type Config struct {
	Cluster string
	Store   store.Store
	Logger  *slog.Logger
	// Window bounds the watch log. Zero means watch.DefaultWindow.
	Window watch.Window
	// MinLogBytes is the least log that is worth a checkpoint. Zero means 16 MiB.
	MinLogBytes int
	// Now is the clock that the scheduler is told. Nil means time.Now.
	Now func() time.Time
	// Observe, if not nil, is told of each group of revisions once it is durable, and how long storing it
	// took. It runs on the committer, so it must be quick.
	Observe func(revisions []*core.Changes, took time.Duration)
}

func (c Config) completed() Config {
	c.Window = cmp.Or(c.Window, watch.DefaultWindow)
	c.MinLogBytes = cmp.Or(c.MinLogBytes, defaultMinLogBytes)
	if c.Now == nil {
		c.Now = time.Now
	}
	c.Logger = c.Logger.With("cluster", c.Cluster)
	return c
}

// Engine runs one cluster. It is safe for concurrent use.
type Engine struct {
	config  Config
	term    atomic.Pointer[term]
	closing context.Context
	close   context.CancelFunc
	running sync.WaitGroup
}

// Start begins to take calls.
func (e *Engine) Start() { e.running.Go(e.run) }

// Stop fails the calls that are unanswered, and all later ones.
func (e *Engine) Stop() { e.close() }

// Close stops the engine, and waits until the store is no longer in use.
func (e *Engine) Close() {
	e.Stop()
	e.running.Wait()
}

// run runs one term after another.
func (e *Engine) run() {
	delay := minReloadDelay
	for {
		began := time.Now()
		err := e.term.Load().run()
		if time.Since(began) > maxReloadDelay {
			delay = minReloadDelay
		}
		for ; err != nil; err = e.reload() {
			if e.closing.Err() != nil {
				return
			}
			e.config.Logger.Error("cluster unavailable; reloading it from the store", "error", err, "after", delay)
			select {
			case <-e.closing.Done():
				return
			case <-time.After(delay):
			}
			delay = min(2*delay, maxReloadDelay)
		}
		e.config.Logger.Info("cluster reloaded")
	}
}

// Work is something to do with the scheduler. Its functions run on the writer, so they must be
// quick, and must not keep the scheduler. Either may be nil.
type Work struct {
	// Cost is about how many plain commands it is worth, in time or in size.
	Cost int
	// Apply gives commands.
	Apply func(*core.Scheduler)
	// Read runs after the commit, when the scheduler's objects no longer change.
	Read func(*core.Scheduler)
}

// Do does the work, and returns the revision that it saw once that is durable. After an error the
// work may be done yet, so whatever it writes to must be left alone.
func (e *Engine) Do(ctx context.Context, work Work) (revision int64, err error) {
	return e.term.Load().do(ctx, work)
}

// View returns the latest durable state. It does not wait for the writer.
func (e *Engine) View(ctx context.Context) (*View, error) { return e.term.Load().confirmedView(ctx) }

// ViewFor is View for a reader of pods. If a node is named the view has that node's pods and nothing else,
// and does wait for the writer.
func (e *Engine) ViewFor(ctx context.Context, node string) (*View, error) {
	return e.term.Load().viewFor(ctx, node)
}

// Settings returns the latest durable settings that this engine knows of, without asking the store.
func (e *Engine) Settings() model.Settings {
	t := e.term.Load()
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.state.settings
}

// Activity returns the recent placements of the present term. It does not wait for the writer.
func (e *Engine) Activity() []activity.Period { return e.term.Load().activity.Periods(time.Now()) }

// Reloading reports whether a term has failed, and the next has yet to be loaded.
func (e *Engine) Reloading() bool { return e.term.Load().ctx.Err() != nil && e.closing.Err() == nil }

// Feed is what a watcher follows. All its parts belong to one term.
type Feed struct {
	LogID uint64
	Log   *watch.Log
	// ViewFor is the engine's. Log then has the view's revision.
	ViewFor func(ctx context.Context, node string) (*View, error)
	// Ended is closed when the log will grow no more.
	Ended <-chan struct{}
}

// Feed returns what a new watcher should follow.
func (e *Engine) Feed(ctx context.Context) (Feed, error) {
	t := e.term.Load()
	if _, err := t.confirmedView(ctx); err != nil {
		return Feed{}, err
	}
	return Feed{LogID: t.log.ID(), Log: t.window, ViewFor: t.viewFor, Ended: t.ctx.Done()}, nil
}
