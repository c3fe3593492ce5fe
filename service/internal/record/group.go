package record

import (
	"time"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	pb "github.com/berth-scheduler/berth/service/internal/record/recordpb"
)

func encodeGroupChange(c core.Change[model.Group]) *pb.GroupChange {
	g := c.After
	if g == nil {
		return &pb.GroupChange{Namespace: c.Before.Namespace, Name: c.Before.Name, Removed: true}
	}
	return &pb.GroupChange{
		Namespace: g.Namespace, Name: g.Name, Formed: g.Formed, Stopping: g.Stopping, Stumped: g.Stumped,
		Finished: g.Finished, BrokenAt: int64(g.BrokenAt), Domain: each(g.Domain, encodeLabel),
	}
}

func decodeGroup(g *pb.GroupChange) (model.Key, *model.Group, error) {
	key := model.Key{Namespace: g.Namespace, Name: g.Name}
	if g.Removed {
		return key, nil, nil
	}
	return key, &model.Group{
		Key: key, Formed: g.Formed, Stopping: g.Stopping, Stumped: g.Stumped,
		Finished: g.Finished, BrokenAt: model.Time(g.BrokenAt), Domain: each(g.Domain, decodeLabel),
	}, nil
}

func encodeGroupSpec(g *model.GroupSpec) *pb.GroupSpec {
	if g == nil {
		return nil
	}
	return &pb.GroupSpec{
		Name: g.Name, MinSize: g.MinSize, MaxSize: g.MaxSize,
		RequiredTopology: g.RequiredTopology, PreferredTopology: g.PreferredTopology,
		StopOnLoss: g.StopOnLoss, ReplaceTimeout: int64(g.ReplaceTimeout),
	}
}

func decodeGroupSpec(g *pb.GroupSpec) *model.GroupSpec {
	if g == nil {
		return nil
	}
	return &model.GroupSpec{
		Name: g.Name, MinSize: g.MinSize, MaxSize: g.MaxSize,
		RequiredTopology: g.RequiredTopology, PreferredTopology: g.PreferredTopology,
		StopOnLoss: g.StopOnLoss, ReplaceTimeout: time.Duration(g.ReplaceTimeout),
	}
}
