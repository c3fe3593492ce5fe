package engine

import (
	"fmt"
	"time"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/service/internal/watch"
)

func (t *term) commitLoop() error {
	for {
		var group []batch
		var reads batch
		select {
		case <-t.ctx.Done():
			return nil
		case first := <-t.batches:
			group = append(group, first)
		case first := <-t.reads:
			reads.calls = append(reads.calls, first)
		}
		for range len(t.batches) {
			group = append(group, <-t.batches)
		}
		for range len(t.reads) {
			reads.calls = append(reads.calls, <-t.reads)
		}
		if err := t.commit(append(group, reads)); err != nil {
			return err
		}
	}
}

// commit stores a group of batches with one sync, publishes them, and answers their calls. A write
// proves that the term is still the author; a group without one has to ask.
func (t *term) commit(group []batch) error {
	var revisions []*core.Changes
	var records [][]byte
	for _, b := range group {
		if b.changes == nil {
			continue
		}
		data, err := t.encoder.Encode(b.changes)
		if err != nil {
			return fmt.Errorf("encode revision %d: %w", b.changes.Head.Revision, err)
		}
		revisions, records = append(revisions, b.changes), append(records, data)
	}
	if len(records) > 0 {
		first, began := revisions[0].Head.Revision, time.Now()
		if err := t.log.Append(first, records); err != nil {
			return fmt.Errorf("store revision %d: %w", first, err)
		}
		took := time.Since(began)
		t.activity.Record(began.Add(took), revisions)
		if t.publish(revisions, records); t.config.Observe != nil {
			t.config.Observe(revisions, took)
		}
	} else if err := t.log.Confirm(); err != nil {
		return fmt.Errorf("confirm a read: %w", err)
	}
	for _, b := range group {
		for _, c := range b.calls {
			close(c.done)
		}
	}
	return nil
}

// publish makes durable revisions visible to readers and watchers.
func (t *term) publish(revisions []*core.Changes, records [][]byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	entries := make([]watch.Entry, len(revisions))
	for i, changes := range revisions {
		t.state.apply(changes)
		t.planner.grow(len(records[i]), t.state)
		entries[i] = watch.Entry{
			Revision: changes.Head.Revision, Epoch: t.state.Epoch(), At: changes.At,
			Pods: changes.Pods, Nodes: changes.Nodes, Bytes: len(records[i]),
		}
	}
	t.frozen = nil
	t.window.Append(entries...)
	t.offerCheckpoint()
}
