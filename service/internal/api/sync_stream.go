package api

import (
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/rpc"
)

// A stateStream is one call of StreamState, once it is open. Three goroutines serve it:
//
//	inbox -> handler -> (the engine) -> acknowledger
//
// The handler converts and queues, and leaves both kinds of waiting for the caller to the others. So
// it can always return, which is the only way to end a call whose caller has stalled.
type stateStream struct {
	open        *pb.OpenStream
	writer      *engine.Stream
	acks        *acknowledger
	listingRoom *semaphore.Weighted
	resync      *resync // nil unless one has begun
}

func (h *syncService) StreamState(call pb.SyncService_StreamStateServer) error {
	ctx, cancel := context.WithCancel(call.Context())
	defer cancel()
	in := receive(ctx, call)
	first, err := in.next(ctx, 0)
	if errors.Is(err, io.EOF) || err == nil && first.GetOpen() == nil {
		return invalid("open", "must be the first message; send it with the source's name")
	} else if err != nil {
		return streamError(err, "")
	}
	s := &stateStream{open: first.GetOpen(), listingRoom: h.listingRoom}
	if refusal := wire.CheckName("source", s.open.GetSource()); refusal != nil {
		return refused("open", refusal)
	}
	e, err := h.clusters.engineFor(s.open)
	if err != nil {
		return err
	}
	claimed := s.open.GetSource()
	if s.open.GetReadOnly() {
		claimed = ""
	}
	var revision int64
	if s.writer, revision, err = e.OpenStream(ctx, claimed); err != nil {
		return streamError(err, claimed)
	}
	if err := call.Send(&pb.StreamStateResponse{Revision: revision}); err != nil {
		return err
	}
	s.acks = acknowledge(s.writer.Context(), call)

	// Whatever came before a bad message or the last is acknowledged first.
	ending := s.serve(s.acks.ctx, in)
	if err := s.acks.finish(); err != nil {
		return streamError(err, claimed)
	}
	return streamError(ending, claimed)
}

// streamError returns the status of a call that ended for this cause.
func streamError(cause error, source string) error {
	switch _, isStatus := status.FromError(cause); {
	case isStatus:
		return cause
	case errors.Is(cause, io.EOF):
		return nil
	case errors.Is(cause, engine.ErrReplaced):
		return rpc.Error(codes.Aborted, pb.ErrorReason_ERROR_REASON_STREAM_REPLACED,
			fmt.Sprintf("a newer stream has been opened for the source %q; leave the source to it, and do not reconnect", source))
	}
	return unanswered(cause)
}

func (s *stateStream) serve(ctx context.Context, in inbox) error {
	defer func() { s.resync.drop() }()
	for sequence := int64(1); ; sequence++ {
		message, err := in.next(ctx, sequence)
		if err == nil {
			err = s.handle(message)
		}
		if err != nil {
			return err
		}
	}
}

func (s *stateStream) handle(message *pb.StreamStateRequest) error {
	m := &queued{sequence: message.GetSequence(), cost: 1}
	switch body := message.GetMessage().(type) {
	case *pb.StreamStateRequest_Items:
		return s.write(m, body.Items)
	case *pb.StreamStateRequest_ResyncBegin:
		return s.begin(m, body.ResyncBegin)
	case *pb.StreamStateRequest_ResyncChunk:
		if s.resync == nil {
			return invalid("resync_chunk", "belongs to no resync; send resync_begin first")
		}
		s.resync.add(body.ResyncChunk)
		return s.queue(m, func(*core.Scheduler) {})
	case *pb.StreamStateRequest_ResyncCommit:
		return s.commit(m)
	case *pb.StreamStateRequest_Open:
		return invalid("open", "may only be the first message; use another stream for another source")
	}
	return invalid("message", "is missing from message %d; give items, or a step of a resync", m.sequence)
}

func (s *stateStream) write(m *queued, batch *pb.StateItems) error {
	items := batch.GetItems()
	switch {
	case len(items) > wire.MaxBatchItems:
		return invalid("items.items", "has %d items, and a message may have %d; split it into several", len(items), wire.MaxBatchItems)
	case len(items) > 0 && s.open.GetReadOnly():
		return invalid("items", "cannot be written on a read-only stream; open it without read_only")
	}
	commands := make([]wire.Command, len(items))
	m.cost, m.errors = costOf(batch, len(items)), make([]*core.Error, len(items))
	var groups wire.GroupCheck
	for i, item := range items {
		commands[i], m.errors[i] = wire.StateItemFromProto(item, s.open.GetSource(), &groups)
	}
	return s.queue(m, func(scheduler *core.Scheduler) {
		for i, command := range commands {
			if command != nil {
				m.errors[i] = command(scheduler)
			}
		}
	})
}

func (s *stateStream) begin(m *queued, options *pb.ResyncOptions) error {
	listing, refusal := wire.ResyncFromProto(options, s.open.GetSource())
	if refusal != nil {
		return refused("resync_begin", refusal)
	}
	if s.open.GetReadOnly() && !options.GetDryRun() {
		return invalid("resync_begin.dry_run", "must be set on a read-only stream; set it, or open the stream without read_only")
	}
	s.resync.drop()
	s.resync = &resync{listing: listing, room: s.listingRoom}
	return s.queue(m, func(*core.Scheduler) {})
}

// commit gives the resync the whole window, so that a stream holds one report at most, and waits for
// the writer, so that the listing counts against the server's room for as long as it is in memory.
func (s *stateStream) commit(m *queued) error {
	if s.resync == nil {
		return invalid("resync_commit", "belongs to no resync; send resync_begin first")
	}
	apply := s.resync.commit()
	m.cost = windowCost
	if err := s.queue(m, func(scheduler *core.Scheduler) { m.report = new(apply(scheduler)) }); err != nil {
		return err
	}
	_, err := m.receipt.Wait()
	s.resync.drop()
	s.resync = nil
	return err
}

func (s *stateStream) queue(m *queued, apply func(*core.Scheduler)) (err error) {
	if err := s.acks.makeRoom(m); err != nil {
		return err
	}
	if m.receipt, err = s.writer.Send(m.cost, apply); err == nil {
		s.acks.expect(m)
	}
	return err
}

// An inbox has a call's messages, decoded one ahead, and then the error that ended them.
type inbox <-chan arrival

type arrival struct {
	message *pb.StreamStateRequest
	err     error
}

func receive(ctx context.Context, call pb.SyncService_StreamStateServer) inbox {
	arrivals := make(chan arrival)
	go func() {
		for a := (arrival{}); a.err == nil; {
			a.message, a.err = call.Recv()
			select {
			case arrivals <- a:
			case <-ctx.Done():
				return
			}
		}
	}()
	return arrivals
}

func (in inbox) next(ctx context.Context, sequence int64) (*pb.StreamStateRequest, error) {
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case a := <-in:
		if got := a.message.GetSequence(); a.err == nil && got != sequence {
			return nil, invalid("sequence", "is %d, and must be %d; number each stream's messages from 0, with no gaps", got, sequence)
		}
		return a.message, a.err
	}
}
