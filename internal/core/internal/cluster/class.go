package cluster

import (
	"iter"
	"maps"

	"github.com/berth-scheduler/berth/internal/core/internal/share"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// What NodeResourcesFit's score counts for a pod that does not say.
const (
	defaultScoredCPU    = 100
	defaultScoredMemory = 200 << 20
)

// Class is a namespace and a spec: all that the rules can tell of a pod. Twins share one.
type Class struct {
	Namespace string
	Spec      *model.PodSpec
	Need      Need
	Account   share.Account
	// BelongsToNode is the spec's.
	BelongsToNode bool
	// Budgets are those that cover its pods, by name.
	Budgets []*Budget
	// Terms are its pod affinity and anti-affinity, required and preferred.
	Terms []*Term
	// Pods are those of the class that are counted on a node.
	Pods []*Pod
	// Kin is nil for a class that is in no queue or group, and states no duration.
	Kin *Kin

	key   string
	users int
}

// Kin is the classes that the rules cannot tell apart, since they differ only in such things as their queues.
type Kin struct {
	key     string
	classes int
}

// Need is a pod's requests, in the form that searches read.
type Need struct {
	CPU, Memory             int64
	ScoredCPU, ScoredMemory int64
	Others                  model.Resources // without zeros
}

type classes struct {
	byKey   map[string]*Class
	kins    map[string]*Kin
	byLabel map[model.Label]*bag[*Class]
}

// UseClass returns the class of a pod. Each call needs a ReleaseClass.
func (c *Cluster) UseClass(namespace string, spec *model.PodSpec) *Class {
	key := c.classKey(namespace, spec)
	class := c.classes.byKey[string(key.bytes)]
	if class == nil {
		class = &Class{Namespace: namespace, Spec: spec, Need: needOf(spec), BelongsToNode: spec.BelongsToNode(), key: string(key.bytes)}
		c.classes.byKey[class.key] = class
		class.Account = c.books.Open(namespace, spec)
		for _, label := range spec.Labels {
			addTo(c.classes.byLabel, label, class)
		}
		c.useTerms(class)
		c.joinKin(class)
		for budget := range c.budgets.index.Candidates(spec.Labels) {
			budget.cover(class)
		}
	}
	class.users++
	return class
}

func (c *Cluster) joinKin(class *Class) {
	if spec := class.Spec; spec.Queue == "" && spec.Group == nil && spec.ExpectedDuration == 0 {
		return
	}
	key := class.key[:len(c.Key("class").Text(class.Namespace).needs(class.Spec).bytes)]
	if class.Kin = c.classes.kins[key]; class.Kin == nil {
		class.Kin = &Kin{key: key}
		c.classes.kins[key] = class.Kin
	}
	class.Kin.classes++
}

// UseAgain is UseClass for a caller that knows the class, and holds it already.
func (class *Class) UseAgain() { class.users++ }

// Describes reports whether a pod of the class's namespace with this spec would be of the class.
func (c *Cluster) Describes(class *Class, spec *model.PodSpec) bool {
	return class.key == string(c.classKey(class.Namespace, spec).bytes)
}

func (c *Cluster) classKey(namespace string, spec *model.PodSpec) *Key {
	return c.Key("class").Text(namespace).Spec(spec)
}

// Shape names all that decides which nodes have room for a pod of the class, other pods' labels aside.
func (c *Cluster) Shape(class *Class) string {
	spec := *class.Spec
	spec.Labels = nil
	return string(c.Key("shape").Spec(&spec).bytes)
}

// Classes yields every class, in no order.
func (c *Cluster) Classes() iter.Seq[*Class] { return maps.Values(c.classes.byKey) }

// ReleaseClass undoes one UseClass.
func (c *Cluster) ReleaseClass(class *Class) {
	if class.users--; class.users > 0 {
		return
	}
	delete(c.classes.byKey, class.key)
	c.books.Close(&class.Account)
	for _, label := range class.Spec.Labels {
		removeFrom(c.classes.byLabel, label, class)
	}
	c.releaseTerms(class)
	if kin := class.Kin; kin != nil {
		if kin.classes--; kin.classes == 0 {
			delete(c.classes.kins, kin.key)
		}
	}
}

// mayMatch calls visit once for each class that the selector might pick, and for few others.
func (cs *classes) mayMatch(selector *model.Selector, visit func(*Class)) {
	anchors, ok := cheapestAnchors(selector, cs.byLabel)
	if !ok {
		for _, class := range cs.byKey {
			visit(class)
		}
	}
	for _, label := range anchors {
		for _, class := range cs.byLabel[label].all() {
			visit(class)
		}
	}
}

func needOf(spec *model.PodSpec) Need {
	need := Need{ScoredCPU: defaultScoredCPU, ScoredMemory: defaultScoredMemory}
	for _, r := range spec.Requests {
		switch {
		case r.Name == model.CPU:
			need.CPU, need.ScoredCPU = r.Amount, r.Amount
		case r.Name == model.Memory:
			need.Memory, need.ScoredMemory = r.Amount, r.Amount
		case r.Amount > 0:
			need.Others = append(need.Others, r)
		}
	}
	if amount, ok := spec.ScoringRequests.Get(model.CPU); ok {
		need.ScoredCPU = amount
	}
	if amount, ok := spec.ScoringRequests.Get(model.Memory); ok {
		need.ScoredMemory = amount
	}
	return need
}
