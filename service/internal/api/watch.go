package api

import (
	"context"
	"time"

	"github.com/berth-scheduler/berth/core/model"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/watch"
)

// checkpointsPerWindow keeps the cursor of a watcher whose pods are idle, in a cluster that is not,
// well inside the window.
const checkpointsPerWindow = 8

type placementService struct {
	pb.UnimplementedPlacementServiceServer
	clusters Clusters
	quiet    time.Duration
}

// A watcher is one call of WatchPlacements.
type watcher struct {
	feed   engine.Feed
	filter *watch.Filter
	out    unitWriter
	// at is how far the log has been read, and unsaid how much of that since a cursor was sent.
	at     watch.Cursor
	unsaid watch.Window
}

func (h *placementService) WatchPlacements(r *pb.WatchPlacementsRequest, stream pb.PlacementService_WatchPlacementsServer) error {
	filter, err := readFilter(r.GetFilter())
	if err != nil {
		return err
	}
	e, err := h.clusters.engineFor(r)
	if err != nil {
		return err
	}
	feed, err := e.Feed()
	if err != nil {
		return unanswered(err)
	}
	w := &watcher{feed: feed, filter: filter, out: unitWriter{stream: stream}, at: watch.Cursor{Log: feed.LogID, Filter: filter.Digest()}}
	if err := w.begin(r.GetCursor()); err != nil {
		return err
	}
	return w.follow(stream.Context(), h.quiet)
}

// begin sends a snapshot or, to a caller that can resume, a checkpoint that says so.
func (w *watcher) begin(text string) error {
	if text == "" {
		return w.snapshot(pb.ResetReason_RESET_REASON_UNSPECIFIED)
	}
	cursor, ok := watch.ParseCursor(text)
	switch {
	case !ok:
		return invalid("cursor", "is not one that a watch gave; send it unchanged, or send none to get a snapshot")
	case cursor.Filter != w.at.Filter:
		return invalid("cursor", "is from a watch with another filter; use that filter, or send no cursor to get a snapshot")
	case cursor.Log != w.at.Log || w.feed.Log.Diverges(cursor.Revision, cursor.Epoch):
		return w.snapshot(pb.ResetReason_RESET_REASON_OTHER_LOG)
	}
	if cursor.Revision < w.feed.Log.Floor() {
		return w.snapshot(pb.ResetReason_RESET_REASON_CURSOR_TOO_OLD)
	}
	w.at = cursor
	return w.endUnit()
}

func (w *watcher) snapshot(reason pb.ResetReason) error {
	view := w.feed.View()
	w.out.beginSnapshot(reason)
	for pod := range view.Pods(w.filter.Namespace, model.Key{}) {
		if !w.filter.Matches(pod) {
			continue
		}
		if err := w.out.add(pod, pb.RemovalReason_REMOVAL_REASON_UNSPECIFIED, ""); err != nil {
			return err
		}
	}
	w.at.Revision, w.at.Epoch = view.Revision(), view.Epoch()
	return w.endUnit()
}

func (w *watcher) follow(ctx context.Context, quiet time.Duration) error {
	ticker := time.NewTicker(quiet)
	defer ticker.Stop()
	var buffer []watch.Entry
	for {
		entries, wake, ok := w.feed.Log.Read(w.at.Revision, buffer)
		var err error
		if ok {
			err = w.send(entries)
		} else {
			err = w.snapshot(pb.ResetReason_RESET_REASON_CURSOR_TOO_OLD)
		}
		if err != nil {
			return err
		}
		if !ok || len(entries) > 0 {
			wake = atOnce // there may be more to read
		}
		clear(entries)
		buffer = entries[:0]

		select {
		case <-wake:
		case <-ticker.C:
			if time.Since(w.out.lastSent) >= quiet/2 {
				if err := w.endUnit(); err != nil {
					return err
				}
			}
		case <-w.feed.Ended:
			return unanswered(engine.ErrUnavailable)
		case <-ctx.Done():
			return unanswered(context.Cause(ctx))
		}
	}
}

var atOnce = func() <-chan struct{} {
	closed := make(chan struct{})
	close(closed)
	return closed
}()

// send sends what the filter picks from some revisions, as one unit.
func (w *watcher) send(entries []watch.Entry) error {
	picked := false
	for _, entry := range entries {
		for i := range entry.Pods {
			change := &entry.Pods[i]
			effect := w.filter.Effect(change)
			if effect == watch.Unseen {
				continue
			}
			picked = true
			if err := w.out.add(change.After, removalReason(effect, change.Removal), change.Message); err != nil {
				return err
			}
		}
		w.at.Revision, w.at.Epoch = entry.Revision, entry.Epoch
		w.unsaid.Changes += entry.Weight()
		w.unsaid.Bytes += entry.Bytes
	}
	window := w.feed.Log.Window()
	if picked || w.unsaid.Changes > window.Changes/checkpointsPerWindow || w.unsaid.Bytes > window.Bytes/checkpointsPerWindow {
		return w.endUnit()
	}
	return nil
}

func (w *watcher) endUnit() error {
	w.unsaid = watch.Window{}
	return w.out.end(w.at)
}
