package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func (a *app) getCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "get",
		Aliases: []string{"list", "ls"},
		Short:   "List pods, nodes, queues, groups and the rest, or show the cluster",
		Example: "  berth get pods\n  berth get nodes -o wide\n  berth get cluster",
	}
	a.serverFlags(cmd)
	return byKind(cmd, a.getPodsCommand(), a.getNodesCommand(), a.getQueuesCommand(), a.getGroupsCommand(), a.getEndpointsCommand(),
		a.getBudgetsCommand(), a.getProfilesCommand(), a.getNamespacesCommand(), a.getClustersCommand(), a.getClusterCommand())
}

type getPodsOptions struct {
	podFilter
	states []string
	format string
}

func (a *app) getPodsCommand() *cobra.Command {
	var options getPodsOptions
	cmd := &cobra.Command{
		Use:     "pods [[NAMESPACE/]POD...]",
		Aliases: podKind.aliases("pods"),
		Short:   "List pods, in all namespaces",
		Example: `  # What waits, and why?
  berth get pods --state pending

  # One app's pods on one node
  berth get pods -l app=web --node n1

  # Every pod, for a script
  berth get pods -o json`,
		ValidArgsFunction: a.complete(a.podNames),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.getPods(cmd.Context(), args, options) },
	}
	a.podFilterFlags(cmd, &options.podFilter)
	outputFlag(cmd, &options.format, formatWide)
	stateFlag(cmd, &options.states)
	return cmd
}

func (a *app) getPods(ctx context.Context, args []string, options getPodsOptions) error {
	refs, errRefs := parsePods(args, options.namespace)
	filter, errFilter := options.parse()
	states, errStates := parseStates(options.states)
	narrowed := options.narrows() || len(states) > 0
	if err := cmp.Or(errRefs, errFilter, errStates); err != nil {
		return err
	}
	if len(refs) > 0 && narrowed {
		return usagef("give either names, or -l, --node, --owner, --group, --queue and --state")
	}
	if err := a.connect(ctx); err != nil {
		return err
	}

	pods, missing := fetchEach(refs, func(ref *pb.PodRef) (view.Pod, error) {
		pod, err := a.getPod(ctx, ref)
		return view.NewPod(pod), err
	})
	if len(refs) == 0 {
		var err error
		if pods, err = a.listPods(ctx, filter, states...); err != nil {
			return err
		}
	}
	none := "There are no pods. Add some with 'berth apply -f FILE'."
	if narrowed || options.namespace != "" {
		none = "No pods match."
	}
	table := func() display.Table { return view.PodTable(pods, options.format == formatWide) }
	return a.printList(options.format, map[string]any{"pods": pods}, table, none, missing)
}

func (a *app) getNodesCommand() *cobra.Command {
	var selector, format string
	cmd := &cobra.Command{
		Use:               "nodes [NODE...]",
		Aliases:           nodeKind.aliases("nodes"),
		Short:             "List nodes, with what is used of each",
		Example:           "  berth get nodes\n  berth get nodes -l topology.kubernetes.io/zone=a -o wide",
		ValidArgsFunction: a.complete(a.nodeNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.getNodes(cmd.Context(), args, selector, format)
		},
	}
	selectorFlag(cmd, &selector)
	outputFlag(cmd, &format, formatWide)
	return cmd
}

func (a *app) getNodes(ctx context.Context, names []string, selectorText, format string) error {
	selector, err := parseSelector(selectorText)
	if err := cmp.Or(err, checkNames(nodeName, names...)); err != nil {
		return err
	}
	if len(names) > 0 && selector != nil {
		return usagef("give either names or -l")
	}
	if err := a.connect(ctx); err != nil {
		return err
	}
	nodes, missing := fetchEach(names, func(name string) (view.Node, error) { return a.getNode(ctx, name) })
	if len(names) == 0 {
		if nodes, err = a.listNodes(ctx, selector); err != nil {
			return err
		}
	}
	none := "There are no nodes. Add some with 'berth apply -f FILE'."
	if selector != nil {
		none = "No nodes match."
	}
	table := func() display.Table { return view.NodeTable(nodes, format == formatWide) }
	return a.printList(format, map[string]any{"nodes": nodes}, table, none, missing)
}

func (a *app) getNamespacesCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:               "namespaces [NAMESPACE...]",
		Aliases:           append(namespaceKind.aliases("namespaces"), quotaKind...),
		Short:             "List the namespaces that were set up, with their labels and quotas",
		Example:           "  berth get namespaces\n  berth get namespace shop -o yaml",
		ValidArgsFunction: a.complete(a.namespaceNames),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.getNamespaces(cmd.Context(), args, format) },
	}
	outputFlag(cmd, &format)
	return cmd
}

func (a *app) getNamespaces(ctx context.Context, names []string, format string) error {
	if err := a.connect(ctx); err != nil {
		return err
	}
	all, err := collect(a.client.ListNamespaces(ctx))
	if err != nil {
		return err
	}
	namespaces, missing := pickNamed(all, names, (*pb.Namespace).GetName, view.NewNamespace, noSuchNamespace)
	const none = "No namespace was set up. One needs that only for a quota, or if selectors test its labels."
	table := func() display.Table { return view.NamespaceTable(namespaces) }
	return a.printList(format, map[string]any{"namespaces": namespaces}, table, none, missing)
}

func noSuchNamespace(name string) error {
	return fmt.Errorf("no namespace %q was set up; 'berth get namespaces' lists those that were", name)
}

func (a *app) getClusterCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:     "cluster [CLUSTER]",
		Short:   "Show the cluster's size and settings",
		Example: "  berth get cluster\n  berth get cluster -o json",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.connectTo(cmd.Context(), args); err != nil {
				return err
			}
			if a.found.GetCluster().GetCounts() == nil {
				return errors.New("this caller may not see what the cluster holds; that takes the role viewer")
			}
			cluster := view.NewCluster(a.found.GetCluster(), a.found.GetRevision())
			return a.print(format, cluster, func() { a.out.Table(cluster.Table(format == formatWide)) })
		},
	}
	outputFlag(cmd, &format, formatWide)
	return cmd
}

// connectTo connects to the cluster that the arguments name, if they name one.
func (a *app) connectTo(ctx context.Context, args []string) error {
	if len(args) > 1 {
		return usagef("name at most one cluster")
	}
	if len(args) == 1 {
		a.cluster = args[0]
	}
	return a.connect(ctx)
}

// fetchEach returns what it could fetch, and the errors for the rest.
func fetchEach[Name, T any](names []Name, fetch func(Name) (T, error)) ([]T, error) {
	found := []T{}
	var failures []error
	for _, name := range names {
		if item, err := fetch(name); err != nil {
			failures = append(failures, err)
		} else {
			found = append(found, item)
		}
	}
	return found, errors.Join(failures...)
}

// pickNamed flattens the objects that have the names or, if there are no names, all of them.
func pickNamed[T, Entry any, Name comparable](all []*T, names []Name, nameOf func(*T) Name, flatten func(*T) Entry, missing func(Name) error) ([]Entry, error) {
	byName, listAll := map[Name]*T{}, len(names) == 0
	for _, object := range all {
		if byName[nameOf(object)] = object; listAll {
			names = append(names, nameOf(object))
		}
	}
	return fetchEach(names, func(name Name) (entry Entry, err error) {
		if byName[name] == nil {
			return entry, missing(name)
		}
		return flatten(byName[name]), nil
	})
}

// printList writes what was found, and then fails if anything was missing.
func (a *app) printList(format string, list any, makeTable func() display.Table, none string, missing error) error {
	err := a.print(format, list, func() {
		if table := makeTable(); len(table) > 1 {
			a.out.Table(table)
		} else if missing == nil {
			a.notes.Linef("%s", none)
		}
	})
	return cmp.Or(err, missing)
}
