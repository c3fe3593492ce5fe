package engine

import (
	"context"
	"errors"
	"sync"

	"github.com/berth-scheduler/berth/internal/core"
)

// ErrReplaced means that a newer stream has been opened for the same source.
var ErrReplaced = errors.New("a newer stream has been opened for the source")

// A Stream gives the writer work in order, without waiting for each piece to be durable.
//
// What is done of it is always a prefix of what was sent. A stream belongs to one term, and the writer
// drops its work from the moment that it ends. It is also the writer that ends the older stream of a
// source, so none of that one's work can be done after the newer one has opened.
type Stream struct {
	term *term
	ctx  context.Context
	end  context.CancelCauseFunc
}

// OpenStream returns a stream that lasts no longer than ctx, and the durable revision at which it
// opened. It ends the older stream of the source, unless that is empty.
func (e *Engine) OpenStream(ctx context.Context, source string) (*Stream, int64, error) {
	s := &Stream{term: e.term.Load()}
	s.ctx, s.end = context.WithCancelCause(ctx)
	detach := context.AfterFunc(s.term.ctx, func() { s.end(ErrUnavailable) })
	context.AfterFunc(s.ctx, func() { detach() })

	var revision int64
	receipt, err := s.Send(1, func(*core.Scheduler) {
		if source != "" {
			s.term.sources.claim(source, s)
		}
	})
	if err == nil {
		revision, err = receipt.Wait()
	}
	if err != nil {
		s.end(err)
		return nil, 0, err
	}
	return s, revision, nil
}

// Context ends with the stream. Its cause says why.
func (s *Stream) Context() context.Context { return s.ctx }

// Send queues work for the writer. Its arguments are as in Work.
func (s *Stream) Send(cost int, apply func(*core.Scheduler)) (*Receipt, error) {
	r := &Receipt{stream: s}
	r.call = call{done: make(chan struct{}), Work: Work{Cost: cost, Apply: func(scheduler *core.Scheduler) {
		if r.applied = s.ctx.Err() == nil; r.applied {
			apply(scheduler)
		}
	}}}
	return r, s.term.send(s.ctx, &r.call)
}

// A Receipt stands for work that a stream has queued.
type Receipt struct {
	stream  *Stream
	call    call
	applied bool
}

// Ready reports whether the work has been seen through, so that Wait will not block.
func (r *Receipt) Ready() bool {
	select {
	case <-r.call.done:
		return true
	default:
		return false
	}
}

// Wait returns as Engine.Do does.
func (r *Receipt) Wait() (revision int64, err error) {
	revision, err = r.stream.term.await(r.stream.ctx, &r.call)
	if err == nil && !r.applied {
		return 0, context.Cause(r.stream.ctx)
	}
	return revision, err
}

// sources holds the open stream of each source.
type sources struct{ streams sync.Map }

func (s *sources) claim(source string, stream *Stream) {
	if older, ok := s.streams.Swap(source, stream); ok {
		older.(*Stream).end(ErrReplaced)
	}
	context.AfterFunc(stream.ctx, func() { s.streams.CompareAndDelete(source, stream) })
}
