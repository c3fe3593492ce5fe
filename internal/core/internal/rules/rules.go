// Package rules decides which nodes a pod may go to, and how much it likes each.
//
// Each rule has a file, and states itself twice: plainly, from the nodes and pods themselves, and
// quickly, from the cluster's indexes. The plain form is the definition. The names, the order and
// the arithmetic, rounding included, are kube-scheduler's.
package rules

import (
	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// The names of the rules.
const (
	NodeName           = "NodeName"
	NodeUnschedulable  = "NodeUnschedulable"
	TaintToleration    = "TaintToleration"
	NodeAffinity       = "NodeAffinity"
	NodePorts          = "NodePorts"
	NodeResourcesFit   = "NodeResourcesFit"
	PodTopologySpread  = "PodTopologySpread"
	InterPodAffinity   = "InterPodAffinity"
	DynamicResources   = "DynamicResources"
	BalancedAllocation = "NodeResourcesBalancedAllocation"
	ImageLocality      = "ImageLocality"
	VolumeRestrictions = "VolumeRestrictions"
	NodeVolumeLimits   = "NodeVolumeLimits"
	VolumeBinding      = "VolumeBinding"
	VolumeZone         = "VolumeZone"

	// These are berth's own.
	NodeHealth      = "NodeHealth"
	ExclusiveNode   = "ExclusiveNode"
	PodLimits       = "PodLimits"
	UnconfirmedPods = "UnconfirmedPods"
	AvoidNodes      = "AvoidNodes"
	NodeNumbers     = "NodeNumbers"
	NodeLifetime    = "NodeLifetime"
	GroupTopology   = "GroupTopology"
	DeviceQuota     = "DeviceQuota"
)

// all is every rule, in the order in which they filter. Each adds to a plan what the pod needs of it.
var all = []func(*Plan){
	addNodeName,
	addUnschedulable,
	addHealth,
	addTaints,
	addNodeAffinity,
	addExclusive,
	addPorts,
	addDynamicPorts,
	addResources,
	addVolumeRestrictions,
	addVolumeLimits,
	addVolumeReach,
	addSpread,
	addPodAffinity,
	addPodLimits,
	addDevices,
	addUnconfirmed,
	addImageLocality,
	addNumbers,
	addDevicePacking,
}

// maxScore is the most that any rule gives, before its weight.
const maxScore = 100

// Plan is the rules as they apply to one class of pods. It holds cached indexes, so it may be
// searched with only for as long as the cluster's Generation stays the same.
type Plan struct {
	Filters []Filter
	// Scorers give scores that depend on which other nodes are feasible.
	Scorers []WeightedScorer
	// Room gives the scores that depend on one node alone.
	Room *Room

	cluster *cluster.Cluster
	class   *cluster.Class
	spec    *model.PodSpec
	profile *Profile
	// Where no two pods are alike each has a plan of its own, so the usual lists take no allocations.
	filters [8]Filter
	scorers [4]WeightedScorer
}

// NewPlan returns the plan for a class of pods under a profile.
func NewPlan(c *cluster.Cluster, class *cluster.Class, profile *Profile) *Plan {
	p := &Plan{cluster: c, class: class, spec: class.Spec, profile: profile}
	p.Filters, p.Scorers = p.filters[:0], p.scorers[:0]
	for _, add := range all {
		add(p)
	}
	return p
}

// Filter is one test that a node must pass. Unless it is a PeerFilter, its verdict on a node changes
// only when that node or its pods do.
type Filter interface {
	nodeTest
	Rule() string
	// Explain says what is wrong with these nodes, all of which were refused.
	Explain(refused []*cluster.Node) []Complaint
}

type nodeTest interface {
	// Admits is the definition.
	Admits(n *cluster.Node) bool
	// Narrow removes from the set the nodes that Admits refuses.
	Narrow(nodes *nodeset.Meet)
	// Possible reports whether the node could pass if pods came or went.
	Possible(n *cluster.Node) bool
}

// PeerFilter is a Filter whose verdict on a node depends on the pods on other nodes too.
type PeerFilter interface {
	Filter
	// Survey looks at every pod. Admits needs it first, and again after any change.
	Survey()
	// Interest names the changes to pods that can make it admit more nodes.
	Interest() Interest
}

// Scorer ranks the feasible nodes. It gives each a raw number, and then scales those together.
type Scorer interface {
	Rule() string
	// Raw is the definition.
	Raw(feasible []*cluster.Node) []float64
	// Split divides the cells until each has one raw number, and leaves that in their Raw.
	Split(cells *nodeset.Cells)
	// Normalize turns raw numbers into whole scores from 0 to 100. Neither their order nor how often
	// one is repeated may matter.
	Normalize(raw []float64)
}

// WeightedScorer is a scorer, with how much its score counts.
type WeightedScorer struct {
	Scorer
	Weight int64
}

func (p *Plan) weight(rule string) int64 { return p.profile.weights[rule] }

func (p *Plan) filter(f Filter) { p.Filters = append(p.Filters, f) }

func (p *Plan) score(s Scorer) {
	if weight := p.weight(s.Rule()); weight > 0 {
		p.Scorers = append(p.Scorers, WeightedScorer{s, weight})
	}
}

// factFilter is the common part of the filters that read only a node's facts.
type factFilter struct{ view *cluster.SetView }

func (f factFilter) Admits(n *cluster.Node) bool   { return f.view.Admits(n) }
func (f factFilter) Possible(n *cluster.Node) bool { return f.view.Admits(n) }
func (f factFilter) Narrow(nodes *nodeset.Meet)    { f.view.Narrow(nodes) }
func (factFilter) readsOnlyFacts()                 {}

// factScorer is the common part of the scorers whose raw number depends only on a node's facts.
type factScorer struct{ view *cluster.LevelView }

func (s factScorer) Raw(feasible []*cluster.Node) []float64 {
	raw := make([]float64, len(feasible))
	for i, n := range feasible {
		raw[i] = float64(s.view.Of(n))
	}
	return raw
}

func (s factScorer) Split(cells *nodeset.Cells) {
	cells.Split(s.view.Values(), func(value int64) float64 { return float64(value) })
}

// scaleToGreatest makes each number a percentage of the greatest, rounded down.
func scaleToGreatest(raw []float64) {
	var greatest int64
	for _, r := range raw {
		greatest = max(greatest, int64(r))
	}
	for i := 0; i < len(raw) && greatest > 0; i++ {
		raw[i] = float64(maxScore * int64(raw[i]) / greatest)
	}
}
