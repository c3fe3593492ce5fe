// Package intake is where the readers of every format hand in what they find. It validates each item
// as the server would, refuses duplicates, keeps to the limits, and gathers errors and warnings.
package intake

import (
	"cmp"
	"maps"

	"google.golang.org/protobuf/proto"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

// The most that one command reads, replicas included.
const (
	MaxNodes = 2_000_000
	MaxPods  = 10_000_000
)

// Item is a valid object, as the API and as the core take it. Both pointers are the item's own, but
// what they point to may share maps and slices with other items, and those must not be changed.
type Item[P, M any] struct {
	Place string // pods.yaml:14
	Proto *P
	Model *M
}

// Bundle is the content of some files.
type Bundle struct {
	Settings   *pb.ClusterSettings                   // nil if the files set none
	Namespaces []Item[pb.Namespace, model.Namespace] // Proto.Quota is nil if the files state none
	QuotaOnly  map[string]bool                       // the namespaces of whose labels the files say nothing
	Queues     []Item[pb.QueueSpec, model.Queue]     // pods name these, so set them first
	Profiles   []Item[pb.Profile, model.Profile]     // settings and pods may name these, so set them first
	Budgets    []Item[pb.BudgetSpec, model.Budget]
	Nodes      []Item[pb.NodeSpec, model.NodeSpec]
	Pods       []Item[pb.PodSpec, model.Pod] // in file order; running ones have Proto.Running
	Times      map[model.Key]*Times          // of the pods that have any
	State      *State                        // nil unless the files hold a dump
	Warnings   []string                      // whole lines for stderr, bounded in number
}

// Collector builds a Bundle.
type Collector struct {
	report
	// Progress is told what share of the present file has been read.
	Progress func(share float64)

	bundle        Bundle
	settingsPlace string
	namespaces    map[string]int // indexes into the bundle
	profiles      map[string]int
	queues        map[string]int
	groups        map[model.Key]*group
	budgetPlaces  map[model.Key]string
	unsized       []*unsizedBudget
	nodes         map[string]int
	podPlaces     map[model.Key]string
	postponed     []postponed
	unchecked     []uncheckedPod
	expectedPods  int
	notes         []string
}

type postponed struct {
	position int // how many pods came before
	addPods  func()
}

// NewCollector returns an empty collector.
func NewCollector() *Collector {
	return &Collector{
		Progress:     func(float64) {},
		bundle:       Bundle{QuotaOnly: map[string]bool{}, Times: map[model.Key]*Times{}},
		namespaces:   map[string]int{},
		profiles:     map[string]int{},
		queues:       map[string]int{},
		groups:       map[model.Key]*group{},
		budgetPlaces: map[model.Key]string{},
		nodes:        map[string]int{},
		podPlaces:    map[model.Key]string{},
	}
}

func (c *Collector) valid(o Origin, err *core.Error) bool {
	if err != nil {
		c.FailField(o, &document.Error{Path: err.Field, Message: err.Message})
	}
	return err == nil
}

// SetSettings records the cluster's settings.
func (c *Collector) SetSettings(o Origin, settings *pb.ClusterSettings) {
	switch _, err := wire.SettingsUpdateFromProto(settings); {
	case !c.valid(o, err):
	case c.bundle.Settings == nil:
		c.bundle.Settings, c.settingsPlace = settings, o.Place
	case !proto.Equal(c.bundle.Settings, settings):
		c.Failf(o, "differ from those at %s; keep them in one place", c.settingsPlace)
	}
}

// AddProfile records a profile. Files that share one may each declare it, so an equal repeat is fine.
func (c *Collector) AddProfile(o Origin, spec *pb.Profile) {
	profile, err := wire.ProfileFromProto(spec)
	switch i, repeated := c.profiles[spec.GetName()]; {
	case !c.valid(o, err):
	case !repeated:
		c.profiles[spec.GetName()] = len(c.bundle.Profiles)
		c.bundle.Profiles = append(c.bundle.Profiles, Item[pb.Profile, model.Profile]{o.Place, spec, profile})
	case !proto.Equal(c.bundle.Profiles[i].Proto, spec):
		c.Failf(o, "%v", Repeats(c.bundle.Profiles[i].Place+", where it differs"))
	}
}

// AddNode records a node.
func (c *Collector) AddNode(o Origin, spec *pb.NodeSpec) { c.AddCheckedNode(o, CheckNode(spec)) }

// AddCheckedNode records a node, or why it is not valid.
func (c *Collector) AddCheckedNode(o Origin, node Node) {
	if c.valid(o, node.err) && c.roomForNodes(o, 1) {
		c.keepNode(o, node.spec, node.model)
	}
}

func (c *Collector) keepNode(o Origin, spec *pb.NodeSpec, node *model.NodeSpec) bool {
	if i, taken := c.nodes[node.Name]; taken {
		c.FailField(Origin{Place: o.Place, Kind: "node", Name: node.Name}, Repeats(c.bundle.Nodes[i].Place))
		return false
	}
	c.nodes[node.Name] = len(c.bundle.Nodes)
	c.bundle.Nodes = append(c.bundle.Nodes, Item[pb.NodeSpec, model.NodeSpec]{o.Place, spec, node})
	return true
}

// AmendNode lets another object set fields of a node, and reports whether there is one of that name.
func (c *Collector) AmendNode(o Origin, name string, amend func(*pb.NodeSpec)) bool {
	i, known := c.nodes[name]
	if known {
		item := &c.bundle.Nodes[i]
		amend(item.Proto)
		if node, err := wire.NodeSpecFromProto(item.Proto); c.valid(o, err) {
			item.Model = node
		}
	}
	return known
}

// Nodes returns the nodes so far.
func (c *Collector) Nodes() []Item[pb.NodeSpec, model.NodeSpec] { return c.bundle.Nodes }

// CheckPod returns the pod as the core takes it, or records why it is not valid and returns nil.
func (c *Collector) CheckPod(o Origin, spec *pb.PodSpec) *model.Pod {
	if pod, err := wire.PodFromProto(spec, true); c.valid(o, err) {
		return pod
	}
	return nil
}

// AddPod records a pod, and reports whether it could.
func (c *Collector) AddPod(o Origin, spec *pb.PodSpec) bool {
	pod := c.CheckPod(o, spec)
	return pod != nil && c.keepPod(o, spec, pod)
}

func (c *Collector) keepPod(o Origin, spec *pb.PodSpec, pod *model.Pod) bool {
	if !c.roomForPods(o, 1) {
		return false
	}
	key := model.Key{Namespace: cmp.Or(spec.GetNamespace(), model.DefaultNamespace), Name: spec.GetName()}
	if other, taken := c.podPlaces[key]; taken {
		c.FailField(Origin{Place: o.Place, Kind: "pod", Name: key.Name}, Repeats(other))
		return false
	}
	c.podPlaces[key] = o.Place
	if o.Times != nil {
		c.bundle.Times[key] = o.Times
	}
	c.bundle.Pods = append(c.bundle.Pods, Item[pb.PodSpec, model.Pod]{o.Place, spec, pod})
	return true
}

// HasPod reports whether a pod with this key has been recorded.
func (c *Collector) HasPod(key model.Key) bool {
	_, taken := c.podPlaces[key]
	return taken
}

// ExpectPods counts postponed pods against the limit. If they are past it, it ends the reading and
// returns false.
func (c *Collector) ExpectPods(o Origin, count int) bool {
	if !c.roomForPods(o, count) {
		return false
	}
	c.expectedPods += count
	return true
}

func (c *Collector) roomForPods(o Origin, count int) bool {
	return c.withinLimit(o, "pods", count, len(c.podPlaces)+c.expectedPods, MaxPods)
}

func (c *Collector) roomForNodes(o Origin, count int) bool {
	return c.withinLimit(o, "nodes", count, len(c.nodes), MaxNodes)
}

func (c *Collector) withinLimit(o Origin, what string, count, have, limit int) bool {
	if count > limit-have && !c.stopped {
		c.Failf(o, "this makes more than %d %s, the most that one command reads; lower the replicas or split the input", limit, what)
		c.stopped = true
	}
	return !c.stopped
}

// Postpone has Finish call addPods, whose pods then take this place in the order. It is for pods that
// depend on objects which may come later.
func (c *Collector) Postpone(addPods func()) {
	c.postponed = append(c.postponed, postponed{len(c.bundle.Pods), addPods})
}

// Note adds a line about the input as a whole after the warnings.
func (c *Collector) Note(line string) { c.notes = append(c.notes, printable(line)) }

// Finish returns the bundle, or else the errors, one to a line.
func (c *Collector) Finish() (*Bundle, error) {
	// After an error, postponed pods could fail only for want of an object that was not read.
	if len(c.postponed) > 0 && !c.Failed() {
		c.addPostponed()
		c.checkPostponedPods()
	}
	if len(c.unsized) > 0 && !c.Failed() {
		c.sizeBudgets()
	}
	if len(c.groups) > 0 && !c.Failed() {
		c.completeGroups()
	}
	if err := c.err(); err != nil {
		return nil, err
	}
	c.warnOfRespelling(model.LabelRegion)
	c.warnOfRespelling(model.LabelZone)
	c.warnOfUnmatchedGPUs()
	c.warnOfMisspeltNumbers()
	c.warnOfUnknownTopology()
	bundle := c.bundle
	bundle.Warnings = append(c.warningLines(), c.notes...)
	return &bundle, nil
}

func (c *Collector) addPostponed() {
	ready, done := c.bundle.Pods, 0
	total := len(ready) + c.expectedPods
	c.unchecked = make([]uncheckedPod, 0, len(c.postponed))
	places := make(map[model.Key]string, total)
	maps.Copy(places, c.podPlaces)
	c.bundle.Pods, c.podPlaces, c.expectedPods = make([]Item[pb.PodSpec, model.Pod], 0, total), places, 0
	for i, p := range c.postponed {
		if c.stopped {
			return
		}
		c.bundle.Pods, done = append(c.bundle.Pods, ready[done:p.position]...), p.position
		p.addPods()
		c.postponed[i].addPods = nil
	}
	c.bundle.Pods = append(c.bundle.Pods, ready[done:]...)
}
