package api

import (
	"context"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/history"
)

// historyOf returns the history of the pod that ref names: the holder of the name at some revision, which
// may be nil, or else one that had gone by then. It returns nil if there is neither.
func historyOf(ctx context.Context, e *engine.Engine, ref core.PodRef, holder *model.Pod, revision int64) (*pb.PodHistory, error) {
	feed, err := e.Feed(ctx)
	if err != nil {
		return nil, err
	}
	reader := history.NewReader(feed.Log, e.Settings())
	if holder != nil && (ref.UID == "" || ref.UID == holder.UID) {
		return reader.Of(holder), nil
	}
	return reader.OfGone(ref, revision), nil
}
