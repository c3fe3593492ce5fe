package faultsim

import (
	"net/netip"
	"reflect"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/record"
	"github.com/berth-scheduler/berth/service/internal/watch"
)

// maxBusyRounds is far more than it takes to decide for every pod, one in each round.
const maxBusyRounds = 1000

// The server drives the scheduler as the engine does: in rounds, which run ahead of the disk.
type server struct {
	*world
	scheduler *core.Scheduler // nil while the server is down
	epoch     int64
	inbox     []func(*round)
	unsynced  []*round
	// alarm is when the next round starts, or zero.
	alarm      model.Time
	busyRounds int

	// These survive a crash.
	books   *books
	log     *watch.Log
	decoder record.Decoder
}

// A round is the making of at most one revision.
type round struct {
	*core.Scheduler
	at       model.Time
	changes  *core.Changes
	revision int64
	answers  []func()
	// settled is set if the scheduler said that it had nothing more to do.
	settled bool
	// letGo is the pods, owners and nodes whose room its commands gave up, by name; released is the uids.
	letGo    map[string]bool
	released []string
}

func newServer(w *world) *server {
	s := &server{world: w, books: newBooks()}
	if w.shared {
		s.books.queues = firstQueues()
	}
	s.log = watch.NewLog(s.books.head.Revision, 0, watch.Window{Changes: pick(w, 20, 200), Bytes: 1 << 20})
	s.start()
	w.disturb(4*time.Minute, s.crash)
	return s
}

func (s *server) start() {
	s.epoch++
	snapshot := s.books.snapshot()
	snapshot.Head.LastAssignment = s.epoch << 32
	s.dice.Shuffle(len(snapshot.Pods), reflect.Swapper(snapshot.Pods))
	s.dice.Shuffle(len(snapshot.Nodes), reflect.Swapper(snapshot.Nodes))
	err := wire.CheckSnapshot(&snapshot)
	if err != nil {
		s.failf("a backup of the stored state would be refused: %v", err)
	}
	if s.scheduler, err = core.Restore(snapshot); err != nil {
		s.failf("the stored state cannot be restored: %v", err)
	}
	s.wakeAt(s.now)
}

// crash loses all that is not durable. Writes that were under way may have reached the disk.
func (s *server) crash() {
	if s.scheduler == nil {
		return
	}
	s.note("server crashed", "")
	written := s.dice.IntN(len(s.unsynced) + 1)
	for i, r := range s.unsynced {
		switch {
		case r.changes == nil:
		case i < written:
			s.note("revision stored but not answered", "")
			s.store(r)
		default:
			s.note("revision lost", "")
		}
	}
	s.scheduler, s.inbox, s.unsynced, s.alarm = nil, nil, nil, 0
	s.after(s.upTo(pick(s.world, time.Second, 10*time.Second, 90*time.Second)), s.start)
}

func (s *server) receive(command func(*round)) {
	if s.scheduler != nil {
		s.inbox = append(s.inbox, command)
		s.wakeAt(s.now.Add(s.upTo(20 * time.Millisecond)))
	}
}

func (s *server) wakeAt(at model.Time) {
	if s.alarm != 0 && s.alarm <= at {
		return
	}
	s.alarm = at
	s.after(time.Duration(at-s.now), func() {
		if s.alarm == at {
			s.alarm = 0
			s.runRound()
		}
	})
}

func (s *server) runRound() {
	r := &round{Scheduler: s.scheduler, at: s.now, letGo: map[string]bool{}}
	r.Advance(s.now)
	for _, command := range s.inbox {
		command(r)
	}
	s.inbox = nil
	// The engine cuts a round short by the wall clock, so that may be anywhere.
	for slices, steps := pick(s.world, 1, 2, 100), pick(s.world, 1, 64); slices > 0 && !r.settled; slices-- {
		r.settled = !r.Schedule(steps)
	}
	r.changes = r.Commit()
	r.revision = r.Revision()
	s.auditor.checkReasons(r)
	s.write(r)
	s.planNextRound(r)
	if r.changes != nil && s.mishap(5) && s.chance(5) {
		s.crash() // at the worst moment
	}
}

func (s *server) planNextRound(r *round) {
	if s.busyRounds++; r.settled {
		s.busyRounds = 0
	}
	switch deadline := r.Deadline(); {
	case s.busyRounds > maxBusyRounds:
		s.failf("the scheduler never runs out of things to do")
	case !r.settled:
		s.wakeAt(s.now.Add(time.Millisecond))
	case deadline != 0:
		if deadline <= s.now && r.changes == nil {
			s.failf("the scheduler did nothing, and asks to be woken at once: it would spin")
		}
		s.wakeAt(max(deadline, s.now+1))
	}
}

// write starts a sync, unless one is under way. It covers the rounds that are waiting when it ends.
func (s *server) write(r *round) {
	if s.unsynced = append(s.unsynced, r); len(s.unsynced) > 1 {
		return
	}
	latency := 5 * time.Millisecond
	if s.mishap(5) {
		latency = 3 * time.Second
	}
	s.after(s.upTo(latency), func() {
		if s.scheduler != r.Scheduler {
			return
		}
		for _, synced := range s.unsynced {
			s.store(synced)
			for _, answer := range synced.answers {
				answer()
			}
		}
		s.unsynced = nil
	})
}

// store makes a round durable. The books and the watchers get only what survives the encoding.
func (s *server) store(r *round) {
	if r.changes == nil {
		s.auditor.checkIdleRound(r)
		return
	}
	data, err := new(record.Encoder).Encode(r.changes)
	if err != nil {
		s.failf("encode: %v", err)
	}
	stored, err := s.decoder.Decode(data, s.books)
	if err != nil {
		s.failf("decode: %v", err)
	}
	if !reflect.DeepEqual(r.changes, stored) {
		s.failf("a revision does not read back as it was made:\n%s", cmp.Diff(r.changes, stored, cmpopts.EquateComparable(netip.Addr{}, netip.Prefix{})))
	}
	s.history.Write(data)
	before := s.books
	s.books = before.with(stored)
	s.log.Append(watch.Entry{Revision: r.revision, Epoch: s.epoch, Pods: stored.Pods, Bytes: len(data)})
	s.auditor.checkRevision(r, before, s.books)
}
