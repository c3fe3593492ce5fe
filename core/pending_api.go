package core

import "github.com/berth-scheduler/berth/core/model"

// Signatures only: the lead replaces this file.

func (s *Scheduler) SetQueues(queues []*model.Queue) (changed []string, _ *Error) { panic("soon") }
func (s *Scheduler) RemoveQueues(names []string) (changed []string, _ *Error)     { panic("soon") }

// Queues returns every queue, by name, the default one too.
func (s *Scheduler) Queues() []model.QueueStatus { panic("soon") }

// Groups returns up to limit groups that come after a key, in order. An empty namespace means all.
func (s *Scheduler) Groups(namespace string, after model.Key, limit int) []model.GroupStatus {
	panic("soon")
}
func (s *Scheduler) ExplainGroup(key model.Key) (*model.Explanation, *Error) { panic("soon") }
func (s *Scheduler) NamespaceUse(name string) []model.Total                  { return nil }
func (s *Scheduler) ClusterUse() []model.Total                               { return nil }

// CheckGroups judges the groups of pods that are about to be submitted together. It returns, by group,
// why all of its new members must be refused.
func (s *Scheduler) CheckGroups(pods []*model.Pod) map[model.Key]*Error { return nil }
