package bench

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/clients/cli/internal/apply"
	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

const cleanUpTimeout = 5 * time.Minute

func wouldDisturb(format string, args ...any) error {
	return fmt.Errorf(format+"; bench would disturb it, so use an empty cluster, or leave out --server", args...)
}

// spareCluster refuses a run that would touch what someone else's cluster holds. It takes out of
// setUp whatever is not the run's to change, or to remove afterwards.
func spareCluster(ctx context.Context, client *berth.Client, bundle, setUp *files.Bundle, warnf func(string, ...any)) error {
	nodes := map[string]bool{}
	for _, node := range bundle.Nodes {
		nodes[node.Model.Name] = true
	}
	others := 0
	for node, err := range client.ListNodes(ctx, nil) {
		if err != nil {
			return err
		}
		if name := node.GetSpec().GetName(); nodes[name] {
			return wouldDisturb("the cluster has a node %q already", name)
		}
		others++
	}
	if err := sparePods(ctx, client, bundle, nodes); err != nil {
		return err
	}
	if err := spareNamespaces(ctx, client, setUp); err != nil {
		return err
	}
	if others > 0 {
		warnf("the cluster has %s of its own, which may be given bench's pods", display.Count(others, "node"))
	}
	if setUp.Settings != nil || len(setUp.Profiles) > 0 {
		warnf("the files' settings and profiles are left out: bench does not change those of a server that is not its own")
		setUp.Settings, setUp.Profiles = nil, nil
	}
	if len(setUp.Queues) > 0 {
		warnf("the files' queues are left out: bench's pods use those that the server has")
		setUp.Queues = nil
	}
	return nil
}

func sparePods(ctx context.Context, client *berth.Client, bundle *files.Bundle, nodes map[string]bool) error {
	pods := map[model.Key]bool{}
	for _, pod := range bundle.Pods {
		pods[pod.Model.Key] = true
	}
	for pod, err := range client.ListPods(ctx, nil) {
		switch key := view.Key(pod.GetPlacement()); {
		case err != nil:
			return err
		case pods[key]:
			return wouldDisturb("the cluster has a pod %s already", key)
		case pod.GetPlacement().GetState() == pb.PodState_POD_STATE_PENDING:
			return wouldDisturb("the cluster's pod %s is pending, and could be placed on a node that is not real", key)
		case nodes[pod.GetPlacement().GetNode()]:
			return wouldDisturb("the cluster's pod %s is on a node that the files also name", key)
		}
	}
	return nil
}

func spareNamespaces(ctx context.Context, client *berth.Client, setUp *files.Bundle) error {
	labels := map[string]map[string]string{}
	for namespace, err := range client.ListNamespaces(ctx) {
		if err != nil {
			return err
		}
		labels[namespace.GetName()] = namespace.GetLabels()
	}
	wanted := setUp.Namespaces
	setUp.Namespaces = nil
	for _, namespace := range wanted {
		switch have, exists := labels[namespace.Model.Name]; {
		case !exists:
			setUp.Namespaces = append(setUp.Namespaces, namespace)
		case !setUp.QuotaOnly[namespace.Model.Name] && !maps.Equal(have, namespace.Model.Labels.Map()):
			return wouldDisturb("the cluster has a namespace %q with other labels", namespace.Model.Name)
		}
	}
	return nil
}

// cleanUp removes what the run added, even after Ctrl-C.
func cleanUp(ctx context.Context, client *berth.Client, setUp *files.Bundle, pending []*pb.PodSpec) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	if err := removeAll(ctx, client, setUp, pending); err != nil {
		return fmt.Errorf("bench's nodes and pods may be left on the server: %w", err)
	}
	return nil
}

// removeAll calls the stubs, which fail at once if the server has gone.
func removeAll(ctx context.Context, client *berth.Client, setUp *files.Bundle, pending []*pb.PodSpec) error {
	var releases []*pb.PodRelease
	// Last first: those are the likeliest to be waiting for the others' room.
	for _, pod := range slices.Backward(slices.Concat(apply.Protos(setUp.Pods), pending)) {
		releases = append(releases, &pb.PodRelease{Pod: &pb.PodRef{Namespace: pod.GetNamespace(), Name: pod.GetName(), Uid: pod.GetUid()}})
	}
	for batch := range wire.Batches(releases) {
		if _, err := client.Pods.ReleasePods(ctx, &pb.ReleasePodsRequest{Releases: batch}); err != nil {
			return err
		}
	}
	var removals []*pb.NodeRemoval
	for _, node := range setUp.Nodes {
		removals = append(removals, &pb.NodeRemoval{Node: &pb.NodeRef{Name: node.Model.Name, Uid: node.Model.UID}})
	}
	for batch := range wire.Batches(removals) {
		if _, err := client.Nodes.RemoveNodes(ctx, &pb.RemoveNodesRequest{Removals: batch}); err != nil {
			return err
		}
	}
	var names []string
	for _, namespace := range setUp.Namespaces {
		names = append(names, namespace.Model.Name)
	}
	for batch := range slices.Chunk(names, wire.MaxBatchItems) {
		if _, err := client.Clusters.RemoveNamespaces(ctx, &pb.RemoveNamespacesRequest{Names: batch}); err != nil {
			return err
		}
	}
	return nil
}
