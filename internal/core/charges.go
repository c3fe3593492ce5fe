package core

import (
	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/internal/search"
	"github.com/berth-scheduler/berth/internal/core/internal/share"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// NamespaceUse returns what a namespace's placed pods hold.
func (s *Scheduler) NamespaceUse(name string) []model.Total { return s.books.Namespace(name).Used() }

// ClusterUse returns what placed pods hold of the cluster's own resources.
func (s *Scheduler) ClusterUse() []model.Total { return s.books.Pool().Used() }

func columnsOf(record *model.Pod) share.Column {
	switch {
	case record.State == model.Evicting && record.Destination() == nil:
		return share.Used
	case record.State != model.Pending:
		return share.Used | share.Settled
	case record.Nomination == nil:
		return share.Waiting
	case record.Nomination.SetAside:
		return share.Waiting | share.Reserved
	}
	return share.Waiting | share.Reserved | share.Settled
}

func (p *pod) charge() share.Charge {
	if nomination := p.Record.Nomination; nomination != nil {
		return p.Class.Account.ChargeFor(nomination.Grants)
	}
	return p.Class.Account.ChargeFor(p.Record.Grants)
}

// post enters a pod in the books (+1), or takes it out (-1).
func (s *Scheduler) post(p *pod, sign int) {
	s.books.Post(&p.Class.Account, p.charge(), columnsOf(p.Record), sign)
	s.queue.SharesChanged(p.Class.Account.Queue)
}

// announceRefund wakes the pods that wait for a limit which a pod no longer counts against.
func (s *Scheduler) announceRefund(p *pod) {
	if s.queue.Listening() && columnsOf(p.Record) != share.Waiting {
		for ledger := range p.Class.Account.Limited() {
			s.queue.Signal(ledger)
		}
	}
}

// shortage returns a limit that keeps every pod of a class from being placed, or nil.
func shortage(class *cluster.Class) *share.Shortage {
	return class.Account.Shortage(class.Account.Least())
}

// mayOverspend reports whether some of the devices that a pod could get would take it past a limit.
func mayOverspend(class *cluster.Class) bool {
	return class.Account.Varies() && class.Account.Shortage(class.Account.Charge) != nil
}

// best returns the node that a pod should get, or nil if there is none or its limits allow none.
func (s *Scheduler) best(request *search.Request) *cluster.Node {
	if shortage(request.Class) != nil {
		return nil
	}
	return s.searcher.Best(request)
}

func limitSignals(class *cluster.Class) (signals []rules.Signal) {
	for ledger := range class.Account.Limited() {
		signals = append(signals, ledger)
	}
	return signals
}

// checkLimits judges a placed pod's new requests by its queue's and its namespace's limits.
func (s *Scheduler) checkLimits(p *pod, requests model.Resources) *Error {
	spec := *p.Class.Spec
	spec.Requests = requests
	grown := s.books.Open(p.Record.Namespace, &spec)
	defer s.books.Close(&grown)
	s.post(p, -1)
	defer s.post(p, +1)
	if short := grown.Shortage(grown.ChargeFor(p.Record.Grants)); short != nil {
		return refuse(NoRoom, "pod %s cannot grow: %s", p.Record.Key, short)
	}
	return nil
}
