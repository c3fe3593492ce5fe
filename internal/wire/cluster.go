package wire

import (
	"cmp"
	"math"
	"regexp"
	"slices"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// A cluster's name goes into the names of files, keys and metrics.
var clusterName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}$`)

// CheckClusterName refuses a name that no cluster may have.
func CheckClusterName(field, name string) *core.Error {
	var r reader
	if !clusterName.MatchString(name) {
		r.fail(field, "%s cannot name a cluster; use 1 to 63 lower-case letters, digits and hyphens, with no hyphen first", quote(name))
	}
	return r.err
}

// SettingsUpdateFromProto converts the settings that are set. Nil changes nothing.
func SettingsUpdateFromProto(settings *pb.ClusterSettings) (core.SettingsUpdate, *core.Error) {
	return read(settings, readSettingsUpdate)
}

func readSettingsUpdate(r *reader, s *pb.ClusterSettings) core.SettingsUpdate {
	var update core.SettingsUpdate
	if s == nil {
		return update
	}
	if s.Profile != nil {
		update.Profile = new(cmp.Or(r.optionalName("profile", s.GetProfile()), model.ProfileSpread))
	}
	if s.AutoConfirm != nil {
		update.AutoConfirm = new(s.GetAutoConfirm())
	}
	if s.ConfirmTimeout != nil {
		update.ConfirmTimeout = new(r.duration("confirm_timeout", s.GetConfirmTimeout(), MinConfirmTimeout, MaxConfirmTimeout))
	}
	if s.MaxAttempts != nil {
		update.MaxAttempts = new(between(r, "max_attempts", s.GetMaxAttempts(), 1, MaxAttempts))
	}
	if s.PausePlacements != nil {
		update.PausePlacements = new(s.GetPausePlacements())
	}
	if s.PauseEvictions != nil {
		update.PauseEvictions = new(s.GetPauseEvictions())
	}
	if s.MaxUnconfirmed != nil {
		update.MaxUnconfirmed = new(notNegative(r, "max_unconfirmed", s.GetMaxUnconfirmed()))
	}
	if s.HeartbeatTimeout != nil {
		update.HeartbeatTimeout = new(r.duration("heartbeat_timeout", s.GetHeartbeatTimeout(), MinHeartbeatTimeout, MaxHeartbeatTimeout))
	}
	if s.SilenceToleration != nil {
		update.SilenceToleration = new(r.duration("silence_toleration", s.GetSilenceToleration(), 0, MaxPeriod))
	}
	if s.StarvationTimeout != nil {
		update.StarvationTimeout = new(r.duration("starvation_timeout", s.GetStarvationTimeout(), 0, MaxPeriod))
	}
	if s.RequireSync != nil {
		update.RequireSync = new(r.nameSet("require_sync.sources", s.GetRequireSync().GetSources(), MaxSources))
	}
	if s.MaxRemovalPercent != nil {
		update.MaxRemovalPercent = new(between(r, "max_removal_percent", s.GetMaxRemovalPercent(), 0, 100))
	}
	if s.MaxNodes != nil {
		update.MaxNodes = new(notNegative(r, "max_nodes", s.GetMaxNodes()))
	}
	if s.MaxPods != nil {
		update.MaxPods = new(notNegative(r, "max_pods", s.GetMaxPods()))
	}
	if s.MaxItemsPerSecond != nil {
		update.MaxItemsPerSecond = new(notNegative(r, "max_items_per_second", s.GetMaxItemsPerSecond()))
	}
	if s.MaxStreams != nil {
		update.MaxStreams = new(notNegative(r, "max_streams", s.GetMaxStreams()))
	}
	if s.Overcommit != nil {
		update.Overcommit = new(model.Resources(sorted(r, "overcommit.ratios", s.GetOvercommit().GetRatios(), MaxResources, readRatio)))
	}
	if s.Resources != nil {
		update.Resources = new(r.clusterResources("resources.amounts", s.GetResources().GetAmounts()))
	}
	if s.PodRanges != nil {
		update.PodRanges = new(nested(r, "pod_ranges", s.GetPodRanges(), readPodRanges))
	}
	return update
}

// clusterResources refuses the names that a queue or a quota could not tell from those of nodes' own.
func (r *reader) clusterResources(field string, m map[string]string) model.Resources {
	resources := r.resources(field, m)
	for _, name := range []string{model.CPU, model.Memory, model.Pods, model.EphemeralStorage, model.GPU} {
		if _, listed := resources.Get(name); listed {
			r.fail(join(field, name), "belongs to nodes; give what belongs to the cluster a name of its own")
		}
	}
	return resources
}

// ratioScale turns an overcommit ratio into the model's thousandths.
const ratioScale = 1000

func readRatio(r *reader, resource string, ratio float64) model.Resource {
	return model.Resource{Name: resource, Amount: int64(math.Round(between(r, "", ratio, MinOvercommit, MaxOvercommit) * ratioScale))}
}

func ratioToProto(ratio model.Resource) (string, float64) {
	return ratio.Name, float64(ratio.Amount) / ratioScale
}

// SettingsToProto returns the settings with every field set.
func SettingsToProto(s model.Settings) *pb.ClusterSettings {
	return &pb.ClusterSettings{
		Profile:           &s.Profile,
		AutoConfirm:       &s.AutoConfirm,
		ConfirmTimeout:    durationpb.New(s.ConfirmTimeout),
		MaxAttempts:       &s.MaxAttempts,
		PausePlacements:   &s.PausePlacements,
		PauseEvictions:    &s.PauseEvictions,
		MaxUnconfirmed:    &s.MaxUnconfirmed,
		HeartbeatTimeout:  durationpb.New(s.HeartbeatTimeout),
		SilenceToleration: durationpb.New(s.SilenceToleration),
		StarvationTimeout: durationpb.New(s.StarvationTimeout),
		RequireSync:       &pb.SourceList{Sources: slices.Clone(s.RequireSync)},
		MaxRemovalPercent: &s.MaxRemovalPercent,
		MaxNodes:          &s.MaxNodes,
		MaxPods:           &s.MaxPods,
		MaxItemsPerSecond: &s.MaxItemsPerSecond,
		MaxStreams:        &s.MaxStreams,
		Overcommit:        &pb.Overcommit{Ratios: toMap(s.Overcommit, ratioToProto)},
		Resources:         &pb.ClusterResources{Amounts: resourcesToProto(s.Resources)},
		PodRanges:         &pb.PodRanges{Ranges: each(s.PodRanges, podRangeToProto)},
	}
}

// NamespaceFromProto converts a namespace.
func NamespaceFromProto(namespace *pb.Namespace) (*model.Namespace, *core.Error) {
	return read(namespace, readNamespace)
}

func readNamespace(r *reader, n *pb.Namespace) *model.Namespace {
	namespace := &model.Namespace{
		Name:   r.keyPart("name", n.GetName()),
		Labels: r.labels("labels", n.GetLabels()),
		Quota:  r.resources("quota", n.GetQuota()),
	}
	r.checkImplied("name", namespace.Name, namespace.Labels, model.LabelNamespaceName)
	return namespace
}

// NamespaceToProto returns what was set for a namespace.
func NamespaceToProto(namespace *model.Namespace) *pb.Namespace {
	return &pb.Namespace{Name: namespace.Name, Labels: namespace.Labels.Map(), Quota: resourcesToProto(namespace.Quota)}
}
