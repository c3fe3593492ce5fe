package wire

import (
	"cmp"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/berth-scheduler/berth/core"
	"github.com/berth-scheduler/berth/core/model"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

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
	return update
}

// SettingsToProto returns the settings with every field set.
func SettingsToProto(s model.Settings) *pb.ClusterSettings {
	return &pb.ClusterSettings{
		Profile:        &s.Profile,
		AutoConfirm:    &s.AutoConfirm,
		ConfirmTimeout: durationpb.New(s.ConfirmTimeout),
		MaxAttempts:    &s.MaxAttempts,
	}
}

// NamespaceFromProto converts a namespace.
func NamespaceFromProto(namespace *pb.Namespace) (*model.Namespace, *core.Error) {
	return read(namespace, func(r *reader, n *pb.Namespace) *model.Namespace {
		converted := &model.Namespace{Name: r.keyPart("name", n.GetName()), Labels: r.labels("labels", n.GetLabels())}
		r.checkImplied("name", converted.Name, converted.Labels, model.LabelNamespaceName)
		return converted
	})
}

// NamespaceToProto returns a namespace.
func NamespaceToProto(namespace *model.Namespace) *pb.Namespace {
	return &pb.Namespace{Name: namespace.Name, Labels: namespace.Labels.Map()}
}
