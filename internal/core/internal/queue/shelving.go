package queue

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// attached is the signal that a pod has come to hold a volume, which changes the outline of those that want it.
type attached model.VolumeKey

func (q *Queue[P]) shelve(w *watch[P]) {
	class := w.group.Class
	key := shelfKey{
		outline: q.cluster.Outline(class), nodes: w.Nodes, patient: w.Patient, mayPreempt: w.MayPreempt, brief: class.Spec.ExpectedDuration > 0,
	}
	if q.priorities[class.Spec.Priority] > 0 || len(q.priorities) < q.FewPriorities {
		key.priority = class.Spec.Priority
	} else {
		key.queue = class.Account.Queue
	}
	if w.shelf = q.shelves[key]; w.shelf == nil {
		w.shelf = &shelf[P]{shelfKey: key, top: class.Spec.Priority}
		q.shelves[key] = w.shelf
		q.countPriority(key, +1)
		q.indexOf(w.shelf).Add(wantedLabels(class.Spec), w.shelf)
	}
	w.spot.size, w.spot.value, w.rough = room{class.Need.CPU, class.Need.Memory}, w, rules.Roughly(w.Local)
	w.shelf.add(w)
	for _, v := range class.Spec.Volumes {
		if !q.cluster.IsHeld(v.VolumeKey) {
			q.listen(w, attached(v.VolumeKey))
		}
	}
}

func (q *Queue[P]) unshelve(w *watch[P]) {
	s := w.shelf
	for _, v := range w.group.Class.Spec.Volumes {
		q.stopListening(w, attached(v.VolumeKey))
	}
	q.passHopeOn(w)
	if s.watches = s.watches.without(&w.spot); s.watches == nil {
		delete(q.shelves, s.shelfKey)
		q.countPriority(s.shelfKey, -1)
		q.indexOf(s).Remove(s)
	}
}

func (q *Queue[P]) countPriority(of shelfKey, sign int) {
	if of.queue != nil {
		return
	}
	if q.priorities[of.priority] += sign; q.priorities[of.priority] == 0 {
		delete(q.priorities, of.priority)
	}
}

func (q *Queue[P]) indexOf(s *shelf[P]) *cluster.SelectorIndex[*shelf[P]] {
	if s.nodes == rules.AlteredNodes {
		return &q.forAltered
	}
	return &q.forEased
}

// nameKey stands for a node's name among its labels. No real label has it.
const nameKey = ""

// wantedLabels returns a selector that picks at least the nodes which a pod does.
func wantedLabels(spec *model.PodSpec) *model.Selector {
	name := spec.NodeName
	for _, v := range spec.Volumes {
		name = cmp.Or(name, v.Node)
	}
	if name != "" {
		return &model.Selector{Labels: model.Labels{{Key: nameKey, Value: name}}}
	}
	wanted := &model.Selector{Labels: spec.NodeSelector}
	if required := spec.NodeAffinity.Required; len(required) == 1 {
		wanted.Requirements = slices.Clone(required[0].Labels)
		for _, r := range required[0].Names {
			wanted.Requirements = append(wanted.Requirements, model.Requirement{Key: nameKey, Operator: r.Operator, Values: r.Values})
		}
	}
	return wanted
}
