package rules

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// census is the plain counterpart of a cluster.Tally: a count for each domain, made by looking at
// every pod. A domain is listed if any node of it was looked at.
type census struct {
	grouping cluster.Grouping
	counts   map[string]int64
}

// takeCensus adds up weigh over the pods on the nodes in scope, which is all of them if it is nil.
func takeCensus(c *cluster.Cluster, grouping cluster.Grouping, scope *cluster.SetView, weigh func(*cluster.Pod) int64) census {
	counts := map[string]int64{}
	for n := range c.Nodes() {
		domain, ok := grouping.DomainOf(n)
		if !ok || scope != nil && !scope.Admits(n) {
			continue
		}
		var count int64
		for _, p := range n.Pods {
			count += weigh(p)
		}
		counts[domain] += count
	}
	return census{grouping, counts}
}

// at returns the count of the node's domain, or zero if it has none.
func (c census) at(n *cluster.Node) int64 {
	if domain, ok := c.grouping.DomainOf(n); ok {
		return c.counts[domain]
	}
	return 0
}

// peers is some pods, counted by domain in both ways.
type peers struct {
	cluster  *cluster.Cluster
	matchers []cluster.Matcher
	grouping cluster.Grouping
	scope    *cluster.SetView
	ignored  cluster.Role
	tally    *cluster.Tally
}

// peersOf returns the pods that all of the matchers pick, except those with an ignored role.
func peersOf(c *cluster.Cluster, matchers []cluster.Matcher, grouping cluster.Grouping, scope *cluster.SetView, ignored cluster.Role) peers {
	return peers{c, matchers, grouping, scope, ignored, c.Matching(matchers, grouping, scope, ignored)}
}

func (p *peers) census() census { return takeCensus(p.cluster, p.grouping, p.scope, p.weigh) }

// weigh returns 1 for a pod that counts if its node does.
func (p *peers) weigh(pod *cluster.Pod) int64 {
	return oneIf(!pod.Is(p.ignored) && p.cluster.MatchesAll(p.matchers, pod.Class))
}

// atMost returns the trial that a node's domain has no more than limit of them. If eligible is not
// nil, other nodes fail.
func (p *peers) atMost(limit int64, eligible *cluster.SetView) Trial {
	var counted bool
	return &deficit{
		short: func(n *cluster.Node) (int64, bool) {
			counted = p.scope == nil || p.scope.Admits(n)
			return p.tally.At(n) - limit, eligible == nil || eligible.Admits(n)
		},
		held: func(pod *cluster.Pod) int64 { return oneIf(counted) * p.weigh(pod) },
	}
}

// labelledWith returns the nodes that have a label for every one of the keys.
func labelledWith(c *cluster.Cluster, keys []string) *cluster.SetView {
	return c.Where(c.Key("labelled").Texts(keys), cluster.OnFacts, func(n *cluster.Node) bool { return missingKey(n, keys) < 0 })
}

// missingKey returns the index of the first key that the node has no label for, or -1.
func missingKey(n *cluster.Node, keys []string) int {
	return slices.IndexFunc(keys, func(key string) bool {
		_, ok := n.Labels.Get(key)
		return !ok
	})
}

// domainNoun returns what people call a domain of this key: "zone" for topology.kubernetes.io/zone.
func domainNoun(key string) string {
	if key == model.LabelHostname {
		return "host"
	}
	return key[strings.LastIndexByte(key, '/')+1:]
}
