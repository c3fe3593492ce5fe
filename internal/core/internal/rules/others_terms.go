package rules

import "github.com/berth-scheduler/berth/internal/core/internal/cluster"

// othersTerms is the affinity terms of other pods that pick the pods of one class. Affinity works
// both ways, so they bind even a pod that has no terms of its own.
type othersTerms struct {
	cluster *cluster.Cluster
	class   *cluster.Class
	version int
	terms   []heldTerm
}

type heldTerm struct {
	*cluster.Term
	holders *cluster.Tally
}

// held returns the terms from the index.
func (o *othersTerms) held() []heldTerm {
	if version := o.cluster.TermsVersion(); version != o.version {
		o.version, o.terms = version, o.terms[:0]
		for _, term := range o.cluster.TermsAbout(o.class) {
			o.terms = append(o.terms, heldTerm{term, o.cluster.Holding(term)})
		}
	}
	return o.terms
}

// censuses adds up the terms' weights by looking at every pod. It returns one census for each
// topology key.
func (o *othersTerms) censuses(weigh func(*cluster.Term) int64) (all []census) {
	byKey := map[string]census{}
	for n := range o.cluster.Nodes() {
		for _, p := range n.Pods {
			for _, term := range p.Class.Terms {
				domain, labelled := n.Labels.Get(term.TopologyKey)
				if !labelled || weigh(term) == 0 || !o.cluster.Matches(&term.Matcher, o.class) {
					continue
				}
				if _, ok := byKey[term.TopologyKey]; !ok {
					byKey[term.TopologyKey] = census{cluster.ByLabel(term.TopologyKey), map[string]int64{}}
					all = append(all, byKey[term.TopologyKey])
				}
				byKey[term.TopologyKey].counts[domain] += weigh(term)
			}
		}
	}
	return all
}
