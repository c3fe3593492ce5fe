package api

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/watch"
)

// unitEvents are enough to end a unit for, though there is more to read.
const unitEvents = 100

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
	at      watch.Cursor   // how far the log has been read
	said    int64          // the revision of the last cursor that was sent
	entries []*watch.Entry // a buffer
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
	view, err := w.feed.ViewFor(w.out.ctx, w.subject.podsOn())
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
	for checkpoint := false; ; {
		if err := w.catchUp(follower); err != nil {
			return err
		}
		if checkpoint || w.out.events > 0 || w.feed.Log.Lapped(w.said) {
			if err := w.endUnit(); err != nil {
				return err
			}
		}
		follower.Sent()

		select {
		case <-follower.Wake():
			follower.AwaitTurn(ctx)
			checkpoint = false
		case <-ticker.C:
			checkpoint = time.Since(w.out.lastSent) >= quiet/2
		case <-w.feed.Ended:
			return unanswered(engine.ErrUnavailable)
		case <-ctx.Done():
			return unanswered(context.Cause(ctx))
		}
	}
}

// catchUp reads to the end of the log, and leaves the last unit open.
func (w *watcher[Event]) catchUp(follower *watch.Follower) error {
	for {
		ok, err := w.read(follower)
		if err != nil || follower.CaughtUp() {
			return err
		}
		if w.out.events >= unitEvents || !ok && w.out.events > 0 || ok && w.feed.Log.Lapped(w.said) {
			err = w.endUnit()
		}
		if err == nil && !ok {
			err = w.snapshot(pb.ResetReason_RESET_REASON_CURSOR_TOO_OLD)
		}
		if err != nil {
			return err
		}
	}
}

// read adds to the unit what the filter picks from the next revisions, if the log still has them.
func (w *watcher[Event]) read(follower *watch.Follower) (ok bool, _ error) {
	w.entries, ok = follower.Read(w.at.Revision, w.entries[:0])
	defer clear(w.entries)
	for _, entry := range w.entries {
		if err := w.subject.addChanges(entry, &w.out); err != nil {
			return ok, err
		}
		w.at.Revision, w.at.Epoch = entry.Revision, entry.Epoch
	}
	return ok, nil
}

func (w *watcher[Event]) endUnit() error {
	w.said = w.at.Revision
	return w.out.end(w.at)
}
