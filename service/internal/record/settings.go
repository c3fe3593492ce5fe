package record

import (
	"net/netip"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
	pb "github.com/berth-scheduler/berth/service/internal/record/recordpb"
)

func encodeSettings(s *model.Settings) *pb.Settings {
	if s == nil {
		return nil
	}
	return &pb.Settings{
		Profile:           s.Profile,
		AutoConfirm:       s.AutoConfirm,
		ConfirmTimeout:    int64(s.ConfirmTimeout),
		MaxAttempts:       s.MaxAttempts,
		MaxUnconfirmed:    s.MaxUnconfirmed,
		PausePlacements:   s.PausePlacements,
		PauseEvictions:    s.PauseEvictions,
		HeartbeatTimeout:  int64(s.HeartbeatTimeout),
		SilenceToleration: int64(s.SilenceToleration),
		StarvationTimeout: int64(s.StarvationTimeout),
		RequireSync:       s.RequireSync,
		Synced:            s.Synced,
		MaxRemovalPercent: s.MaxRemovalPercent,
		MaxNodes:          s.MaxNodes,
		MaxPods:           s.MaxPods,
		MaxItemsPerSecond: s.MaxItemsPerSecond,
		MaxStreams:        s.MaxStreams,
		Overcommit:        each(s.Overcommit, encodeResource),
		Resources:         each(s.Resources, encodeResource),
		PodRanges:         each(s.PodRanges, encodePodRange),
		Profiles:          each(s.Profiles, encodeProfile),
		Version:           s.Version,
	}
}

func decodeSettings(s *pb.Settings) (*model.Settings, error) {
	ranges, err := tryEach(s.PodRanges, decodePodRange)
	return &model.Settings{
		Profile:           s.Profile,
		AutoConfirm:       s.AutoConfirm,
		ConfirmTimeout:    time.Duration(s.ConfirmTimeout),
		MaxAttempts:       s.MaxAttempts,
		MaxUnconfirmed:    s.MaxUnconfirmed,
		PausePlacements:   s.PausePlacements,
		PauseEvictions:    s.PauseEvictions,
		HeartbeatTimeout:  time.Duration(s.HeartbeatTimeout),
		SilenceToleration: time.Duration(s.SilenceToleration),
		StarvationTimeout: time.Duration(s.StarvationTimeout),
		RequireSync:       s.RequireSync,
		Synced:            s.Synced,
		MaxRemovalPercent: s.MaxRemovalPercent,
		MaxNodes:          s.MaxNodes,
		MaxPods:           s.MaxPods,
		MaxItemsPerSecond: s.MaxItemsPerSecond,
		MaxStreams:        s.MaxStreams,
		Overcommit:        each(s.Overcommit, decodeResource),
		Resources:         each(s.Resources, decodeResource),
		PodRanges:         ranges,
		Profiles:          each(s.Profiles, decodeProfile),
		Version:           s.Version,
	}, err
}

func encodePodRange(r model.PodRange) *pb.PodRange {
	return &pb.PodRange{Prefix: encodePrefix(r.Prefix), NodeBits: r.NodeBits}
}

func decodePodRange(r *pb.PodRange) (model.PodRange, error) {
	prefix, err := decodePrefix(r.Prefix)
	return model.PodRange{Prefix: prefix, NodeBits: r.NodeBits}, err
}

func encodePrefix(prefix netip.Prefix) []byte {
	data, _ := prefix.MarshalBinary() // it never fails
	return data
}

func decodePrefix(data []byte) (prefix netip.Prefix, err error) {
	err = prefix.UnmarshalBinary(data)
	return prefix, err
}

func encodeProfile(p model.Profile) *pb.Profile {
	return &pb.Profile{
		Name: p.Name, Base: p.Base,
		Weights: each(p.Weights, func(w model.RuleWeight) *pb.RuleWeight { return &pb.RuleWeight{Rule: w.Rule, Weight: w.Weight} }),
		Numbers: each(p.Numbers, func(n model.NumberWeight) *pb.NumberWeight {
			return &pb.NumberWeight{Name: n.Name, Weight: n.Weight, Best: n.Best, Worst: n.Worst}
		}),
	}
}

func decodeProfile(p *pb.Profile) model.Profile {
	return model.Profile{
		Name: p.Name, Base: p.Base,
		Weights: each(p.Weights, func(w *pb.RuleWeight) model.RuleWeight { return model.RuleWeight{Rule: w.Rule, Weight: w.Weight} }),
		Numbers: each(p.Numbers, func(n *pb.NumberWeight) model.NumberWeight {
			return model.NumberWeight{Name: n.Name, Weight: n.Weight, Best: n.Best, Worst: n.Worst}
		}),
	}
}
