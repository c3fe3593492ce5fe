package kube

import (
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// owned is what the files already hold of one controller's pods. A dump of a live cluster has a
// Deployment, its ReplicaSets and their Pods, and all three describe the same pods.
type owned struct {
	pods  int // without those that are terminating, which a controller replaces at once
	names map[string]bool
	nodes map[string]bool // that they are on, or bound for
	hash  string          // their pod-template-hash; for a Deployment, that of its largest ReplicaSet
	most  int             // the size of that ReplicaSet
}

func (r *Reader) ownedBy(owner reference) *owned {
	if r.owned[owner] == nil {
		r.owned[owner] = &owned{names: map[string]bool{}, nodes: map[string]bool{}}
	}
	return r.owned[owner]
}

func (o *owned) addPod(pod *pb.PodSpec, terminating bool) {
	if !terminating {
		o.pods++
	}
	o.hash = pod.Labels[labelTemplateHash]
	o.names[pod.Name] = true
	o.nodes[pod.Running.GetNode()] = true
	// This is how a DaemonSet ties a pending pod to its node.
	for _, term := range pod.NodeAffinity.GetRequired() {
		for _, field := range term.GetMatchFields() {
			if field.GetOperator() == pb.Operator_OPERATOR_IN && len(field.GetValues()) == 1 {
				o.nodes[field.GetValues()[0]] = true
			}
		}
	}
}

func (o *owned) addReplicaSet(pods int, hash string) {
	o.pods += pods
	if pods > o.most || pods > 0 && pods == o.most && hash < o.hash {
		o.most, o.hash = pods, hash
	}
}

// settleOwners credits each Deployment with the pods of its ReplicaSets, whether or not those are in
// the files, and then refuses too many pods before any is made.
func (r *Reader) settleOwners() {
	for owner, have := range r.owned {
		if deployment := deploymentOf(owner, have.hash); r.workloads[owner] == nil && r.workloads[deployment] != nil {
			r.ownedBy(deployment).addReplicaSet(have.pods, have.hash)
		}
	}
	for _, w := range r.workloadOrder {
		if w.kind == "ReplicaSet" && w.owner.kind == "Deployment" {
			r.ownedBy(w.owner).addReplicaSet(r.ownedBy(w.reference).pods+r.missing(w), w.labels[labelTemplateHash])
		}
	}
	for _, w := range r.workloadOrder {
		if !r.out.ExpectPods(w.origin, r.missing(w)) {
			return
		}
	}
}
