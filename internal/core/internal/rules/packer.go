package rules

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/internal/packing"
	"github.com/berth-scheduler/berth/internal/core/model"
)

const (
	// maxCountedGPUs bounds how many are weighed, on a node or in a request.
	maxCountedGPUs = 1024
	// bytesPerSlot is what a packer's arrays take together.
	bytesPerSlot = 17
)

// packer keeps the workload that is learnt from a cluster's sample, and measures nodes against it.
type packer struct {
	cluster.Entry
	cluster *cluster.Cluster

	workload *packing.Workload // nil until it is learnt
	lesson   lesson
	// reaches are the sets of nodes that the workload's asks may go to, and within says by slot which of
	// them a node was in after so many changes to facts.
	reaches []*cluster.SetView
	within  []uint64
	facts   int

	// Scratch space.
	space  packing.Space
	costs  []int64
	scores []uint8
	levels *nodeset.Levels
}

// A lesson names a workload. Its reaches are cached views, so it does not outlast their generation.
type lesson struct{ sample, generation int }

func lessonOf(c *cluster.Cluster) lesson { return lesson{c.SampleVersion(), c.Generation()} }

func packerOf(c *cluster.Cluster) *packer {
	return cluster.Cached(c, c.Key("packer"), func() *packer { return &packer{cluster: c} })
}

// learn brings the workload up to date.
func (k *packer) learn() {
	c := k.cluster
	if c.Touch(&k.Entry); k.workload != nil && k.lesson == lessonOf(c) {
		return
	}
	classes := map[*cluster.Class]int{}
	for class, pods := range c.Sample() {
		classes[class] += pods
	}
	var asks []packing.Ask
	var reaches []*cluster.SetView // by ask
	for class, pods := range classes {
		spec := class.Spec
		add := func(kind string, count, share int64, device []model.DeviceRequest) {
			asks = append(asks, packing.Ask{Kind: kind, Count: count, Share: share, Needs: spec.Requests, Pods: pods})
			reaches = append(reaches, reachOf(c, spec, device))
		}
		for _, r := range spec.Devices {
			add(r.Kind, int64(r.Count), int64(r.Share), []model.DeviceRequest{{Kind: r.Kind, Count: 1, Selector: r.Selector}})
		}
		for _, r := range class.Need.Others {
			if cluster.IsCountedGPU(r.Name) {
				add(r.Name, min(r.Amount, maxCountedGPUs), model.WholeDevice, nil)
			}
		}
	}
	k.reaches = commonest(reaches, asks)
	for i := range asks {
		if at := slices.Index(k.reaches, reaches[i]); at >= 0 {
			asks[i].Reach = 1 << at
		}
	}
	k.workload, k.lesson, k.facts = packing.Learn(asks), lessonOf(c), -1
	k.space = packing.Space{Resources: make([]int64, len(k.workload.Resources)), Devices: make([]packing.Free, len(k.workload.Kinds))}
}

// reachOf returns the nodes that a pod selects and tolerates, and that have the device if it names one.
func reachOf(c *cluster.Cluster, spec *model.PodSpec, device []model.DeviceRequest) *cluster.SetView {
	key := c.Key("reach").NodeSelection(spec).Tolerations(spec.Tolerations).Devices(device)
	return c.Where(key, cluster.OnFacts, func(n *cluster.Node) bool {
		_, blocked := spec.Tolerations.Blocker(n.Taints)
		return !blocked && spec.SelectsNode(n.Name, n.Labels) && (device == nil || deviceRoom{node: n}.hasEnough(&device[0]))
	})
}

// commonest returns the reaches that the most pods have. Those that tie for the last place are all left
// out, so that the order of the asks does not matter.
func commonest(reaches []*cluster.SetView, asks []packing.Ask) []*cluster.SetView {
	pods := map[*cluster.SetView]int{}
	for i, reach := range reaches {
		pods[reach] += asks[i].Pods
	}
	if excess := len(pods) - packing.MaxReaches; excess > 0 {
		tooFew := slices.Sorted(maps.Values(pods))[excess-1]
		maps.DeleteFunc(pods, func(_ *cluster.SetView, n int) bool { return n <= tooFew })
	}
	return slices.Collect(maps.Keys(pods))
}

// reachesOf is the definition of which reaches a node is within.
func (k *packer) reachesOf(n *cluster.Node) (within uint64) {
	for i, reach := range k.reaches {
		if reach.Admits(n) {
			within |= 1 << i
		}
	}
	return within
}

// reachesBySlot is reachesOf for every node.
func (k *packer) reachesBySlot() []uint64 {
	if facts := k.cluster.Changes(cluster.OnFacts); facts != k.facts {
		k.facts = facts
		clear(k.within)
		for i, reach := range k.reaches {
			for slot := range reach.Nodes().All() {
				k.within[slot] |= 1 << i
			}
		}
	}
	return k.within
}

// survey sets the space to what is free on a node.
func (k *packer) survey(n *cluster.Node) {
	for r, name := range k.workload.Resources {
		k.space.Resources[r] = max(n.Stock(name).Free(), 0)
	}
	for i, kind := range k.workload.Kinds {
		free := &k.space.Devices[i]
		if free.Whole, free.Parts = 0, free.Parts[:0]; cluster.IsCountedGPU(kind) {
			free.Whole = min(max(n.Stock(kind).Free(), 0), maxCountedGPUs)
		}
		for d, held := range n.DeviceShares {
			switch {
			case held >= model.WholeDevice || n.Record.Devices[d].Kind != kind || n.Record.Devices[d].Unhealthy:
			case held == 0:
				free.Whole++
			default:
				free.Add(model.WholeDevice - held)
			}
		}
	}
}

// Bytes implements cluster.Cacheable.
func (k *packer) Bytes() int {
	if k.workload == nil {
		return 0
	}
	return k.workload.Bytes() + bytesPerSlot*len(k.within) + k.levels.Bytes()
}

// Discard implements cluster.Cacheable.
func (k *packer) Discard() { *k = packer{Entry: k.Entry, cluster: k.cluster} }
