package berth

import (
	"context"
	"errors"
	"io"
	"iter"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// Update is a whole snapshot or some whole changes. One with neither only moves the cursor on.
type Update struct {
	// Events are the pods' new states, in order.
	Events []*pb.PlacementEvent
	// Snapshot says that the events replace all that the watcher knew.
	Snapshot bool
	// Reset says why a watch that had a cursor needed a snapshot.
	Reset pb.ResetReason
	// Cursor resumes a watch with the same filter after this update.
	Cursor string
	// Revision is the revision that the watcher has now seen.
	Revision int64
}

// Watch yields the placements of the pods that a filter picks; nil picks all. Without a cursor it
// begins with a snapshot, and with one it goes on from there.
//
// While the server is unavailable it keeps trying, and then resumes with no gap or repeat. It ends
// with an error when ctx ends, the client is closed, or the server refuses the watch.
func (c *Client) Watch(ctx context.Context, filter *pb.PodFilter, cursor string) iter.Seq2[Update, error] {
	return func(yield func(Update, error) bool) {
		var pause pauses
		for at := cursor; ; {
			err := c.follow(ctx, &pb.WatchPlacementsRequest{Filter: filter, Cursor: at}, func(update Update) bool {
				at, pause = update.Cursor, pauses{}
				return yield(update, nil)
			})
			if err == nil {
				return
			}
			// The server never ends a watch without an error, but a proxy may.
			if status.Code(err) == codes.Unavailable || errors.Is(err, io.EOF) {
				err = pause.wait(ctx)
			}
			if err != nil {
				yield(Update{}, err)
				return
			}
		}
	}
}

// follow reads one stream until it breaks, or until deliver declines more, when it returns nil. An
// update that a break leaves unfinished is dropped: the next stream sends it again.
func (c *Client) follow(ctx context.Context, request *pb.WatchPlacementsRequest, deliver func(Update) bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.Placements.WatchPlacements(ctx, request)
	if err != nil {
		return err
	}
	var update Update
	for {
		message, err := stream.Recv()
		if err != nil {
			return err
		}
		update.Events = append(update.Events, message.GetEvents()...)
		update.Snapshot = update.Snapshot || message.GetSnapshot()
		if reason := message.GetResetReason(); reason != pb.ResetReason_RESET_REASON_UNSPECIFIED {
			update.Reset = reason
		}
		if message.GetCursor() == "" {
			continue
		}
		update.Cursor, update.Revision = message.GetCursor(), message.GetRevision()
		if !deliver(update) {
			return nil
		}
		update = Update{}
	}
}
