//go:build etcd

package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service/internal/etcdtest"
)

// A troupe is the replicas on one etcd.
type troupe struct {
	t    *testing.T
	etcd *etcdtest.Cluster
	tune tuning
}

func newTroupe(t *testing.T) *troupe {
	t.Parallel()
	return &troupe{t: t, etcd: etcdtest.Start(t, 1)}
}

func (p *troupe) join(name string, adjustments ...func(*ReplicaConfig)) *rig {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	p.t.Cleanup(cancel)
	r := &rig{t: p.t, ctx: ctx, tune: p.tune, adjust: func(config *Config) {
		config.Replica = ReplicaConfig{Etcd: p.etcd.Endpoints(), Name: name}
		for _, adjust := range adjustments {
			adjust(&config.Replica)
		}
	}}
	r.start()
	return r
}

// pair returns the leader of the default cluster, and a replica that forwards to it.
func (p *troupe) pair(ofLeader ...func(*ReplicaConfig)) (leader, other *rig) {
	p.t.Helper()
	leader = p.join("a", ofLeader...)
	leader.counts()
	return leader, p.join("b")
}

func (r *rig) leaders() map[string]string {
	r.t.Helper()
	leaders := map[string]string{}
	for _, entry := range call(r, r.ListClusters, &pb.ListClustersRequest{}).GetClusters() {
		leaders[entry.GetName()] = entry.GetLeader()
	}
	return leaders
}

func (r *rig) awaitShares(oneOf ...map[string]int) {
	r.t.Helper()
	r.eventually(fmt.Sprint("the clusters were shared as one of ", oneOf), func() bool {
		time.Sleep(10 * time.Millisecond)
		shares := map[string]int{}
		for _, leader := range r.leaders() {
			shares[leader]++
		}
		return slices.ContainsFunc(oneOf, func(want map[string]int) bool { return maps.Equal(shares, want) })
	})
}

// replicaMetrics has each value by its label, or else by its name.
func (r *rig) replicaMetrics() map[string]float64 {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(r.server.host.(*replicated).Collector())
	families, err := registry.Gather()
	check(r.t, err)
	values := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			key := family.GetName()
			for _, label := range metric.GetLabel() {
				key = label.GetValue()
			}
			values[key] = metric.GetCounter().GetValue() + metric.GetGauge().GetValue()
		}
	}
	return values
}

func TestEtcdReplicasForwardCallsErrorsAndStreams(t *testing.T) {
	a, b := newTroupe(t).pair()
	w := b.watch(nil, "")
	w.wantSnapshot(askedFor)
	b.register(node("n", "4"))
	b.place(pod("web", "1"))
	w.want("web ASSIGNED n")
	equal(t, "the pod at both replicas", b.pod("web"), a.pod("web"))
	b.wantStory("web", "SUBMITTED", "ASSIGNED n")
	equal(t, "leaders", b.leaders(), map[string]string{"default": "a"})
	equal(t, "the capacity", call(b, b.plans().EstimateCapacity, &pb.EstimateCapacityRequest{LikePod: named("web")}).GetCount(), 3)

	wantStatus(t, failure(b, b.GetNode, &pb.GetNodeRequest{Name: "none"}), codes.NotFound, "NODE_NOT_FOUND")
	wantStatus(t, failure(b, b.GetCluster, &pb.GetClusterRequest{Cluster: "none"}), codes.NotFound, "CLUSTER_NOT_FOUND")
	wantStatus(t, b.watch(nil, "garbage").end(), codes.InvalidArgument, "INVALID_FIELD", "cursor")

	stream, err := pb.NewSyncServiceClient(b.conn).StreamState(b.ctx)
	check(t, err)
	check(t, stream.Send(&pb.StreamStateRequest{Message: &pb.StreamStateRequest_Open{Open: &pb.OpenStream{Source: "s"}}}))
	_, err = stream.Recv()
	check(t, err)
	check(t, stream.CloseSend())
	if _, err := stream.Recv(); !errors.Is(err, io.EOF) {
		t.Fatalf("the stream ended with %v", err)
	}

	b.submit(bulkyPod("bulky"))
	if sent, received := b.replicaMetrics()["sent"], a.replicaMetrics()["received"]; sent < bulkBytes || received < bulkBytes {
		t.Fatalf("%v bytes were counted as sent, and %v as received", sent, received)
	}
	equal(t, "members", b.replicaMetrics()["berth_replica_members"], 2)
	equal(t, "changes", a.replicaMetrics()["berth_replica_leadership_changes_total"], 1)
}

func TestEtcdReplicasShareClustersEvenly(t *testing.T) {
	p := newTroupe(t)
	a := p.join("a")
	for _, name := range []string{"c1", "c2", "c3"} {
		call(a, a.CreateCluster, &pb.CreateClusterRequest{Cluster: name})
		call(a, a.RegisterNodes, &pb.RegisterNodesRequest{Cluster: name, Nodes: []*pb.NodeSpec{node(name, "1")}})
	}
	b := p.join("b")
	b.awaitShares(map[string]int{"a": 2, "b": 2})
	c := p.join("c")
	c.awaitShares(map[string]int{"a": 1, "b": 2, "c": 1}, map[string]int{"a": 2, "b": 1, "c": 1})
	a.stop()
	c.awaitShares(map[string]int{"b": 2, "c": 2})
	for _, name := range []string{"c1", "c2", "c3"} {
		call(c, c.GetNode, &pb.GetNodeRequest{Cluster: name, Name: name})
	}
}

func TestEtcdReplicasAgreeAtOnceOnWhichClustersExist(t *testing.T) {
	a, b := newTroupe(t).pair()
	for range 5 {
		call(a, a.CreateCluster, &pb.CreateClusterRequest{Cluster: "c"})
		wantStatus(t, failure(b, b.CreateCluster, &pb.CreateClusterRequest{Cluster: "c"}), codes.AlreadyExists, "CLUSTER_EXISTS")
		wantOutcomes(t, call(b, b.RegisterNodes, &pb.RegisterNodesRequest{Cluster: "c", Nodes: []*pb.NodeSpec{node("n", "1")}}).GetResults(), "created")
		wantStatus(t, failure(a, a.DeleteCluster, &pb.DeleteClusterRequest{Cluster: "c"}), codes.FailedPrecondition, "IN_USE")
		equal(t, "deleted", call(b, b.DeleteCluster, &pb.DeleteClusterRequest{Cluster: "c", Force: true}).GetChanged(), true)
		wantStatus(t, failure(a, a.GetCluster, &pb.GetClusterRequest{Cluster: "c"}), codes.NotFound, "CLUSTER_NOT_FOUND")
		a, b = b, a
	}
}

func TestEtcdHandoverKeepsWritesAndCursors(t *testing.T) {
	p := newTroupe(t)
	p.tune.minLogBytes, p.tune.window.Changes, p.tune.window.Bytes = 1, 2000, 1<<20
	a, b := p.pair()
	b.register(node("n", "1000"))
	w := b.watch(&pb.PodFilter{Namespace: "watched"}, "")
	w.wantSnapshot(askedFor)

	placed, interrupted := 0, false
	stopped := make(chan error, 1)
	go func() { stopped <- a.server.Close() }()
	for after := 0; after < 10; placed++ {
		next := smallPod(fmt.Sprint("p", placed))
		// Only the call that is under way may fail, and only on a machine too slow to finish it.
		if reply, err := b.PlacePods(b.ctx, toPlace(0, next)); status.Code(err) == codes.Unavailable && !interrupted {
			contains(t, err, "may or may not have happened")
			interrupted = true
			call(b, b.PlacePods, toPlace(0, next))
		} else {
			check(t, err)
			wantOutcomes(t, reply.GetResults(), "created")
		}
		after += len(stopped)
	}
	check(t, <-stopped)
	equal(t, "leaders", b.leaders(), map[string]string{"default": "b"})
	equal(t, "pods", int(b.counts().GetAssignedPods()), placed)

	wantStatus(t, w.end(), codes.Unavailable, "UNAVAILABLE")
	late := smallPod("late")
	late.Namespace = "watched"
	b.place(late)
	b.watch(&pb.PodFilter{Namespace: "watched"}, w.cursor).want("late ASSIGNED n")
}

// A link carries connections. It can cut them, or hold their bytes up as a frozen process would.
type link struct {
	address string
	conns   sync.Map
	held    sync.RWMutex
}

func newLink(t *testing.T, to string) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	l := &link{address: listener.Addr().String()}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			if far, err := net.Dial("tcp", to); err == nil {
				l.conns.Store(near, nil)
				go l.carry(near, far)
				go l.carry(far, near)
			}
		}
	}()
	return l
}

func (l *link) cut() {
	for conn := range l.conns.Range {
		_ = conn.(net.Conn).Close()
	}
}

func (l *link) carry(from, to net.Conn) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		l.held.RLock()
		_, _ = to.Write(buffer[:n])
		l.held.RUnlock()
		if err != nil {
			return
		}
	}
}

func TestEtcdLeaderThatIsCutOffAnswersNothingAndRejoins(t *testing.T) {
	p := newTroupe(t)
	l := newLink(t, p.etcd.Endpoints()[0])
	a, b := p.pair(func(config *ReplicaConfig) { config.Etcd, config.Lease = []string{l.address}, 3*time.Second })
	a.register(node("n", "4"))
	first := a.place(pod("first", "1"))
	direct, forwarded := a.watch(nil, ""), b.watch(nil, "")
	direct.wantSnapshot(askedFor)
	forwarded.wantSnapshot(askedFor)

	l.held.Lock()
	release := sync.OnceFunc(l.held.Unlock)
	defer release()
	write := begin(a.ctx, a.PlacePods, toPlace(0, pod("unsure", "1")))
	read := begin(a.ctx, a.GetPod, &pb.GetPodRequest{Pod: named("first")})
	b.awaitShares(map[string]int{"b": 1})
	second := b.place(pod("second", "1"))
	if second.GetAssignmentId() <= first.GetAssignmentId() {
		t.Fatalf("assignment %d came after %d", second.GetAssignmentId(), first.GetAssignmentId())
	}
	_, writeErr := write()
	_, readErr := read()
	for _, err := range []error{writeErr, readErr, direct.end(), forwarded.end()} {
		wantStatus(t, err, codes.Unavailable, "UNAVAILABLE")
	}

	release() // the write now reaches etcd
	a.eventually("it was a member again", func() bool { return a.log.count("joined the other replicas again") > 0 })
	a.watch(nil, direct.cursor).want("second ASSIGNED n")
	b.stop()
	equal(t, "pods", a.podNames(&pb.ListPodsRequest{}), []string{"first", "second"})
}

func TestEtcdWriteThatLosesItsAnswerIsNotRepeated(t *testing.T) {
	address := etcdtest.FreeAddresses(t, 1)[0]
	l := newLink(t, address)
	a, b := newTroupe(t).pair(func(config *ReplicaConfig) { config.PeerListen, config.PeerAddress = address, l.address })
	waiting := begin(b.ctx, b.PlacePods, toPlace(time.Minute, pod("web", "1")))
	a.awaitPending(1)
	l.cut()
	_, err := waiting()
	wantStatus(t, err, codes.Unavailable, "UNAVAILABLE")
	contains(t, err, "may or may not have happened")
	wantOutcomes(t, b.register(node("n", "1")), "created")

	// A read can do no harm, and is.
	l.held.Lock()
	sent := b.replicaMetrics()["sent"]
	read := begin(b.ctx, b.GetNode, &pb.GetNodeRequest{Name: "n"})
	b.eventually("the read was forwarded", func() bool { return b.replicaMetrics()["sent"] > sent })
	l.cut()
	l.held.Unlock()
	_, err = read()
	check(t, err)
}

func TestEtcdRestartLosesNothing(t *testing.T) {
	p := newTroupe(t)
	a, b := p.pair()
	b.register(node("n", "4"))
	p.etcd.Kill(0)
	write := begin(b.ctx, b.RegisterNodes, &pb.RegisterNodesRequest{Nodes: []*pb.NodeSpec{node("m", "4")}})
	p.etcd.Restart(0)
	if _, err := write(); status.Code(err) == codes.Unavailable { // only if the restart outlasted the lease
		b.register(node("m", "4"))
	} else {
		check(t, err)
	}
	equal(t, "nodes", a.counts().GetNodes(), 2)
}

func copyCluster(from, to *rig) {
	t := from.t
	t.Helper()
	backup, err := from.BackupCluster(from.ctx, &pb.BackupClusterRequest{})
	check(t, err)
	restore, err := to.RestoreCluster(to.ctx)
	check(t, err)
	for {
		part, err := backup.Recv()
		if errors.Is(err, io.EOF) {
			break
		}
		check(t, err)
		check(t, restore.Send(&pb.RestoreClusterRequest{Force: true, Data: part.GetData()}))
	}
	_, err = restore.CloseAndRecv()
	check(t, err)
}

func TestEtcdTakesABackupOfAFolderAndGivesItBack(t *testing.T) {
	a, b := newTroupe(t).pair()
	folder := newRig(t)
	folder.register(node("n", "4"))
	folder.submit(numbered("bulky", 30, bulkyPod)...) // more than one request to etcd can hold
	placed := folder.place(pod("web", "1"))
	old := a.watch(&pb.PodFilter{Namespace: "other"}, "")
	old.wantSnapshot(askedFor)

	copyCluster(folder, b)
	wantStatus(t, old.end(), codes.Unavailable, "UNAVAILABLE")
	b.watch(&pb.PodFilter{Namespace: "other"}, old.cursor).wantSnapshot(otherLog)
	equal(t, "the placement", a.placement("web"), folder.placement("web"))
	later := b.place(pod("later", "1"))

	copyCluster(b, folder)
	want, _ := b.listPods(&pb.ListPodsRequest{})
	got, _ := folder.listPods(&pb.ListPodsRequest{})
	equal(t, "pods", got, want)
	ids := []int64{placed.GetAssignmentId(), later.GetAssignmentId(), folder.place(pod("last", "1")).GetAssignmentId()}
	if !slices.IsSorted(ids) || len(slices.Compact(slices.Clone(ids))) < len(ids) {
		t.Fatalf("the assignments were %v", ids)
	}
}
