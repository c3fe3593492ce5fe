package api

import (
	"golang.org/x/sync/semaphore"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/wire"
)

// A resync holds a listing until it is whole. The scheduler sees none of it before then.
type resync struct {
	listing *wire.ListingBuilder // nil after a refusal
	refusal *core.Error
	room    *semaphore.Weighted
	held    int64 // of the room
}

func (r *resync) add(chunk *pb.Listing) {
	if r.refusal != nil {
		return
	}
	if r.refusal = r.listing.Add(chunk); r.refusal == nil {
		r.refusal = r.takeRoom()
	}
	if r.refusal != nil {
		r.drop()
	}
}

// takeRoom does not wait, since that could be for another listing which waits for this one.
func (r *resync) takeRoom() *core.Error {
	if !r.room.TryAcquire(r.listing.Bytes() - r.held) {
		return &core.Error{Reason: core.LimitReached, Message: "the server has no memory left for listings; " +
			"try again when other resyncs are done, or divide this one among several sources"}
	}
	r.held = r.listing.Bytes()
	return nil
}

// commit returns the work for the writer, which may outlive the resync.
func (r *resync) commit() func(*core.Scheduler) core.DriftReport {
	listing, refusal := r.listing, r.refusal
	return func(s *core.Scheduler) core.DriftReport {
		if refusal != nil {
			return core.DriftReport{Err: refusal}
		}
		return s.Resync(&listing.Listing)
	}
}

// drop gives the room back. A nil resync has none.
func (r *resync) drop() {
	if r != nil {
		r.room.Release(r.held)
		r.listing, r.held = nil, 0
	}
}
