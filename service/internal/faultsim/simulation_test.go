package faultsim

import (
	"flag"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"time"
)

// quickSeeds is enough for every expected event to happen several times.
const quickSeeds = 16

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("seeds", quickSeeds, "how many seeds to try")
	narrate   = flag.Bool("narrate", false, "print every event, and every change to a pod or a node")
)

// expectedEvents keeps the simulation from going quiet: a change that stops one from happening fails the test.
var expectedEvents = []string{
	"message lost", "message repeated", "message delayed", "message overtaken", "network down",
	"server crashed", "revision lost", "revision stored but not answered", "orchestrator crashed", "watch reset",
	"machine cut off", "machine died", "machine returned", "machine replaced", "machine retired", "node removed by mistake",
	"node silent", "node set aside", "tombstone expired",
	"process started", "process crashed", "process resized", "process abandoned", "process started by hand",
	"start failed", "start wrongly reported failed", "start blocked by an unknown process",
	"assigned", "assigned a device", "assigned a port", "assigned a volume", "nominated", "adopted", "grown",
	"lost", "found again", "overdue", "out of attempts", "out of time", "released with its owner",
	"evicted: preempted", "evicted: replaced", "evicted: drained", "evicted: tainted", "evicted: silent",
	"evicted: pressure", "evicted: stray", "eviction drew on a budget", "eviction obeyed", "eviction refused", "eviction ignored",
	"stale report refused", "late submit refused", "late update refused",
	"resync of the source", "resync of nodes", "resync skipped a newer object",
	"drift: missing", "drift: redundant", "drift: different", "drift: stray",
	"waits: no node fits", "waits: nominated", "waits: gated", "waits: paused", "waits: unsynced",
	"evictions paused", "watched pod moved away", "watched pod no longer matches",
	"waits: quota", "waits: group", "assigned a licence", "assigned up to a bound", "evicted: reclaimed", "room set aside",
	"group placed", "group placed in one zone", "group joined", "group broken", "group refused", "evicted: group broken", "revision of a review alone",
}

func TestPromisesHoldThroughFaults(t *testing.T) {
	var mu sync.Mutex
	total := map[string]int{}
	t.Cleanup(func() {
		for _, event := range slices.Sorted(maps.Keys(total)) {
			if !t.Failed() {
				t.Logf("%8d  %s", total[event], event)
			}
		}
		for _, event := range expectedEvents {
			if total[event] == 0 && *seeds >= quickSeeds && !t.Failed() {
				t.Errorf("%q never happened in %d runs", event, *seeds)
			}
		}
	})
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			w := simulate(t, seed)
			mu.Lock()
			defer mu.Unlock()
			for event, count := range w.events {
				total[event] += count
			}
		})
	}
}

func TestSameSeedSameHistory(t *testing.T) {
	first, again := simulate(t, *firstSeed), simulate(t, *firstSeed)
	if first.history.Sum64() != again.history.Sum64() {
		t.Errorf("seed %d gave two histories; compare two runs with -run Faults -seed %[1]d -seeds 1 -narrate", *firstSeed)
	}
}

func simulate(t *testing.T, seed uint64) *world {
	w := newWorld(t, seed)
	defer func() {
		if cause := recover(); cause != nil {
			w.failf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	storm := 20 * time.Minute
	if seed%8 == 0 {
		storm = 70 * time.Minute // so that berth begins to forget what was released
	}
	w.runFor(storm)
	w.calmDown()
	w.runFor(15 * time.Minute) // a node can be set aside for ten
	w.checkAgreement()
	return w
}
