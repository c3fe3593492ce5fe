package faultsim

import (
	"cmp"
	"fmt"
	"hash"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
)

const dawn = model.Time(1_700_000_000 * time.Second)

// A world is one run: the clock, the dice, and all who take part.
type world struct {
	t    *testing.T
	seed uint64
	dice *rand.Rand

	now    model.Time
	agenda []appointment // soonest last
	// calm is set once the faults have stopped.
	calm bool
	// shared is set if the cluster has queues, a quota, licences and groups.
	shared bool

	network      *network
	server       *server
	fleet        *fleet
	orchestrator *orchestrator
	operator     *operator
	auditor      *auditor

	events  map[string]int
	history hash.Hash64 // of every event and stored record
	serial  int
}

type appointment struct {
	at model.Time
	do func()
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{t: t, seed: seed, dice: rand.New(rand.NewPCG(seed, 0)), now: dawn, events: map[string]int{}, history: fnv.New64a()}
	w.shared = seed%2 == 1
	w.network = newNetwork(w)
	w.server = newServer(w)
	w.fleet = newFleet(w)
	w.orchestrator = newOrchestrator(w)
	w.operator = newOperator(w)
	w.auditor = newAuditor(w)
	return w
}

func (w *world) runFor(d time.Duration) {
	end := w.now.Add(d)
	for last := len(w.agenda) - 1; w.agenda[last].at <= end; last = len(w.agenda) - 1 {
		next := w.agenda[last]
		w.now, w.agenda = next.at, w.agenda[:last]
		next.do()
	}
	w.now = end
}

func (w *world) calmDown() {
	w.note("faults stop", "")
	w.calm = true
	w.operator.tidyUp()
}

// after does something later, and after all else that is already due by then.
func (w *world) after(d time.Duration, do func()) {
	at := w.now.Add(d)
	i, _ := slices.BinarySearchFunc(w.agenda, at, func(a appointment, at model.Time) int { return cmp.Compare(at, a.at) })
	w.agenda = slices.Insert(w.agenda, i, appointment{at, do})
}

// every does something for ever, at uneven intervals of this mean.
func (w *world) every(mean time.Duration, do func()) {
	w.after(mean/2+w.upTo(mean), func() {
		do()
		w.every(mean, do)
	})
}

// disturb does something until the faults stop. Each seed has a rate of its own for it, so that some
// runs are dominated by what others hardly see.
func (w *world) disturb(mean time.Duration, do func()) {
	mean = pick(w, mean/2, mean, mean, 3*mean)
	var again func()
	again = func() {
		w.after(w.upTo(2*mean), func() {
			if !w.calm {
				do()
				again()
			}
		})
	}
	again()
}

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.dice.Int64N(int64(d))) }
func (w *world) chance(percent int) bool            { return w.dice.IntN(100) < percent }

// mishap is a chance that is nil once the faults have stopped.
func (w *world) mishap(percent int) bool { return !w.calm && w.chance(percent) }

// pick returns one of the choices, or the zero value if there are none.
func pick[T any](w *world, choices ...T) (choice T) {
	if len(choices) > 0 {
		choice = choices[w.dice.IntN(len(choices))]
	}
	return choice
}

// inOrder returns a map's values by key. Nothing that rolls dice or sends may range over a map.
func inOrder[T any](m map[string]T) []T {
	values := make([]T, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[key])
	}
	return values
}

func (w *world) unique(prefix string) string {
	w.serial++
	return fmt.Sprint(prefix, w.serial)
}

// note counts an event, and adds it to the history.
func (w *world) note(event, subject string) {
	w.events[event]++
	fmt.Fprintln(w.history, w.now, event, subject)
	w.narratef("%s %s", event, subject)
}

func (w *world) narratef(format string, args ...any) {
	if *narrate {
		fmt.Fprintf(w.t.Output(), "%9.3f %s\n", time.Duration(w.now-dawn).Seconds(), fmt.Sprintf(format, args...))
	}
}

func (w *world) failf(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("after %v, at revision %d: %s\nreplay it: go test ./service/internal/faultsim -run Faults -seed %d -seeds 1 -narrate",
		time.Duration(w.now-dawn).Round(time.Millisecond), w.server.books.head.Revision, fmt.Sprintf(format, args...), w.seed)
}
