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
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func (a *app) getGroupsCommand() *cobra.Command {
	var namespace, queue, format string
	cmd := &cobra.Command{
		Use:               "groups [[NAMESPACE/]GROUP...]",
		Aliases:           groupKind.aliases("groups"),
		Short:             "List groups of pods, with how many of their members are placed",
		Example:           "  berth get groups\n  berth get groups --queue vision -o json",
		ValidArgsFunction: a.complete(a.groupNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			groups, missing, err := a.pickGroups(cmd.Context(), args, namespace)
			if err != nil {
				return err
			}
			none := "There are no groups. A pod joins one by naming it, as in 'group: train'."
			if namespace != "" || queue != "" {
				none = "No groups match."
			}
			groups = slices.DeleteFunc(groups, func(g view.Group) bool { return queue != "" && g.Queue != queue })
			table := func() display.Table { return view.GroupTable(groups) }
			return a.printList(format, map[string]any{"groups": groups}, table, none, missing)
		},
	}
	a.namespaceFlag(cmd, &namespace, "only groups in this `NAMESPACE` (default all of them)")
	cmd.Flags().StringVar(&queue, "queue", "", "only groups in this very `QUEUE`")
	completeFlag(cmd, "queue", a.complete(a.queueNames))
	outputFlag(cmd, &format)
	return cmd
}

// pickGroups connects, and returns the groups with the names or, if there are none, all in the namespace.
func (a *app) pickGroups(ctx context.Context, args []string, namespace string) (groups []view.Group, missing, err error) {
	keys, err := parseKeys(groupKind, args, namespace)
	if err := cmp.Or(err, checkFlagName("--namespace", namespace)); err != nil {
		return nil, nil, err
	}
	if err := a.connect(ctx); err != nil {
		return nil, nil, err
	}
	if len(keys) > 0 && !slices.ContainsFunc(keys, func(key model.Key) bool { return key.Namespace != keys[0].Namespace }) {
		namespace = keys[0].Namespace // which may be all that the caller can see
	}
	all, err := collect(a.client.ListGroups(ctx, namespace))
	groups, missing = pickNamed(all, keys, view.GroupKey, view.NewGroup, func(key model.Key) error { return a.noSuchGroup(ctx, key) })
	return groups, missing, err
}

func (a *app) describeGroupCommand() *cobra.Command {
	var namespace string
	cmd := &cobra.Command{
		Use:               "group [NAMESPACE/]GROUP...",
		Aliases:           groupKind.aliases("group"),
		Short:             "Show a group's terms, its members, and why any of them wait",
		Example:           "  berth describe group ml/train",
		Args:              atLeastOne("group"),
		ValidArgsFunction: a.complete(a.groupNames),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.describeGroups(cmd.Context(), args, namespace) },
	}
	a.namespaceFlag(cmd, &namespace, "the `NAMESPACE` of groups that are named without one")
	return cmd
}

func (a *app) describeGroups(ctx context.Context, args []string, namespace string) error {
	groups, missing, err := a.pickGroups(ctx, args, namespace)
	if err != nil {
		return err
	}
	for i, group := range groups {
		members, err := a.listPods(ctx, &pb.PodFilter{Namespace: group.Namespace, Group: group.Name})
		if err != nil {
			return errors.Join(missing, err)
		}
		if i > 0 {
			a.out.Blank()
		}
		view.DescribeGroup(a.out, group, members)
	}
	return missing
}

// noSuchGroup looks for the name in other namespaces, as noSuchPod does.
func (a *app) noSuchGroup(ctx context.Context, key model.Key) error {
	if other, found := a.groupNamed(ctx, key.Name); found {
		return fmt.Errorf("there is no group %s; did you mean %s?", key, other)
	}
	return fmt.Errorf("there is no group %s; 'berth get groups' lists them", key)
}

func (a *app) groupNamed(ctx context.Context, name string) (key model.Key, found bool) {
	ctx, cancel := context.WithTimeout(ctx, hintTimeout)
	defer cancel()
	all, _ := collect(a.client.ListGroups(ctx, "")) // it is only for a hint
	for _, group := range all {
		if key := view.GroupKey(group); key.Name == name {
			return key, true
		}
	}
	return key, false
}
