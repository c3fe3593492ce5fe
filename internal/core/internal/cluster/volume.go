package cluster

import (
	"iter"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// VolumeHold is one pod's hold on a volume.
type VolumeHold struct {
	// Pod has no Node if it is lost, or if its node has yet to register.
	Pod    *Pod
	Access model.Access
}

// volumes is the holds on each volume. The shared ones are apart, since there can be very many and
// they matter only to a pod that will not share.
type volumes struct {
	shared, jealous map[model.VolumeKey]*bag[VolumeHold]
}

func (v *volumes) holds(access model.Access) map[model.VolumeKey]*bag[VolumeHold] {
	if access == model.Shared {
		return v.shared
	}
	return v.jealous
}

// IsHeld reports whether any pod holds a volume.
func (c *Cluster) IsHeld(key model.VolumeKey) bool {
	return c.volumes.shared[key] != nil || c.volumes.jealous[key] != nil
}

// Rivals yields the holds that keep a pod which wants the volume from some nodes, or from all.
func (c *Cluster) Rivals(wanted *model.Volume) iter.Seq[VolumeHold] {
	return func(yield func(VolumeHold) bool) {
		lists := [2][]VolumeHold{c.volumes.jealous[wanted.VolumeKey].all()}
		if wanted.Access != model.Shared {
			lists[1] = c.volumes.shared[wanted.VolumeKey].all()
		}
		for _, holds := range lists {
			for _, hold := range holds {
				if !yield(hold) {
					return
				}
			}
		}
	}
}

// Excludes reports whether a rival's hold keeps a pod which wants the volume from a node.
func (h VolumeHold) Excludes(wanted *model.Volume, n *Node) bool {
	return h.Access == model.SinglePod || wanted.Access == model.SinglePod || h.Pod.Node != n
}

// HoldVolumes makes a pod hold its volumes. Count does so too; this is for a pod that has a node but
// does not count on it, and may well have them attached all the same.
func (c *Cluster) HoldVolumes(p *Pod) {
	for i := range p.Class.Spec.Volumes {
		v := &p.Class.Spec.Volumes[i]
		addTo(c.volumes.holds(v.Access), v.VolumeKey, VolumeHold{p, v.Access})
		c.otherChanges++
	}
}

// ReleaseVolumes undoes HoldVolumes.
func (c *Cluster) ReleaseVolumes(p *Pod) {
	for i := range p.Class.Spec.Volumes {
		v := &p.Class.Spec.Volumes[i]
		removeFrom(c.volumes.holds(v.Access), v.VolumeKey, VolumeHold{p, v.Access})
		c.otherChanges++
	}
}

// Attachments counts the holds on each volume that is attached to one node. Nil is empty.
type Attachments map[model.VolumeKey]int

// Add counts some volumes in (+1) or out (-1).
func (a *Attachments) Add(volumes []model.Volume, sign int) {
	for i := range volumes {
		if *a == nil {
			*a = Attachments{}
		}
		key := volumes[i].VolumeKey
		if (*a)[key] += sign; (*a)[key] == 0 {
			delete(*a, key)
		}
	}
}

// Of returns how many volumes of a driver are attached.
func (a Attachments) Of(driver string) (n int64) {
	for key := range a {
		if key.Driver == driver {
			n++
		}
	}
	return n
}
