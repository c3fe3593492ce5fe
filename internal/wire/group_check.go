package wire

import (
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// A GroupCheck has the members of groups that come in one batch judged together, so that a group which
// can never be placed is refused whole, and not from some member on. The zero value is ready for use.
type GroupCheck struct {
	unjudged []*model.Pod
	refusals map[model.Key]*core.Error
}

// Add notes one of the batch's valid pods. All must be added before any is submitted.
func (c *GroupCheck) Add(pod *model.Pod) {
	if pod.Spec.Group != nil {
		c.unjudged = append(c.unjudged, pod)
	}
}

// Refusal returns why one of the pods must not be submitted, or nil. The groups are judged when the
// first member has its turn, so what the batch released before that is no longer held against them.
func (c *GroupCheck) Refusal(s *core.Scheduler, pod *model.Pod) *core.Error {
	if pod.Spec.Group == nil {
		return nil
	}
	if c.unjudged != nil {
		c.refusals, c.unjudged = s.CheckGroups(c.unjudged), nil
	}
	if s.Pod(pod.Key) != nil {
		return nil // a retry gets the answer that it would get alone
	}
	return c.refusals[model.Key{Namespace: pod.Namespace, Name: pod.Spec.Group.Name}]
}

// Submit submits one of the pods, unless its group is refused.
func (c *GroupCheck) Submit(s *core.Scheduler, pod *model.Pod) core.Result[model.Pod] {
	if err := c.Refusal(s, pod); err != nil {
		return core.Result[model.Pod]{Err: err}
	}
	return s.Submit(pod)
}
