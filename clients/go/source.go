package berth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/batches"
)

const (
	defaultMaxUnacknowledged = 50_000
	// maxItemBytes is beyond any valid item, and keeps a wrong one from ending the stream.
	maxItemBytes = batches.MaxRequestBytes / 2
)

// ErrSourceClosed is the error of a Source after Close.
var ErrSourceClosed = errors.New("the source is closed")

// SourceConfig says how to keep a source in step.
type SourceConfig struct {
	// Name is the source's. Empty means that of WithSource.
	Name string
	// List returns all the nodes and pods that the source has now, with every change that has been
	// given to the Source so far. It is never called twice at once. Required.
	List func(context.Context) (*pb.Listing, error)
	// Interval is the time between resyncs. Zero means only on connecting.
	Interval time.Duration
	// IgnorePlacements says that List knows which pods should exist, but not where they run.
	IgnorePlacements bool
	// MaxUnacknowledged is how many changes may be on their way before Send waits. Zero means 50,000.
	MaxUnacknowledged int

	// OnResync hears what each resync found. The error is a refusal, or else that of List, when there
	// is no result. OnFailure hears of each change that the server refused. Either may be nil. They
	// are called one at a time and hold the Source up, so they must not call its methods.
	OnResync  func(*pb.ResyncResult, error)
	OnFailure func(*pb.StateItem, *Error)
}

// A Source keeps the cluster in step with one source's state. It streams changes in order, sends
// again those that a broken connection left in doubt, and resyncs after every connect. It is safe for
// concurrent use.
//
// A change may be applied twice, so name pods and nodes with their uids. A message that has been given
// to a Source, or returned by List, must not be altered.
type Source struct {
	client  *Client
	config  SourceConfig
	backlog backlog
	lister  lister

	// ctx ends when the Source must stop, and done is closed when it has.
	ctx  context.Context
	stop context.CancelCauseFunc
	done chan struct{}
}

// StartSource begins to keep a source in step, which ends any other stream of that source. While the
// server is unavailable it keeps trying. It stops for good when ctx ends, it or the client is closed,
// or the server refuses the stream, as it does with STREAM_REPLACED when a newer one has opened.
func (c *Client) StartSource(ctx context.Context, config SourceConfig) (*Source, error) {
	switch {
	case config.List == nil:
		return nil, errors.New("SourceConfig.List is nil; give a function that lists the source's state")
	case config.Interval < 0 || config.MaxUnacknowledged < 0:
		return nil, errors.New("SourceConfig.Interval or MaxUnacknowledged is negative; give zero for the default")
	}
	s := &Source{
		client: c, config: config, done: make(chan struct{}), lister: lister{list: config.List, patience: leastPatience},
		backlog: backlog{limit: cmp.Or(config.MaxUnacknowledged, defaultMaxUnacknowledged), changed: make(chan struct{})},
	}
	s.ctx, s.stop = context.WithCancelCause(ctx)
	go s.run()
	return s, nil
}

func (s *Source) run() {
	defer close(s.done)
	var backoff pauses
	for s.ctx.Err() == nil {
		link := &link{Source: s}
		err := link.run(s.ctx)
		if !isBreak(err) {
			s.stop(err)
		}
		if link.resynced {
			backoff = pauses{}
		}
		_ = s.client.retries.pause(s.ctx, err, backoff.next(err)) // its only error ends the loop
	}
}

// Send queues changes, and waits only while too many are unacknowledged. If it gives up waiting, the
// first of them may have been queued.
func (s *Source) Send(ctx context.Context, items ...*pb.StateItem) error {
	var encoded []byte
	for i, item := range items {
		var err error
		if encoded, err = (proto.MarshalOptions{}).MarshalAppend(encoded[:0], item); err != nil {
			return fmt.Errorf("change %d cannot be encoded, so none was sent: %w", i, err)
		}
		if len(encoded) > maxItemBytes {
			return fmt.Errorf("change %d takes %d bytes, so none was sent; shorten it to fit in %d", i, len(encoded), maxItemBytes)
		}
	}
	return s.while(ctx, func(ctx context.Context) error { return s.backlog.add(ctx, items) })
}

// Flush waits until every change that was queued before it is durable, or has been given to OnFailure.
func (s *Source) Flush(ctx context.Context) error { return s.while(ctx, s.backlog.flush) }

// while calls wait with a context that also ends when the Source stops.
func (s *Source) while(ctx context.Context, wait func(context.Context) error) error {
	if err := s.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.ctx, func() { cancel(s.Err()) })()
	return wait(ctx)
}

// Done is closed when the Source has stopped for good.
func (s *Source) Done() <-chan struct{} { return s.done }

// Err returns why the Source has stopped, or nil if it has not. See Reason.
func (s *Source) Err() error { return context.Cause(s.ctx) }

// Close stops the Source. Changes that were not flushed may or may not have been applied.
func (s *Source) Close() {
	s.stop(ErrSourceClosed)
	<-s.done
}

// RegisterNodes sends nodes that are new, or have changed.
func (s *Source) RegisterNodes(ctx context.Context, nodes ...*pb.NodeSpec) error {
	return sendEach(ctx, s, nodes, func(item *pb.StateItem, node *pb.NodeSpec) {
		item.Item = &pb.StateItem_RegisterNode{RegisterNode: node}
	})
}

// RemoveNodes sends that nodes are gone.
func (s *Source) RemoveNodes(ctx context.Context, nodes ...*pb.NodeRef) error {
	return sendEach(ctx, s, nodes, func(item *pb.StateItem, node *pb.NodeRef) {
		item.Item = &pb.StateItem_RemoveNode{RemoveNode: &pb.NodeRemoval{Node: node}}
	})
}

// Submit sends new pods. It makes no uids, since List must give the same ones.
func (s *Source) Submit(ctx context.Context, pods ...*pb.PodSpec) error {
	return sendEach(ctx, s, pods, func(item *pb.StateItem, pod *pb.PodSpec) {
		item.Item = &pb.StateItem_SubmitPod{SubmitPod: pod}
	})
}

// Report sends what became of assignments.
func (s *Source) Report(ctx context.Context, reports ...*pb.PodReport) error {
	return sendEach(ctx, s, reports, func(item *pb.StateItem, report *pb.PodReport) {
		item.Item = &pb.StateItem_ReportPod{ReportPod: report}
	})
}

// Release sends that pods are gone.
func (s *Source) Release(ctx context.Context, pods ...*pb.PodRef) error {
	return sendEach(ctx, s, pods, func(item *pb.StateItem, pod *pb.PodRef) {
		item.Item = &pb.StateItem_ReleasePod{ReleasePod: &pb.PodRelease{Pod: pod}}
	})
}

func sendEach[Change any](ctx context.Context, s *Source, changes []Change, wrap func(*pb.StateItem, Change)) error {
	items := make([]*pb.StateItem, len(changes))
	for i, change := range changes {
		items[i] = &pb.StateItem{}
		wrap(items[i], change)
	}
	return s.Send(ctx, items...)
}
