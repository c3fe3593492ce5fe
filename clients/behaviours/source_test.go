package behaviours

import (
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// state gives the arguments of a source's operations: the node n1, and pods with uids. They do not fit,
// since a resync spares a pod that may be starting.
func state(pods ...string) args {
	specs := []args{}
	for _, name := range pods {
		specs = append(specs, args{"name": name, "uid": "uid-" + name, "cpu": "5"})
	}
	return args{"nodes": []args{{"name": "n1", "cpu": "4"}}, "pods": specs}
}

func (h *handle) openSource(pods ...string) *handle {
	h.scene.Helper()
	arguments := state(pods...)
	arguments["name"] = "fleet"
	return h.open("source", arguments)
}

// resyncs waits for a source's next event, which must be a resync with this drift.
func (h *handle) resyncs(drift string) {
	h.scene.Helper()
	e := h.next()
	h.scene.equal("the source's failure", e.Failure.String(), "ok")
	h.scene.equal("the drift", fmt.Sprintf("%d missing, %d redundant", e.Resync.m.GetMissing(), e.Resync.m.GetRedundant()), drift)
}

func sourceResyncs(s *scene) {
	s.submit("foreign")
	source := s.connect().openSource("a", "b")
	source.resyncs("3 missing, 0 redundant")
	s.equal("the node's source", s.node("n1").GetSource(), "fleet")

	source.do("source_send", args{"nodes": []args{}, "pods": []args{pod("typo", "lots"), pod("streamed", "5")}}).succeeds()
	s.equal("the pods after a flush", s.podNames(), []string{"a", "b", "foreign", "streamed"})
	s.equal("the refused item", source.next().Failure.String(), invalid+"requests.cpu")

	s.restart(func() { source.do("source_list", state("a", "c")).succeeds() })
	source.resyncs("1 missing, 2 redundant")
	s.equal("the pods after a restart", s.podNames(), []string{"a", "c", "foreign"})

	s.loseData()
	s.restart(nil)
	source.resyncs("3 missing, 0 redundant")
	s.equal("the pods of a server that lost all", s.podNames(), []string{"a", "c"})
}

func sourceSendsAgain(s *scene) {
	source := s.connect().openSource()
	source.resyncs("1 missing, 0 redundant")
	source.do("source_list", state("a")).succeeds()
	s.proxy.loseReplies()
	flush := source.do("source_send", args{"nodes": []args{}, "pods": append([]args{pod("typo", "lots")}, state("a")["pods"].([]args)...)})
	s.awaitPods("a")
	s.equal("whether the flush ended unacknowledged", len(flush.replies) > 0, false)
	s.restart(nil)
	flush.succeeds()
	// No listing has the bad pod, so only sending it again can have brought its refusal.
	s.equal("the refused item", source.next().Failure.String(), invalid+"requests.cpu")
	source.resyncs("0 missing, 0 redundant")
}

func replacedSourceStops(s *scene) {
	const replaced = "Aborted STREAM_REPLACED"
	older := s.connect().openSource()
	older.resyncs("1 missing, 0 redundant")
	newer := s.connect().openSource()
	newer.resyncs("0 missing, 0 redundant")
	older.ends(replaced)
	older.do("source_send", state("a")).fails(replaced)
	newer.do("source_send", state("b")).succeeds()
	s.equal("the pods", s.podNames(), []string{"b"})
}

func heartbeatsOutlastRestart(s *scene) {
	impatient := &pb.ClusterSettings{HeartbeatTimeout: durationpb.New(time.Second)}
	s.configure(impatient)
	silent := func() any { return s.node("n1").GetHealth().GetSilentTime() != nil }
	client := s.connect()
	nodes := []args{{"name": "n1", "cpu": "4", "heartbeats": true}}
	client.do("register_nodes", args{"nodes": nodes}).accepts(1)
	loop := client.open("heartbeats", args{"nodes": nodes, "interval": 0.1})

	s.restart(func() { s.eventually("silence while it is cut off", silent, true) })
	s.eventually("silence once it is back", silent, false)

	s.loseData()
	s.restart(func() { s.configure(impatient) })
	s.eventually("the nodes of a server that lost all", func() any { return result[[]string](client.do("list_nodes", nil)) }, []string{"n1"})
	loop.close()
	s.eventually("silence after the loop is closed", silent, true)
}
