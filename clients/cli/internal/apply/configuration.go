package apply

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

// configuration is what a server has besides nodes and pods. No source owns it, so no resync covers it.
type configuration struct {
	settings   *pb.ClusterSettings
	queues     map[string]*pb.QueueSpec
	profiles   map[string]*pb.Profile
	namespaces map[string]*pb.Namespace
	budgets    map[model.Key]*pb.BudgetSpec
}

// readConfiguration reads those kinds that the bundle has, and completes its namespaces from them.
func readConfiguration(ctx context.Context, client *berth.Client, bundle *files.Bundle) (*configuration, error) {
	c := &configuration{
		queues: map[string]*pb.QueueSpec{}, profiles: map[string]*pb.Profile{},
		namespaces: map[string]*pb.Namespace{}, budgets: map[model.Key]*pb.BudgetSpec{},
	}
	if bundle.Settings != nil {
		response, err := client.Clusters.GetCluster(ctx, &pb.GetClusterRequest{})
		if err != nil {
			return nil, err
		}
		c.settings = response.GetCluster().GetSettings()
	}
	if len(bundle.Queues) > 0 {
		for queue, err := range client.ListQueues(ctx) {
			if err != nil {
				return nil, err
			}
			c.queues[queue.GetSpec().GetName()] = queue.GetSpec()
		}
	}
	if len(bundle.Profiles) > 0 {
		response, err := client.Clusters.ListProfiles(ctx, &pb.ListProfilesRequest{})
		if err != nil {
			return nil, err
		}
		for _, profile := range response.GetProfiles() {
			c.profiles[profile.GetName()] = profile
		}
	}
	if len(bundle.Namespaces) > 0 {
		for namespace, err := range client.ListNamespaces(ctx) {
			if err != nil {
				return nil, err
			}
			c.namespaces[namespace.GetName()] = namespace
		}
	}
	if len(bundle.Budgets) > 0 {
		for budget, err := range client.ListBudgets(ctx, "") {
			if err != nil {
				return nil, err
			}
			c.budgets[view.Key(budget.GetSpec())] = budget.GetSpec()
		}
	}
	c.completeNamespaces(bundle)
	return c, nil
}

// completeNamespaces keeps a Namespace from lifting a quota, and a ResourceQuota from erasing labels:
// the API sets both at once, but they often come in different files.
func (c *configuration) completeNamespaces(bundle *files.Bundle) {
	for i, item := range bundle.Namespaces {
		have := c.namespaces[item.Model.Name]
		if item.Proto.Quota == nil {
			item.Proto.Quota = have.GetQuota()
		}
		if bundle.QuotaOnly[item.Model.Name] {
			item.Proto.Labels = have.GetLabels()
		}
		bundle.Namespaces[i].Model, _ = wire.NamespaceFromProto(item.Proto) // each part has been checked
	}
}

// compare adds to the drift whatever the bundle would change. It compares in the model's normal form.
func (c *configuration) compare(bundle *files.Bundle, drift *Drift) {
	if bundle.Settings != nil {
		changed := c.changedSettings(bundle.Settings)
		drift.note("settings", "", true, len(changed) == 0, differsIn(changed))
	}
	for _, item := range bundle.Queues {
		have := c.queues[item.Model.Name]
		changed := changedFields(have, wire.QueueSpecToProto(item.Model))
		drift.note("queue", item.Model.Name, have != nil, len(changed) == 0, differsIn(changed))
	}
	for _, item := range bundle.Profiles {
		have := c.profiles[item.Model.Name]
		drift.note("profile", item.Model.Name, have != nil, proto.Equal(have, c.withEveryWeight(item.Model)), "updated")
	}
	for _, item := range bundle.Namespaces {
		have := c.namespaces[item.Model.Name]
		changed := slices.DeleteFunc(changedFields(have, wire.NamespaceToProto(item.Model)), func(name string) bool { return name == "used" })
		drift.note("namespace", item.Model.Name, have != nil, len(changed) == 0, differsIn(changed))
	}
	for _, item := range bundle.Budgets {
		have := c.budgets[item.Model.Key]
		drift.note("budget", item.Model.Key.String(), have != nil, proto.Equal(have, wire.BudgetSpecToProto(item.Model)), "updated")
	}
}

func differsIn(fields []string) string {
	return "differs in " + strings.Join(fields, ", ") + ": updated"
}

func changedFields(have, wanted proto.Message) (names []string) {
	fields := wanted.ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		if field := fields.Get(i); !have.ProtoReflect().Get(field).Equal(wanted.ProtoReflect().Get(field)) {
			names = append(names, string(field.Name()))
		}
	}
	return names
}

// withEveryWeight returns a profile as the server would list it.
func (c *configuration) withEveryWeight(profile *model.Profile) *pb.Profile {
	listed := wire.ProfileToProto(profile)
	weights := map[string]int32{}
	maps.Copy(weights, c.profiles[profile.Base].GetWeights())
	maps.Copy(weights, listed.GetWeights())
	listed.Weights = weights
	return listed
}

// changedSettings names the settings that are wanted otherwise than they are.
func (c *configuration) changedSettings(wanted *pb.ClusterSettings) (names []string) {
	have, _ := wire.SettingsUpdateFromProto(c.settings) // the server's own
	for field, value := range wanted.ProtoReflect().Range {
		trial := proto.CloneOf(c.settings)
		trial.ProtoReflect().Set(field, value)
		if then, _ := wire.SettingsUpdateFromProto(trial); !reflect.DeepEqual(have, then) {
			names = append(names, string(field.Name()))
		}
	}
	slices.Sort(names)
	return names
}
