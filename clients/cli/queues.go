package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

const queueName = "the queue's name"

func (a *app) getQueuesCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:     "queues [QUEUE...]",
		Aliases: queueKind.aliases("queues"),
		Short:   "List queues as a tree, with what each is due, holds and waits for",
		Long: `List queues as a tree. A queue's figures include its children's.

SHARE is the largest fraction that it holds of any of the cluster's resources, and
FAIR-SHARE the fraction of that resource that it is due. USED and BACKLOG show that
resource and those that the queue has a guarantee or a limit of; -o wide shows all.`,
		Example:           "  berth get queues\n  berth get queue research -o json",
		ValidArgsFunction: a.complete(a.queueNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			all, err := a.listQueues(cmd.Context(), args)
			if err != nil {
				return err
			}
			queues, missing := pickQueues(all, args)
			table := func() display.Table { return view.QueueTable(queues, format == formatWide) }
			return a.printList(format, map[string]any{"queues": queues}, table, "None of your queues has been set.", missing)
		},
	}
	outputFlag(cmd, &format, formatWide)
	return cmd
}

// listQueues checks the names that a command was given, connects, and returns all queues.
func (a *app) listQueues(ctx context.Context, names []string) ([]*pb.Queue, error) {
	if err := checkNames(queueName, names...); err != nil {
		return nil, err
	}
	if err := a.connect(ctx); err != nil {
		return nil, err
	}
	return collect(a.client.ListQueues(ctx))
}

func pickQueues(all []*pb.Queue, names []string) ([]view.Queue, error) {
	return pickNamed(all, names, func(q *pb.Queue) string { return q.GetSpec().GetName() }, view.NewQueue, noSuchQueue)
}

func (a *app) describeQueueCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "queue QUEUE...",
		Aliases:           queueKind.aliases("queue"),
		Short:             "Show a queue's settings, its use of each resource, its children and its groups",
		Example:           "  berth describe queue research",
		Args:              atLeastOne("queue"),
		ValidArgsFunction: a.complete(a.queueNames),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.describeQueues(cmd.Context(), args) },
	}
}

func (a *app) describeQueues(ctx context.Context, names []string) error {
	all, err := a.listQueues(ctx, names)
	if err != nil {
		return err
	}
	allGroups, err := collect(a.client.ListGroups(ctx, ""))
	if err != nil && status.Code(err) != codes.PermissionDenied { // a submitter sees groups only by namespace
		return err
	}
	queues, missing := pickQueues(all, names)
	for i, queue := range queues {
		var children []view.Queue
		for _, other := range all {
			if other.GetSpec().GetParent() == queue.Queue {
				children = append(children, view.NewQueue(other))
			}
		}
		var groups []view.Group
		for _, group := range allGroups {
			if group.GetQueue() == queue.Queue {
				groups = append(groups, view.NewGroup(group))
			}
		}
		if i > 0 {
			a.out.Blank()
		}
		view.DescribeQueue(a.out, queue, children, groups)
	}
	return missing
}

func (a *app) removeQueueCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "queue QUEUE...",
		Aliases:           queueKind.aliases("queue"),
		Short:             "Remove queues, all of them or none; they must have no pods, and no children that stay",
		Example:           "  berth remove queue vision speech research",
		Args:              atLeastOne("queue"),
		ValidArgsFunction: a.complete(a.queueNames),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.removeQueues(cmd.Context(), args) },
	}
}

func (a *app) removeQueues(ctx context.Context, names []string) error {
	if err := checkNames(queueName, names...); err != nil {
		return err
	}
	if err := a.connect(ctx); err != nil {
		return err
	}
	response, err := a.client.Clusters.RemoveQueues(ctx, &pb.RemoveQueuesRequest{Names: names})
	if err != nil {
		return withoutField(err)
	}
	var missing []error
	for _, name := range names {
		switch {
		case name == model.DefaultQueue:
			a.out.Linef("queue default reset; it is always there")
		case slices.Contains(response.GetChanged(), name):
			a.out.Linef("queue %s removed", name)
		default:
			missing = append(missing, noSuchQueue(name))
		}
	}
	return errors.Join(missing...)
}

// withoutField drops from a refusal the path within a request that the user never saw.
func withoutField(err error) error {
	if refusal, ok := errors.AsType[*berth.Error](err); ok && refusal.Field != "" {
		return errors.New(strings.TrimPrefix(refusal.Message, refusal.Field+": "))
	}
	return err
}

func noSuchQueue(name string) error {
	return fmt.Errorf("there is no queue %q; 'berth get queues' lists them", name)
}
