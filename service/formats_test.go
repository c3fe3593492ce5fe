package service

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

var keepFormat = flag.Bool("keep-format", false, "add a data folder in the present format to "+keptFormats)

// Each format has a folder of its number in keptFormats, which holds these.
const (
	keptFormats = "testdata/formats"
	keptFolder  = "data"
	keptBackup  = "default.berth"
	keptAnswers = "answers.json"
)

// answers is what a server said just before it stopped.
type answers struct {
	Time time.Time `json:"time"`
	// Cursor is of a watch of the default cluster, and Changed is the pods that changed after it.
	Cursor   string                       `json:"cursor"`
	Changed  []string                     `json:"changed"`
	Clusters map[string][]json.RawMessage `json:"clusters"`
}

func TestEveryKeptFormatIsReadWhole(t *testing.T) {
	fresh := newRig(t)
	present := filepath.Join(keptFormats, formatOf(t, fresh.dir))
	if *keepFormat {
		fresh.keep(present)
	}
	if _, err := os.Stat(present); err != nil {
		t.Fatalf("%v; add it with: go test ./service -run KeptFormat -keep-format", err)
	}

	formats, err := filepath.Glob(filepath.Join(keptFormats, "[0-9]*"))
	check(t, err)
	for _, kept := range formats {
		var want answers
		check(t, json.Unmarshal(contentOf(t, kept, keptAnswers), &want))

		t.Run(filepath.Base(kept)+"/folder", func(t *testing.T) {
			r := newTunedRig(t, tuning{now: clockFrom(want.Time)})
			r.stop()
			r.dir = filepath.Join(t.TempDir(), keptFolder)
			check(t, os.CopyFS(r.dir, os.DirFS(filepath.Join(kept, keptFolder))))
			r.start()
			for cluster, replies := range want.Clusters {
				r.wantAnswers(cluster, replies)
			}
			equal(t, "the changes after the cursor", r.changedSince(want.Cursor), want.Changed)
			r.goOn()
			r.restartUnchanged()
		})
		t.Run(filepath.Base(kept)+"/backup", func(t *testing.T) {
			r := newTunedRig(t, tuning{now: clockFrom(want.Time)})
			_, err := r.restore("default", false, contentOf(t, kept, keptBackup))
			check(t, err)
			r.wantAnswers("default", want.Clusters["default"])
			r.goOn()
		})
	}
}

// clockFrom keeps the deadlines in a kept folder from having passed.
func clockFrom(start time.Time) func() time.Time {
	began := time.Now()
	return func() time.Time { return start.Add(time.Since(began)) }
}

func contentOf(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return data
}

func formatOf(t *testing.T, dir string) string {
	t.Helper()
	words := strings.Fields(string(contentOf(t, dir, "FORMAT")))
	return words[len(words)-1]
}

// replies returns all that the API tells of a cluster, less what a later release may word or a restore number anew.
func (r *rig) replies(cluster string) []proto.Message {
	r.t.Helper()
	pods, _ := r.listPods(&pb.ListPodsRequest{Cluster: cluster})
	for _, pod := range pods {
		pod.PendingReason = ""
	}
	about := call(r, r.GetCluster, &pb.GetClusterRequest{Cluster: cluster}).GetCluster()
	about.Version = 0
	return []proto.Message{
		about,
		&pb.ListProfilesResponse{Profiles: call(r, r.ListProfiles, &pb.ListProfilesRequest{Cluster: cluster}).GetProfiles()},
		&pb.ListNamespacesResponse{Namespaces: call(r, r.ListNamespaces, &pb.ListNamespacesRequest{Cluster: cluster}).GetNamespaces()},
		&pb.ListBudgetsResponse{Budgets: call(r, r.ListBudgets, &pb.ListBudgetsRequest{Cluster: cluster}).GetBudgets()},
		&pb.ListQueuesResponse{Queues: call(r, r.ListQueues, &pb.ListQueuesRequest{Cluster: cluster}).GetQueues()},
		&pb.ListGroupsResponse{Groups: call(r, r.ListGroups, &pb.ListGroupsRequest{Cluster: cluster}).GetGroups()},
		&pb.ListNodesResponse{Nodes: call(r, r.ListNodes, &pb.ListNodesRequest{Cluster: cluster}).GetNodes()},
		&pb.ListPodsResponse{Pods: pods},
	}
}

func (r *rig) wantAnswers(cluster string, kept []json.RawMessage) {
	r.t.Helper()
	r.settle(cluster)
	replies := r.replies(cluster)
	for i, text := range kept {
		want := replies[i].ProtoReflect().New().Interface()
		check(r.t, protojson.Unmarshal(text, want))
		equal(r.t, "cluster "+cluster, replies[i], want)
	}
}

// settle waits until every pending pod has had its turn.
func (r *rig) settle(cluster string) {
	r.t.Helper()
	r.eventually("every pod had its turn", func() bool {
		pods, _ := r.listPods(&pb.ListPodsRequest{Cluster: cluster})
		for _, pod := range pods {
			if pod.GetPendingCause() == pb.PendingCause_PENDING_CAUSE_TURN {
				return false
			}
		}
		return true
	})
}

// changedSince returns the names in the first changes after a cursor, which must still be good.
func (r *rig) changedSince(cursor string) []string {
	r.t.Helper()
	stream := call(r, r.WatchPlacements, &pb.WatchPlacementsRequest{Cursor: cursor})
	for {
		message, err := stream.Recv()
		check(r.t, err)
		if equal(r.t, "a snapshot", message.GetSnapshot(), false); len(message.GetEvents()) > 0 {
			return each(message.GetEvents(), func(event *pb.PlacementEvent) string { return event.GetPlacement().GetName() })
		}
	}
}

// goOn checks what only behaviour shows of the default cluster, and that it still schedules. Every
// format's story must leave it the objects that are named here.
func (r *rig) goOn() {
	r.t.Helper()
	wantOutcomes(r.t, r.submit(pod("released", "1"), pod("relabelled", "100m")), "POD_RELEASED", "unchanged")
	wantOutcomes(r.t, r.register(&pb.NodeSpec{Name: "renewed", Uid: "first"}), "NODE_REPLACED")

	r.register(node("roomy", "64"))
	r.eventually("the pod that fitted nowhere got the new node", func() bool { return r.placement("oversized").GetNode() == "roomy" })
	placed := r.placement("oversized")
	if earlier := r.placement("assigned").GetAssignmentId(); placed.GetAssignmentId() <= earlier {
		r.t.Errorf("assignment %d follows %d", placed.GetAssignmentId(), earlier)
	}
	wantOutcomes(r.t, r.report(reportOf(placed, pb.Outcome_OUTCOME_RUNNING), reportOf(r.placement("assigned"), pb.Outcome_OUTCOME_RUNNING)), "changed", "changed")
}

// keep tells the story to the server, and saves what it leaves. It never replaces what was kept.
func (r *rig) keep(dir string) {
	r.t.Helper()
	if _, err := os.Stat(dir); err == nil {
		r.t.Fatalf("%s is kept already, and must stay as it is; raise the format first", dir)
	}
	a := answers{Cursor: r.tellStory(), Clusters: map[string][]json.RawMessage{}}
	for _, cluster := range call(r, r.ListClusters, &pb.ListClustersRequest{}).GetClusters() {
		r.settle(cluster.GetName())
		a.Clusters[cluster.GetName()] = each(r.replies(cluster.GetName()), func(reply proto.Message) json.RawMessage {
			text, err := protojson.Marshal(reply)
			check(r.t, err)
			return text
		})
	}
	a.Changed = r.changedSince(a.Cursor)
	backup := r.backup("default")
	r.stop()
	a.Time = time.Now().UTC()

	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", " ")
	check(r.t, encoder.Encode(a))
	check(r.t, os.CopyFS(filepath.Join(dir, keptFolder), os.DirFS(r.dir)))
	check(r.t, os.WriteFile(filepath.Join(dir, keptBackup), backup, 0o644))
	check(r.t, os.WriteFile(filepath.Join(dir, keptAnswers), text.Bytes(), 0o644))
}
