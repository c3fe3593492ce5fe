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
	"github.com/berth-scheduler/berth/core/model"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
)

// configuration is what a server has besides nodes and pods. No source owns it, so no resync covers it.
type configuration struct {
	settings   *pb.ClusterSettings
	profiles   map[string]*pb.Profile
	namespaces map[string]*pb.Namespace
	budgets    map[model.Key]*pb.BudgetSpec
}

// readConfiguration reads those kinds that the bundle has.
func readConfiguration(ctx context.Context, client *berth.Client, bundle *files.Bundle) (*configuration, error) {
	c := &configuration{profiles: map[string]*pb.Profile{}, namespaces: map[string]*pb.Namespace{}, budgets: map[model.Key]*pb.BudgetSpec{}}
	if bundle.Settings != nil {
		response, err := client.Clusters.GetCluster(ctx, &pb.GetClusterRequest{})
		if err != nil {
			return nil, err
		}
		c.settings = response.GetCluster().GetSettings()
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
	return c, nil
}

// compare adds to the drift whatever the bundle would change. It compares in the model's normal form.
func (c *configuration) compare(bundle *files.Bundle, drift *Drift) {
	if bundle.Settings != nil {
		changed := c.changedSettings(bundle.Settings)
		drift.note("settings", "", true, len(changed) == 0, "differs in "+strings.Join(changed, ", ")+": updated")
	}
	for _, item := range bundle.Profiles {
		have := c.profiles[item.Model.Name]
		drift.note("profile", item.Model.Name, have != nil, proto.Equal(have, c.withEveryWeight(item.Model)), "updated")
	}
	for _, item := range bundle.Namespaces {
		have := c.namespaces[item.Model.Name]
		drift.note("namespace", item.Model.Name, have != nil, proto.Equal(have, wire.NamespaceToProto(item.Model)), "differs in labels: updated")
	}
	for _, item := range bundle.Budgets {
		have := c.budgets[item.Model.Key]
		drift.note("budget", item.Model.Key.String(), have != nil, proto.Equal(have, wire.BudgetSpecToProto(item.Model)), "updated")
	}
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
