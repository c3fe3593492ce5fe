package engine

import (
	"slices"

	"github.com/google/btree"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// A podSet holds a view's pods in a tree or, while the view is loaded, loose in a list. A log touches pods
// in no order, and walking a large tree for each would take longer than all the rest of a start.
type podSet struct {
	tree *btree.BTreeG[*model.Pod]
	// Loose pods stay about in the order that they were read, and so that in which they lie in memory.
	loose  []*model.Pod
	places map[model.Key]int
}

func newPodSet() podSet {
	return podSet{tree: btree.NewG(treeDegree, func(a, b *model.Pod) bool { return a.Compare(b.Key) < 0 })}
}

// loosen makes an empty set do without its tree, until sort is called.
func (s *podSet) loosen() { s.places = map[model.Key]int{} }

func (s *podSet) sort() {
	type keyed struct {
		key model.Key // so that sorting need not visit the pods
		pod *model.Pod
	}
	pods := make([]keyed, 0, len(s.loose))
	for _, pod := range s.loose {
		pods = append(pods, keyed{pod.Key, pod})
	}
	s.loose, s.places = nil, nil
	slices.SortFunc(pods, func(a, b keyed) int { return a.key.Compare(b.key) })
	for _, p := range pods {
		s.tree.ReplaceOrInsert(p.pod)
	}
}

func (s *podSet) get(key model.Key) (pod *model.Pod) {
	if s.places == nil {
		pod, _ = s.tree.Get(&model.Pod{Key: key})
	} else if at, ok := s.places[key]; ok {
		pod = s.loose[at]
	}
	return pod
}

func (s *podSet) put(pod *model.Pod) {
	if s.places == nil {
		s.tree.ReplaceOrInsert(pod)
	} else if at, ok := s.places[pod.Key]; ok {
		s.loose[at] = pod
	} else {
		s.places[pod.Key] = len(s.loose)
		s.loose = append(s.loose, pod)
	}
}

func (s *podSet) remove(pod *model.Pod) {
	if s.places == nil {
		s.tree.Delete(pod)
	} else if at, ok := s.places[pod.Key]; ok {
		end := len(s.loose) - 1
		s.loose[at], s.places[s.loose[end].Key] = s.loose[end], at
		s.loose = slices.Delete(s.loose, end, end+1)
		delete(s.places, pod.Key)
	}
}

// all returns the pods, in order unless they are loose.
func (s *podSet) all() []*model.Pod {
	pods := append(make([]*model.Pod, 0, len(s.loose)+s.tree.Len()), s.loose...)
	return slices.AppendSeq(pods, ascend(s.tree, &model.Pod{}))
}

// clone returns a copy. One of a loose set is good only for all, which is what a checkpoint needs.
func (s *podSet) clone() podSet { return podSet{tree: s.tree.Clone(), loose: slices.Clone(s.loose)} }
