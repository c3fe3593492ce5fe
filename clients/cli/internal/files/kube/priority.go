package kube

import (
	"cmp"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
)

// priorities holds the PriorityClasses by name. The default one is also under the empty name.
type priorities map[string]priorityClass

type priorityClass struct {
	value      int32
	preemption preemptionPolicy
	place      string
}

// systemClasses exist in every Kubernetes cluster.
var systemClasses = map[string]int32{"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}

func (p priorities) read(e *entry) *document.Error {
	class, isDefault := priorityClass{place: e.origin.Place}, false
	err := cmp.Or(e.bind("value", e.Value, &class.value), e.bind("globalDefault", e.GlobalDefault, &isDefault),
		e.bind("preemptionPolicy", e.PreemptionPolicy, &class.preemption))
	if err != nil {
		return err
	}
	if e.Value.Kind() == document.Null {
		e.out.Warn(e.origin, "has no value, so its pods have priority 0")
	}
	class.preemption = cmp.Or(class.preemption, preemptLower)
	if other, repeated := p[e.meta.Name]; repeated && (other.value != class.value || other.preemption != class.preemption) {
		return e.Value.Errorf("is also at %s, with another value or policy; remove one of the two", other.place)
	}
	p[e.meta.Name] = class
	// Of several defaults, Kubernetes takes the lowest.
	if other, have := p[""]; isDefault && (!have || class.value < other.value) {
		p[""] = class
	}
	return nil
}

// of returns a pod's class, under what the pod states itself. One from a live cluster states its
// priority, and then needs no class.
func (p priorities) of(t *template) (class priorityClass, known bool) {
	if t.priority == nil || t.priorityClass != "" {
		class, known = p[t.priorityClass]
	}
	if !known {
		class.value, known = systemClasses[t.priorityClass]
	}
	if t.priority != nil {
		class.value = *t.priority
	}
	class.preemption = cmp.Or(t.preemption, class.preemption)
	return class, known || t.priority != nil || t.priorityClass == ""
}
