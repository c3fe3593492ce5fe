package core

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// census sorts the waiting pods by what the scheduler has just made of them.
func (b *buyer) census() []model.Shape[model.WaitCause] {
	return shapesOf(b, b.waiting, b.causeOf, func(p *pod) string {
		if p.Record.State != model.Pending {
			return "it fits, and is waiting for its turn"
		}
		return b.whyPending(p).Reason
	})
}

// causeOf is the cause that whyPending would give, read from the queue.
func (b *buyer) causeOf(p *pod) model.WaitCause {
	g := b.gangOf(p.Record)
	switch hold := b.hold(); {
	case p.Record.State != model.Pending:
		return model.WaitTurn
	case len(p.Record.Gates) > 0:
		return model.WaitGated
	case hold.Cause != 0:
		return hold.Cause
	case p.Record.Nomination != nil:
		return model.WaitNominated
	case p.ticket.Group() != nil:
		return p.ticket.Group().Cause()
	case g != nil && g.lead != nil && g.lead.ticket.Group() != nil:
		return g.lead.ticket.Group().Cause()
	}
	return model.WaitGroup
}

// beyondHelp returns why a pending pod is not even packed, or zero.
func (b *buyer) beyondHelp(p *pod) model.UnmetCause {
	switch g, nomination := b.gangOf(p.Record), p.Record.Nomination; {
	case len(p.Record.Gates) > 0:
		return model.UnmetGated
	case b.hold().Cause != 0:
		return model.UnmetHeld
	case g != nil && g.entrance() == shut:
		return model.UnmetGroup
	case nomination != nil && !nomination.SetAside:
		return model.UnmetNominated
	}
	return 0
}

// A verdict is why the packer found no seat for a pod.
type verdict struct {
	cause           model.UnmetCause
	preface, reason string
	// misfit is the class that fits no type. Its reason is worked out only if it is shown.
	misfit *cluster.Class
}

func (k *packing) verdictOn(l *lot) verdict { return k.verdictAmong(l, k.buyer.offers) }

func (k *packing) verdictAmong(l *lot, offers []*nodeOffer) verdict {
	if l.seated == len(l.pods) {
		return verdict{}
	}
	if short := shortage(l.class); short != nil {
		return verdict{cause: model.UnmetQuota, reason: short.String()}
	}
	if len(l.offers) == 0 {
		return verdict{cause: model.UnmetNoTypeFits, misfit: l.class}
	}
	if k.basket.nodes >= k.buyer.room {
		return verdict{cause: model.UnmetMaxReached, reason: "the cluster would have as many nodes as it can take"}
	}
	var spent []string
	for _, o := range l.offers {
		if len(spent) < maxTypesExplained && k.buyer.allowance(&k.basket, o) == 0 && slices.Contains(offers, o) && k.wouldHelp(o, l) {
			spent = append(spent, strings.TrimSuffix(o.kind.Name+" in "+o.Name, " in "))
		}
	}
	if len(spent) > 0 {
		return verdict{cause: model.UnmetMaxReached, reason: "no more may be bought of " + strings.Join(spent, ", ")}
	}
	return verdict{cause: model.UnmetConstraints, reason: "no type that it fits can be had where its affinity, spread or group allows"}
}

// wouldHelp reports whether a lot could begin on one more node of an offer that suits it.
func (k *packing) wouldHelp(o *nodeOffer, l *lot) bool {
	if len(l.class.Terms)+len(l.class.Spec.Spread)+len(l.class.Spec.Limits)+len(l.request.Own) == 0 {
		return true
	}
	defer k.rewind(len(k.steps))
	return k.searcher.Obstacle(&l.request, o.open(k.rehearsal), func(rules.Filter) bool { return true }) == nil
}

// unmet sorts the pods that the last trial left waiting by what one more packing makes of them.
func (b *buyer) unmet(final *trial) []model.Shape[model.UnmetCause] {
	verdicts := map[*pod]*verdict{}
	nextRound := &verdict{cause: model.UnmetNextRound, reason: "nodes bought for it now would go to the pods ahead of it; ask again once these have registered"}
	for _, l := range b.pack(final.basket).lots {
		for i, p := range l.pods {
			if verdicts[p] = &l.verdict; i < l.packed {
				verdicts[p] = nextRound
			}
		}
	}
	left := slices.DeleteFunc(slices.Clone(b.waiting), isLive)
	causeOf := func(p *pod) model.UnmetCause {
		if v := verdicts[p]; v != nil {
			return v.cause
		}
		return cmp.Or(b.beyondHelp(p), model.UnmetNextRound)
	}
	return shapesOf(b, left, causeOf, func(p *pod) string {
		switch v := verdicts[p]; {
		case p.Record.State != model.Pending:
			return "the room that it got would be taken back for another pod"
		case v == nil:
			return b.whyPending(p).Reason
		case v.misfit != nil:
			return v.preface + b.whyNoTypeFits(v.misfit)
		default:
			return v.preface + v.reason
		}
	})
}

func shapesOf[Cause comparable](b *buyer, pods []*pod, causeOf func(*pod) Cause, explain func(*pod) string) (shapes []model.Shape[Cause]) {
	type kind struct {
		shape string
		cause Cause
	}
	type membership struct {
		shape int
		gang  *gang
	}
	index, counted := map[kind]int{}, map[membership]bool{}
	for _, p := range pods {
		key := kind{b.shapeOf(p.Class), causeOf(p)}
		at, known := index[key]
		if !known {
			at, index[key], shapes = len(shapes), len(shapes), append(shapes, model.Shape[Cause]{Cause: key.cause})
		}
		shapes[at].Pods = append(shapes[at].Pods, p.Record)
		if member := (membership{at, b.gangOf(p.Record)}); member.gang != nil && !counted[member] {
			counted[member] = true
			shapes[at].Groups++
		}
	}
	slices.SortStableFunc(shapes, func(a, b model.Shape[Cause]) int { return cmp.Compare(len(b.Pods), len(a.Pods)) })
	for i := 0; i < min(len(shapes), model.MaxExplainedShapes) && !b.cancelled(); i++ {
		shapes[i].Reason = explain(b.pods.Get(shapes[i].Pods[0].Key))
	}
	return shapes
}
