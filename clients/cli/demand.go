package cli

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/plan"
)

const (
	shownOfDemand = 10
	// These are the numbers of a node that make it a type.
	priceNumber, maxCountNumber = "price", "max_count"
)

type demandOptions struct {
	paths, zones, coming        []string
	typesPath, selector, format string
	all                         bool
}

func (a *app) demandCommand() *cobra.Command {
	var options demandOptions
	cmd := &cobra.Command{
		Use:   "demand",
		Short: "Show what is waiting, which nodes to buy for it, and which can be spared",
		Long: `Show the waiting pods by shape and cause, the nodes that are idle, and those that could
be emptied. With --types, also find a cheap set of nodes that would place the pods, and
list apart the pods that no new node would help. Nothing is changed or reserved.

The types are a file of nodes, each with a "price" among its numbers and perhaps a
"max_count". Pods in that file are daemons, which start on each new node.
With -f there is no server: the cluster is the files', once their pods are placed.`,
		Example: `  # What is waiting, and what is idle?
  berth demand

  # What should we buy, in either of two zones?
  berth demand --types node-types.yaml --zones east,west

  # And now that one has been ordered?
  berth demand --types node-types.yaml --coming large-7=large

  # What would these pods need, starting from nothing?
  berth demand --types node-types.yaml -f pods.csv`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.demand(cmd.Context(), options) },
	}
	a.serverFlags(cmd)
	fileFlag(cmd, &options.paths)
	outputFlag(cmd, &options.format)
	flags := cmd.Flags()
	flags.StringVar(&options.typesPath, "types", "", "a `FILE` of the nodes that can be bought")
	completeFlag(cmd, "types", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault))
	flags.StringSliceVar(&options.zones, "zones", nil, "the `ZONES` in which a type that names none can be had")
	flags.StringSliceVar(&options.coming, "coming", nil, "a node that is on its way, as `NAME=TYPE` or, with --zones, NAME=TYPE/ZONE; may be repeated")
	flags.StringVarP(&options.selector, "selector", "l", "", "call only the nodes that match this `SELECTOR` idle or emptiable")
	flags.BoolVar(&options.all, "all", false, "show every row of each table, not only the first few")
	return cmd
}

func (a *app) demand(ctx context.Context, options demandOptions) error {
	request, err := a.demandRequest(ctx, options)
	if err != nil {
		return err
	}
	p, err := a.openPlanner(ctx, options.paths)
	if err != nil {
		return err
	}
	answer, err := askPlanner(ctx, p, request, pb.PlanServiceClient.GetDemand, plan.GetDemand)
	if err != nil {
		return err
	}
	demand, rows := view.NewDemand(answer), shownOfDemand
	if options.all {
		rows = math.MaxInt
	}
	return a.print(options.format, demand, func() { demand.Print(a.out, options.typesPath != "", rows) })
}

func (a *app) demandRequest(ctx context.Context, options demandOptions) (request *pb.GetDemandRequest, err error) {
	request = &pb.GetDemandRequest{}
	if request.Removable, err = parseSelector(options.selector); err != nil {
		return nil, err
	}
	if options.typesPath == "" {
		if len(options.zones)+len(options.coming) > 0 {
			return nil, usagef("--zones and --coming are about types of node; give those with --types")
		}
		return request, nil
	}
	bundle, err := a.readBundle(ctx, []string{options.typesPath})
	if err != nil {
		return nil, err
	} else if len(bundle.Nodes) == 0 {
		return nil, fmt.Errorf("%s: it holds no nodes; list those that can be bought", options.typesPath)
	}
	choices := map[string]*pb.ComingNode{}
	for _, node := range bundle.Nodes {
		kind, err := nodeTypeOf(node, options.zones)
		if err != nil {
			return nil, fmt.Errorf("%s: node %q: %w", node.Place, node.Model.Name, err)
		}
		request.NodeTypes = append(request.NodeTypes, kind)
		if len(kind.GetLocations()) == 0 {
			choices[node.Model.Name] = &pb.ComingNode{Type: node.Model.Name}
		}
		for _, zone := range kind.GetLocations() {
			choices[node.Model.Name+"/"+zone.GetName()] = &pb.ComingNode{Type: node.Model.Name, Location: zone.GetName()}
		}
	}
	for _, pod := range bundle.Pods {
		request.Daemons = append(request.Daemons, pod.Proto)
	}
	request.Coming, err = parseComing(options.coming, choices)
	return request, err
}

// parseComing reads NAME=TYPE words.
func parseComing(words []string, choices map[string]*pb.ComingNode) (coming []*pb.ComingNode, err error) {
	named := map[string]bool{}
	for _, word := range words {
		name, kind, _ := strings.Cut(word, "=")
		choice := choices[kind]
		switch {
		case name == "" || kind == "":
			return nil, usagef("--coming: %q is not a node; write NAME=TYPE, such as large-7=large", word)
		case named[name]:
			return nil, usagef("--coming: %q is given twice; give each node the name under which it will register", name)
		case choice == nil:
			return nil, usagef("--coming: %q is not on offer; write one of %s", kind, display.Some(slices.Sorted(maps.Keys(choices)), shownOfDemand))
		}
		named[name] = true
		coming = append(coming, &pb.ComingNode{Name: name, Type: choice.GetType(), Location: choice.GetLocation()})
	}
	return coming, nil
}

func nodeTypeOf(node files.Item[pb.NodeSpec, model.NodeSpec], zones []string) (*pb.NodeType, error) {
	price, ok := node.Model.Numbers.Get(priceNumber)
	if !ok || price < 0 {
		return nil, fmt.Errorf("it needs a price of 0 or more; write numbers: {%s: 0.4}", priceNumber)
	}
	kind := &pb.NodeType{Template: node.Proto, Price: price}
	if most, ok := node.Model.Numbers.Get(maxCountNumber); ok {
		if most < 0 || most > math.MaxInt32 || most != math.Trunc(most) {
			return nil, fmt.Errorf("its %s is %v; write a whole number from 0", maxCountNumber, most)
		}
		kind.MaxCount = new(int32(most))
	}
	if _, zoned := node.Model.Labels.Get(model.LabelZone); !zoned {
		for _, zone := range zones {
			kind.Locations = append(kind.Locations, &pb.NodeLocation{Name: zone, Labels: map[string]string{model.LabelZone: zone}})
		}
	}
	return kind, nil
}
