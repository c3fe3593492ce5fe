package core

import (
	"iter"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/share"
)

// A warrant is all that decides which pods a party may take, wherever they are.
type warrant struct {
	queue    *share.Queue
	priority int32
	claim    share.Claim
	// short is a limit that holds the party back. Victims that relieve it serve twice.
	short *share.Shortage
}

// warrantOf must be called before a rehearsal has taken any placed pod away.
func (r *review) warrantOf(party *party) warrant {
	if r.held == nil {
		r.held = r.holdings()
	}
	class := party.lead.Class
	return warrant{class.Account.Queue, r.viewerFor(party).priority, r.books.Claim(class.Account.Queue, party.charge), shortage(class)}
}

func (w *warrant) mayTake(from *share.Queue, priority int32, charge share.Charge) bool {
	if from != w.queue {
		return w.claim.MayTake(from, charge)
	}
	return priority < w.priority
}

// mayRelieve keeps a namespace's quota hard.
func (*warrant) mayRelieve(short *share.Shortage) bool { return !short.Ledger.IsQuota() }

// classesFor yields all the classes with a pod that a warrant may take, and perhaps others. It leaves out
// most that would not relieve a shortage, if one is given.
func (r *review) classesFor(w *warrant, short *share.Shortage) iter.Seq[*cluster.Class] {
	return func(yield func(*cluster.Class) bool) {
		for _, h := range r.held {
			if r.effort++; short != nil && !short.Concerns(h.queue) || !w.mayTake(h.queue, h.lowest, h.least) {
				continue
			}
			classes := h.classes
			if h.queue != w.queue {
				r.lookAgainAt(h.ripens)
				// A claim against pods that are not yet ripe is still good for room that others are vacating.
				if len(r.evicting) == 0 {
					classes = h.ripe
				}
			}
			r.effort += len(classes) // however soon the caller stops, since a restore changes their order
			for _, class := range classes {
				if w.mayTake(h.queue, class.Spec.Priority, class.Account.Least()) && !yield(class) {
					return
				}
			}
		}
	}
}

// overrides reports whether a warrant may take the room that is kept for a nominee, or for a pod that is being moved.
func (w *warrant) overrides(nominee *cluster.Pod) bool {
	from, kept := nominee.Class.Account.Queue, nominee.Record.Nomination
	return kept != nil && kept.SetAside && from != w.queue && w.claim.IsOwedAgainst(from)
}
