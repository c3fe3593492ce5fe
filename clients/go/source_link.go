package berth

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/batches"
)

// A resync that is worth trying again is tried after a delay that doubles between these.
const (
	firstResyncDelay   = 250 * time.Millisecond
	longestResyncDelay = time.Minute
)

// A link is a Source's life on one stream.
//
// A listing must never undo a change. So a resync first has all earlier changes acknowledged, and
// keeps later ones back until its commit. Leaving those to since_revision would not do: a change that
// finds nothing to alter, as when berth has drifted, leaves no revision for the server to go by.
type link struct {
	*Source
	stream *stateStream
	// answers has the acknowledgements of settle's message and of commits.
	answers chan *pb.StreamStateResponse

	// These are the sender's.
	sent        int64 // how many of the backlog's changes
	resynced    bool
	resyncDelay time.Duration

	mu      sync.Mutex
	flights []flight // oldest first
}

// A flight is a message of changes that is not yet acknowledged. Only that of settle has none.
type flight struct {
	sequence int64
	items    []*pb.StateItem
}

// run returns why the stream ended.
func (l *link) run(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	if l.stream, _, err = l.client.openStream(ctx, &pb.OpenStream{Source: l.config.Name}); err != nil {
		return err
	}
	l.answers = make(chan *pb.StreamStateResponse, 1)
	group.Go(func() error { return l.receive(ctx) })
	group.Go(func() error { return l.send(ctx) })
	return group.Wait()
}

func (l *link) send(ctx context.Context) error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		changed, err := l.sendChanges()
		if err != nil {
			return err
		}
		due := timer.C
		if l.lister.busy != nil {
			due = nil
		}
		select {
		case <-changed:
		case <-l.lister.busy:
			l.lister.busy = nil
		case <-due:
			next, err := l.resync(ctx)
			if err != nil {
				return err
			}
			if next > 0 {
				timer.Reset(next)
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// sendChanges returns a channel that is closed when there may be more to send.
func (l *link) sendChanges() (<-chan struct{}, error) {
	items, count, changed := l.backlog.unsent(l.sent)
	l.sent = count
	for batch := range batches.Of(items) {
		if err := l.sendItems(batch); err != nil {
			return nil, err
		}
	}
	return changed, nil
}

func (l *link) sendItems(items []*pb.StateItem) error {
	l.mu.Lock()
	l.flights = append(l.flights, flight{l.stream.sequence, items})
	l.mu.Unlock()
	return l.stream.send(&pb.StreamStateRequest{Message: &pb.StreamStateRequest_Items{Items: &pb.StateItems{Items: items}}})
}

// resync returns the time until the next, or zero if there is none. Its error is the stream's.
func (l *link) resync(ctx context.Context) (next time.Duration, err error) {
	revision, err := l.settle(ctx)
	if err != nil {
		return 0, err
	}
	listing, err := l.lister.take(ctx, l.backlog.holdsUpCallers)
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	} else if err != nil {
		return l.conclude(nil, err), nil
	}
	if err := l.stream.sendListing(&pb.ResyncOptions{SinceRevision: revision, IgnorePlacements: l.config.IgnorePlacements}, listing); err != nil {
		return 0, err
	}
	answer, err := l.answer(ctx)
	if err != nil {
		return 0, err
	}
	l.resynced = true
	return l.conclude(answer.GetResync(), ResultError(answer.GetResync())), nil
}

// conclude tells the user how a resync went, and returns as resync does. A listing that was itself at
// fault is not taken again at once, as it would be the same.
func (l *link) conclude(result *pb.ResyncResult, err error) (next time.Duration) {
	if l.config.OnResync != nil {
		l.config.OnResync(result, err)
	}
	reason := result.GetError().GetReason()
	if result != nil && reason != pb.ErrorReason_ERROR_REASON_REVISION_TOO_OLD && reason != pb.ErrorReason_ERROR_REASON_LIMIT_REACHED {
		l.resyncDelay = 0
		return l.config.Interval
	}
	l.resyncDelay = min(max(2*l.resyncDelay, firstResyncDelay), longestResyncDelay)
	return l.resyncDelay
}

// settle returns a fresh revision, by which all the changes so far are durable.
func (l *link) settle(ctx context.Context) (revision int64, err error) {
	if _, err := l.sendChanges(); err != nil {
		return 0, err
	}
	if err := l.sendItems(nil); err != nil {
		return 0, err
	}
	answer, err := l.answer(ctx)
	return answer.GetRevision(), err
}

func (l *link) answer(ctx context.Context) (*pb.StreamStateResponse, error) {
	select {
	case answer := <-l.answers:
		return answer, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (l *link) receive(ctx context.Context) error {
	for {
		ack, err := l.stream.Recv()
		if err != nil {
			return err
		}
		awaited, failures := ack.GetResync() != nil, ack.GetFailures()
		for _, f := range l.land(ack.GetSequence()) {
			for ; len(failures) > 0 && failures[0].GetSequence() == f.sequence; failures = failures[1:] {
				if err := l.fail(f, failures[0]); err != nil {
					return err
				}
			}
			l.backlog.acknowledge(len(f.items))
			awaited = awaited || len(f.items) == 0
		}
		if awaited {
			select {
			case l.answers <- ack:
			case <-ctx.Done():
			}
		}
	}
}

// land removes and returns the flights up to a message.
func (l *link) land(sequence int64) (landed []flight) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for ; len(l.flights) > 0 && l.flights[0].sequence <= sequence; l.flights = l.flights[1:] {
		landed, l.flights[0] = append(landed, l.flights[0]), flight{}
	}
	return landed
}

func (l *link) fail(f flight, failure *pb.ItemFailure) error {
	index := int(failure.GetIndex())
	if index < 0 || index >= len(f.items) {
		return status.Errorf(codes.Internal, "the server refused item %d of a message of %d", index, len(f.items))
	}
	if l.config.OnFailure != nil {
		l.config.OnFailure(f.items[index], itemError(failure.GetError()))
	}
	return nil
}
