package service

import (
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/service/internal/backup"
	"github.com/berth-scheduler/berth/service/internal/engine"
)

func (r *rig) tryBackup(cluster string) (file []byte, _ error) {
	stream, err := r.BackupCluster(r.ctx, &pb.BackupClusterRequest{Cluster: cluster})
	for err == nil {
		var part *pb.BackupClusterResponse
		part, err = stream.Recv()
		file = append(file, part.GetData()...)
	}
	if errors.Is(err, io.EOF) {
		return file, nil
	}
	return nil, err
}

func (r *rig) backup(cluster string) []byte {
	r.t.Helper()
	file, err := r.tryBackup(cluster)
	check(r.t, err)
	return file
}

func (r *rig) restore(cluster string, force bool, file []byte) (*pb.RestoreClusterResponse, error) {
	stream, err := r.RestoreCluster(r.ctx)
	if err != nil {
		return nil, err
	}
	_ = stream.Send(&pb.RestoreClusterRequest{Cluster: cluster, Force: force}) // the answer says why a send failed
	for part := range slices.Chunk(file, 100_000) {
		_ = stream.Send(&pb.RestoreClusterRequest{Data: part})
	}
	return stream.CloseAndRecv()
}

// objects returns what the default cluster holds, without the revision.
func (r *rig) objects() []any {
	r.t.Helper()
	pods, _ := r.listPods(&pb.ListPodsRequest{})
	return []any{
		pods,
		call(r, r.GetCluster, &pb.GetClusterRequest{}).GetCluster().GetSettings(),
		call(r, r.ListNamespaces, &pb.ListNamespacesRequest{}).GetNamespaces(),
		call(r, r.ListBudgets, &pb.ListBudgetsRequest{}).GetBudgets(),
		call(r, r.ListQueues, &pb.ListQueuesRequest{}).GetQueues(),
		call(r, r.ListGroups, &pb.ListGroupsRequest{}).GetGroups(),
		call(r, r.ListProfiles, &pb.ListProfilesRequest{}).GetProfiles(),
		call(r, r.ListNodes, &pb.ListNodesRequest{}).GetNodes(),
	}
}

func TestABackupMovesEverythingToAnotherServer(t *testing.T) {
	from, to := newRig(t), newRig(t)
	from.churn(0)
	for _, p := range numbered("beyond-one-message", 50, bulkyPod) {
		p.NodeName = "absent"
		from.submit(p)
	}
	response, err := to.restore("", false, from.backup(""))
	check(t, err)
	got := call(to, to.GetCluster, &pb.GetClusterRequest{})
	equal(t, "the answer", response.GetCluster(), got.GetCluster())
	equal(t, "the copy", to.objects(), from.objects())
	to.restart()
	equal(t, "the copy after a restart", to.objects(), from.objects())
	wantOutcomes(t, to.submit(pod("released-0", "1")), "POD_RELEASED")
}

func TestARestoreFollowsAllThatHappenedSinceTheBackup(t *testing.T) {
	for name, target := range map[string]func(*rig) *rig{
		"in place":          func(r *rig) *rig { return r },
		"on another server": func(r *rig) *rig { return newRig(r.t) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			resync := func(since int64) string {
				s := r.stream("east")
				ack := s.do(&pb.ResyncOptions{SinceRevision: since}, &pb.ResyncCommit{})
				return ack.GetResync().GetError().GetReason().String()
			}
			const accepted, refused = "ERROR_REASON_UNSPECIFIED", "ERROR_REASON_REVISION_TOO_OLD"
			r.register(node("n", "4"))
			r.configure(&pb.ClusterSettings{RequireSync: &pb.SourceList{Sources: []string{"east"}}})
			equal(t, "resync", resync(r.stream("east").revision), accepted)
			r.place(pod("kept", "1"))
			before := r.watch(nil, "")
			before.unit()
			file := r.backup("")
			forgotten := r.place(pod("forgotten", "1"))
			after := r.watch(nil, "")
			after.unit()

			old := r
			r = target(r)
			response, err := r.restore("", true, file)
			check(t, err)
			equal(t, "awaited", response.GetCluster().GetAwaitedSources(), []string{"east"})
			if r == old {
				wantStatus(t, after.end(), codes.Unavailable, "UNAVAILABLE")
			}
			r.restart()
			r.submit(pod("new", "1"))
			r.submit(pod("newer", "64"))
			for _, w := range []*watcher{before, after} {
				equal(t, "snapshot", r.watch(nil, w.cursor).wantSnapshot(otherLog), []string{"kept ASSIGNED n", "new PENDING", "newer PENDING"})
				equal(t, "a resync from before", resync(w.revision), refused)
			}
			equal(t, "a resync from after", resync(response.GetRevision()), accepted)
			r.awaitPending(1)
			if id := r.placement("new").GetAssignmentId(); id <= forgotten.GetAssignmentId() {
				t.Errorf("assignment %d follows %d", id, forgotten.GetAssignmentId())
			}
		})
	}
}

func TestARefusedRestoreChangesNothing(t *testing.T) {
	r := newTunedRig(t, tuning{listingBytes: 1 << 20})
	r.churn(0)
	file, before := r.backup(""), r.everything()
	flipped := slices.Clone(file)
	flipped[len(file)/2]++
	forged := func(edit func(*core.Snapshot)) []byte {
		snapshot := core.Empty()
		edit(&snapshot)
		var file bytes.Buffer
		check(t, backup.Write(&file, engine.Encode(snapshot)))
		return file.Bytes()
	}
	for _, c := range []struct {
		says string
		file []byte
	}{
		{"not a berth backup", nil},
		{"cut short", file[:len(file)-1]},
		{"damaged", flipped},
		{"newer release", bytes.Replace(file, []byte("format 1"), []byte("format 2"), 1)},
		{"unknown profile", forged(func(s *core.Snapshot) { s.Settings.Profile = "absent" })},
		{"out of range", forged(func(s *core.Snapshot) { s.Head.Revision = math.MaxInt64 })},
		{"health.pressures", forged(func(s *core.Snapshot) {
			s.Nodes = []*model.Node{{NodeSpec: model.NodeSpec{Name: "a"}, Health: model.Health{Pressures: []model.PressureKind{9}}}}
		})},
		{"clashes", forged(func(s *core.Snapshot) {
			s.Nodes = []*model.Node{{NodeSpec: model.NodeSpec{Name: "a"}}, {NodeSpec: model.NodeSpec{Name: "b"}}}
		})},
	} {
		for _, cluster := range []string{"default", "new"} {
			_, err := r.restore(cluster, true, c.file)
			wantStatus(t, err, codes.InvalidArgument, "INVALID_FIELD", "data")
			contains(t, err, c.says)
		}
	}
	_, err := r.restore("", true, forged(func(s *core.Snapshot) { s.Tombstones = make([]model.Tombstone, 20_000) }))
	wantStatus(t, err, codes.ResourceExhausted, "LIMIT_REACHED")
	_, err = r.restore("", false, file)
	wantStatus(t, err, codes.FailedPrecondition, "IN_USE")
	_, err = r.restore("../up", false, file)
	wantStatus(t, err, codes.InvalidArgument, "INVALID_FIELD", "cluster")
	equal(t, "the cluster", r.everything(), before)
	equal(t, "clusters", r.clusterNames(0), []string{"default"})

	_, err = r.restore("new", false, file) // the refused ones gave their memory back
	check(t, err)
}
