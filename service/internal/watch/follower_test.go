package watch

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func move(from, to string) core.PodChange {
	on := func(node string) *model.Pod {
		return &model.Pod{Spec: &model.PodSpec{}, Status: model.Status{Node: node}}
	}
	return core.PodChange{Before: on(from), After: on(to)}
}

func woken(f *Follower) bool {
	select {
	case <-f.Wake():
		return true
	default:
		return false
	}
}

// A reader is a watcher that notes the changes that it sees.
type reader struct {
	*Follower
	filter    Filter
	at        int64
	got, want []*core.PodChange
}

func newReader(t *testing.T, log *Log, node string) *reader {
	r := &reader{Follower: log.Follow(node), filter: Filter{Node: node}}
	r.catchUp(t)
	return r
}

func (r *reader) catchUp(t *testing.T) {
	t.Helper()
	for done := false; !done; done = r.CaughtUp() {
		entries, ok := r.Read(r.at, nil)
		if !ok {
			t.Fatalf("the log has nothing after revision %d for node %q", r.at, r.node)
		}
		for _, entry := range entries {
			for change := range entry.PodsOn(r.node) {
				if r.filter.Effect(change) != Unseen {
					r.got = append(r.got, change)
				}
			}
			r.at = entry.Revision
		}
	}
}

func TestAFollowerThatReadsOnlyWhenWokenMissesNothing(t *testing.T) {
	const nodes = 200
	for seed := range uint64(10) {
		dice := rand.New(rand.NewPCG(seed, 0))
		node := func() string { return []string{"", fmt.Sprint("n", dice.IntN(nodes))}[min(dice.IntN(4), 1)] }
		log := NewLog(0, 0, DefaultWindow)
		readers := []*reader{newReader(t, log, "")}
		for range 20 {
			readers = append(readers, newReader(t, log, node()))
		}
		for revision := int64(1); revision <= 100; revision++ {
			entry := Entry{Revision: revision, Pods: make([]core.PodChange, dice.IntN(1<<dice.IntN(11)))}
			for i := range entry.Pods {
				entry.Pods[i] = move(node(), node())
			}
			log.Append(entry)
			for _, r := range readers {
				for i := range entry.Pods {
					if r.filter.Effect(&entry.Pods[i]) != Unseen {
						r.want = append(r.want, &entry.Pods[i])
					}
				}
				if (dice.IntN(10) == 0 || revision == 100) && woken(r.Follower) {
					r.catchUp(t)
				}
			}
		}
		for _, r := range readers {
			if !slices.Equal(r.got, r.want) {
				t.Fatalf("seed %d: node %q saw %d changes, which are not its %d in order", seed, r.node, len(r.got), len(r.want))
			}
		}
	}
}

func TestTheFollowerOfAnIdleNodeIsWokenOnceALapAndNeverFallsBehind(t *testing.T) {
	const window, lap = 80, 80/lapsPerWindow + 1
	log := NewLog(0, 0, Window{Changes: window, Bytes: window})
	idle, busy := newReader(t, log, "idle"), newReader(t, log, "busy")
	for revision := int64(1); revision <= 3*window; revision++ {
		log.Append(Entry{Revision: revision, Pods: []core.PodChange{move("", "busy")}})
		if got, want := woken(idle.Follower), revision%lap == 0; got != want {
			t.Fatalf("at revision %d woken is %v", revision, got)
		}
		if got, want := log.Lapped(0), revision >= lap; got != want {
			t.Fatalf("at revision %d lapped is %v", revision, got)
		}
	}
	if idle.catchUp(t); idle.at != 3*window {
		t.Errorf("the idle node's cursor is at %d", idle.at)
	}
	if _, ok := busy.Read(busy.at, nil); ok {
		t.Error("the busy node's follower was not told of what it missed")
	}

	idle.Leave()
	busy.Leave()
	if len(log.followers) > 0 {
		t.Errorf("the log still has %v", log.followers)
	}
}
