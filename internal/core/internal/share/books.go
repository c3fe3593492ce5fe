package share

import (
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Books is all of a cluster's ledgers.
type Books struct {
	queues       map[string]*Queue
	defaultQueue *Queue
	lastNumber   int64
	namespaces   map[string]*Ledger
	pool         Ledger
	capacity     sum
	// strangers counts the accounts that name a queue which is not there.
	strangers int
	quotas    int // the namespaces that have one
	// version changes with the tree or the capacity, and so with any queue's rank.
	version int
}

// NewBooks returns those of an empty cluster.
func NewBooks() *Books {
	b := &Books{namespaces: map[string]*Ledger{}, pool: Ledger{kind: ofPool}, defaultQueue: newQueue(unsetDefault, 0)}
	b.queues = map[string]*Queue{model.DefaultQueue: b.defaultQueue}
	return b
}

// Contested reports whether there is more than one queue.
func (b *Books) Contested() bool { return len(b.queues) > 1 }

// HasLimits reports whether any ledger but a namespace's can run short.
func (b *Books) HasLimits() bool {
	return b.Contested() || len(b.defaultQueue.limit)+len(b.pool.limit) > 0
}

// HasQuotas reports whether a namespace's can.
func (b *Books) HasQuotas() bool { return b.quotas > 0 }

// AddCapacity adds what a node has (+1), or takes it away (-1).
func (b *Books) AddCapacity(c Charge, sign int) {
	b.capacity.add(c, sign)
	b.version++
}

// Pool returns the ledger of the cluster's resources.
func (b *Books) Pool() *Ledger { return &b.pool }

// SetPool sets the cluster's resources.
func (b *Books) SetPool(resources model.Resources) {
	b.AddCapacity(chargeOf(b.pool.limit), -1)
	b.AddCapacity(chargeOf(resources), +1)
	b.pool.limit = resources
}

// Namespace returns a namespace's ledger, or nil if it has neither pods nor a quota.
func (b *Books) Namespace(name string) *Ledger { return b.namespaces[name] }

// SetQuota sets a namespace's limit, which may be none.
func (b *Books) SetQuota(namespace string, quota model.Resources) {
	l := b.useNamespace(namespace)
	b.quotas += min(len(quota), 1) - min(len(l.limit), 1)
	l.limit = quota
	b.releaseNamespace(l)
}

func (b *Books) useNamespace(name string) *Ledger {
	l := b.namespaces[name]
	if l == nil {
		l = &Ledger{kind: ofNamespace, name: name}
		b.namespaces[name] = l
	}
	l.accounts++
	return l
}

func (b *Books) releaseNamespace(l *Ledger) {
	if l.accounts--; l.accounts == 0 && len(l.limit) == 0 {
		delete(b.namespaces, l.name)
	}
}

// Column is a set of the sums that a pod counts in.
type Column uint8

// The columns.
const (
	Waiting  Column = 1 << iota // it is pending
	Used                        // it has a node
	Reserved                    // room is kept for it, which limits count like that in use
	Settled                     // it will hold its room once the evictions under way are done, which shares go by
)

// Post enters a charge in some columns of an account's ledgers (+1), or takes it out (-1).
func (b *Books) Post(a *Account, c Charge, columns Column, sign int) {
	for q := a.Queue; q != nil; q = q.parent {
		if q.post(c, columns, sign); columns&Waiting != 0 {
			q.waiting.add(c, sign)
		}
		if columns&Settled != 0 {
			q.settled.add(c, sign)
		}
	}
	a.namespace.post(c, columns, sign)
	b.pool.post(a.pooled, columns, sign)
}

func (l *Ledger) post(c Charge, columns Column, sign int) {
	if columns&Used != 0 {
		l.used.add(c, sign)
	} else if columns&Reserved != 0 {
		l.reserved.add(c, sign)
	}
}
