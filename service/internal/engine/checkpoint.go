package engine

import (
	"fmt"
	"iter"
	"slices"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// chunkObjects is how many objects go in one chunk of a checkpoint.
const chunkObjects = 256

// checkpointPlanner decides which revision is checkpointed, and when.
//
// Once the log outweighs the state, the state is set aside as the candidate. It is written only
// after the watch window has moved past it. The stored log thus always covers the window, and
// replaying it brings back every cursor that was good before a restart.
type checkpointPlanner struct {
	minLogBytes int
	stateBytes  int // the size of the latest checkpoint
	logBytes    int // since the latest candidate
	candidate   *View
	writing     bool
}

func (p *checkpointPlanner) grow(bytes int, state *View) {
	p.logBytes += bytes
	if p.candidate == nil && p.logBytes > max(p.stateBytes, p.minLogBytes) {
		p.candidate, p.logBytes = state.clone(), 0
	}
}

// offerCheckpoint hands over the candidate if its time has come. The caller holds t.mu.
func (t *term) offerCheckpoint() {
	p := &t.planner
	if !p.writing && p.candidate != nil && p.candidate.Revision() <= t.window.Floor() {
		t.checkpoints <- p.candidate
		p.candidate, p.writing = nil, true
	}
}

func (t *term) checkpointLoop() error {
	for {
		select {
		case <-t.ctx.Done():
			return nil
		case view := <-t.checkpoints:
			bytes, err := t.writeCheckpoint(view)
			if err != nil {
				return fmt.Errorf("checkpoint revision %d: %w", view.Revision(), err)
			}
			t.config.Logger.Debug("checkpoint written", "revision", view.Revision(), "bytes", bytes)
			t.mu.Lock()
			t.planner.stateBytes, t.planner.writing = bytes, false
			t.offerCheckpoint()
			t.mu.Unlock()
		}
	}
}

func (t *term) writeCheckpoint(view *View) (bytes int, err error) {
	err = t.log.Checkpoint(view.Revision(), func(yield func([]byte, error) bool) {
		for data, err := range Encode(view.Snapshot()) {
			if err == nil {
				err = t.ctx.Err()
			}
			if bytes += len(data); !yield(data, err) {
				return
			}
		}
	})
	return bytes, err
}

// chunksOf cuts a snapshot into changes that, applied to nothing, make it again.
func chunksOf(s core.Snapshot) iter.Seq[*core.Changes] {
	return func(yield func(*core.Changes) bool) {
		_ = yield(&core.Changes{Head: s.Head, Settings: &s.Settings}) &&
			yieldChunks(yield, s.Head, s.Namespaces, func(c *core.Changes, namespace *model.Namespace) {
				c.Namespaces = append(c.Namespaces, core.Change[model.Namespace]{After: namespace})
			}) &&
			yieldChunks(yield, s.Head, s.Budgets, func(c *core.Changes, budget *model.Budget) {
				c.Budgets = append(c.Budgets, core.Change[model.Budget]{After: budget})
			}) &&
			yieldChunks(yield, s.Head, s.Queues, func(c *core.Changes, queue *model.Queue) {
				c.Queues = append(c.Queues, core.Change[model.Queue]{After: queue})
			}) &&
			yieldChunks(yield, s.Head, s.Groups, func(c *core.Changes, group *model.Group) {
				c.Groups = append(c.Groups, core.Change[model.Group]{After: group})
			}) &&
			yieldChunks(yield, s.Head, s.Nodes, func(c *core.Changes, node *model.Node) {
				c.Nodes = append(c.Nodes, core.Change[model.Node]{After: node})
			}) &&
			yieldChunks(yield, s.Head, s.Pods, func(c *core.Changes, pod *model.Pod) {
				c.Pods = append(c.Pods, core.PodChange{After: pod})
			}) &&
			yieldChunks(yield, s.Head, s.Tombstones, func(c *core.Changes, tombstone model.Tombstone) {
				c.Tombstones = append(c.Tombstones, tombstone)
			})
	}
}

func yieldChunks[T any](yield func(*core.Changes) bool, head core.Head, objects []T, add func(*core.Changes, T)) bool {
	for run := range slices.Chunk(objects, chunkObjects) {
		chunk := &core.Changes{Head: head}
		for _, object := range run {
			add(chunk, object)
		}
		if !yield(chunk) {
			return false
		}
	}
	return true
}
