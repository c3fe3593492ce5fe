package service

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// awaitReview lets a review be held that is due, since it makes a revision with no call.
func (r *rig) awaitReview() {
	r.t.Helper()
	e, err := r.server.host.Engine("default")
	check(r.t, err)
	r.eventually("the waiting pods were reviewed", func() bool {
		view, err := e.View(r.ctx)
		check(r.t, err)
		s := view.Snapshot()
		waits := slices.ContainsFunc(s.Pods, func(p *model.Pod) bool { return p.State == model.Pending })
		return s.Head.Review.Current || len(s.Queues) == 0 || !waits
	})
}

// everything returns all that the API shows of the cluster.
func (r *rig) everything() []proto.Message {
	r.t.Helper()
	r.awaitReview()
	w := r.watch(nil, "")
	defer w.stop()
	return []proto.Message{
		call(r, r.GetCluster, &pb.GetClusterRequest{}),
		call(r, r.ListNamespaces, &pb.ListNamespacesRequest{}),
		call(r, r.ListBudgets, &pb.ListBudgetsRequest{}),
		call(r, r.ListQueues, &pb.ListQueuesRequest{}),
		call(r, r.ListGroups, &pb.ListGroupsRequest{}),
		call(r, r.ListProfiles, &pb.ListProfilesRequest{}),
		call(r, r.ListNodes, &pb.ListNodesRequest{}),
		call(r, r.ListPods, &pb.ListPodsRequest{PageSize: 5000}),
		w.unit(),
	}
}

// restartUnchanged restarts the server, which must then show what it did before.
func (r *rig) restartUnchanged() {
	r.t.Helper()
	before := r.everything()
	r.restart()
	equal(r.t, "the cluster after a restart", r.everything(), before)
}

// churn changes every kind of thing that is stored, and leaves pods in every state.
func (r *rig) churn(round int) {
	r.t.Helper()
	name := func(what string) string { return fmt.Sprint(what, "-", round) }
	on := func(what, node string) *pb.PodSpec {
		p := pod(name(what), "1")
		p.NodeName, p.Labels = name(node), labels{"app": what}
		return p
	}
	call(r, r.UpdateCluster, &pb.UpdateClusterRequest{Settings: &pb.ClusterSettings{MaxAttempts: new(int32(10 + round))}})
	call(r, r.SetNamespaces, &pb.SetNamespacesRequest{Namespaces: []*pb.Namespace{{Name: name("ns"), Labels: labels{"a": "b"}, Quota: labels{"cpu": "9"}}, {Name: "brief"}}})
	call(r, r.RemoveNamespaces, &pb.RemoveNamespacesRequest{Names: []string{"brief"}})
	call(r, r.SetBudgets, &pb.SetBudgetsRequest{Budgets: []*pb.BudgetSpec{budgetOf(name("ns"), "running", "1"), budgetOf("", "brief", "1")}})
	call(r, r.RemoveBudgets, &pb.RemoveBudgetsRequest{Budgets: []*pb.BudgetRef{{Name: "brief"}}})
	call(r, r.SetProfiles, &pb.SetProfilesRequest{Profiles: []*pb.Profile{{Name: name("profile")}}})
	r.configure(&pb.ClusterSettings{PodRanges: &pb.PodRanges{Ranges: []*pb.PodRange{{Cidr: "10.244.0.0/16"}}}})

	r.configure(&pb.ClusterSettings{Resources: &pb.ClusterResources{Amounts: labels{"licence": "10"}}})
	r.setQueues(&pb.QueueSpec{Name: name("queue"), Limit: labels{"cpu": "9"}, Reclaim: pb.Reclaim_RECLAIM_NEVER}, &pb.QueueSpec{Name: "brief"})
	call(r, r.RemoveQueues, &pb.RemoveQueuesRequest{Names: []string{"brief"}})

	r.register(inRack(name("shared"), "2", name("rack")))
	group := members(&pb.GroupSpec{Name: name("group"), MinSize: 2, RequiredTopology: "rack"}, 2, "1")
	for _, p := range group {
		p.Namespace, p.Queue, p.NodeName, p.ClusterRequests = name("ns"), name("queue"), name("shared"), labels{"licence": "1"}
	}
	wantOutcomes(r.t, call(r, r.PlacePods, toPlace(0, group...)).GetResults(), "created", "created")

	nominee := on("nominee", "full")
	nominee.Priority = 1
	r.register(node(name("full"), "1"))
	r.place(on("evicting", "full"))
	r.submit(nominee)
	r.awaitEviction(name("evicting"), pb.EvictionReason_EVICTION_REASON_PREEMPTED)

	kept, withGPU := node(name("kept"), "4"), on("assigned", "kept")
	kept.Devices, withGPU.Devices = []*pb.Device{{Id: "gpu-0"}}, []*pb.DeviceRequest{{}}
	r.register(kept, node(name("removed"), "4"))
	r.place(withGPU)
	r.report(reportOf(r.place(on("running", "kept")), pb.Outcome_OUTCOME_RUNNING))
	r.place(on("lost", "removed"))
	r.place(on("released", "kept"))
	r.submit(on("pending", "absent"))
	r.relabel(name("running"), labels{"tier": "front"})
	r.release(name("released"))
	r.remove(name("removed"))
	r.cordon(name("kept"))
	call(r, r.DrainNodes, drainOf(name("kept")))
}

func TestARestartRestoresEverything(t *testing.T) {
	for name, tune := range map[string]tuning{"from the log": {}, "from checkpoints": {window: smallWindow, minLogBytes: 1}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel() // it waits for reviews
			r := newTunedRig(t, tune)
			r.submit(numbered("spans-chunks", 260, func(name string) *pb.PodSpec { return pod(name, "64") })...)
			for round := range 3 {
				r.churn(round)
				if tune.minLogBytes != 0 {
					written := r.log.count("checkpoint written")
					r.eventually("a checkpoint was written", func() bool {
						r.register(&pb.NodeSpec{Name: "filler", Images: []*pb.Image{{Names: numbered(strings.Repeat("x", 500), 64, strings.Clone)}}})
						r.remove("filler")
						return r.log.count("checkpoint written") > written+1
					})
				}
				cursor := r.watch(nil, "").unit().GetCursor()
				last := fmt.Sprint("pending-", round)
				r.relabel(last, labels{"seen": "no"})

				r.restartUnchanged()
				r.watch(nil, cursor).want(last + " PENDING")
				wantOutcomes(t, r.submit(pod("released-0", "1")), "POD_RELEASED")
			}
		})
	}
}

// A disk is the real file system, with a hook before each operation on the write-ahead log.
type disk struct {
	hook atomic.Pointer[func(errorfs.OpKind) error]
}

func (d *disk) files() vfs.FS {
	return errorfs.Wrap(vfs.Default, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if hook := d.hook.Load(); hook != nil && strings.HasSuffix(op.Path, ".log") {
			return (*hook)(op.Kind)
		}
		return nil
	}))
}

func (d *disk) on(kind errorfs.OpKind, do func() error) {
	d.hook.Store(new(func(op errorfs.OpKind) error {
		if op == kind {
			return do()
		}
		return nil
	}))
}

func TestNothingIsVisibleBeforeItIsDurable(t *testing.T) {
	var d disk
	r := newTunedRig(t, tuning{files: d.files()})
	r.register(node("n", "1"))
	w := r.watch(nil, "")
	w.wantSnapshot(askedFor)
	syncing, resume := make(chan struct{}), make(chan struct{})
	finishSync := sync.OnceFunc(func() { close(resume) })
	defer finishSync()
	d.on(errorfs.OpFileSyncData, sync.OnceValue(func() error {
		close(syncing)
		<-resume
		return nil
	}))
	submit := &pb.SubmitPodsRequest{Pods: []*pb.PodSpec{pod("p", "1")}}
	submitted := begin(r.ctx, r.SubmitPods, submit)
	<-syncing

	// A read, a retry that changes nothing and a refusal would each give the pod away.
	brief := func() context.Context {
		ctx, cancel := context.WithTimeout(r.ctx, 50*time.Millisecond)
		t.Cleanup(cancel)
		return ctx
	}
	_, readErr := r.GetPod(brief(), &pb.GetPodRequest{Pod: named("p")})
	_, listErr := r.ListPods(brief(), &pb.ListPodsRequest{})
	_, retryErr := r.SubmitPods(brief(), submit)
	_, refusalErr := r.SubmitPods(brief(), &pb.SubmitPodsRequest{Pods: []*pb.PodSpec{pod("p", "2")}})
	for _, err := range []error{readErr, listErr, retryErr, refusalErr} {
		wantStatus(t, err, codes.DeadlineExceeded)
	}

	finishSync()
	_, err := submitted()
	check(t, err)
	w.want("p ASSIGNED n")
}

func TestAFailedDiskStopsTheServerAndAcknowledgesNothing(t *testing.T) {
	for name, kind := range map[string]errorfs.OpKind{"write": errorfs.OpFileWrite, "sync": errorfs.OpFileSyncData} {
		t.Run(name, func(t *testing.T) {
			var d disk
			r := newTunedRig(t, tuning{files: d.files()})
			r.register(node("n", "4"))
			stored := r.place(pod("stored", "1"))
			w := r.watch(nil, "")
			w.wantSnapshot(askedFor)

			d.on(kind, func() error { return syscall.ENOSPC })
			wantStatus(t, failure(r, r.PlacePods, toPlace(0, pod("doubtful", "1"))), codes.Unavailable, "UNAVAILABLE")
			message, err := w.stream.Recv()
			equal(t, "events", message.GetEvents(), nil)
			wantStatus(t, err, codes.Unavailable, "UNAVAILABLE")
			contains(t, r.server.Run(r.ctx), r.dir, "no space left on device", "start berth again")

			d.hook.Store(nil)
			r.start()
			equal(t, "assignment", r.pod("stored").GetPlacement().GetAssignmentId(), stored.GetAssignmentId())
			call(r, r.PlacePods, toPlace(0, pod("doubtful", "1")))
			r.watch(nil, w.cursor).want("doubtful ASSIGNED n")
		})
	}
}
