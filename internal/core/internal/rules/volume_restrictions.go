package rules

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func addVolumeRestrictions(p *Plan) {
	for i := range p.spec.Volumes {
		p.filter(&holderFilter{p.cluster, &p.spec.Volumes[i], p.class.Namespace})
	}
}

// holderFilter keeps a pod from a volume that only one pod, or one node, may hold.
type holderFilter struct {
	cluster   *cluster.Cluster
	volume    *model.Volume
	namespace string
}

func (*holderFilter) Rule() string                  { return VolumeRestrictions }
func (*holderFilter) Survey()                       {}
func (f *holderFilter) Admits(n *cluster.Node) bool { return f.excluders(n) == 0 }
func (*holderFilter) Possible(*cluster.Node) bool   { return true }
func (f *holderFilter) Interest() Interest          { return Interest{Signals: []Signal{f.volume.VolumeKey}} }

// excluders counts the pods whose holds keep this one from a node.
func (f *holderFilter) excluders(n *cluster.Node) (count int64) {
	for hold := range f.cluster.Rivals(f.volume) {
		count += oneIf(hold.Excludes(f.volume, n))
	}
	return count
}

// Narrow needs only the first rival, since no node but that one's can be left.
func (f *holderFilter) Narrow(nodes *nodeset.Meet) {
	for hold := range f.cluster.Rivals(f.volume) {
		n := hold.Pod.Node
		if n != nil && !f.Admits(n) {
			n = nil
		}
		keepOnly(nodes, n)
		return
	}
}

func (f *holderFilter) Trials() []Trial {
	rivals := slices.Collect(f.cluster.Rivals(f.volume))
	return []Trial{&deficit{
		short: func(n *cluster.Node) (int64, bool) { return f.excluders(n), true },
		held: func(p *cluster.Pod) int64 {
			return oneIf(slices.ContainsFunc(rivals, func(hold cluster.VolumeHold) bool { return hold.Pod == p && hold.Excludes(f.volume, p.Node) }))
		},
	}}
}

func (f *holderFilter) Explain(refused []*cluster.Node) []Complaint {
	first := slices.MinFunc(slices.Collect(f.cluster.Rivals(f.volume)), func(a, b cluster.VolumeHold) int {
		return a.Pod.Record.Compare(b.Pod.Record.Key)
	})
	return complain(refused, cannot, "have volume %s while %s holds it", f.volume.ID, first.Pod.Record.NamedTo(f.namespace))
}
