package apply

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

// configure writes all but the nodes and the pods. Queues go first, since their refusal ends the
// work, and then profiles, since the settings may name one.
func (w *writer) configure(ctx context.Context) error {
	before, err := readConfiguration(ctx, w.client, w.bundle)
	if err != nil {
		return err
	}
	for _, step := range []func(context.Context, *configuration) error{w.queues, w.profiles, w.settings, w.namespaces, w.budgets} {
		if err := step(ctx, before); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) settings(ctx context.Context, before *configuration) error {
	if w.bundle.Settings == nil {
		return nil
	}
	after, err := w.client.Clusters.UpdateCluster(ctx, &pb.UpdateClusterRequest{Settings: w.bundle.Settings})
	if err != nil {
		return fmt.Errorf("settings: %w", err)
	}
	w.report.Settings = "changed"
	if proto.Equal(before.settings, after.GetCluster().GetSettings()) {
		w.report.Settings = "unchanged"
	}
	return nil
}

func (w *writer) profiles(ctx context.Context, before *configuration) error {
	return setAll(w, &w.report.Profiles, "profile", w.bundle.Profiles,
		func(p *model.Profile) (string, bool) { return p.Name, before.profiles[p.Name] != nil },
		func(batch []*pb.Profile) ([]*pb.ProfileResult, error) {
			response, err := w.client.Clusters.SetProfiles(ctx, &pb.SetProfilesRequest{Profiles: batch})
			return response.GetResults(), err
		})
}

func (w *writer) namespaces(ctx context.Context, before *configuration) error {
	return setAll(w, &w.report.Namespaces, "namespace", w.bundle.Namespaces,
		func(n *model.Namespace) (string, bool) { return n.Name, before.namespaces[n.Name] != nil },
		func(batch []*pb.Namespace) ([]*pb.NamespaceResult, error) {
			response, err := w.client.Clusters.SetNamespaces(ctx, &pb.SetNamespacesRequest{Namespaces: batch})
			return response.GetResults(), err
		})
}

func (w *writer) budgets(ctx context.Context, before *configuration) error {
	return setAll(w, &w.report.Budgets, "budget", w.bundle.Budgets,
		func(b *model.Budget) (string, bool) { return b.Key.String(), before.budgets[b.Key] != nil },
		func(batch []*pb.BudgetSpec) ([]*pb.BudgetResult, error) {
			response, err := w.client.Clusters.SetBudgets(ctx, &pb.SetBudgetsRequest{Budgets: batch})
			return response.GetResults(), err
		})
}

// message is a pointer to a P that is a protobuf message.
type message[P any] interface {
	*P
	proto.Message
}

// setAll sends the items of a kind whose results do not say what was created.
func setAll[P, M any, Message message[P], Result itemResult](w *writer, tally *Tally, kind string, items []files.Item[P, M],
	identify func(*M) (name string, existed bool), send func([]Message) ([]Result, error),
) error {
	messages := make([]Message, len(items))
	for i := range items {
		messages[i] = items[i].Proto
	}
	for batch := range wire.Batches(messages) {
		results, err := send(batch)
		if err != nil {
			return err
		}
		for i, result := range results {
			name, existed := identify(items[i].Model)
			w.report.count(tally, Failure{Place: items[i].Place, Kind: kind, Name: name}, result, !existed && result.GetChanged())
			w.advance()
		}
		items = items[len(batch):]
	}
	return nil
}
