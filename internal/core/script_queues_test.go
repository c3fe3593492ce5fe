package core_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
)

func (s *story) queueCommand(verb, name string, args scriptArgs) bool {
	switch verb {
	case "queue":
		_, err := s.SetQueues([]*model.Queue{s.queue(name, args)})
		s.tellError(name, err)
	case "remove-queue":
		_, err := s.RemoveQueues([]string{name})
		s.tellError(name, err)
	case "explain-group":
		s.tellGroupExplanation(name)
	default:
		return false
	}
	return true
}

func (s *story) listCommand(verb string) bool {
	switch verb {
	case "queues":
		for _, q := range s.Queues() {
			if q.PlacedPods+q.PendingPods > 0 {
				s.tell(q.Name, "holds %s, wants %s more, has %.0f%% and is due %.0f%%", describeTotals(q.Used), describeTotals(q.Backlog), 100*q.Share, 100*q.FairShare)
			}
		}
	case "groups":
		for _, g := range s.Groups("", model.Key{}, 100) {
			line := fmt.Sprintf("is %s, with %d of %d members placed", [...]string{"pending", "placed", "broken", "stopping"}[g.State], g.Placed, g.Members)
			for _, label := range g.Domain {
				line += fmt.Sprintf(", in %s %s", label.Key, label.Value)
			}
			s.tell("group "+s.name(g.Key), "%s", line)
		}
	default:
		return false
	}
	return true
}

// admitted judges the pods of one submit line together, as the server does those of one call.
func (s *story) admitted(verb string, names []string, args scriptArgs) []string {
	if verb != "submit" {
		return names
	}
	var pods []*model.Pod
	for _, name := range names {
		pods = append(pods, s.pod(name, args, nil))
	}
	refusals := s.CheckGroups(pods)
	for _, key := range slices.SortedFunc(maps.Keys(refusals), model.Key.Compare) {
		s.tellError("group "+s.name(key), refusals[key])
	}
	if len(refusals) > 0 {
		return nil
	}
	return names
}

func (s *story) queue(name string, args scriptArgs) *model.Queue {
	q := &model.Queue{Name: name, Weight: 1, MinRunTime: model.DefaultMinRunTime}
	s.read(args, scriptOptions{
		"parent": s.text(&q.Parent), "guarantee": s.amounts(&q.Guarantee), "limit": s.amounts(&q.Limit),
		"weight":       func(v []string) { q.Weight = s.number(v[0]) },
		"min-run-time": func(v []string) { q.MinRunTime = s.duration(v[0]) },
		"reclaim": func(v []string) {
			q.Reclaim = map[string]model.Reclaim{"guarantee": model.ReclaimGuarantee, "never": model.ReclaimNever}[v[0]]
		},
	})
	return q
}

// shareOptions are how a pod shares the cluster, and with which others it is placed.
func (s *story) shareOptions(spec *model.PodSpec) scriptOptions {
	return scriptOptions{
		"queue": s.text(&spec.Queue), "draws": s.amounts(&spec.ClusterRequests),
		"runs": func(v []string) { spec.ExpectedDuration = s.duration(v[0]) },
		"group": func(v []string) {
			g := &model.GroupSpec{Name: v[0]}
			s.read(s.nested(v[1:]), scriptOptions{
				"min":     func(v []string) { g.MinSize = s.number(v[0]) },
				"max":     func(v []string) { g.MaxSize = s.number(v[0]) },
				"require": func(v []string) { g.RequiredTopology = s.labelKey(v[0]) },
				"prefer":  func(v []string) { g.PreferredTopology = append(g.PreferredTopology, s.labelKey(v[0])) },
				"timeout": func(v []string) { g.ReplaceTimeout = s.duration(v[0]) },
				"stop":    s.flag(&g.StopOnLoss),
			})
			spec.Group = g
		},
	}
}

func (s *story) amounts(to *model.Resources) func([]string) {
	return func(v []string) {
		for _, label := range s.labels(v) {
			*to = append(*to, model.Resource{Name: label.Key, Amount: s.amount(label.Key, label.Value)})
		}
	}
}

func describeTotals(totals []model.Total) string {
	var words []string
	for _, total := range totals {
		words = append(words, total.Name+"="+total.Quantity())
	}
	return cmp.Or(strings.Join(words, " "), "nothing")
}

func (s *story) tellGroupExplanation(name string) {
	e, err := s.ExplainGroup(s.key(name))
	if s.tellError(name, err); err != nil {
		return
	}
	if s.tell(name, "explained: %s", e.Summary); e.Group != nil {
		s.tell("  "+name, "needs %d, has %d waiting, of which %d fit", e.Group.Needed, e.Group.Waiting, e.Group.Fitting)
	}
	if e.Preemption != nil {
		for _, victim := range e.Preemption.Victims {
			s.tell("  "+victim.Name, "would be evicted")
		}
	}
}
