package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

type releaseOptions struct {
	podFilter
	paths []string
	all   bool
}

func (a *app) releaseCommand() *cobra.Command {
	var options releaseOptions
	cmd := &cobra.Command{
		Use:        "release ([NAMESPACE/]POD... | -l SELECTOR | --node NODE | --group GROUP | --queue QUEUE | --owner OWNER | -f FILE... | --all)",
		SuggestFor: []string{"delete"},
		Short:      "Forget pods that are finished or unwanted, and free their room",
		Long: `Forget pods that are finished or unwanted, and free their room. berth stops nothing
itself: release a running pod only once it has stopped.

Without -n, the flags -l, --node, --queue and --all reach into every namespace. An
owner or a group is in one namespace, which without -n is "default".`,
		Example: `  berth release web-1 shop/db-0
  berth release -l job=nightly
  berth release --owner nightly-42 -n ci
  berth release --group train -n ml
  berth release -f pods.yaml
  berth release --all -n test`,
		ValidArgsFunction: a.complete(a.podNames),
		PreRunE:           refuseEmptyFilters,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.release(cmd.Context(), podKind.skip(args), options)
		},
	}
	a.serverFlags(cmd)
	a.podFilterFlags(cmd, &options.podFilter)
	fileFlag(cmd, &options.paths)
	cmd.Flags().BoolVar(&options.all, "all", false, "release every pod")
	return cmd
}

func (a *app) release(ctx context.Context, args []string, options releaseOptions) error {
	refs, errRefs := parsePods(args, options.namespace)
	filter, errFilter := options.parse()
	if err := cmp.Or(errRefs, errFilter); err != nil {
		return err
	}
	named, fromFiles := len(refs) > 0, len(options.paths) > 0
	listed := options.all || filter.GetSelector() != nil || filter.GetNode() != "" || options.group != "" || options.queue != ""
	if options.group != "" { // another team's group may have the same name
		filter.Namespace = cmp.Or(filter.Namespace, model.DefaultNamespace)
	}
	if !exactlyOne(named, fromFiles, listed, options.owner != "") {
		return usagef("say which pods in one way: by name, with -f, with --owner, or with -l, --node, --group, --queue or --all")
	}
	err := a.connect(ctx)
	switch {
	case err != nil:
	case options.owner != "":
		return a.releaseOwner(ctx, &pb.OwnerRef{Namespace: cmp.Or(options.namespace, model.DefaultNamespace), Name: options.owner})
	case fromFiles:
		refs, err = a.podsInFiles(ctx, options.paths, options.namespace)
	case listed:
		refs, err = a.podsMatching(ctx, filter)
	}
	if err == nil && len(refs) > 1 {
		err = a.putPendingFirst(ctx, refs)
	}
	if err != nil {
		return err
	}

	results, err := a.client.Release(ctx, refs...)
	if berth.CallError(err) != nil {
		return err
	}
	var released []string
	var failures []error
	for i, result := range results {
		key := view.Key(refs[i])
		switch {
		case result.GetError() != nil:
			failures = append(failures, fmt.Errorf("pod %s: %s", key, view.Refusal(result.GetError())))
		case result.GetChanged():
			released = append(released, key.String())
		case named:
			failures = append(failures, a.noSuchPod(ctx, key))
		}
	}
	switch {
	case len(released) > shownChanges:
		a.out.Linef("%s released", display.Count(len(released), "pod"))
	case len(released) == 0 && len(failures) == 0:
		a.notes.Linef("There are no such pods, so none was released.")
	default:
		for _, pod := range released {
			a.out.Linef("pod %s released", pod)
		}
	}
	return errors.Join(failures...)
}

func (a *app) releaseOwner(ctx context.Context, owner *pb.OwnerRef) error {
	response, err := a.client.Pods.ReleaseOwners(ctx, &pb.ReleaseOwnersRequest{Owners: []*pb.OwnerRef{owner}})
	for _, result := range response.GetResults() {
		switch {
		case result.GetError() != nil:
			return fmt.Errorf("owner %s: %s", owner.GetName(), view.Refusal(result.GetError()))
		case result.GetReleased() == 0:
			a.notes.Linef("No pod in the namespace %s has that owner, so none was released.", owner.GetNamespace())
		default:
			a.out.Linef("%s released", display.Count(result.GetReleased(), "pod"))
		}
	}
	return err
}

func exactlyOne(conditions ...bool) bool {
	count := 0
	for _, holds := range conditions {
		if holds {
			count++
		}
	}
	return count == 1
}

func (a *app) podsInFiles(ctx context.Context, paths []string, namespace string) ([]*pb.PodRef, error) {
	bundle, err := a.readFiles(ctx, paths)
	if err != nil {
		return nil, err
	}
	var refs []*pb.PodRef
	for _, item := range bundle.Pods {
		if pod := item.Model; namespace == "" || pod.Namespace == namespace {
			refs = append(refs, &pb.PodRef{Namespace: pod.Namespace, Name: pod.Name, Uid: pod.UID})
		}
	}
	return refs, nil
}

func (a *app) podsMatching(ctx context.Context, filter *pb.PodFilter) ([]*pb.PodRef, error) {
	var refs []*pb.PodRef
	for pod, err := range a.client.ListPods(ctx, filter) {
		if err != nil {
			return nil, err
		}
		refs = append(refs, view.Ref(pod.GetPlacement()))
	}
	return refs, nil
}

// putPendingFirst keeps pending pods from being placed, and started, in the room that the others leave.
func (a *app) putPendingFirst(ctx context.Context, refs []*pb.PodRef) error {
	rank := map[model.Key]int{}
	for pod, err := range a.client.ListPods(ctx, nil, pb.PodState_POD_STATE_PENDING) {
		if err != nil {
			return err
		}
		rank[view.Key(pod.GetPlacement())] = -1
	}
	slices.SortStableFunc(refs, func(a, b *pb.PodRef) int { return rank[view.Key(a)] - rank[view.Key(b)] })
	return nil
}
