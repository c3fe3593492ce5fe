package berth_test

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"testing"

	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func listing(nodes []*pb.NodeSpec, pods ...*pb.PodSpec) func(context.Context) (*pb.Listing, error) {
	return func(context.Context) (*pb.Listing, error) { return &pb.Listing{Nodes: nodes, Pods: pods}, nil }
}

func TestResyncTakesAListingOfSeveralChunks(t *testing.T) {
	s := newServer(t)
	result, err := s.dial().Resync(s.ctx, "files", nil, listing(nil, numbered(strings.Repeat("p", 400), 1500)...))
	accepted(t, []*pb.ResyncResult{result}, err)
	if got := len(s.podNames()); result.GetMissing() != 1500 || got != 1500 {
		t.Fatalf("%d pods were missing, and %d were made", result.GetMissing(), got)
	}
}

func TestResyncNamesAnObjectThatCannotBeEncoded(t *testing.T) {
	s := newServer(t)
	_, err := s.dial().Resync(s.ctx, "files", nil, listing(nil, identified("a"), identified("\xff")))
	if err == nil || !strings.Contains(err.Error(), "pods[1] of the listing") {
		t.Fatalf("got the error %v", err)
	}
	wantNames(t, s.podNames())
}

func TestADryRunChangesNothingAndEndsNoStream(t *testing.T) {
	s := newServer(t)
	o := s.orchestrator("a").start(berth.SourceConfig{})
	o.resynced()
	result, err := s.dial().Resync(s.ctx, "fleet", &pb.ResyncOptions{DryRun: true}, listing(nil, identified("other")))
	check(t, err)
	if result.GetMissing() != 1 || result.GetRedundant() != 1 {
		t.Fatalf("the dry run found %v", result)
	}
	o.add("b")
	o.flush()
	wantNames(t, s.podNames(), "a", "b")
}

func TestWatchNodesResumesAfterARestart(t *testing.T) {
	s := newServer(t)
	s.addNodes("a")
	pull, stop := iter.Pull2(s.dial().WatchNodes(s.ctx, nil, ""))
	defer stop()
	want := func(name string, snapshot bool) {
		t.Helper()
		var update berth.Update[*pb.NodeEvent]
		for len(update.Events) == 0 {
			var err error
			update, err, _ = pull()
			check(t, err)
		}
		if len(update.Events) != 1 || update.Events[0].GetNode().GetSpec().GetName() != name || update.Snapshot != snapshot {
			t.Fatalf("got %+v, want just the node %s", update, name)
		}
	}
	want("a", true)
	s.stop()
	s.start()
	s.addNodes("b")
	want("b", false)
}

func TestHeartbeatsAndOwnersAreSentInBatches(t *testing.T) {
	s := newServer(t)
	client := s.dial()
	registered, err := client.RegisterNodes(s.ctx, &pb.NodeSpec{Name: "n", Heartbeats: true})
	accepted(t, registered, err)
	submitted, err := client.Submit(s.ctx, &pb.PodSpec{Name: "owned", Owners: []string{"job-5000"}}, &pb.PodSpec{Name: "free"})
	accepted(t, submitted, err)

	var heartbeats []*pb.NodeHeartbeat
	var owners []*pb.OwnerRef
	for i := range 5001 {
		heartbeats = append(heartbeats, &pb.NodeHeartbeat{Node: &pb.NodeRef{Name: "n"}})
		owners = append(owners, &pb.OwnerRef{Name: fmt.Sprint("job-", i)})
	}
	heard, err := client.Heartbeat(s.ctx, heartbeats...)
	accepted(t, heard, err)
	released, err := client.ReleaseOwners(s.ctx, owners...)
	accepted(t, released, err)
	if len(heard) != 5001 || len(released) != 5001 || released[5000].GetReleased() != 1 {
		t.Fatalf("got %d and %d results", len(heard), len(released))
	}
	wantNames(t, s.podNames(), "free")
}

// BenchmarkResync times a whole resync through gRPC, client included, of a fleet that has not drifted.
func BenchmarkResync(b *testing.B) {
	const nodeCount, podCount = 5000, 150_000
	nodes, pods := make([]*pb.NodeSpec, nodeCount), make([]*pb.PodSpec, podCount)
	for i := range nodes {
		nodes[i] = &pb.NodeSpec{
			Name:        fmt.Sprintf("node-%04d", i),
			Labels:      map[string]string{"topology.kubernetes.io/zone": fmt.Sprint("zone-", i%3), "pool": fmt.Sprint("pool-", i%10)},
			Allocatable: map[string]string{"cpu": "64", "memory": "256Gi", "pods": "110"},
		}
	}
	for i := range pods {
		app := fmt.Sprint("app-", i/100)
		pods[i] = &pb.PodSpec{
			Namespace: fmt.Sprint("team-", i/5000), Name: fmt.Sprint(app, "-", i), Uid: fmt.Sprintf("%036d", i),
			Labels:   map[string]string{"app": app, "tier": "web"},
			Requests: map[string]string{"cpu": "500m", "memory": "2Gi"},
			Running:  &pb.Running{Node: nodes[i%nodeCount].GetName()},
		}
	}
	s := newServer(b)
	client := s.dial()
	resync := func() *pb.ResyncResult {
		result, err := client.Resync(b.Context(), "fleet", nil, listing(nodes, pods...))
		check(b, err)
		check(b, berth.ResultError(result))
		return result
	}
	resync()
	for b.Loop() {
		if unchanged := resync().GetUnchanged(); unchanged != nodeCount+podCount {
			b.Fatalf("only %d objects were unchanged", unchanged)
		}
	}
}

func TestResyncNodesRemovesWhatIsGoneAndKeepsWhatAnAgentCannotKnow(t *testing.T) {
	s := newServer(t)
	s.addNodes("n1")
	s.adopt("g1")
	s.submit(&pb.PodSpec{Name: "web", Uid: "w1", Priority: 7, Running: &pb.Running{Node: "n1"}})
	client := s.dial(loseReply(pb.SyncService_ResyncNodes_FullMethodName, 1, errCutOff))
	listings := 0
	_, err := client.ResyncNodes(s.ctx, []string{"n1"}, nil, func(context.Context) ([]*pb.PodSpec, error) {
		if listings++; listings == 2 {
			s.adopt("l1") // newer than the listing
		}
		return []*pb.PodSpec{{Name: "web", Uid: "w1", Running: &pb.Running{Node: "n1"}}}, nil
	})
	check(t, err)
	wantNames(t, s.podNames(), "l", "web")
	if web, err := client.GetPod(s.ctx, "", "web"); err != nil || web.GetSpec().GetPriority() != 7 {
		t.Errorf("the listed pod became %v, %v", web, err)
	}
}
