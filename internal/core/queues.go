package core

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/share"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Queues returns how every queue stands, by name. The default one is always among them.
func (s *Scheduler) Queues() []model.QueueStatus { return s.books.Statuses() }

// SetQueues adds or replaces all of the queues, or none. It returns the names of those that were new or different.
func (s *Scheduler) SetQueues(queues []*model.Queue) (changed []string, _ *Error) {
	edit, index, count := share.Edit{}, map[string]int{}, s.books.Queues()
	for i, queue := range queues {
		if _, twice := index[queue.Name]; twice {
			return nil, invalid(fmt.Sprintf("queues[%d].name", i), "queue %s is given twice; give it once", queue.Name)
		}
		present := s.books.Queue(queue.Name)
		if index[queue.Name] = i; present == nil {
			count++
		}
		if !reflect.DeepEqual(present.Stored(), queue) {
			edit[queue.Name] = queue
		}
	}
	if count > maxQueues {
		return nil, refuse(LimitReached, "the cluster would hold %d queues, and may hold %d; remove some", count, maxQueues)
	}
	return s.editQueues(edit, func(fault *share.Fault) string { return fmt.Sprintf("queues[%d].%s", index[fault.Queue], fault.Field) })
}

// RemoveQueues removes all of the queues, or none. It returns the names of those that there were.
func (s *Scheduler) RemoveQueues(names []string) (changed []string, _ *Error) {
	edit := share.Edit{}
	for _, name := range names {
		if s.books.Queue(name).Stored() != nil {
			edit[name] = nil
		}
	}
	return s.editQueues(edit, func(fault *share.Fault) string { return fmt.Sprintf("names[%d]", slices.Index(names, fault.Queue)) })
}

func (s *Scheduler) editQueues(edit share.Edit, field func(*share.Fault) string) (changed []string, _ *Error) {
	if len(edit) == 0 {
		return nil, nil
	}
	if fault := s.books.Check(edit); fault != nil && fault.InUse {
		return nil, &Error{Reason: InUse, Field: field(fault), Message: fault.Message}
	} else if fault != nil {
		return nil, invalid(field(fault), "%s", fault.Message)
	}
	s.edit()
	changed = slices.Sorted(maps.Keys(edit))
	for _, name := range changed {
		s.open.Queues = append(s.open.Queues, Change[model.Queue]{s.books.Queue(name).Stored(), edit[name]})
	}
	if s.books.Apply(edit); s.books.AnyStrangers() {
		s.refileStrangers()
	}
	s.queue.WakeAll()
	return changed, nil
}

// refileStrangers moves to their queues the pods that were adopted before those were set.
func (s *Scheduler) refileStrangers() {
	moving := map[*cluster.Class][]*pod{}
	for p := range s.pods.All() {
		if named := s.books.Queue(p.Class.Spec.Queue); named != nil && named != p.Class.Account.Queue {
			moving[p.Class] = append(moving[p.Class], p)
			s.leave(p)
		}
	}
	for class, pods := range moving {
		s.books.Close(&class.Account)
		class.Account = s.books.Open(class.Namespace, class.Spec)
		for _, p := range pods {
			s.enter(p)
		}
	}
}

// checkQueue judges the queue of a new pod that is to wait. One that runs already is counted whatever it names.
func (s *Scheduler) checkQueue(name string) *Error {
	switch queue := s.books.Queue(name); {
	case queue == nil:
		return invalid("queue", "there is no queue %s; set it first, or name another", name)
	case !queue.IsLeaf():
		return invalid("queue", "queue %s has children, so it takes no pods; name one of those", cmp.Or(name, model.DefaultQueue))
	}
	return nil
}
