package share

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Account is where the pods of one namespace and spec are charged, and for how much.
type Account struct {
	Queue *Queue
	// Charge is the most that one of them can count for.
	Charge Charge

	books     *Books
	namespace *Ledger
	pooled    Charge
	// Only if the devices granted decide the charge: the rest of it, and the most of each kind.
	fixed   Charge
	devices model.Resources
	// stranger is set if the spec names a queue that was not there, and so has the default one.
	stranger bool
}

// Open returns the account of a spec. Each needs a Close.
func (b *Books) Open(namespace string, spec *model.PodSpec) Account {
	a := Account{Queue: b.Queue(spec.Queue), books: b, namespace: b.useNamespace(namespace), pooled: chargeOf(spec.ClusterRequests)}
	if a.Queue == nil {
		a.Queue, a.stranger = b.defaultQueue, true
		b.strangers++
	}
	a.Queue.accounts++
	a.Charge = make(Charge, 0, len(spec.Requests)+len(spec.Devices)+len(a.pooled)+1)
	for _, r := range spec.Requests {
		a.Charge = a.Charge.With(r.Name, r.Amount)
	}
	a.Charge = a.Charge.Plus(a.pooled).With(model.Pods, 1)
	devices := mostShares(spec.Devices)
	if slices.ContainsFunc(spec.Devices, func(r model.DeviceRequest) bool { return r.Memory > 0 || len(r.Alternatives) > 0 }) {
		a.fixed, a.devices = slices.Clone(a.Charge), devices
	}
	a.Charge = a.Charge.WithShares(devices)
	return a
}

// Close undoes Open.
func (b *Books) Close(a *Account) {
	a.Queue.accounts--
	b.releaseNamespace(a.namespace)
	if a.stranger {
		b.strangers--
	}
}

// AnyStrangers reports whether any account names a queue that was not there when it was opened.
func (b *Books) AnyStrangers() bool { return b.strangers > 0 }

func chargeOf(resources model.Resources) (c Charge) {
	for _, r := range resources {
		c = c.With(r.Name, r.Amount)
	}
	return c
}

// mostShares returns, by kind, the most that any choice among the requests' alternatives comes to.
func mostShares(requests []model.DeviceRequest) (shares model.Resources) {
	if len(requests) == 0 {
		return nil
	}
	total := map[string]int64{}
	for i := range requests {
		most := map[string]int64{}
		for _, r := range requests[i].Options() {
			most[r.Kind] = max(most[r.Kind], int64(r.Count)*int64(r.Share))
		}
		for kind, share := range most {
			total[kind] += share
		}
	}
	for kind, share := range total {
		shares = append(shares, model.Resource{Name: kind, Amount: share})
	}
	slices.SortFunc(shares, func(a, b model.Resource) int { return strings.Compare(a.Name, b.Name) })
	return shares
}

// Varies reports whether the charge depends on which devices are granted.
func (a *Account) Varies() bool { return a.fixed != nil }

// ChargeFor returns what a pod with these grants counts for. A grant does not say its kind, so where
// there are several each is charged for all that could be of it.
func (a *Account) ChargeFor(grants []model.Grant) Charge {
	if !a.Varies() || grants == nil {
		return a.Charge
	}
	var granted int64
	for _, grant := range grants {
		granted += int64(grant.Share)
	}
	return a.ChargeUpTo(granted)
}

// ChargeUpTo returns the most that a pod counts for if its grants add up to so many thousandths.
func (a *Account) ChargeUpTo(granted int64) Charge {
	if !a.Varies() {
		return a.Charge
	}
	shares := slices.Clone(a.devices)
	for i := range shares {
		shares[i].Amount = min(shares[i].Amount, granted)
	}
	return slices.Clone(a.fixed).WithShares(shares)
}

// Least returns no more than any pod of the account counts for.
func (a *Account) Least() Charge { return a.ChargeUpTo(1) }

// Limited yields the account's ledgers that have limits.
func (a *Account) Limited() iter.Seq[*Ledger] {
	return func(yield func(*Ledger) bool) {
		if len(a.namespace.limit) > 0 && !yield(a.namespace) {
			return
		}
		for q := a.Queue; q != nil; q = q.parent {
			if len(q.limit) > 0 && !yield(&q.Ledger) {
				return
			}
		}
		if len(a.pooled) > 0 {
			yield(&a.books.pool)
		}
	}
}

// part returns what a ledger of the account sees of a charge for one pod.
func (a *Account) part(l *Ledger, c Charge) Charge {
	if l.kind == ofPool {
		return a.pooled
	}
	return c
}

// Shortage returns a limit that one more pod with this charge would pass, or nil. One that no departure
// could cure comes first.
func (a *Account) Shortage(c Charge) (first *Shortage) {
	for l := range a.Limited() {
		s := l.shortage(a.part(l, c))
		if s != nil && s.IsHopeless() {
			return s
		}
		first = cmp.Or(first, s)
	}
	return first
}

// Copies returns no less than how many more of its pods the limits allow.
func (a *Account) Copies() int {
	most := math.MaxInt32
	for l := range a.Limited() {
		most = min(most, l.copies(a.part(l, a.Least())))
	}
	return most
}

// Relieves reports whether one of its pods would ease a shortage by leaving.
func (a *Account) Relieves(s *Shortage) bool { return a.against(s, a.Charge) != amount{} }

// SharesShortage reports whether its pods are under the same limit, and need no less of it.
func (a *Account) SharesShortage(s *Shortage) bool { return !s.need.exceeds(a.against(s, a.Least())) }

// against returns how much of a charge for one pod counts against the limit that is short. A need is never zero.
func (a *Account) against(s *Shortage, c Charge) amount {
	for l := range a.Limited() {
		if l == s.Ledger {
			return a.part(l, c).get(s.Resource)
		}
	}
	return amount{}
}

// NeverTogether returns a limit that any n of some pods would pass by themselves, or nil. The accounts,
// one for each pod, must be of one namespace and queue.
func NeverTogether(pods []*Account, n int) *Shortage {
	seen := map[*Ledger]bool{}
	for _, a := range pods {
		for l := range a.Limited() {
			if seen[l] {
				continue
			}
			seen[l] = true
			for _, r := range l.limit {
				if s := (&Shortage{l, r.Name, leastOf(pods, n, l, r.Name)}); s.IsHopeless() {
					return s
				}
			}
		}
	}
	return nil
}

func leastOf(pods []*Account, n int, l *Ledger, resource string) (least amount) {
	amounts := make([]amount, len(pods))
	for i, a := range pods {
		amounts[i] = a.part(l, a.Least()).get(resource)
	}
	slices.SortFunc(amounts, func(a, b amount) int { return cmp.Or(cmp.Compare(a.high, b.high), cmp.Compare(a.low, b.low)) })
	for _, a := range amounts[:min(n, len(amounts))] {
		least = least.plus(a)
	}
	if resource == model.Pods && l.kind != ofPool {
		return units(int64(n)) // those that have yet to come count too
	}
	return least
}
