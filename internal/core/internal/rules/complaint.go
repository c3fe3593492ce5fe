package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
)

// Complaint is what is wrong with some nodes, as the rest of a sentence about them.
type Complaint struct {
	Nodes int
	verb  verb
	text  string
}

type verb struct{ one, many string }

var (
	is     = verb{"is", "are"}
	has    = verb{"has", "have"}
	does   = verb{"does", "do"}
	cannot = verb{"cannot", "cannot"}
	would  = verb{"would", "would"}
)

// Predicate returns the sentence without its subject, such as "has too little cpu".
func (c Complaint) Predicate() string {
	if c.Nodes == 1 {
		return c.verb.one + " " + c.text
	}
	return c.verb.many + " " + c.text
}

func complain(nodes []*cluster.Node, v verb, format string, args ...any) []Complaint {
	return []Complaint{{len(nodes), v, fmt.Sprintf(format, args...)}}
}

// complainByCause groups nodes by a numbered cause, and makes one complaint of each group.
func complainByCause(nodes []*cluster.Node, causeOf func(*cluster.Node) int, say func(cause int, nodes []*cluster.Node) []Complaint) (complaints []Complaint) {
	var groups [][]*cluster.Node
	for _, n := range nodes {
		cause := causeOf(n)
		for len(groups) <= cause {
			groups = append(groups, nil)
		}
		groups[cause] = append(groups[cause], n)
	}
	for cause, group := range groups {
		if len(group) > 0 {
			complaints = append(complaints, say(cause, group)...)
		}
	}
	return complaints
}

// examples lists the first few distinct things that the nodes are described by.
func examples[T comparable](nodes []*cluster.Node, describe func(*cluster.Node) T) string {
	const most = 3
	var found []T
	var texts []string
	for _, n := range nodes {
		thing := describe(n)
		if slices.Contains(found, thing) {
			continue
		}
		if len(found) == most {
			return strings.Join(texts, ", ") + " and more"
		}
		found, texts = append(found, thing), append(texts, fmt.Sprint(thing))
	}
	return strings.Join(texts, ", ")
}
