package core

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cidr"
	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/heap"
	"github.com/berth-scheduler/berth/internal/core/internal/queue"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/internal/search"
	"github.com/berth-scheduler/berth/internal/core/internal/share"
	"github.com/berth-scheduler/berth/internal/core/internal/table"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Bounds on what a cluster holds.
const (
	maxNodes      = 4_000_000
	maxPods       = 20_000_000
	maxNamespaces = 100_000
	maxBudgets    = 100_000
	maxProfiles   = 64
	maxQueues     = 10_000
	// These hold what updates heap on one object to what the API lets one item bring.
	maxLabels    = 512
	maxTaints    = 128
	maxGates     = 64
	maxResources = 128
	cacheBytes   = 256 << 20
)

// Scheduler holds one cluster and decides for it. It is not safe for concurrent use.
type Scheduler struct {
	now              model.Time
	head             Head // with the last committed revision
	settings         model.Settings
	namespaces       map[string]*model.Namespace
	profiles         map[string]*rules.Profile
	pods             *table.Table[model.Key, *pod]
	inState, overdue [model.Evicting + 1]int
	// homeless is, by node name, the pods that have a node but do not count on it: it has not
	// registered, or another uid holds its name.
	homeless podIndex[string]
	// byOwner is nil until it is first needed, as for most clusters and every plan it never is.
	byOwner    podIndex[model.Key]
	tombstones tombstones

	cluster  *cluster.Cluster
	books    *share.Books
	searcher *search.Searcher
	queue    *queue.Queue[*pod]
	timers   heap.Heap[*pod]
	// deciding is the search of the decision under way, kept here to spare each an allocation.
	deciding search.Request
	// outOfTime is pods that give up as soon as they have been tried.
	outOfTime    []*pod
	reservations reservations
	// These are the pods that are being evicted, and those that room is set aside for.
	evicting, setAside map[*pod]struct{}
	gangs              gangs
	lookout            lookout
	drains             drains
	cidrs              *cidr.Ledger
	// vacated is the nodes that the open revision may have emptied.
	vacated map[*cluster.Node]struct{}

	// open is what has changed since the last commit, and edits a count that grows with each change.
	open             Changes
	edits, committed int64
}

// New returns an empty cluster. Its ids start at 1, so one that takes the place of another should
// be restored from Empty instead, with a higher LastAssignment.
func New() *Scheduler {
	s := newScheduler(Empty(), cacheBytes)
	s.profiles, _ = compileProfiles(nil) // only a cluster's own can be wrong
	return s
}

// Empty returns the snapshot that New starts from.
func Empty() Snapshot {
	settings := model.DefaultSettings()
	settings.Version = 1
	return Snapshot{Head: Head{Revision: 1}, Settings: settings}
}

func newScheduler(from Snapshot, cacheBytes int) *Scheduler {
	c := cluster.New(cacheBytes)
	return &Scheduler{
		head: from.Head, settings: from.Settings,
		namespaces: map[string]*model.Namespace{},
		pods:       table.New[model.Key, *pod](len(from.Pods)),
		homeless:   podIndex[string]{},
		tombstones: newTombstones(),
		evicting:   map[*pod]struct{}{}, setAside: map[*pod]struct{}{}, gangs: gangs{byKey: map[model.Key]*gang{}},
		cluster: c, books: c.Books(), searcher: search.New(c), queue: queue.New[*pod](c),
		reservations: reservations{byNode: podIndex[string]{}, byClaim: podIndex[claim]{}, arriving: podIndex[string]{}, doubles: map[*pod]*cluster.Pod{}},
		lookout:      newLookout(),
		drains:       drains{nodes: map[*cluster.Node]struct{}{}, settledAt: -1},
		cidrs:        cidr.NewLedger(),
	}
}

// Expect makes room for so many more pods to be submitted before the next commit. It only saves time.
func (s *Scheduler) Expect(pods int) {
	s.open.Pods = slices.Grow(s.open.Pods, pods)
	s.pods.Grow(pods)
}

// Revision returns the last committed revision.
func (s *Scheduler) Revision() int64 { return s.head.Revision }

// Commit closes the open revision and returns it, or nil if nothing has changed. Nothing that it
// refers to is ever changed again.
func (s *Scheduler) Commit() *Changes {
	if s.edits == s.committed {
		return nil
	}
	s.dateVacancies()
	s.head.Revision++
	changes := s.open
	changes.Head, changes.At = s.head, s.now
	s.open, s.committed = Changes{}, s.edits
	return &changes
}

// edit notes a change, and returns the version that it gives to what it changes.
func (s *Scheduler) edit() (version int64) {
	s.edits++
	s.head.Review.Current = false
	return s.head.Revision + 1
}

// Counts is how much a cluster holds.
type Counts struct {
	Nodes, SilentNodes                         int
	Pending, Assigned, Running, Evicting, Lost int
	// These count the assigned and the evicting pods that are overdue.
	OverdueAssigned, OverdueEvicting int
}

// Counts returns how much the cluster holds.
func (s *Scheduler) Counts() Counts {
	return Counts{
		Nodes: s.cluster.Size(), SilentNodes: s.lookout.silent, Pending: s.inState[model.Pending], Assigned: s.inState[model.Assigned],
		Running: s.inState[model.Running], Evicting: s.inState[model.Evicting], Lost: s.inState[model.Lost],
		OverdueAssigned: s.overdue[model.Assigned], OverdueEvicting: s.overdue[model.Evicting],
	}
}

// limit returns a cluster's own limit if it has one, but at most berth's.
func limit(own int32, most int) int { return min(cmp.Or(int(own), most), most) }

// nextID returns an id for an assignment, an eviction or a resize. Ids only grow.
func (s *Scheduler) nextID() int64 {
	s.head.LastAssignment++
	return s.head.LastAssignment
}

func checkVersion(what string, expected, actual int64) *Error {
	if expected != 0 && expected != actual {
		return refuse(VersionMismatch, "%s is at version %d, not %d; read it again and decide afresh", what, actual, expected)
	}
	return nil
}

// sameHolder reports whether two uids can mean the same holder of a node's name. A node that has none
// may gain one, so an empty one on either side means any.
func sameHolder(a, b string) bool { return a == "" || b == "" || a == b }
