package service

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service/internal/watch"
)

// A tenant takes one cluster through its life, a step at a time, and notes what it held after each.
type tenant struct {
	name   string
	states []string
	// acknowledged is the index of the last state that was. One more step may be under way.
	acknowledged atomic.Int64
}

const absent = "absent"

// live stops at the first call that fails.
func (n *tenant) live(r *rig, lives int) error {
	var file []byte
	place := func(name string) func() error {
		request := toPlace(0, pod(name, "1"))
		request.Cluster, request.Items[0].Pod.Annotations = n.name, labels{"spans-blocks": strings.Repeat("x", 6000)}
		return func() error { return failure(r, r.PlacePods, request) }
	}
	steps := []func() error{
		func() error { return failure(r, r.CreateCluster, &pb.CreateClusterRequest{Cluster: n.name}) },
		func() error {
			return failure(r, r.RegisterNodes, &pb.RegisterNodesRequest{Cluster: n.name, Nodes: []*pb.NodeSpec{node("n", "64")}})
		},
		place("a"), place("b"),
		func() (err error) { file, err = r.tryBackup(n.name); return err },
		place("c"), place("d"), place("e"), place("f"),
		func() error {
			return failure(r, r.ReleasePods, &pb.ReleasePodsRequest{Cluster: n.name, Releases: []*pb.PodRelease{{Pod: named("a")}}})
		},
		func() error { _, err := r.restore(n.name, true, file); return err },
		place("g"), place("h"),
		func() error {
			return failure(r, r.DeleteCluster, &pb.DeleteClusterRequest{Cluster: n.name, Force: true})
		},
	}
	for _, step := range slices.Repeat(steps, lives) {
		if err := step(); err != nil {
			return err
		}
		n.acknowledged.Add(1)
		state, err := r.stateOf(n.name)
		if err != nil {
			return err
		}
		n.states = append(n.states, state)
	}
	return nil
}

// stateOf names each pod, with its assignment.
func (r *rig) stateOf(cluster string) (string, error) {
	nodes, err := r.ListNodes(r.ctx, &pb.ListNodesRequest{Cluster: cluster})
	if status.Code(err) == codes.NotFound {
		return absent, nil
	} else if err != nil {
		return "", err
	}
	pods, err := r.ListPods(r.ctx, &pb.ListPodsRequest{Cluster: cluster})
	return fmt.Sprint(len(nodes.GetNodes()), each(pods.GetPods(), func(p *pb.Pod) string {
		return fmt.Sprint(p.GetPlacement().GetName(), "@", p.GetPlacement().GetAssignmentId())
	})), err
}

// An outage is a disk as a fault left it, and how far each tenant had surely got, and might have.
type outage struct {
	disk        *vfs.MemFS
	least, most []int64
}

// A trial is several tenants at work on a disk in memory.
type trial struct {
	t       *testing.T
	disk    *vfs.MemFS
	tenants []*tenant
}

func newTrial(t *testing.T) *trial {
	tr := &trial{t: t, disk: vfs.NewCrashableMem()}
	for _, name := range []string{"a", "b", "c"} {
		tr.tenants = append(tr.tenants, &tenant{name: name, states: []string{absent}})
	}
	return tr
}

func (tr *trial) boot(files vfs.FS) *rig {
	tr.t.Helper()
	tune := tuning{files: files, window: watch.Window{Changes: 1, Bytes: 1}, minLogBytes: 1}
	r := &rig{t: tr.t, ctx: tr.t.Context(), dir: "/data", tune: tune}
	r.start()
	return r
}

// beforeWrites returns the disk, with a hook that runs before each change to it, one at a time.
func (tr *trial) beforeWrites(hook func() error) vfs.FS {
	var mu sync.Mutex
	return errorfs.Wrap(tr.disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() != errorfs.OpIsWrite || op.Kind == errorfs.OpFileClose {
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		return hook()
	}))
}

func (tr *trial) work(r *rig, lives int) []error {
	failures := make([]error, len(tr.tenants))
	var working sync.WaitGroup
	for i, n := range tr.tenants {
		working.Go(func() { failures[i] = n.live(r, lives) })
	}
	working.Wait()
	return failures
}

// cutPower keeps what was synced, and none, some or all of the rest.
func (tr *trial) cutPower(dice *rand.Rand) (o outage) {
	o.least = each(tr.tenants, func(n *tenant) int64 { return n.acknowledged.Load() })
	o.disk = tr.disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * dice.IntN(3), RNG: dice})
	o.most = each(tr.tenants, func(n *tenant) int64 { return n.acknowledged.Load() + 1 })
	return o
}

// recoverFrom starts a server on the disk, and returns what each tenant finds.
func (tr *trial) recoverFrom(o outage) []string {
	tr.t.Helper()
	r := tr.boot(o.disk)
	defer r.stop()
	wantOutcomes(tr.t, r.register(node("still-writable", "1")), "created")
	return each(tr.tenants, func(n *tenant) string {
		state, err := r.stateOf(n.name)
		check(tr.t, err)
		return state
	})
}

func TestPowerLossLosesNothingAcknowledged(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			tr, dice := newTrial(t), rand.New(rand.NewPCG(seed, 0))
			var outages []outage
			r := tr.boot(tr.beforeWrites(func() error {
				if dice.IntN(4) == 0 {
					outages = append(outages, tr.cutPower(dice))
				}
				return nil
			}))
			for _, err := range tr.work(r, 2) {
				check(t, err)
			}
			r.stop()
			if checkpoints := r.log.count("checkpoint written"); len(outages) < 40 || checkpoints < len(tr.tenants) {
				t.Fatalf("%d outages and %d checkpoints prove too little", len(outages), checkpoints)
			}
			for _, o := range outages {
				for i, got := range tr.recoverFrom(o) {
					n := tr.tenants[i]
					if want := n.states[o.least[i]:min(int(o.most[i])+1, len(n.states))]; !slices.Contains(want, got) {
						t.Fatalf("cluster %s holds %s, want one of %q", n.name, got, want)
					}
				}
			}
			t.Logf("%d outages", len(outages))
		})
	}
}

var assignments = regexp.MustCompile(`@\d+`)

func TestADiskThatFillsUpLosesNothingAcknowledged(t *testing.T) {
	// What a failed step would have led to is known from a run without faults, but for its ids.
	smooth := newTrial(t)
	for _, err := range smooth.work(smooth.boot(smooth.disk), 2) {
		check(t, err)
	}
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			tr, dice := newTrial(t), rand.New(rand.NewPCG(seed, 0))
			var writesLeft atomic.Int64
			writesLeft.Store(math.MaxInt64)
			r := tr.boot(tr.beforeWrites(func() error {
				if writesLeft.Add(-1) < 0 {
					return syscall.ENOSPC
				}
				return nil
			}))
			writesLeft.Store(dice.Int64N(150))
			for _, err := range tr.work(r, 2) {
				if err != nil {
					wantStatus(t, err, codes.Unavailable, "UNAVAILABLE")
				}
			}
			contains(t, r.server.Run(r.ctx), "no space left on device")

			o := tr.cutPower(dice)
			for i, got := range tr.recoverFrom(o) {
				states := smooth.tenants[i].states
				want := each(states[o.least[i]:min(int(o.most[i])+1, len(states))], withoutIDs)
				if !slices.Contains(want, withoutIDs(got)) {
					t.Fatalf("cluster %s holds %s, want one of %q", tr.tenants[i].name, got, want)
				}
			}
		})
	}
}

func withoutIDs(state string) string { return assignments.ReplaceAllString(state, "") }
