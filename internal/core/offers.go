package core

import (
	"iter"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/share"
)

// A judge is the terms on which pods make way: by being evicted, or by finishing.
type judge interface {
	// candidates yields all the pods that have a price, and perhaps others. Given a shortage, it need
	// only yield those that would relieve it.
	candidates(short *share.Shortage) iter.Seq[*pod]
	price(p *cluster.Pod) (price, bool)
	// admit says whether a pod with a price may go after those that are out of the Settled column. If it is
	// one of a gang that has had such a loss, it may say that the whole gang must, and what that still holds.
	admit(p *pod, gone loss) (ok bool, whole share.Charge)
	mayRelieve(short *share.Shortage) bool
}

// A loss is some of a gang's live members.
type loss struct {
	members int
	charge  share.Charge
}

func (l loss) with(p *pod) loss { return loss{l.members + 1, slices.Clone(l.charge).Plus(p.charge())} }

// A price is compared part by part. What a set of pods costs is the highest of their prices, with their
// number put in before the last part.
type price [4]int64

type offer struct {
	*pod
	price price
	// whole is set if the rest of its gang goes with it, to what they hold together.
	whole share.Charge
}

func byPrice(a, b offer) int {
	if order := slices.Compare(a.price[:], b.price[:]); order != 0 {
		return order
	}
	return byAssignment(b.pod, a.pod)
}

// shortlists keeps the best few of each ranking, since making one looks at many pods. Each choice is checked
// when it is taken, so a stale one costs at worst a dearer victim.
type shortlists map[shortlistKey]*shortlist

type shortlistKey struct {
	class *cluster.Class
	// These are zero for a list of nodes.
	ledger   *share.Ledger
	resource string
}

type shortlist struct {
	nodes []*cluster.Node
	pods  []*pod
}

func (lists shortlists) of(key shortlistKey) *shortlist {
	if lists[key] == nil {
		lists[key] = &shortlist{}
	}
	return lists[key]
}

// shortlisted returns how many of a ranking are kept. Of a short one that is only the best.
func shortlisted(ranked int) int { return min(ranked, ranked/64+1) }

// pickFrom takes choices from a list until one is accepted. When the list runs out it ranks afresh, once.
func pickFrom[T any](list *[]T, rank func() []T, accept func(T) bool) bool {
	for ranked := false; ; {
		if len(*list) == 0 && !ranked {
			*list, ranked = rank(), true
		}
		if len(*list) == 0 {
			return false
		}
		choice := (*list)[0]
		if *list = (*list)[1:]; accept(choice) {
			return true
		}
	}
}
