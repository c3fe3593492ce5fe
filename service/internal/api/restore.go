package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/grpc/status"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/backup"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/record/recordpb"
	"github.com/berth-scheduler/berth/service/internal/store"
)

var revisionZero = time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)

func (h *clusterService) RestoreCluster(call pb.ClusterService_RestoreClusterServer) error {
	first, err := call.Recv()
	if errors.Is(err, io.EOF) {
		return invalid("data", "is missing; send a backup")
	} else if err != nil {
		return err
	}
	name := clusterName(first)
	if refusal := wire.CheckClusterName("cluster", name); refusal != nil {
		return refused("", refusal)
	}
	file := &upload{call: call, unread: first.GetData(), room: h.room}
	defer file.drop()
	snapshot, held, err := file.decode()
	if _, isStatus := status.FromError(err); !isStatus {
		return invalid("data", "%v", err)
	} else if err != nil {
		return err
	}
	if err := h.restore(call.Context(), name, &snapshot, first.GetForce()); err != nil {
		return err
	}
	cluster := clusterToProto(name, snapshot.Settings, held)
	return call.SendAndClose(&pb.RestoreClusterResponse{Revision: snapshot.Head.Revision, Cluster: cluster})
}

func (h *clusterService) restore(ctx context.Context, name string, snapshot *core.Snapshot, force bool) error {
	if !force {
		frozen, thaw := context.WithCancel(ctx)
		defer thaw()
		if exists, err := h.freezeEmpty(frozen, name, "replace"); err != nil {
			return err
		} else if !exists {
			succeed(snapshot, core.Head{})
			return h.add(ctx, name, *snapshot)
		}
	}
	// A cluster that cannot be read may be just the one that needs restoring.
	var replaced core.Head
	e, err := h.clusters.Engine(name)
	if err == nil {
		if view, err := e.View(ctx); err == nil {
			replaced = view.Snapshot().Head
		}
	}
	if succeed(snapshot, replaced); errors.Is(err, store.ErrNotFound) {
		return h.add(ctx, name, *snapshot)
	}
	if err := h.clusters.Create(ctx, name, *snapshot, true); err != nil {
		return unanswered(err)
	}
	return nil
}

// succeed makes a new or restored cluster follow all that has happened under its name. That may have been
// deleted, or on another server, so the revision leaps to a count of microseconds, which no cluster
// outruns. The engine does the like for assignment ids.
func succeed(s *core.Snapshot, replaced core.Head) {
	revision := max(s.Head.Revision+1, replaced.Revision+1, time.Since(revisionZero).Microseconds())
	s.Head.Revision, s.Head.ForgottenRevision = revision, revision
	s.Head.LastAssignment = max(s.Head.LastAssignment, replaced.LastAssignment)
	s.Settings.Synced, s.Settings.Version = nil, revision
}

// An upload is a backup's file on its way from the caller. It takes the server's room as it comes.
type upload struct {
	call   pb.ClusterService_RestoreClusterServer
	unread []byte
	room   *room
	held   int64
}

// decode returns a state that the scheduler has accepted. An error is the file's unless it is a status.
func (u *upload) decode() (snapshot core.Snapshot, held contents, err error) {
	unsound := func(cause any) error {
		return fmt.Errorf("the backup holds a state that cannot be (%.200v); use another", cause)
	}
	// Anyone can write a file with the right sums, and the scheduler takes its own records on trust.
	defer func() {
		if cause := recover(); cause != nil {
			err = unsound(cause)
		}
	}()
	snapshot, err = engine.Decode(u.chunks)
	if errors.Is(err, store.ErrDamaged) {
		return snapshot, held, unsound(err)
	} else if err != nil {
		return snapshot, held, err
	}
	if err := wire.CheckSnapshot(&snapshot); err != nil {
		return snapshot, held, unsound(err)
	}
	scheduler, err := core.Restore(snapshot)
	if err != nil {
		return snapshot, held, unsound(err)
	}
	return snapshot, contentsOf(scheduler), nil
}

func (u *upload) chunks(yield func([]byte, error) bool) {
	for chunk, err := range backup.Read(u) {
		if err == nil {
			err = u.makeRoomFor(chunk)
		}
		if !yield(chunk, err) {
			return
		}
	}
}

func (u *upload) makeRoomFor(chunk []byte) error {
	weight, err := weigh(chunk, new(recordpb.Record).ProtoReflect().Descriptor(), 0)
	if err != nil {
		return fmt.Errorf("%w: %w", store.ErrDamaged, err)
	}
	return u.take(weight)
}

func (u *upload) Read(into []byte) (int, error) {
	for len(u.unread) == 0 {
		message, err := u.call.Recv()
		if err != nil {
			return 0, err
		}
		u.unread = message.GetData()
	}
	n := copy(into, u.unread)
	if err := u.take(int64(n)); err != nil {
		return 0, err
	}
	u.unread = u.unread[n:]
	return n, nil
}

func (u *upload) take(bytes int64) error {
	switch {
	case u.held+bytes > u.room.size:
		return refused("", &core.Error{Reason: core.LimitReached, Message: fmt.Sprintf(
			"the backup would take more than %d MiB of memory, which is the limit; use a smaller one", u.room.size>>20)})
	case !u.room.TryAcquire(bytes):
		return overloaded(longestDelay, "the server's memory is taken up by other restores and resyncs")
	}
	u.held += bytes
	return nil
}

func (u *upload) drop() { u.room.Release(u.held) }
