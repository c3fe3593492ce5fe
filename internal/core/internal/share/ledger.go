package share

import (
	"fmt"
	"math"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Ledger is what some pods hold, and the most that they may.
type Ledger struct {
	kind           ledgerKind
	name           string
	limit          model.Resources
	used, reserved sum
	// accounts is how many are open on it directly.
	accounts int
}

type ledgerKind uint8

const (
	ofQueue ledgerKind = iota
	ofNamespace
	ofPool // whose limit on anything that it does not list is zero
)

// IsQuota reports whether it is a namespace's.
func (l *Ledger) IsQuota() bool { return l.kind == ofNamespace }

// Used returns what its placed pods hold, with their number.
func (l *Ledger) Used() []model.Total {
	if l == nil {
		return nil
	}
	totals := l.used.totals()
	if pods := l.used.get(model.Pods); pods != (amount{}) {
		totals = append(totals, pods.total(model.Pods))
	}
	return totals
}

func (l *Ledger) limitOf(name string) (amount, bool) {
	limit, ok := l.limit.Get(name)
	return units(limit), ok || l.kind == ofPool
}

func (l *Ledger) held(name string) amount { return l.used.get(name).plus(l.reserved.get(name)) }

// shortage returns the first resource of which the charge would pass the limit.
func (l *Ledger) shortage(c Charge) *Shortage {
	for _, it := range c {
		if limit, ok := l.limitOf(it.name); ok && l.held(it.name).plus(it.amount).exceeds(limit) {
			return &Shortage{Ledger: l, Resource: it.name, need: it.amount}
		}
	}
	return nil
}

// copies returns no less than how many times the charge fits under the limit.
func (l *Ledger) copies(c Charge) int {
	const roundedUp = 1 + 1e-9
	most := float64(math.MaxInt32)
	for _, it := range c {
		if limit, ok := l.limitOf(it.name); ok {
			if held := l.held(it.name); held.exceeds(limit) {
				most = 0
			} else {
				most = min(most, limit.plus(held.times(-1)).float()/it.float()*roundedUp)
			}
		}
	}
	return int(most)
}

// Shortage is a limit that a charge would pass.
type Shortage struct {
	Ledger   *Ledger
	Resource string
	need     amount
}

// IsHopeless reports whether the charge would pass the limit by itself.
func (s *Shortage) IsHopeless() bool {
	limit, _ := s.Ledger.limitOf(s.Resource)
	return s.need.exceeds(limit)
}

// Concerns reports whether a queue's pods may count against the limit.
func (s *Shortage) Concerns(q *Queue) bool {
	for ; q != nil; q = q.parent {
		if &q.Ledger == s.Ledger {
			return true
		}
	}
	return s.Ledger.kind != ofQueue
}

// String gives the figures, as they are now.
func (s *Shortage) String() string {
	l := s.Ledger
	show := func(a amount) string { return a.total(s.Resource).Quantity() }
	limit, _ := l.limitOf(s.Resource)
	text := fmt.Sprintf("it needs %s %s, and ", show(s.need), s.Resource)
	if s.Resource == model.Pods && s.need == units(1) {
		text = "it counts as 1 pod, and "
	}
	has := [...]string{"queue " + l.name + " has a limit of", "namespace " + l.name + " has a quota of", "the cluster has"}[l.kind]
	switch {
	case l.kind == ofPool && limit == amount{}:
		return text + "the cluster has none; add it to the cluster's resources"
	case s.IsHopeless():
		return fmt.Sprintf("%s%s only %s; raise that, or ask for less", text, has, show(limit))
	}
	text += fmt.Sprintf("%s %s, with %s in use", has, show(limit), show(l.used.get(s.Resource)))
	if reserved := l.reserved.get(s.Resource); reserved != (amount{}) {
		text += fmt.Sprintf(" and %s kept for nominated pods", show(reserved))
	}
	return text
}
