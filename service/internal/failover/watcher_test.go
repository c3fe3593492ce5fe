//go:build etcd && unix

package failover

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// stayTime is the most that a watcher stays with one replica, so that it leaves a silent one too.
const stayTime = 2 * time.Second

// A change is an event of either kind of watch.
type change struct {
	version int64
	node    int // -1 for a pod that has none
	// name is the value of the node's label, or the pod's name.
	name       string
	assignment int64
	gone       bool
}

// A message is what the responses of both kinds of watch have in common.
type message interface {
	GetCursor() string
	GetRevision() int64
	GetSnapshot() bool
	GetResetReason() pb.ResetReason
}

// A feed opens one kind of watch.
type feed func(ctx context.Context, conn *grpc.ClientConn, cluster, cursor string) (receive func() (message, []change, error), err error)

func nodeFeed(ctx context.Context, conn *grpc.ClientConn, cluster, cursor string) (func() (message, []change, error), error) {
	stream, err := pb.NewNodeServiceClient(conn).WatchNodes(ctx, &pb.WatchNodesRequest{Cluster: cluster, Cursor: cursor})
	return func() (_ message, changes []change, _ error) {
		response, err := stream.Recv()
		for _, event := range response.GetEvents() {
			l := labelOf(event.GetNode())
			changes = append(changes, change{version: l.version, node: nodeIndex(event.GetNode().GetSpec().GetName()), name: l.value})
		}
		return response, changes, err
	}, err
}

func podFeed(ctx context.Context, conn *grpc.ClientConn, cluster, cursor string) (func() (message, []change, error), error) {
	stream, err := pb.NewPlacementServiceClient(conn).WatchPlacements(ctx, &pb.WatchPlacementsRequest{Cluster: cluster, Cursor: cursor})
	return func() (_ message, changes []change, _ error) {
		response, err := stream.Recv()
		for _, event := range response.GetEvents() {
			p, gone := event.GetPlacement(), event.GetRemoval() != pb.RemovalReason_REMOVAL_REASON_UNSPECIFIED
			changes = append(changes, change{p.GetVersion(), nodeIndex(p.GetNode()), p.GetName(), p.GetAssignmentId(), gone})
		}
		return response, changes, err
	}, err
}

// A watcher takes one snapshot, and from then on resumes by its cursor, on any replica.
type watcher struct {
	client *client
	feed   feed
	failed atomic.Bool

	mu       sync.Mutex
	cursor   string
	revision int64
	changes  []change // since the snapshot
	resumes  int
}

func (w *watcher) run(ctx context.Context) {
	for c := w.client; c.roam() && ctx.Err() == nil; {
		if err := w.visit(ctx); !isOutage(err) && ctx.Err() == nil {
			c.t.Errorf("%v: watching %s through %s: %v", c.now(), c.name, replicaName(c.replica), err)
			w.failed.Store(true)
			return
		}
	}
}

func (w *watcher) visit(ctx context.Context) error {
	c := w.client
	ctx, cancel := context.WithTimeout(ctx, time.Duration(c.dice.Int64N(int64(stayTime))))
	defer cancel()
	receive, err := w.feed(ctx, c.conn(), c.name, w.cursor)
	if err != nil {
		return err
	}
	var unit []change
	for resuming := w.cursor != ""; ; {
		m, changes, err := receive()
		if err != nil {
			return err
		}
		if unit = append(unit, changes...); m.GetCursor() == "" {
			continue
		}
		if err := w.take(m, unit, resuming); err != nil {
			return err
		}
		unit, resuming = nil, false
	}
}

func (w *watcher) take(m message, unit []change, resumed bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case m.GetSnapshot() && w.cursor != "":
		return fmt.Errorf("the watch was reset at revision %d: %v", w.revision, m.GetResetReason())
	case m.GetRevision() < w.revision:
		return fmt.Errorf("revision %d came after %d", m.GetRevision(), w.revision)
	case !m.GetSnapshot():
		least := w.revision + 1
		for _, c := range unit {
			if c.version < least || c.version > m.GetRevision() {
				return fmt.Errorf("%+v came between revisions %d and %d", c, least, m.GetRevision())
			}
			least = c.version
		}
		w.changes = append(w.changes, unit...)
	}
	if w.cursor, w.revision = m.GetCursor(), m.GetRevision(); resumed {
		w.resumes++
	}
	return nil
}

func (w *watcher) hasBegun() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.cursor != ""
}

// through returns the changes up to the end of the revision that has a certain one, or nil if that has yet to come.
func (w *watcher) through(last func(change) bool) []change {
	w.mu.Lock()
	defer w.mu.Unlock()
	i := slices.IndexFunc(w.changes, last)
	if i < 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(w.changes), func(c change) bool { return c.version > w.changes[i].version })
}

// labelWrites returns the writes that a watch of nodes showed.
func labelWrites(initial state, changes []change) (writes []outcome) {
	labels := initial.labels
	for _, c := range changes {
		written := labelWritten{c.node, labels[c.node].version, label{c.name, c.version}}
		writes, labels[c.node] = append(writes, written), written.label
	}
	return writes
}

// placements returns those that a watch of pods showed. It fails if a node ever has two pods, an
// assignment id fails to grow, or a pod is left on a node at the end, when all have been released.
func placements(changes []change) (placed []outcome, _ error) {
	// A revision is atomic, so its events may come in any order.
	slices.SortStableFunc(changes, func(a, b change) int {
		return cmp.Or(cmp.Compare(a.version, b.version), cmp.Compare(a.assignment, b.assignment))
	})
	var s state
	for _, c := range changes {
		o := podPlaced{c.node, holder{c.name, c.assignment}}
		switch {
		case c.node < 0 && s.nodeOf(c.name) < 0:
		case c.node >= 0 && c.gone && s.holders[c.node] == o.holder:
			s.holders[c.node] = holder{}
		default:
			if before := s; c.node < 0 || c.gone || !o.apply(&s) {
				return nil, fmt.Errorf("the watch showed %+v, when the nodes held %+v and the last assignment was %d", c, before.holders, before.lastAssignment)
			}
			placed = append(placed, o)
		}
	}
	if s.holders != [nodeCount]holder{} {
		return nil, fmt.Errorf("the watch never showed the release of %+v", s.holders)
	}
	return placed, nil
}
