package core

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// A site is a domain in which a gang could be bought for, and the offers that are in it.
type site struct {
	domain model.Labels
	offers []*nodeOffer
	// oneNode is set if the domain is a single node of its one offer.
	oneNode bool
}

// A lesson is what became of the last gang of some kind. Many are alike, and trying every site for each would be slow.
type lesson struct {
	site    site
	verdict verdict // if it failed
}

// A gangOrder is how many of a gang's members must be seated together, and how many may be.
type gangOrder struct {
	*gang
	lots         []*lot
	need, wanted int
}

// packGang buys for all the members that a gang lacks, and for as many more as it may have; or else for none.
func (k *packing) packGang(lots []*lot) {
	if k.buyer.cancelled() {
		return
	}
	g := k.gangOf(lots[0].pods[0].Record)
	order := &gangOrder{gang: g, lots: lots, need: max(g.lacking(), 1)}
	var kind strings.Builder
	for _, l := range lots {
		order.wanted += len(l.pods)
		fmt.Fprint(&kind, len(l.pods), k.buyer.shapeOf(l.class))
	}
	order.wanted = min(order.wanted, int(cmp.Or(g.spec.MaxSize, model.MaxGroupSize))-g.live)
	fmt.Fprint(&kind, order.need, order.wanted, g.record.Domain)

	last := k.lessons[kind.String()]
	if mark := len(k.steps); last == nil || last.verdict.cause == 0 && k.packAt(order, last.site) < order.wanted {
		k.rewind(mark)
		last = k.packAtBest(order)
		k.lessons[kind.String()] = last
	}
	for _, l := range lots {
		switch {
		case last.verdict.cause != 0:
			l.verdict = last.verdict
		case k.seats == 0:
			l.verdict = verdict{cause: model.UnmetGroup, reason: fmt.Sprintf("its group would have its max_size of %d placed", g.spec.MaxSize)}
		default:
			l.verdict = k.verdictOn(l)
		}
	}
}

func (k *packing) packAt(order *gangOrder, at site) (seated int) {
	k.seats, k.within = order.wanted, nil
	for _, label := range at.domain {
		k.within = append(k.within, rules.InDomain(k.cluster, label))
	}
	if !at.oneNode {
		k.packLots(order.lots, at.offers)
	} else if only := k.leader(bidsOf(order.lots, at.offers)); only != nil {
		k.fill(only)
		k.keep(only.nodeOffer)
	}
	return order.wanted - k.seats
}

// packAtBest takes the narrowest kind of domain that will do, and of those the one that seats the most for the least.
func (k *packing) packAtBest(order *gangOrder) *lesson {
	mark, before := len(k.steps), k.basket.clone()
	failure := verdict{cause: model.UnmetConstraints, reason: "no type has the label " + order.spec.RequiredTopology + " that its group requires"}
	most, least := -1, 0.0
	var best site
	for _, sites := range k.sitesFor(order.gang) {
		for _, at := range sites {
			seated := k.packAt(order, at)
			if cost := k.buyer.costOf(&k.basket); seated > most || seated == most && isCheaper(cost, least) {
				if most, least, best = seated, cost, at; seated < order.need {
					failure = k.verdictOnGang(order, at, seated)
				}
			}
			k.rewind(mark)
		}
		if most < order.need {
			continue
		}
		reused := k.reused
		k.packAt(order, best)
		// Unless room that was there already had a part in the choice, the same few offers will do next time.
		if used := k.boughtSince(&before); len(used) > 0 && k.reused == reused {
			best.offers = used
		}
		return &lesson{site: best}
	}
	return &lesson{verdict: failure}
}

func (k *packing) boughtSince(before *basket) []*nodeOffer {
	return slices.DeleteFunc(slices.Clone(k.buyer.offers), func(o *nodeOffer) bool { return k.basket.counts[o.index] == before.counts[o.index] })
}

// sitesFor returns the sites of each of a gang's labels, narrowest first. Unless one is required, anywhere follows.
func (k *packing) sitesFor(g *gang) (tiers [][]site) {
	anywhere := []site{{offers: k.buyer.offers}}
	if g.record.Domain != nil {
		return [][]site{anywhere} // its members' own searches keep to it
	}
	keys := g.spec.Topology()
	for level := range keys {
		var sites []site
		for _, o := range k.buyer.offers {
			if keys[level] == model.LabelHostname {
				if _, ok := domainOfOffer(o, keys[level:], g.spec.RequiredTopology); ok {
					sites = append(sites, site{offers: []*nodeOffer{o}, oneNode: true})
				}
				continue
			}
			domain, ok := domainOfOffer(o, keys[level:], g.spec.RequiredTopology)
			if !ok {
				continue
			}
			at := slices.IndexFunc(sites, func(s site) bool { return slices.Equal(s.domain, domain) })
			if at < 0 {
				at, sites = len(sites), append(sites, site{domain: domain})
			}
			sites[at].offers = append(sites[at].offers, o)
		}
		tiers = append(tiers, sites)
	}
	if g.spec.RequiredTopology == "" {
		tiers = append(tiers, anywhere)
	}
	return tiers
}

// domainOfOffer returns an offer's values for some labels. It must have the first, and the required one.
func domainOfOffer(o *nodeOffer, keys []string, required string) (domain model.Labels, ok bool) {
	for i, key := range keys {
		if value, has := o.labels.Get(key); has {
			domain = append(domain, model.Label{Key: key, Value: value})
		} else if i == 0 || key == required {
			return nil, false
		}
	}
	return domain, true
}

// verdictOnGang blames the plainest of the causes that left members without a seat.
func (k *packing) verdictOnGang(order *gangOrder, at site, seated int) (plainest verdict) {
	for _, l := range order.lots {
		if v := k.verdictAmong(l, at.offers); l.seated < len(l.pods) && (plainest.cause == 0 || v.cause < plainest.cause) {
			plainest = v
		}
	}
	where := ""
	if key := order.spec.RequiredTopology; key != "" {
		where = " in one " + key
	}
	plainest.preface = fmt.Sprintf("its group needs %s%s, and nodes could be had for %d; then ", membersNeeded(order.need), where, seated)
	return plainest
}
