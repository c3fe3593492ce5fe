package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// A mention is the name of a resource in a guarantee, a limit or a quota.
type mention struct{ where, resource string }

func mentionsIn(where string, amounts map[string]string) (mentions []mention) {
	for _, resource := range slices.Sorted(maps.Keys(amounts)) {
		mentions = append(mentions, mention{where, resource})
	}
	return mentions
}

func mentionsInQueue(where string, queue *pb.QueueSpec) []mention {
	return append(mentionsIn(where+": guarantee", queue.GetGuarantee()), mentionsIn(where+": limit", queue.GetLimit())...)
}

func mentionsInFiles(bundle *files.Bundle) (mentions []mention) {
	for _, queue := range bundle.Queues {
		mentions = append(mentions, mentionsInQueue(fmt.Sprintf("%s: queue %q", queue.Place, queue.Model.Name), queue.Proto)...)
	}
	for _, namespace := range bundle.Namespaces {
		where := fmt.Sprintf("%s: namespace %q: quota", namespace.Place, namespace.Model.Name)
		mentions = append(mentions, mentionsIn(where, namespace.Proto.GetQuota())...)
	}
	return mentions
}

// resourceNames is what a cluster is known to have.
type resourceNames struct {
	have    map[string]bool
	anyNode bool
}

func (r *resourceNames) addAmounts(amounts map[string]string) {
	for name := range amounts {
		r.have[name] = true
	}
}

func (r *resourceNames) addNode(node *pb.NodeSpec) {
	r.anyNode = true
	r.addAmounts(node.GetAllocatable())
	for _, device := range node.GetDevices() {
		r.have[cmp.Or(device.GetKind(), model.GPU)] = true
	}
}

// warnOfUnknownResources catches a misspelt name, which would bind nothing. The server takes any name,
// since the nodes that have it may come later; so a cluster without nodes gets no warning either.
func (a *app) warnOfUnknownResources(ctx context.Context, mentions []mention, coming *files.Bundle) {
	names := resourceNames{have: map[string]bool{model.CPU: true, model.Memory: true, model.Pods: true}}
	anyLeft := func() bool {
		mentions = slices.DeleteFunc(mentions, func(m mention) bool { return names.have[m.resource] })
		return len(mentions) > 0
	}
	if !anyLeft() {
		return
	}
	names.addAmounts(coming.Settings.GetResources().GetAmounts())
	for _, node := range coming.Nodes {
		names.addNode(node.Proto)
	}
	if !anyLeft() {
		return
	}
	// A read that fails costs only the warning. The command's own calls tell of an outage.
	cluster, err := a.client.Clusters.GetCluster(ctx, &pb.GetClusterRequest{})
	if err != nil {
		return
	}
	names.addAmounts(cluster.GetCluster().GetSettings().GetResources().GetAmounts())
	for node, err := range a.client.ListNodes(ctx, nil) {
		if names.addNode(node.GetSpec()); err != nil || !anyLeft() {
			return
		}
	}
	if !names.anyNode {
		return
	}
	known := slices.Sorted(maps.Keys(names.have))
	for _, m := range mentions[:min(len(mentions), shownNames)] {
		remedy := "it has " + display.Some(known, shownReasons)
		if meant := document.Closest(m.resource, known); meant != "" {
			remedy = fmt.Sprintf("did you mean %q?", meant)
		}
		a.warnf("%s: the cluster has no %q; %s", m.where, m.resource, remedy)
	}
	if rest := len(mentions) - shownNames; rest > 0 {
		a.warnf("... and %s of what the cluster does not have", display.Count(rest, "more amount"))
	}
}
