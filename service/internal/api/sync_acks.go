package api

import (
	"context"
	"errors"

	"golang.org/x/sync/semaphore"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/engine"
)

// The window bounds the messages that a stream has queued and not yet acknowledged. When it is full
// the stream is no longer read, and gRPC's flow control holds the sender back.
const (
	windowCost     = 4 * engine.MaxBatchCost
	windowMessages = 256
)

var errAllAcknowledged = errors.New("every message has been acknowledged")

// A queued message has been given to the writer. Its outcome may be read once its receipt says so.
type queued struct {
	sequence int64
	cost     int
	receipt  *engine.Receipt

	errors []*core.Error     // one for each item
	report *core.DriftReport // of a commit
}

func (m *queued) weight() int64 {
	return int64(min(max(m.cost, windowCost/windowMessages), windowCost))
}

// An acknowledger answers a stream's messages as they become durable.
type acknowledger struct {
	// ctx ends when the stream does, or nothing more can be acknowledged.
	ctx      context.Context
	window   *semaphore.Weighted
	expected chan *queued
}

func acknowledge(ctx context.Context, call pb.SyncService_StreamStateServer) *acknowledger {
	ctx, end := context.WithCancelCause(ctx)
	a := &acknowledger{ctx: ctx, window: semaphore.NewWeighted(windowCost), expected: make(chan *queued, windowMessages)}
	go func() { end(a.run(call)) }()
	return a
}

// makeRoom waits until the window can take a message.
func (a *acknowledger) makeRoom(m *queued) error {
	if a.window.Acquire(a.ctx, m.weight()) != nil {
		return context.Cause(a.ctx)
	}
	return nil
}

// expect takes a message that has room, and so never blocks.
func (a *acknowledger) expect(m *queued) { a.expected <- m }

// finish waits until all that is expected has been acknowledged, or the stream has ended.
func (a *acknowledger) finish() error {
	close(a.expected)
	<-a.ctx.Done()
	if cause := context.Cause(a.ctx); !errors.Is(cause, errAllAcknowledged) {
		return cause
	}
	return nil
}

// run answers with one reply all the messages that are durable together, as far as their failures fit.
// A commit fills the window, and so gets a reply of its own.
func (a *acknowledger) run(call pb.SyncService_StreamStateServer) error {
	m := a.await()
	for m != nil {
		reply, weight := &pb.StreamStateResponse{}, int64(0)
		for {
			if err := m.addTo(reply); err != nil {
				return err
			}
			weight += m.weight()
			if m = a.poll(); m == nil || !m.receipt.Ready() || len(reply.Failures)+len(m.errors) > wire.MaxBatchItems {
				break
			}
		}
		fit(reply.Failures, shortenError)
		if err := call.Send(reply); err != nil {
			return err
		}
		if a.window.Release(weight); m == nil {
			m = a.await()
		}
	}
	return errAllAcknowledged
}

// await returns the next message, or nil if there will be none.
func (a *acknowledger) await() *queued {
	select {
	case m := <-a.expected:
		return m
	case <-a.ctx.Done():
		return nil
	}
}

// poll returns the next message, or nil if there is none yet.
func (a *acknowledger) poll() *queued {
	select {
	case m := <-a.expected:
		return m
	default:
		return nil
	}
}

// addTo waits until the message is durable, and makes the reply say so.
func (m *queued) addTo(reply *pb.StreamStateResponse) (err error) {
	if reply.Revision, err = m.receipt.Wait(); err != nil {
		return err
	}
	reply.Sequence = m.sequence
	for i, refusal := range m.errors {
		if refusal != nil {
			reply.Failures = append(reply.Failures, &pb.ItemFailure{Sequence: m.sequence, Index: int32(i), Error: wire.ErrorToProto(refusal)})
		}
	}
	if m.report != nil {
		reply.Resync = wire.DriftReportToProto(m.report, maxReplyBytes)
	}
	return nil
}
