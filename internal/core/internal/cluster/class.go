package cluster

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/share"
	"github.com/berth-scheduler/berth/internal/core/internal/table"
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
	// Waiting is for the queue of pending pods, to keep those of the class in.
	Waiting any

	key   string
	users int
	// tallies are those that pick its pods, as of a version of their index.
	tallies     []*Tally
	talliesAsOf int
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

// RoughOthers returns Others with each amount rounded down to three binary digits, so that there are few such lists.
func (need *Need) RoughOthers() model.Resources {
	rough := slices.Clone(need.Others)
	for i, r := range rough {
		dropped := max(bits.Len64(uint64(r.Amount))-3, 0)
		rough[i].Amount = r.Amount >> dropped << dropped
	}
	return rough
}

type classes struct {
	byKey *table.Table[string, *Class]
	// recent knows the latest specs by their addresses, since twins that come together tend to share one.
	recent map[*model.PodSpec]*Class
	kins   map[string]*Kin
	// byLabel is nil until a selector first needs it, as in some clusters none ever does.
	byLabel map[model.Label]*bag[*Class]
}

func newClasses() classes {
	return classes{
		byKey: table.New[string, *Class](0), recent: map[*model.PodSpec]*Class{}, kins: map[string]*Kin{},
	}
}

// maxRecentSpecs bounds those that are known by their addresses.
const maxRecentSpecs = 1 << 13

// Key names all that tells the class from others.
func (class *Class) Key() string { return class.key }

// UseClass returns the class of a pod, whose spec must never change again. Each call needs a ReleaseClass.
func (c *Cluster) UseClass(namespace string, spec *model.PodSpec) *Class {
	class := c.classes.recent[spec]
	if class == nil || class.users == 0 || class.Namespace != namespace {
		key := c.classKey(namespace, spec)
		if class = c.classes.byKey.Get(key.borrow()); class == nil {
			class = c.addClass(namespace, spec, string(key.bytes))
		} else {
			c.classes.remember(spec, class)
		}
	}
	class.users++
	return class
}

func (cs *classes) remember(spec *model.PodSpec, class *Class) {
	if len(cs.recent) == maxRecentSpecs {
		clear(cs.recent)
	}
	cs.recent[spec] = class
}

func (c *Cluster) addClass(namespace string, spec *model.PodSpec, key string) *Class {
	class := &Class{Namespace: namespace, Spec: spec, Need: needOf(spec), BelongsToNode: spec.BelongsToNode(), key: key}
	c.classes.byKey.Add(class)
	class.Account = c.books.Open(namespace, spec)
	c.classes.fileByLabels(class, addTo)
	c.useTerms(class)
	c.joinKin(class)
	for budget := range c.budgets.index.Candidates(spec.Labels) {
		budget.cover(class)
	}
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

// IsLone reports whether no other pod is like the class's one, so that what is worked out for it is of little further use.
func (class *Class) IsLone() bool {
	return class.users == 1 && class.Kin == nil
}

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

// Outline names all that the filters which look at no other node read of a class, but for cpu and memory.
// Its other requests count only roughly, and volumes that no pod holds just now are all alike.
func (c *Cluster) Outline(class *Class) string {
	spec := *class.Spec
	spec.Labels, spec.Images, spec.Requests, spec.ScoringRequests, spec.Priority = nil, nil, class.Need.RoughOthers(), nil, 0
	spec.PodAffinity, spec.PodAntiAffinity, spec.Spread, spec.DefaultSpread = model.PodAffinity{}, model.PodAffinity{}, nil, nil
	spec.Volumes = slices.Clone(spec.Volumes)
	for i, v := range spec.Volumes {
		if !c.IsHeld(v.VolumeKey) {
			spec.Volumes[i].ID = ""
		}
	}
	return string(c.Key("").needs(&spec).bytes)
}

// Classes yields every class, in no order.
func (c *Cluster) Classes() iter.Seq[*Class] { return c.classes.byKey.All() }

// ReleaseClass undoes one UseClass.
func (c *Cluster) ReleaseClass(class *Class) {
	if class.users--; class.users > 0 {
		return
	}
	c.classes.byKey.Remove(class)
	class.Pods, class.tallies = nil, nil // caches may hold on to it for a while
	c.books.Close(&class.Account)
	c.classes.fileByLabels(class, removeFrom)
	c.releaseTerms(class)
	if kin := class.Kin; kin != nil {
		if kin.classes--; kin.classes == 0 {
			delete(c.classes.kins, kin.key)
		}
	}
}

func (cs *classes) fileByLabels(class *Class, file func(map[model.Label]*bag[*Class], model.Label, *Class)) {
	if cs.byLabel == nil {
		return
	}
	for _, label := range class.Spec.Labels {
		file(cs.byLabel, label, class)
	}
}

// mayMatch calls visit once for each class that the selector might pick, and for few others.
func (cs *classes) mayMatch(selector *model.Selector, visit func(*Class)) {
	if cs.byLabel == nil {
		cs.byLabel = map[model.Label]*bag[*Class]{}
		for class := range cs.byKey.All() {
			cs.fileByLabels(class, addTo)
		}
	}
	anchors, ok := cheapestAnchors(selector, cs.byLabel)
	if !ok {
		for class := range cs.byKey.All() {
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
