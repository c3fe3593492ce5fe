package service

import (
	"context"
	"errors"
	"iter"

	"github.com/berth-scheduler/berth/core"
	"github.com/berth-scheduler/berth/service/internal/api"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/rpc"
	"github.com/berth-scheduler/berth/service/internal/store"
	"github.com/berth-scheduler/berth/service/internal/store/pebble"
)

// embedded is the host of a server that keeps its clusters in a folder.
type embedded struct {
	*pebble.Store
	engine *engine.Engine
}

// openEmbedded does everything that can be refused before it lets the store write.
func openEmbedded(config Config, tune tuning, parts hostParts) (_ host, err error) {
	if config.DataDir == "" {
		return nil, errors.New("no data folder is named; give one for berth to keep its state in")
	}
	h := &embedded{}
	if h.Store, err = pebble.Open(config.DataDir, tune.files, config.Logger); err != nil {
		return nil, err
	}
	engineConfig := parts.engineConfig(rpc.DefaultCluster)
	engineConfig.Store = h.Store
	if h.engine, err = engine.Load(engineConfig); err == nil {
		if err = h.AllowWrites(); err == nil {
			err = h.engine.Start()
		}
	}
	if err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

func (h *embedded) Engine(name string) (*engine.Engine, error) {
	if name != rpc.DefaultCluster {
		return nil, store.ErrNotFound
	}
	return h.engine, nil
}

func (h *embedded) Create(context.Context, string, core.Snapshot, bool) error {
	return errors.ErrUnsupported
}
func (h *embedded) Delete(context.Context, string) error { return errors.ErrUnsupported }
func (h *embedded) List(context.Context) ([]api.ClusterEntry, error) {
	return nil, errors.ErrUnsupported
}
func (h *embedded) Forwarding() rpc.Middleware { return rpc.Middleware{} }
func (h *embedded) Ready() bool                { return true }
func (h *embedded) HandOver()                  {}

func (h *embedded) Led() iter.Seq2[string, *engine.Engine] {
	return func(yield func(string, *engine.Engine) bool) { yield(rpc.DefaultCluster, h.engine) }
}

func (h *embedded) Close() error {
	if h.engine != nil {
		h.engine.Close()
	}
	return h.Store.Close()
}
