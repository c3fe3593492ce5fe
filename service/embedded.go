package service

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/service/internal/api"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/rpc"
	"github.com/berth-scheduler/berth/service/internal/store"
	"github.com/berth-scheduler/berth/service/internal/store/pebble"
)

// embedded is the host of a server that keeps its clusters in a folder.
type embedded struct {
	store        *pebble.Store
	engineConfig func(cluster string) engine.Config

	// changing is held while a cluster is made, replaced or deleted. Calls to the others go on.
	changing sync.Mutex
	closed   bool

	mu sync.RWMutex
	// engines has every cluster. One that is being replaced or deleted keeps its closed engine meanwhile,
	// so that its callers are told to try again.
	engines map[string]*engine.Engine
}

func openEmbedded(config Config, tune tuning, parts hostParts) (host, error) {
	if config.DataDir == "" {
		return nil, errors.New("no data folder is named; give one for berth to keep its state in")
	}
	folder, err := pebble.Open(config.DataDir, tune.files, config.Logger)
	if err != nil {
		return nil, err
	}
	h := &embedded{store: folder, engineConfig: parts.engineConfig, engines: map[string]*engine.Engine{}}
	if err := h.start(context.Background()); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

// start does everything that can be refused before it lets the store write.
func (h *embedded) start(ctx context.Context) error {
	names, err := h.store.Clusters(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		if _, err := h.load(name); err != nil {
			return err
		}
	}
	if err := h.store.AllowWrites(); err != nil {
		return err
	}
	for _, e := range h.engines {
		e.Start()
	}
	if h.engines[rpc.DefaultCluster] != nil {
		return nil
	}
	return h.Create(ctx, rpc.DefaultCluster, core.Empty(), false)
}

// load gives a cluster a new engine, which has yet to start.
func (h *embedded) load(name string) (*engine.Engine, error) {
	config := h.engineConfig(name)
	config.Store = h.store
	e, err := engine.Load(config)
	if err == nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.engines[name] = e
	}
	return e, err
}

func (h *embedded) Engine(name string) (*engine.Engine, error) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	if e := h.engines[name]; e != nil {
		return e, nil
	}
	return nil, store.ErrNotFound
}

func (h *embedded) Create(ctx context.Context, name string, from core.Snapshot, replace bool) error {
	h.changing.Lock()
	defer h.changing.Unlock()
	old, _ := h.Engine(name)
	switch {
	case h.closed:
		return engine.ErrUnavailable
	case old != nil && !replace:
		return store.ErrExists
	case old != nil:
		old.Close()
	}
	err := engine.Create(ctx, h.store, name, from, replace)
	if err != nil && old == nil {
		return err
	}
	// If the replacement failed, this brings the old cluster back.
	e, loadErr := h.load(name)
	if loadErr == nil {
		e.Start()
	}
	return errors.Join(err, loadErr)
}

func (h *embedded) Delete(ctx context.Context, name string) error {
	h.changing.Lock()
	defer h.changing.Unlock()
	e, err := h.Engine(name)
	if err != nil {
		return err
	}
	e.Close()
	if err := h.store.Delete(ctx, name); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.engines, name)
	return nil
}

func (h *embedded) List(context.Context) (entries []api.ClusterEntry, _ error) {
	for _, name := range slices.Sorted(maps.Keys(maps.Collect(h.Led()))) {
		entries = append(entries, api.ClusterEntry{Name: name})
	}
	return entries, nil
}

func (h *embedded) Led() iter.Seq2[string, *engine.Engine] {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return maps.All(maps.Clone(h.engines))
}

func (h *embedded) Forwarding() rpc.Middleware { return rpc.Middleware{} }
func (h *embedded) Ready() bool                { return h.Err() == nil }
func (h *embedded) HandOver()                  {}
func (h *embedded) Failed() <-chan struct{}    { return h.store.Failed() }
func (h *embedded) Err() error                 { return h.store.Err() }

func (h *embedded) Close() error {
	h.changing.Lock()
	defer h.changing.Unlock()
	h.closed = true
	for _, e := range h.Led() {
		e.Close()
	}
	return h.store.Close()
}
