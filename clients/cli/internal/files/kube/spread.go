package kube

import (
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/intake"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// services holds each Service's selector under one of its labels, so that a pod is tested only against
// those that might select it.
type services map[serviceKey][]map[string]string

type serviceKey struct {
	namespace string
	label     model.Label
}

func (s services) read(e *entry) *document.Error {
	var spec struct {
		_        struct{} `ignore:"*"`
		Selector map[string]string
	}
	if err := e.bind("spec", e.Spec, &spec); err != nil || len(spec.Selector) == 0 {
		return err
	}
	var emptiest serviceKey
	for i, label := range model.NewLabels(spec.Selector) {
		if key := (serviceKey{e.meta.key().Namespace, label}); i == 0 || len(s[key]) < len(s[emptiest]) {
			emptiest = key
		}
	}
	s[emptiest] = append(s[emptiest], spec.Selector)
	return nil
}

// spreadSelector returns the pods that kube-scheduler spreads this one from by default: those that its
// owner and all of its Services select. It is nil if it has neither.
func (s services) spreadSelector(pod *pb.PodSpec, ofOwner *pb.LabelSelector) *pb.LabelSelector {
	var labels map[string]string
	for key, value := range pod.Labels {
		for _, selector := range s[serviceKey{pod.Namespace, model.Label{Key: key, Value: value}}] {
			if hasAll(pod.Labels, selector) {
				labels = merged(labels, selector)
			}
		}
	}
	if len(labels)+len(ofOwner.GetMatchLabels())+len(ofOwner.GetMatchExpressions()) == 0 {
		return nil
	}
	return narrowed(ofOwner, labels)
}

func hasAll(labels, wanted map[string]string) bool {
	for key, want := range wanted {
		if have, ok := labels[key]; !ok || have != want {
			return false
		}
	}
	return true
}

// merged returns a new map with the entries of both; the second wins.
func merged(first, second map[string]string) map[string]string {
	both := make(map[string]string, len(first)+len(second))
	maps.Copy(both, first)
	maps.Copy(both, second)
	return both
}

// narrowed returns a selector that also requires these labels.
func narrowed(selector *pb.LabelSelector, labels map[string]string) *pb.LabelSelector {
	if len(labels) == 0 {
		return selector
	}
	return &pb.LabelSelector{
		MatchLabels:      merged(selector.GetMatchLabels(), labels),
		MatchExpressions: slices.Clone(selector.GetMatchExpressions()),
	}
}

// ownerSelector returns the selector of the ReplicaSet or StatefulSet that owns a Pod of the files.
func (r *Reader) ownerSelector(origin intake.Origin, pod *pb.PodSpec, owner reference) *pb.LabelSelector {
	if owner.kind != "ReplicaSet" && owner.kind != "StatefulSet" {
		return nil
	}
	if w := r.workloads[owner]; w != nil {
		return w.spec.Selector.proto()
	}
	hash := pod.Labels[labelTemplateHash]
	if w := r.workloads[deploymentOf(owner, hash)]; w != nil {
		return narrowed(w.spec.Selector.proto(), map[string]string{labelTemplateHash: hash})
	}
	if pod.Running == nil && len(pod.Spread) == 0 {
		r.out.Warn(origin, "its "+owner.kind+" is not in the files, so it is not spread from that one's other pods by default")
	}
	return nil
}

// deploymentOf returns the Deployment of a ReplicaSet, by the name that Kubernetes gives those: the
// Deployment's and the template's hash. It is the zero reference if the name is not of that form.
func deploymentOf(replicaSet reference, hash string) reference {
	name, ok := strings.CutSuffix(replicaSet.Name, "-"+hash)
	if !ok || replicaSet.kind != "ReplicaSet" {
		return reference{}
	}
	return reference{"Deployment", model.Key{Namespace: replicaSet.Namespace, Name: name}}
}
