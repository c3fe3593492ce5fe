package wire

import (
	"cmp"
	"slices"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func readGroupSpec(r *reader, g *pb.GroupSpec) *model.GroupSpec {
	if g == nil {
		return nil
	}
	const replace, stop = pb.LossPolicy_LOSS_POLICY_REPLACE, pb.LossPolicy_LOSS_POLICY_STOP
	group := &model.GroupSpec{
		Name:              r.keyPart("name", g.GetName()),
		MinSize:           between(r, "min_size", g.GetMinSize(), 1, model.MaxGroupSize),
		MaxSize:           between(r, "max_size", g.GetMaxSize(), 0, model.MaxGroupSize),
		RequiredTopology:  r.optionalName("required_topology", g.GetRequiredTopology()),
		PreferredTopology: list(r, "preferred_topology", g.GetPreferredTopology(), MaxTopologyLevels, readName),
		StopOnLoss:        enum(r, "on_loss", cmp.Or(g.GetOnLoss(), replace), replace, stop, "REPLACE or STOP") == stop,
		ReplaceTimeout:    r.duration("replace_timeout", g.GetReplaceTimeout(), 0, MaxPeriod),
	}
	if group.MaxSize != 0 && group.MinSize > group.MaxSize {
		r.fail("min_size", "%d is more than the max_size of %d; lower it, or raise max_size", group.MinSize, group.MaxSize)
	}
	distinct(r, "preferred_topology", "label", group.PreferredTopology, func(label string) string { return label })
	if i := slices.Index(group.PreferredTopology, group.RequiredTopology); i >= 0 {
		r.fail(index("preferred_topology", i), "%s is required already; prefer only narrower domains", quote(group.RequiredTopology))
	}
	if group.StopOnLoss && group.ReplaceTimeout != 0 {
		r.fail("replace_timeout", "is set, but a group whose on_loss is STOP replaces no member; remove one of the two")
	}
	// Members must agree, and one that spells out the default agrees with one that does not.
	if group.ReplaceTimeout == model.DefaultReplaceTimeout {
		group.ReplaceTimeout = 0
	}
	return group
}

// GroupRefFromProto converts a group's name.
func GroupRefFromProto(ref *pb.GroupRef) (model.Key, *core.Error) {
	return read(ref, func(r *reader, ref *pb.GroupRef) model.Key { return r.key(ref.GetNamespace(), ref.GetName()) })
}

func groupSpecToProto(g *model.GroupSpec) *pb.GroupSpec {
	if g == nil {
		return nil
	}
	spec := &pb.GroupSpec{
		Name:              g.Name,
		MinSize:           g.MinSize,
		MaxSize:           g.MaxSize,
		RequiredTopology:  g.RequiredTopology,
		PreferredTopology: slices.Clone(g.PreferredTopology),
		OnLoss:            pb.LossPolicy_LOSS_POLICY_REPLACE,
		ReplaceTimeout:    durationToProto(g.ReplaceTimeout),
	}
	if g.StopOnLoss {
		spec.OnLoss = pb.LossPolicy_LOSS_POLICY_STOP
	}
	return spec
}

// GroupToProto returns a group and how it stands.
func GroupToProto(status model.GroupStatus) *pb.Group {
	return &pb.Group{
		Namespace: status.Namespace,
		Spec:      groupSpecToProto(status.Spec),
		Queue:     cmp.Or(status.Queue, model.DefaultQueue),
		State:     pb.GroupState(status.State) + pb.GroupState_GROUP_STATE_PENDING,
		Members:   int32(status.Members),
		Placed:    int32(status.Placed),
		Domain:    status.Domain.Map(),
	}
}

func groupFitToProto(fit *model.GroupFit) *pb.GroupFit {
	if fit == nil {
		return nil
	}
	return &pb.GroupFit{Name: fit.Name, Needed: int32(fit.Needed), Waiting: int32(fit.Waiting), Fitting: int32(fit.Fitting)}
}
