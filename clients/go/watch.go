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
type Update[Event any] struct {
	// Events are the objects' new states, in order.
	Events []Event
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
// While the server is unavailable or overloaded it keeps trying, and then resumes with no gap or repeat. It ends
// with an error when ctx ends, the client is closed, or the server refuses the watch.
func (c *Client) Watch(ctx context.Context, filter *pb.PodFilter, cursor string) iter.Seq2[Update[*pb.PlacementEvent], error] {
	return watch(ctx, c.retries, cursor, func(ctx context.Context, at string) (watchStream[*pb.WatchPlacementsResponse], error) {
		return c.Placements.WatchPlacements(ctx, &pb.WatchPlacementsRequest{Filter: filter, Cursor: at})
	})
}

// WatchNodes yields the nodes that a selector picks, just as Watch yields placements.
func (c *Client) WatchNodes(ctx context.Context, selector *pb.LabelSelector, cursor string) iter.Seq2[Update[*pb.NodeEvent], error] {
	return watch(ctx, c.retries, cursor, func(ctx context.Context, at string) (watchStream[*pb.WatchNodesResponse], error) {
		return c.Nodes.WatchNodes(ctx, &pb.WatchNodesRequest{Selector: selector, Cursor: at})
	})
}

type watchMessage[Event any] interface {
	GetEvents() []Event
	GetSnapshot() bool
	GetResetReason() pb.ResetReason
	GetCursor() string
	GetRevision() int64
}

type watchStream[Message any] interface{ Recv() (Message, error) }

type watchOpener[Message any] func(ctx context.Context, cursor string) (watchStream[Message], error)

func watch[Message watchMessage[Event], Event any](ctx context.Context, policy retryPolicy, cursor string, open watchOpener[Message]) iter.Seq2[Update[Event], error] {
	return func(yield func(Update[Event], error) bool) {
		var backoff pauses
		for at := cursor; ; {
			err := follow(ctx, at, open, func(update Update[Event]) bool {
				at, backoff = update.Cursor, pauses{}
				return yield(update, nil)
			})
			if err == nil {
				return
			}
			if isBreak(err) {
				err = policy.pause(ctx, err, backoff.next(err))
			}
			if err != nil {
				yield(Update[Event]{}, err)
				return
			}
		}
	}
}

// isBreak reports whether a stream that ended so is worth opening again. The server never ends one
// without an error, but a proxy may.
func isBreak(err error) bool {
	return status.Code(err) == codes.Unavailable || errors.Is(err, io.EOF) || isOverload(err)
}

// follow reads one stream until it breaks, or until deliver declines more, when it returns nil. An
// update that a break leaves unfinished is dropped: the next stream sends it again.
func follow[Message watchMessage[Event], Event any](ctx context.Context, cursor string, open watchOpener[Message], deliver func(Update[Event]) bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := open(ctx, cursor)
	if err != nil {
		return err
	}
	var update Update[Event]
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
		update = Update[Event]{}
	}
}
