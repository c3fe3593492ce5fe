package kube

import (
	"strings"
	"time"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
)

// annotations is what the few that bear on scheduling say. The others, often long, are never decoded.
type annotations struct {
	doNotEvict   bool // of a pod
	expires      bool // doNotEvict is meant only for a while
	defaultClass bool // of a StorageClass
	selectedNode string
	group, queue string // Volcano's
}

func (a *annotations) Unmarshal(v document.Value) *document.Error {
	for key, value := range v.Members() {
		switch key {
		case "cluster-autoscaler.kubernetes.io/safe-to-evict":
			a.doNotEvict = a.doNotEvict || strings.EqualFold(value.Text(), "false")
		case "karpenter.sh/do-not-disrupt", "karpenter.sh/do-not-evict":
			period, _ := time.ParseDuration(value.Text())
			a.expires = a.expires || period > 0
			a.doNotEvict = a.doNotEvict || a.expires || strings.EqualFold(value.Text(), "true")
		case "storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class":
			a.defaultClass = a.defaultClass || value.Text() == "true"
		case "scheduling.k8s.io/group-name", "scheduling.volcano.sh/group-name":
			a.group = value.Text()
		case "scheduling.volcano.sh/queue-name":
			a.queue = value.Text()
		case "volume.kubernetes.io/selected-node":
			a.selectedNode = value.Text()
		}
	}
	return nil
}

// protects reports whether a pod with these annotations is not to be evicted.
func (e *entry) protects(a annotations) bool {
	if a.expires {
		e.out.Warn(e.origin, "the duration in karpenter.sh/do-not-disrupt is ignored: the pod is kept from eviction for ever")
	}
	return a.doNotEvict
}
