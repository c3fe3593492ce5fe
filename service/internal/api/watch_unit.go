package api

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/codec"
	"github.com/berth-scheduler/berth/service/internal/watch"
)

// maxEventBytes is what events may take of a watch message's 1 MiB.
const maxEventBytes = 1<<20 - 1<<10

// A message is the response of either kind of watch.
type message[Event any] struct {
	events   []Event
	cursor   string
	revision int64
	snapshot bool
	reset    pb.ResetReason
}

// unitWriter sends units, each a snapshot or some whole revisions, in messages of a bounded size.
type unitWriter[Event proto.Message] struct {
	ctx      context.Context
	send     func(message[Event]) error
	lastSent time.Time

	events int // in the unit so far
	next   message[Event]
	bytes  int // of its events
}

func (u *unitWriter[Event]) beginSnapshot(reason pb.ResetReason) {
	u.next.snapshot, u.next.reset = true, reason
}

func (u *unitWriter[Event]) add(event Event) error {
	size := codec.Size(event) + framingBytes
	if u.bytes+size > maxEventBytes && len(u.next.events) > 0 {
		if err := u.flush(); err != nil {
			return err
		}
	}
	u.next.events = append(u.next.events, event)
	u.bytes += size
	u.events++
	return nil
}

// end sends the unit's last message. Of an empty unit, that is a checkpoint.
func (u *unitWriter[Event]) end(at watch.Cursor) error {
	u.next.cursor, u.next.revision = at.String(), at.Revision
	err := u.flush()
	u.next.snapshot, u.events = false, 0
	return err
}

func (u *unitWriter[Event]) flush() error {
	if u.ctx.Err() != nil {
		return unanswered(context.Cause(u.ctx))
	}
	err := u.send(u.next)
	u.next, u.bytes, u.lastSent = message[Event]{snapshot: u.next.snapshot}, 0, time.Now()
	return err
}
