package cli

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/plan"
	"github.com/berth-scheduler/berth/internal/wire"
)

const shownRoomiest = 10

type capacityOptions struct {
	paths                              []string
	namespace, group, specPath, format string
	size                               berth.Pod
	most                               int32
	all                                bool
}

func (a *app) capacityCommand() *cobra.Command {
	var options capacityOptions
	cmd := &cobra.Command{
		Use:   "capacity [[NAMESPACE/]POD]",
		Short: "Count how many more of a pod or a group fit, and show what runs out",
		Long: `Place copies of a pod or a group on a copy of the cluster, evicting nothing, until one
has to wait. Every rule, limit and quota applies. Nothing is changed or reserved.

Name a pod or a --group that the cluster has, give a --spec file, or give a size.
With -f there is no server: the cluster is the files', once their pods are placed.`,
		Example: `  # How many more like this one?
  berth capacity shop/web-3

  # How many of this size?
  berth capacity --cpu 2 --memory 8Gi --gpus 1

  # How many of a job that has not been submitted, on nodes that have not been bought?
  berth capacity --spec train.yaml -f nodes.csv`,
		ValidArgsFunction: a.complete(a.podNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.capacity(cmd.Context(), podKind.skip(args), options)
		},
	}
	a.serverFlags(cmd)
	a.namespaceFlag(cmd, &options.namespace, "the `NAMESPACE` of a pod or a group that is named without one, or given by its size")
	fileFlag(cmd, &options.paths)
	outputFlag(cmd, &options.format)
	flags := cmd.Flags()
	flags.StringVar(&options.group, "group", "", "count copies of this `GROUP` of the cluster's")
	completeFlag(cmd, "group", a.complete(a.groupNames))
	flags.StringVar(&options.specPath, "spec", "", "count copies of the pod or the group in this `FILE`; if it has several pods, name one")
	completeFlag(cmd, "spec", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault))
	flags.StringVar(&options.size.CPU, "cpu", "", "count pods that need this `AMOUNT` of cpu")
	flags.StringVar(&options.size.Memory, "memory", "", "count pods that need this `AMOUNT` of memory")
	flags.Float64Var(&options.size.GPUs, "gpus", 0, "count pods that need this `NUMBER` of GPUs or, below 1, this share of one")
	flags.Int32Var(&options.most, "max", 0, "stop counting at this `NUMBER` (default 100,000 pods or 1,000 groups)")
	flags.BoolVar(&options.all, "all", false, "list up to 1,000 nodes in the table, not only the first few")
	return cmd
}

func (a *app) capacity(ctx context.Context, args []string, options capacityOptions) error {
	request, subject, err := options.request(args)
	if err != nil {
		return err
	}
	p, err := a.openPlanner(ctx, options.paths)
	if err != nil {
		return err
	}
	if options.specPath != "" {
		bundle, err := a.readBundle(ctx, []string{options.specPath})
		if err != nil {
			return err
		}
		if request.Pods, err = specsToCount(bundle.Pods, request.GetLikePod()); err != nil {
			return fmt.Errorf("%s: %w", options.specPath, err)
		}
		first := request.GetPods()[0]
		if request.LikePod, subject = nil, "like "+view.Key(first).String(); first.GetGroup() != nil {
			subject = "like " + view.Key(&pb.GroupRef{Namespace: first.GetNamespace(), Name: first.GetGroup().GetName()}).String()
		}
	}
	answer, err := askPlanner(ctx, p, request, pb.PlanServiceClient.EstimateCapacity, plan.EstimateCapacity)
	if err != nil {
		return err
	}
	capacity, rows := view.NewCapacity(answer), shownRoomiest
	if options.all {
		rows = len(capacity.Nodes)
	}
	return a.print(options.format, capacity, func() { capacity.Print(a.out, subject, rows) })
}

// request returns all of the request but what comes from --spec, and words for what is counted.
func (o capacityOptions) request(args []string) (_ *pb.EstimateCapacityRequest, subject string, err error) {
	request := &pb.EstimateCapacityRequest{MaxCount: o.most}
	named, sized := len(args) > 0 || o.specPath != "", o.size.CPU+o.size.Memory != "" || o.size.GPUs != 0
	switch {
	case o.most < 0:
		return nil, "", usagef("--max is negative; give 1 or more")
	case named && !sized && o.group == "" && len(args) <= 1:
		if len(args) == 1 {
			request.LikePod, err = parsePod(args[0], o.namespace)
			subject = "like " + view.Key(request.GetLikePod()).String()
		}
		return request, subject, err
	case o.group != "" && !named && !sized:
		key, err := parseKey(groupKind, o.group, o.namespace)
		request.LikeGroup = &pb.GroupRef{Namespace: key.Namespace, Name: key.Name}
		return request, "like " + key.String(), err
	case sized && !named && o.group == "":
		o.size.Namespace, o.size.Name = o.namespace, "pod"
		request.Pods = []*pb.PodSpec{o.size.Spec()}
		if _, refusal := wire.PodFromProto(request.GetPods()[0], true); refusal != nil {
			flags := strings.NewReplacer("requests.", "--", "namespace", "--namespace")
			if strings.HasPrefix(refusal.Field, "devices") {
				return nil, "", usagef("--gpus: %v is not an amount of GPUs; give a whole number, or a share of one such as 0.5", o.size.GPUs)
			}
			return nil, "", usagef("%s: %s", flags.Replace(refusal.Field), refusal.Message)
		}
		return request, "of that size", nil
	}
	return nil, "", usagef("say what to count: one pod, a --group, a --spec file, or a size with --cpu, --memory and --gpus")
}

// specsToCount returns the pod that is named, or else the only kind of pod or the only group. A member brings its group.
func specsToCount(pods []files.Item[pb.PodSpec, model.Pod], named *pb.PodRef) (specs []*pb.PodSpec, _ error) {
	at := slices.IndexFunc(pods, func(pod files.Item[pb.PodSpec, model.Pod]) bool {
		return named == nil || pod.Model.Key == view.Key(named)
	})
	if at < 0 && named == nil {
		return nil, errors.New("it holds no pods; give a file with the pod to count")
	} else if at < 0 {
		return nil, fmt.Errorf("it holds no pod %s; 'berth simulate -f' with that file lists them", view.Key(named))
	}
	chosen, group := pods[at].Model, pods[at].Model.Spec.Group
	for i, item := range pods {
		pod := item.Model
		switch near := pod.Namespace == chosen.Namespace; {
		case i == at, near && group != nil && pod.Spec.Group != nil && pod.Spec.Group.Name == group.Name:
			specs = append(specs, item.Proto)
		case named == nil && (!near || !reflect.DeepEqual(pod.Spec, chosen.Spec)):
			return nil, fmt.Errorf("its pods %s and %s differ; name the one to count", chosen.Key, pod.Key)
		}
	}
	return specs, nil
}
