package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
)

// labelEdit is the arguments of a label command.
type labelEdit struct {
	names  []string
	set    map[string]string
	remove []string
}

func parseLabelEdit(args []string) (labelEdit, error) {
	names, edits := splitEdits(args, "=")
	edit := labelEdit{names: names, set: map[string]string{}}
	if len(edits) == 0 {
		return edit, usagef("give a label to set, as KEY=VALUE, or to remove, as KEY-")
	}
	for _, arg := range edits {
		if key, value, found := strings.Cut(arg, "="); found && key != "" {
			edit.set[key] = value
		} else if key, found := strings.CutSuffix(arg, "-"); found && key != "" {
			edit.remove = append(edit.remove, key)
		} else {
			return edit, usagef("%q is not a label; write KEY=VALUE to set one, or KEY- to remove it", arg)
		}
	}
	// Labels obey the same rules on every kind of object.
	if _, refusal := wire.NodeUpdateFromProto(&pb.NodeUpdate{Node: anyNode, SetLabels: edit.set, RemoveLabels: edit.remove}); refusal != nil {
		return edit, usagef("%s", refusal.Message)
	}
	return edit, nil
}

func (a *app) labelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "label",
		Short:   "Set or remove the labels of nodes, pods or namespaces",
		Example: "  berth label node n1 disk=ssd\n  berth label pod shop/web-1 canary-\n  berth label namespace shop team=retail",
	}
	a.serverFlags(cmd)
	var selector, namespace string
	withEdit := func(work func(context.Context, labelEdit) error) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, args []string) error {
			edit, err := parseLabelEdit(args)
			if err != nil {
				return err
			}
			if len(edit.names) == 0 && selector == "" {
				return usagef("name the %s before the labels", cmd.Name())
			}
			return work(cmd.Context(), edit)
		}
	}

	node := &cobra.Command{
		Use:               "node (NODE... | -l SELECTOR) (KEY=VALUE | KEY-)...",
		Aliases:           nodeKind.aliases("node"),
		Short:             "Label nodes; these labels win over a node's own, and stay when it registers again",
		Example:           "  berth label node n1 n2 disk=ssd\n  berth label nodes -l disk=ssd disk-",
		ValidArgsFunction: a.complete(a.nodeNames),
		RunE:              withEdit(func(ctx context.Context, edit labelEdit) error { return a.labelNodes(ctx, edit, selector) }),
	}
	selectorFlag(node, &selector)
	pod := &cobra.Command{
		Use:               "pod [NAMESPACE/]POD... (KEY=VALUE | KEY-)...",
		Aliases:           podKind.aliases("pod"),
		Short:             "Label pods",
		Example:           "  berth label pod shop/web-1 track=canary\n  berth label pod shop/web-1 track-",
		ValidArgsFunction: a.complete(a.podNames),
		RunE:              withEdit(func(ctx context.Context, edit labelEdit) error { return a.labelPods(ctx, edit, namespace) }),
	}
	a.namespaceFlag(pod, &namespace, "the `NAMESPACE` of pods that are named without one")
	return byKind(cmd, node, pod, &cobra.Command{
		Use:               "namespace NAMESPACE... (KEY=VALUE | KEY-)...",
		Aliases:           namespaceKind.aliases("namespace"),
		Short:             "Label namespaces, for affinity terms to select them by",
		Example:           "  berth label namespace shop team=retail",
		ValidArgsFunction: a.complete(a.namespaceNames),
		RunE:              withEdit(a.labelNamespaces),
	})
}

func (a *app) labelNodes(ctx context.Context, edit labelEdit, selector string) error {
	return a.updateNodes(ctx, nodeUpdate{
		names:    edit.names,
		selector: selector,
		change:   &pb.NodeUpdate{SetLabels: edit.set, RemoveLabels: edit.remove},
		done:     "labelled",
		same:     "unchanged",
		check: func(node view.Node) error {
			bare := *node.Model
			bare.Overrides.Labels = nil
			for _, key := range edit.remove {
				_, own := bare.AllLabels().Get(key)
				// Removing an operator's value, to uncover the node's own, is as it should be.
				if _, covered := node.Model.Overrides.Labels.Get(key); own && !covered {
					return fmt.Errorf("node %s itself reports the label %s; register it again without that", node.Node, key)
				}
			}
			return nil
		},
	})
}

func (a *app) labelPods(ctx context.Context, edit labelEdit, namespace string) error {
	refs, err := parsePods(edit.names, namespace)
	if err != nil {
		return err
	}
	if err := a.connect(ctx); err != nil {
		return err
	}
	return a.updatePods(ctx, refs, &pb.PodUpdate{SetLabels: edit.set, RemoveLabels: edit.remove}, "labelled")
}

func (a *app) labelNamespaces(ctx context.Context, edit labelEdit) error {
	return a.editNamespaces(ctx, edit.names, "labelled", func(namespace *pb.Namespace) {
		namespace.Labels = edited(namespace.GetLabels(), edit.set, edit.remove)
	})
}
