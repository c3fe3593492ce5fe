package kube

import (
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
)

// These turn the paths that validation names, which are those of berth's API, into Kubernetes'.
var (
	podPaths = strings.NewReplacer(
		"spread", "topologySpreadConstraints",
		"node_affinity.required", "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms",
		"node_affinity", "affinity.nodeAffinity",
		"pod_affinity", "affinity.podAffinity",
		"pod_anti_affinity", "affinity.podAntiAffinity",
		".required", ".requiredDuringSchedulingIgnoredDuringExecution",
		".preferred", ".preferredDuringSchedulingIgnoredDuringExecution",
		".selector", ".labelSelector",
		"gates", "schedulingGates",
		"grace_period", "terminationGracePeriodSeconds",
		".period", ".tolerationSeconds",
		"running.node", "nodeName",
		"requests", "containers",
		"ports", "containers",
	)
	budgetPaths = strings.NewReplacer() // they differ only in case
	nodePaths   = strings.NewReplacer("labels", "metadata.labels", "taints", "spec.taints", "images", "status.images", "addresses", "status.addresses")
)

// locator finds the line of a field under v, or "" if no part of its path is there.
func locator(v document.Value, paths *strings.Replacer) func(path string) string {
	return func(path string) string {
		path = paths.Replace(path)
		// A pod's ports are numbered across its containers, and its volumes without those that any node can give.
		for _, list := range []string{"containers", "volumes"} {
			if strings.HasPrefix(path, list) {
				path = list
			}
		}
		if at, _ := v.Find(path); at != v {
			return at.Place()
		}
		return ""
	}
}
