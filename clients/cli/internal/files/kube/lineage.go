package kube

import (
	"slices"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

// lineage has the owner of each object that has one, whatever its kind: a Job's CronJob and an
// operator's resources are skipped, but releasing one should still release the pods beneath it.
type lineage map[reference]reference

// owner returns the object's controller, or else its only owner, or else the zero reference. An object
// with several lives until the last is gone, which a chain of owners cannot say.
func (m *metadata) owner() reference {
	for _, owner := range m.OwnerReferences {
		if (owner.Controller || len(m.OwnerReferences) == 1) && owner.Kind != "" && owner.Name != "" {
			return reference{owner.Kind, model.Key{Namespace: m.key().Namespace, Name: owner.Name}}
		}
	}
	return reference{}
}

// owner is as metadata's, with a warning if the owners cannot be honoured.
func (e *entry) owner() reference {
	owner := e.meta.owner()
	if owner == (reference{}) && len(e.meta.OwnerReferences) > 0 {
		e.out.Warn(e.origin, "ownerReferences is ignored: none of them is a controller with a kind and a name")
	}
	return owner
}

func (l lineage) record(child, owner reference) {
	if owner != (reference{}) {
		l[child] = owner
	}
}

// recordSkipped passes over faults, since nothing else of such an object is checked either.
func (l lineage) recordSkipped(kind string, v document.Value) {
	var meta metadata
	if _, err := v.Bind(&meta); err == nil {
		l.record(reference{kind, meta.key()}, meta.owner())
	}
}

// chain returns an owner and those above it, as Kind/name. The hash is the pod's pod-template-hash, which
// gives away the Deployment of a ReplicaSet that is not in the files.
func (r *Reader) chain(owner reference, hash string) []string {
	var names []string
	for owner != (reference{}) && len(names) < wire.MaxOwners {
		name := owner.kind + "/" + owner.Name
		if slices.Contains(names, name) {
			break
		}
		names = append(names, name)
		above, known := r.lineage[owner]
		if !known && r.workloads[owner] == nil {
			above = deploymentOf(owner, hash)
		}
		owner = above
	}
	return names
}
