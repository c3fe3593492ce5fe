package core

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
)

// A rebuff is a lone pod's failure to have room made for it, on grounds that hold for weaker pods of its
// queue too. In a long backlog a few of them answer for nearly all.
type rebuff struct {
	warrant
	// If no node could be cleared, these are the pod's. Otherwise there was nobody to take, or nobody
	// who would relieve the warrant's shortage, and they are empty.
	class   *cluster.Class
	outline string
}

// maxRebuffs is how many of one queue's are remembered.
const maxRebuffs = 32

func (r *review) remember(b rebuff) {
	known := r.rebuffs[b.queue]
	r.rebuffs[b.queue] = slices.Insert(known[:min(len(known), maxRebuffs-1)], 0, b)
}

// isRebuffed reports whether it is known that nothing can be evicted for the pods of a class, unless they are nominees.
func (r *review) isRebuffed(class *cluster.Class) bool {
	if class.Spec.Group != nil {
		return false
	}
	account, known, outline := &class.Account, r.rebuffs[class.Account.Queue], ""
	for i := range known {
		b := &known[i]
		if class.Spec.Priority > b.priority || b.short != nil && !account.SharesShortage(b.short) {
			continue
		}
		if b.class != nil && !account.Charge.Includes(b.class.Account.Charge) || !b.claim.Covers(account.Charge) {
			continue
		}
		if b.class != nil && outline == "" {
			outline = r.cluster.Outline(class)
		}
		if b.class == nil || b.outline == outline {
			return true
		}
	}
	return false
}

// isPlain reports whether a party is a pod with neither a group nor a nomination, as rebuffs are about.
func (p *party) isPlain() bool {
	return p.lead.Record.Spec.Group == nil && p.lead.Record.Nomination == nil
}

// isInVain reports whether it is clear, without a look at any node, that no eviction would help a party.
func (r *review) isInVain(party *party) bool {
	plain := party.isPlain()
	if plain && r.isRebuffed(party.lead.Class) || r.isAtImpasse(party) {
		return true
	}
	if !plain {
		return false
	}
	defer r.discountEvicting(party)()
	w := r.warrantOf(party)
	if r.anyWouldHelp(&w) {
		return false
	}
	r.remember(rebuff{warrant: w})
	return true
}

func (r *review) anyWouldHelp(w *warrant) bool {
	if w.short != nil && (w.short.IsHopeless() || !w.mayRelieve(w.short)) {
		return false
	}
	helps := func(class *cluster.Class) bool { return w.short == nil || class.Account.Relieves(w.short) }
	for p := range r.setAside {
		if w.overrides(&p.Pod) && helps(p.Class) {
			return true
		}
	}
	for class := range r.classesFor(w, w.short) {
		if helps(class) {
			return true
		}
	}
	return false
}

// foundNoNode notes that no node would do for a party, even without every pod that it may take.
func (r *review) foundNoNode(party *party) {
	class := party.lead.Class
	if request := r.searchFor(party.lead.Record, class); party.isPlain() && r.searcher.GoesByOutline(&request) {
		b := rebuff{r.warrantOf(party), class, r.cluster.Outline(class)}
		b.short = nil
		r.remember(b)
	}
}
