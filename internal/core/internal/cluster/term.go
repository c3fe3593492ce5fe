package cluster

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Matcher picks pods by namespace and labels.
type Matcher struct {
	Selector          *model.Selector
	Namespaces        []string
	NamespaceSelector *model.Selector
}

// Matches reports whether the matcher picks the pods of a class.
func (c *Cluster) Matches(m *Matcher, class *Class) bool {
	return m.Selector.Matches(class.Spec.Labels) &&
		(slices.Contains(m.Namespaces, class.Namespace) ||
			m.NamespaceSelector != nil && c.namespaceMatches(class.Namespace, m.NamespaceSelector))
}

// MatchesAll reports whether every one of the matchers picks the pods of a class.
func (c *Cluster) MatchesAll(matchers []Matcher, class *Class) bool {
	for i := range matchers {
		if !c.Matches(&matchers[i], class) {
			return false
		}
	}
	return true
}

// AnyPlaced reports whether all of the matchers pick some pod that is on a node.
func (c *Cluster) AnyPlaced(matchers []Matcher) (found bool) {
	c.classes.mayMatch(matchers[0].Selector, func(class *Class) {
		found = found || c.MatchesAll(matchers, class) && slices.ContainsFunc(class.Pods, func(p *Pod) bool { return !p.Is(Reserved) })
	})
	return found
}

// Narrowed returns the selector with a requirement for each of the keys that the class has a label
// for: with In, to agree with that label, and with NotIn, to differ from it.
func (class *Class) Narrowed(selector *model.Selector, keys []string, operator model.Operator) *model.Selector {
	if selector == nil || len(keys) == 0 {
		return selector
	}
	narrowed := &model.Selector{Labels: selector.Labels, Requirements: slices.Clone(selector.Requirements)}
	for _, key := range keys {
		if value, ok := class.Spec.Labels.Get(key); ok {
			narrowed.Requirements = append(narrowed.Requirements, model.Requirement{Key: key, Operator: operator, Values: []string{value}})
		}
	}
	return narrowed
}

// TermKind is what a term asks.
type TermKind uint8

// The kinds of term.
const (
	MustJoin  TermKind = iota // required affinity
	MustAvoid                 // required anti-affinity
	Prefers                   // preferred affinity or, with a negative weight, anti-affinity
)

// Term is a pod affinity term with its defaults and label keys resolved. Classes share equal ones.
type Term struct {
	Matcher
	TopologyKey string
	Kind        TermKind
	Weight      int64

	key string
	// holders counts how often each class has the term.
	holders map[*Class]int
	// odd counts the times that it is held by a class which it may not pick, or held again.
	odd int
	// tally counts the holders' pods, if it is cached and built.
	tally *Tally
}

type terms struct {
	byKey map[string]*Term
	index SelectorIndex[*Term]
	// version changes whenever TermsAbout might give another answer.
	version int
}

// TermsAbout returns the terms, of any class, that pick the pods of this one.
func (c *Cluster) TermsAbout(class *Class) (found []*Term) {
	for term := range c.terms.index.Candidates(class.Spec.Labels) {
		if c.Matches(&term.Matcher, class) {
			found = append(found, term)
		}
	}
	return found
}

// TermsVersion changes whenever TermsAbout might give another answer.
func (c *Cluster) TermsVersion() int { return c.terms.version }

func (c *Cluster) useTerms(class *Class) {
	use := func(a *model.PodAffinity, required TermKind, sign int64) {
		for i := range a.Required {
			c.useTerm(class, &a.Required[i], required, 0)
		}
		for i := range a.Preferred {
			c.useTerm(class, &a.Preferred[i].Term, Prefers, sign*int64(a.Preferred[i].Weight))
		}
	}
	use(&class.Spec.PodAffinity, MustJoin, +1)
	use(&class.Spec.PodAntiAffinity, MustAvoid, -1)
}

func (c *Cluster) useTerm(class *Class, t *model.PodTerm, kind TermKind, weight int64) {
	matcher := Matcher{
		Selector:   class.Narrowed(class.Narrowed(t.Selector, t.MatchLabelKeys, model.In), t.MismatchLabelKeys, model.NotIn),
		Namespaces: t.Namespaces, NamespaceSelector: t.NamespaceSelector,
	}
	if len(t.Namespaces) == 0 && t.NamespaceSelector == nil {
		matcher.Namespaces = []string{class.Namespace}
	}
	key := c.Key("term").matcher(&matcher).Text(t.TopologyKey).Number(int64(kind), weight)
	term := c.terms.byKey[string(key.bytes)]
	if term == nil {
		term = &Term{
			Matcher: matcher, TopologyKey: t.TopologyKey, Kind: kind, Weight: weight,
			key: string(key.bytes), holders: map[*Class]int{},
		}
		c.terms.byKey[term.key] = term
		c.terms.index.Add(matcher.Selector, term)
		c.terms.version++
	}
	term.odd += c.oddity(term, class)
	term.holders[class]++
	class.Terms = append(class.Terms, term)
}

// oddity returns 1 if one more hold of a term by a class is odd. Namespaces' labels may change, so it trusts none.
func (c *Cluster) oddity(term *Term, class *Class) int {
	if term.holders[class] > 0 || term.NamespaceSelector != nil || !c.Matches(&term.Matcher, class) {
		return 1
	}
	return 0
}

func (c *Cluster) releaseTerms(class *Class) {
	for _, term := range class.Terms {
		if term.holders[class]--; term.holders[class] == 0 {
			delete(term.holders, class)
		}
		term.odd -= c.oddity(term, class)
		if len(term.holders) == 0 {
			delete(c.terms.byKey, term.key)
			c.terms.index.Remove(term)
			c.terms.version++
			if tally := c.cache.entries[term.key]; tally != nil {
				c.evict(term.key, tally)
			}
		}
	}
}
