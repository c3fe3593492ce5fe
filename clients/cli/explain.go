package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	"github.com/berth-scheduler/berth/clients/cli/internal/simulation"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

const (
	shownVerdicts = 5
	// The server judges every node for each page, so the fewer pages the better.
	verdictsPerPage = 5000
)

type explainOptions struct {
	paths                      []string
	namespace, profile, format string
	allNodes, live             bool
	// group is set if the name is a group's. Otherwise it is a group's only if no pod has it.
	group bool
}

func (a *app) explainCommand() *cobra.Command {
	var options explainOptions
	cmd := &cobra.Command{
		Use:   "explain ([NAMESPACE/]POD | group [NAMESPACE/]GROUP)",
		Short: "Show why a pod or a group waits, or which node it would get",
		Long: `Judge a pod against every node: which rule rejects each node that does not fit, and
how each rule scores those that do. If none fits, it shows which pods would be evicted
to make room. Nothing is placed or changed. A pod that has a node is judged as if it
were to be placed again. For a member of a group that waits, it also shows how many
members would fit. A group is explained by its oldest pending member.

With -f there is no server: the pod, the nodes and the running pods come from the
files. With --live as well, only the pod does.`,
		Example: `  # Why does it wait?
  berth explain shop/web-3

  # How many of its members would fit?
  berth explain group ml/train

  # Every node's verdict, from files
  berth explain shop/web-3 -f cluster.yaml --all-nodes

  # Where would a pod go that has not been submitted?
  berth explain train -f train.yaml --live`,
		ValidArgsFunction: func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) > 0 && slices.Contains(groupKind, args[0]) {
				return a.complete(a.groupNames)(cmd, args, prefix)
			}
			return a.complete(a.podNames)(cmd, args, prefix)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			options.group = len(groupKind.skip(args)) < len(args)
			if args = podKind.skip(groupKind.skip(args)); len(args) != 1 {
				return usagef("name one pod or group")
			}
			return a.explain(cmd.Context(), args[0], options)
		},
	}
	a.serverFlags(cmd)
	a.namespaceFlag(cmd, &options.namespace, "the `NAMESPACE` of a pod that is named without one")
	fileFlag(cmd, &options.paths)
	outputFlag(cmd, &options.format)
	profileFlag(cmd, &options.profile, "with -f, the `PROFILE` of a pod that names none", completeBuiltInProfiles)
	cmd.Flags().BoolVar(&options.allNodes, "all-nodes", false, "show every node, not only the best few")
	cmd.Flags().BoolVar(&options.live, "live", false, "with -f, judge the files' pod against the server's nodes")
	return cmd
}

func (a *app) explain(ctx context.Context, arg string, options explainOptions) error {
	ref, err := parsePod(arg, options.namespace)
	if err != nil {
		return err
	}
	fromFiles := len(options.paths) > 0
	var answer *pb.ExplainPodResponse
	switch {
	case !fromFiles && (options.live || options.profile != ""):
		return usagef("--live and --profile need -f")
	case fromFiles && !options.live:
		answer, err = a.explainFromFiles(ctx, view.Key(ref), options)
	default:
		answer, err = a.explainOnServer(ctx, ref, options)
	}
	if err != nil {
		return err
	}
	explanation := view.NewExplanation(view.Key(ref).String(), answer)
	return a.print(options.format, explanation, func() { explanation.Print(a.out) })
}

func (a *app) explainFromFiles(ctx context.Context, key model.Key, options explainOptions) (*pb.ExplainPodResponse, error) {
	bundle, item, err := a.readPod(ctx, key, options)
	if err != nil {
		return nil, err
	}
	if len(bundle.Nodes) == 0 {
		a.warnf("the files hold no nodes; add some with another -f, or use the server's with --live")
	}
	explanation, err := simulation.Explain(bundle, item.Model, options.profile)
	if err != nil {
		return nil, err
	}
	limit := shownVerdicts
	if options.allNodes {
		limit = len(explanation.Verdicts)
	}
	return wire.ExplanationToProto(explanation, 0, limit), nil
}

// readPod reads the files and finds one pod in them or, for a group, its first member that is pending.
func (a *app) readPod(ctx context.Context, key model.Key, options explainOptions) (*files.Bundle, *files.Item[pb.PodSpec, model.Pod], error) {
	bundle, err := a.readFiles(ctx, options.paths)
	if err != nil {
		return nil, nil, err
	}
	hint := "'berth simulate' with the same files lists them"
	var member, pendingMember *files.Item[pb.PodSpec, model.Pod]
	for _, item := range bundle.Pods {
		switch group := simulation.GroupOf(item.Model); {
		case item.Model.Key == key && !options.group:
			return bundle, &item, nil
		case group == key && item.Model.State == model.Pending:
			pendingMember = cmp.Or(pendingMember, &item)
		case group == key:
			member = cmp.Or(member, &item)
		case group.Name == key.Name:
			hint = fmt.Sprintf("did you mean %s?", group)
		case item.Model.Name == key.Name && !options.group:
			hint = fmt.Sprintf("did you mean %s?", item.Model.Key)
		}
	}
	switch member = cmp.Or(pendingMember, member); {
	case member != nil:
		return bundle, member, nil
	case options.group:
		return nil, nil, fmt.Errorf("the files hold no group %s; %s", key, hint)
	}
	return nil, nil, fmt.Errorf("the files hold no pod %s; %s", key, hint)
}

func (a *app) explainOnServer(ctx context.Context, ref *pb.PodRef, options explainOptions) (*pb.ExplainPodResponse, error) {
	if err := a.connect(ctx); err != nil {
		return nil, err
	}
	request := &pb.ExplainPodRequest{Subject: &pb.ExplainPodRequest_Pod{Pod: ref}, PageSize: shownVerdicts}
	if options.allNodes {
		request.PageSize = verdictsPerPage
	}
	if options.live {
		_, item, err := a.readPod(ctx, view.Key(ref), options)
		if err != nil {
			return nil, err
		}
		if item.Proto.Running = nil; item.Proto.GetGroup() != nil {
			a.warnf("--live judges the pod %s alone, and not the rest of its group", item.Model.Key)
		}
		if item.Proto.GetProfile() == "" {
			item.Proto.Profile = options.profile
		}
		request.Subject = &pb.ExplainPodRequest_Spec{Spec: item.Proto}
	}

	answer, err := a.explainPodOrGroup(ctx, request, options.group)
	for page := answer; err == nil && options.allNodes && page.GetNextPageToken() != ""; {
		request.PageToken = page.GetNextPageToken()
		if page, err = a.client.Placements.ExplainPod(ctx, request); err != nil {
			break
		}
		if page.GetRevision() != answer.GetRevision() {
			a.warnf("the cluster changed between pages of the answer, so a node may be missing or listed twice")
			answer.Revision = page.GetRevision()
		}
		answer.Nodes = append(answer.Nodes, page.GetNodes()...)
	}
	return answer, err
}

// explainPodOrGroup gets the first page, and leaves in the request the subject that it is about.
func (a *app) explainPodOrGroup(ctx context.Context, request *pb.ExplainPodRequest, groupOnly bool) (*pb.ExplainPodResponse, error) {
	ref := request.GetPod()
	if ref == nil || !groupOnly {
		if answer, err := a.client.Placements.ExplainPod(ctx, request); ref == nil || status.Code(err) != codes.NotFound {
			return answer, err
		}
	}
	request.Subject = &pb.ExplainPodRequest_Group{Group: &pb.GroupRef{Namespace: ref.GetNamespace(), Name: ref.GetName()}}
	answer, err := a.client.Placements.ExplainPod(ctx, request)
	if status.Code(err) != codes.NotFound {
		return answer, err
	}
	if _, elsewhere := a.groupNamed(ctx, ref.GetName()); groupOnly || elsewhere {
		return nil, a.noSuchGroup(ctx, view.Key(ref))
	}
	return nil, a.noSuchPod(ctx, view.Key(ref))
}
