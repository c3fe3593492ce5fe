package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// A shell waits for its completions, so they are cut short.
const (
	completionTimeout = 2 * time.Second
	maxCompletions    = 1000
)

// finishCompletionCommand makes cobra's own command behave like the others.
func finishCompletionCommand(root *cobra.Command) {
	cmd, _, _ := root.Find([]string{"completion"})
	cmd.Short = "Print a script that completes commands and live names in a shell"
	cmd.Long = cmd.Short + ".\nEach shell's own --help says how to install it for good."
	cmd.Example = "  # For this session of bash\n  source <(berth completion bash)"
	shells := cmd.Commands()
	cmd.ResetCommands()
	byKind(cmd, shells...)
}

// lister offers names from the server until it runs out, fails, or is told to stop.
type lister func(ctx context.Context, cmd *cobra.Command, offer func(name string) (more bool))

// complete makes a completion of live names. If there is no server, there are no names.
func (a *app) complete(list lister) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		var names []cobra.Completion
		if a.connect(ctx) == nil {
			list(ctx, cmd, func(name string) bool {
				if strings.HasPrefix(name, prefix) && !slices.Contains(args, name) && !slices.Contains(names, name) {
					names = append(names, name)
				}
				return len(names) < maxCompletions
			})
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

func (a *app) nodeNames(ctx context.Context, _ *cobra.Command, offer func(string) bool) {
	for node, err := range a.client.ListNodes(ctx, nil) {
		if err != nil || !offer(node.GetSpec().GetName()) {
			return
		}
	}
}

func (a *app) podNames(ctx context.Context, cmd *cobra.Command, offer func(string) bool) {
	namespace, _ := cmd.Flags().GetString("namespace")
	for pod, err := range a.client.ListPods(ctx, &pb.PodFilter{Namespace: namespace}) {
		if err != nil || !offerKey(view.Key(pod.GetPlacement()), namespace, offer) {
			return
		}
	}
}

// namespaceNames offers those that were given labels, and those that have pods.
func (a *app) namespaceNames(ctx context.Context, _ *cobra.Command, offer func(string) bool) {
	for namespace, err := range a.client.ListNamespaces(ctx) {
		if err != nil || !offer(namespace.GetName()) {
			return
		}
	}
	for pod, err := range a.client.ListPods(ctx, nil) {
		if err != nil || !offer(pod.GetPlacement().GetNamespace()) {
			return
		}
	}
}

func (a *app) ownerNames(ctx context.Context, cmd *cobra.Command, offer func(string) bool) {
	namespace, _ := cmd.Flags().GetString("namespace")
	for pod, err := range a.client.ListPods(ctx, &pb.PodFilter{Namespace: namespace}) {
		if err != nil || slices.ContainsFunc(pod.GetPlacement().GetOwners(), func(owner string) bool { return !offer(owner) }) {
			return
		}
	}
}

func (a *app) profileNames(ctx context.Context, _ *cobra.Command, offer func(string) bool) {
	response, _ := a.client.Clusters.ListProfiles(ctx, &pb.ListProfilesRequest{})
	for _, profile := range response.GetProfiles() {
		offer(profile.GetName())
	}
}

func (a *app) budgetNames(ctx context.Context, cmd *cobra.Command, offer func(string) bool) {
	namespace, _ := cmd.Flags().GetString("namespace")
	for budget, err := range a.client.ListBudgets(ctx, namespace) {
		if err != nil || !offerKey(view.Key(budget.GetSpec()), namespace, offer) {
			return
		}
	}
}

func (a *app) queueNames(ctx context.Context, _ *cobra.Command, offer func(string) bool) {
	for queue, err := range a.client.ListQueues(ctx) {
		if err != nil || !offer(queue.GetSpec().GetName()) {
			return
		}
	}
}

func (a *app) groupNames(ctx context.Context, cmd *cobra.Command, offer func(string) bool) {
	namespace, _ := cmd.Flags().GetString("namespace")
	for group, err := range a.client.ListGroups(ctx, namespace) {
		if err != nil || !offerKey(view.GroupKey(group), namespace, offer) {
			return
		}
	}
}

// bareGroupNames leaves out their namespaces, as filters do.
func (a *app) bareGroupNames(ctx context.Context, cmd *cobra.Command, offer func(string) bool) {
	a.groupNames(ctx, cmd, func(name string) bool { return offer(name[strings.IndexByte(name, '/')+1:]) })
}

// offerKey offers a name with its namespace and, where that is enough, without.
func offerKey(key model.Key, namespace string, offer func(string) bool) (more bool) {
	if key.Namespace == cmp.Or(namespace, model.DefaultNamespace) && !offer(key.Name) {
		return false
	}
	return namespace != "" || offer(key.String())
}

func (a *app) namespaceFlag(cmd *cobra.Command, namespace *string, usage string) {
	cmd.Flags().StringVarP(namespace, "namespace", "n", "", usage)
	completeFlag(cmd, "namespace", a.complete(a.namespaceNames))
}
