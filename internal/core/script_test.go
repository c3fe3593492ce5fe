package core_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/google/go-cmp/cmp"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// TestScripts plays the stories in testdata, whose README gives their language. Each is played twice
// over, once on a scheduler that is restored before every round, and the two must agree.
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata/scripts", func(t *testing.T, path string) {
		var steady, restless *story
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			if d.Cmd == "new" {
				steady, restless = newStory(false), newStory(true)
			}
			told := steady.play(t, d)
			if diff := cmp.Diff(told, restless.play(t, d)); diff != "" {
				t.Errorf("%s: restarts change the story (-without +with):\n%s", d.Pos, diff)
			}
			return told
		})
	})
}

const (
	storyStart    = model.Time(1_000_000 * time.Second)
	storyBeat     = 10 * time.Second
	storyPatience = 10_000 // rounds, after which the scheduler is taken to be spinning
)

// A story is one cluster, with the parts of the server and the orchestrator that drive it.
type story struct {
	*core.Scheduler
	t        *testing.T
	position string
	store    *ledger
	now      model.Time
	restless bool

	// agents is the heartbeat that each node repeats while time passes.
	agents map[string]core.Heartbeat
	// assignments is every one that a name has had, oldest first.
	assignments map[model.Key][]int64
	listing     scriptListing
	narration
}

func newStory(restless bool) *story {
	s := &story{
		Scheduler: core.New(), store: newLedger(), now: storyStart, restless: restless,
		agents: map[string]core.Heartbeat{}, assignments: map[model.Key][]int64{},
		narration: narration{waits: map[model.Key]model.Wait{}, given: map[model.Key]bool{}},
	}
	s.Advance(s.now)
	return s
}

// play runs one block of a script, and returns what came of it.
func (s *story) play(t *testing.T, d *datadriven.TestData) string {
	s.t, s.position = t, d.Pos
	s.playLine(d.Cmd, d.CmdArgs)
	for line := range strings.Lines(d.Input) {
		verb, args, err := datadriven.ParseLine(line)
		s.check(err)
		s.playLine(verb, args)
	}
	return s.flush()
}

func (s *story) playLine(verb string, args []datadriven.CmdArg) {
	joined := len(args) > 0 && args[len(args)-1].Key == "&"
	if joined {
		args = args[:len(args)-1]
	}
	if !s.clusterCommand(verb, args) && !s.listCommand(verb) {
		if len(args) == 0 {
			s.fail("%q is not a command, or needs a name", verb)
		}
		for _, name := range s.admitted(verb, s.names(args[0].Key), args[1:]) {
			if !s.podCommand(verb, name, args[1:]) && !s.nodeCommand(verb, name, args[1:]) && !s.policyCommand(verb, name, args[1:]) {
				s.fail("%q is not a command", verb)
			}
		}
	}
	if !joined {
		s.settle()
	}
}

// settle schedules until there is nothing left to do, as the server would.
func (s *story) settle() {
	for round := 0; ; round++ {
		more := s.Schedule(100)
		// A commit may bring a restart, and a restored scheduler knows its deadline only once it has run.
		if changed := s.commit(); !more && !changed {
			break
		}
		if round == storyPatience {
			s.fail("scheduling does not end")
		}
	}
	s.tellWaits()
}

func (s *story) commit() (changed bool) {
	changes := s.Commit()
	if changes == nil {
		return false
	}
	s.store.apply(s.t, changes)
	for _, change := range changes.Pods {
		if p := change.After; p.Assignment != 0 && !slices.Contains(s.assignments[p.Key], p.Assignment) {
			s.assignments[p.Key] = append(s.assignments[p.Key], p.Assignment)
		}
	}
	s.tellChanges(changes)
	// Heartbeats are not stored, so where there are any a restart does change the story.
	if s.restless && !s.expectsHeartbeats() {
		s.restart(0)
	}
	return true
}

func (s *story) expectsHeartbeats() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s.store.nodes)), func(n *model.Node) bool { return n.Heartbeats })
}

func (s *story) restart(down time.Duration) {
	var err error
	s.Scheduler, err = core.Restore(s.store.snapshot())
	s.check(err)
	s.now = s.now.Add(down)
	s.Advance(s.now)
}

// pass lets time go by. Like the server, it wakes the scheduler only at its deadlines and for heartbeats.
func (s *story) pass(d time.Duration) {
	start, end := s.now, s.now.Add(d)
	for s.now < end {
		next, beat := end, s.now.Add(storyBeat)-s.now%model.Time(storyBeat)
		if len(s.agents) > 0 {
			next = min(next, beat)
		}
		if deadline := s.Deadline(); deadline > s.now {
			next = min(next, deadline)
		} else if deadline != 0 {
			s.fail("the deadline is %v in the past", time.Duration(s.now-deadline))
		}
		s.now, s.stamp = next, "+"+time.Duration(next-start).String()+" "
		if s.Advance(next); next == beat {
			for _, name := range slices.Sorted(maps.Keys(s.agents)) {
				s.tellError(name, s.Heartbeat(s.agents[name]).Err)
			}
		}
		s.settle()
	}
	s.stamp = ""
}

func (s *story) fail(format string, args ...any) {
	s.t.Fatalf("%s: "+format, append([]any{s.position}, args...)...)
}

func (s *story) check(err error) {
	if err != nil {
		s.fail("%v", err)
	}
}
