package kube

import (
	"cmp"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
)

// priorities holds the PriorityClasses by name. The default one is also under the empty name.
type priorities map[string]priorityClass

type priorityClass struct {
	value int32
	place string
}

// systemClasses exist in every Kubernetes cluster.
var systemClasses = map[string]int32{"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}

func (p priorities) read(e *entry) *document.Error {
	class, isDefault := priorityClass{place: e.origin.Place}, false
	if err := cmp.Or(e.bind("value", e.Value, &class.value), e.bind("globalDefault", e.GlobalDefault, &isDefault)); err != nil {
		return err
	}
	if e.Value.Kind() == document.Null {
		e.out.Warn(e.origin, "has no value, so its pods have priority 0")
	}
	if _, system := systemClasses[e.meta.Name]; !system && e.PreemptionPolicy.Text() == preemptLower {
		e.out.Warn(e.origin, noPreemption)
	}
	if other, repeated := p[e.meta.Name]; repeated && other.value != class.value {
		return e.Value.Errorf("is also at %s, with another value; remove one of the two", other.place)
	}
	p[e.meta.Name] = class
	// Of several defaults, Kubernetes takes the lowest.
	if other, have := p[""]; isDefault && (!have || class.value < other.value) {
		p[""] = class
	}
	return nil
}

// of returns a pod's priority. A pod from a live cluster states it, and then needs no class.
func (p priorities) of(t *template) (priority int32, known bool) {
	if t.priority != nil {
		return *t.priority, true
	}
	if class, known := p[t.priorityClass]; known || t.priorityClass == "" {
		return class.value, true
	}
	priority, known = systemClasses[t.priorityClass]
	return priority, known
}
