package api

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/watch"
)

// A subject is what one call watches: the pods or the nodes that its filter picks.
type subject[Event proto.Message] interface {
	// Digest is the filter's.
	Digest() uint64
	// podsOn is the node whose pods are all that it picks from, if there is one.
	podsOn() string
	addAll(*engine.View, *unitWriter[Event]) error
	addChanges(*watch.Entry, *unitWriter[Event]) error
	send(message[Event]) error
}

// A watcher is one call of WatchPlacements or WatchNodes.
type watcher[Event proto.Message] struct {
	feed    engine.Feed
	subject subject[Event]
	out     unitWriter[Event]
	at      watch.Cursor // how far the log has been read
	said    int64        // the revision of the last cursor that was sent
}

type watchRequest interface {
	request
	GetCursor() string
}

// runWatch serves a watch until it fails.
func runWatch[Event proto.Message](ctx context.Context, clusters Clusters, r watchRequest, subject subject[Event], quiet time.Duration) error {
	e, err := clusters.engineFor(r)
	if err != nil {
		return err
	}
	feed, err := e.Feed(ctx)
	if err != nil {
		return unanswered(err)
	}
	w := &watcher[Event]{
		feed: feed, subject: subject, out: unitWriter[Event]{ctx: ctx, send: subject.send},
		at: watch.Cursor{Log: feed.LogID, Filter: subject.Digest()},
	}
	follower := feed.Log.Follow(subject.podsOn())
	defer follower.Leave()
	if err := w.begin(r.GetCursor()); err != nil {
		return err
	}
	return w.follow(ctx, follower, quiet)
}

// begin sends a snapshot or, to a caller that can resume, a checkpoint that says so.
func (w *watcher[Event]) begin(text string) error {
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

func (w *watcher[Event]) snapshot(reason pb.ResetReason) error {
	view, err := w.feed.View(w.out.ctx)
	if err != nil {
		return unanswered(err)
	}
	w.out.beginSnapshot(reason)
	if err := w.subject.addAll(view, &w.out); err != nil {
		return err
	}
	w.at.Revision, w.at.Epoch = view.Revision(), view.Epoch()
	return w.endUnit()
}

func (w *watcher[Event]) follow(ctx context.Context, follower *watch.Follower, quiet time.Duration) error {
	ticker := time.NewTicker(quiet)
	defer ticker.Stop()
	var buffer []watch.Entry
	for checkpoint := false; ; {
		entries, ok := follower.Read(w.at.Revision, buffer)
		var err error
		if ok {
			err = w.send(entries, checkpoint)
		} else {
			err = w.snapshot(pb.ResetReason_RESET_REASON_CURSOR_TOO_OLD)
		}
		if err != nil {
			return err
		}
		follower.Sent()
		clear(entries)
		buffer, checkpoint = entries[:0], false

		select {
		case <-follower.Wake():
		case <-ticker.C:
			checkpoint = time.Since(w.out.lastSent) >= quiet/2
		case <-w.feed.Ended:
			return unanswered(engine.ErrUnavailable)
		case <-ctx.Done():
			return unanswered(context.Cause(ctx))
		}
	}
}

// send sends what the filter picks from some revisions, as one unit. If that is nothing, it sends a
// checkpoint only if one is asked for or due.
func (w *watcher[Event]) send(entries []watch.Entry, checkpoint bool) error {
	for i := range entries {
		entry := &entries[i]
		if err := w.subject.addChanges(entry, &w.out); err != nil {
			return err
		}
		w.at.Revision, w.at.Epoch = entry.Revision, entry.Epoch
	}
	if checkpoint || w.out.hasEvents() || w.feed.Log.Lapped(w.said) {
		return w.endUnit()
	}
	return nil
}

func (w *watcher[Event]) endUnit() error {
	w.said = w.at.Revision
	return w.out.end(w.at)
}
