package kube

import (
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// amounts is a resource list. A resource that is absent is not the same as one that is zero.
type amounts map[string]int64

// unstated is what kube-scheduler's score assumes of a container that requests no cpu or memory.
var unstated = amounts{model.CPU: 100, model.Memory: 200 << 20}

func (a *amounts) Unmarshal(v document.Value) *document.Error {
	*a = amounts{}
	for name, quantity := range v.Members() {
		if err := quantity.Expect(document.Scalar); err != nil {
			return err.In(name)
		}
		text := strings.TrimSpace(quantity.Text())
		if quantity.Kind() == document.Null {
			text = "0"
		}
		amount, err := model.ParseAmount(name, text)
		if err != nil {
			return quantity.Errorf("%v", err).In(name)
		}
		(*a)[name] = amount
	}
	return v.Expect(document.Map)
}

// add stops just past the largest amount, so that a sum cannot wrap and is refused by validation.
func (a amounts) add(other amounts) {
	for name, amount := range other {
		a[name] = min(a[name]+amount, model.MaxAmount+1)
	}
}

func (a amounts) raiseTo(other amounts) {
	for name, amount := range other {
		a[name] = max(a[name], amount)
	}
}

// or returns the amounts, with those of fallback for the resources that they lack.
func (a amounts) or(fallback amounts) amounts {
	if len(fallback) == 0 {
		return a
	}
	both := maps.Clone(fallback)
	maps.Copy(both, a)
	return both
}

func (a amounts) quantities() map[string]string {
	if len(a) == 0 {
		return nil
	}
	quantities := make(map[string]string, len(a))
	for name, amount := range a {
		quantities[name] = model.FormatAmount(name, amount)
	}
	return quantities
}

// requested is what a container asks for: the API server takes a limit for a missing request.
func (c *container) requested() amounts { return c.Resources.Requests.or(c.Resources.Limits) }

// peak returns the most that the pod's containers need at any one time. Init containers run one by
// one, each beside the sidecars that started before it; then the containers run beside all sidecars.
func (s *podSpec) peak(need func(*container) amounts) amounts {
	running, peak := amounts{}, amounts{}
	for i := range s.InitContainers {
		if c := &s.InitContainers[i]; c.isSidecar() {
			running.add(need(c))
		} else {
			moment := maps.Clone(running)
			moment.add(need(c))
			peak.raiseTo(moment)
		}
	}
	for i := range s.Containers {
		running.add(need(&s.Containers[i]))
	}
	running.raiseTo(peak)
	return running
}

// podLevel returns the requests that stand for the pod as a whole, in place of its containers'. Once
// a pod states any, the API server fills in the rest from the containers, or else from the limits.
func (s *podSpec) podLevel() amounts {
	if len(s.Resources.Requests)+len(s.Resources.Limits) == 0 {
		return nil
	}
	ofContainers := s.peak((*container).requested)
	maps.DeleteFunc(ofContainers, func(name string, _ int64) bool { return name != model.CPU && name != model.Memory })
	whole := maps.Clone(s.Resources.Requests.or(ofContainers.or(s.Resources.Limits)))
	maps.DeleteFunc(whole, func(name string, _ int64) bool {
		return name != model.CPU && name != model.Memory && !strings.HasPrefix(name, "hugepages-")
	})
	return whole
}

// total returns the pod's requests, taking assumed for what a container does not state. A pod that is
// being resized holds the largest of what it asks for, what it was granted and what it runs with.
func (s *podSpec) total(status *podStatus, assumed amounts) amounts {
	whole := s.podLevel()
	if len(s.allContainers()) == 1 && len(whole)+len(s.Overhead)+len(assumed) == 0 && !status.reportsResources() {
		return s.Containers[0].requested() // as for most pods, there is nothing to add up
	}
	total := s.peak(func(c *container) amounts { return c.requested().or(assumed) })
	if status.reportsResources() {
		if status.resizeRefused() {
			clear(total)
		}
		total.raiseTo(s.peak(func(c *container) amounts { return status.granted(c).or(assumed) }))
		total.raiseTo(s.peak(func(c *container) amounts { return status.inEffect(c).or(assumed) }))
		for name := range whole {
			if held := max(status.AllocatedResources[name], status.Resources.Requests[name]); held > 0 &&
				(held > whole[name] || status.resizeRefused()) {
				whole[name] = held
			}
		}
	}
	maps.Copy(total, whole)
	total.add(s.Overhead)
	return total
}

// requests returns the pod's requests, and those for scoring where berth would not derive the same.
func (s *podSpec) requests(status *podStatus) (requests, scoring map[string]string) {
	stated := s.total(status, nil)
	if len(s.InitContainers) == 0 && !status.reportsResources() && !slices.ContainsFunc(s.Containers, leavesUnstated) {
		return stated.quantities(), nil
	}
	scored, derived := s.total(status, unstated), stated.or(unstated)
	maps.DeleteFunc(scored, func(name string, amount int64) bool { return amount == derived[name] })
	return stated.quantities(), scored.quantities()
}

func leavesUnstated(c container) bool {
	_, cpu := c.Resources.Requests[model.CPU]
	_, memory := c.Resources.Requests[model.Memory]
	return !cpu || !memory
}

func (s *podStatus) reportsResources() bool {
	return s != nil && len(s.ContainerStatuses)+len(s.InitContainerStatuses) > 0
}

func (s *podStatus) resizeRefused() bool {
	return slices.ContainsFunc(s.Conditions, func(c condition) bool {
		return c.Type == "PodResizePending" && c.Reason == "Infeasible"
	})
}

func (s *podStatus) of(c *container) containerStatus {
	for _, statuses := range [][]containerStatus{s.ContainerStatuses, s.InitContainerStatuses} {
		if i := slices.IndexFunc(statuses, func(s containerStatus) bool { return s.Name == c.Name }); i >= 0 {
			return statuses[i]
		}
	}
	return containerStatus{}
}

func (s *podStatus) granted(c *container) amounts {
	if granted := s.of(c).AllocatedResources; granted != nil || s.resizeRefused() {
		return granted
	}
	return c.requested()
}

func (s *podStatus) inEffect(c *container) amounts {
	if inEffect := s.of(c).Resources.Requests; inEffect != nil {
		return inEffect
	}
	return s.granted(c)
}
