package behaviours

import (
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

const (
	unavailable      = "Unavailable"
	deadlineExceeded = "DeadlineExceeded"
)

// unavailability is how a broken connection may be told: gRPC gives no reason, but a library may.
var unavailability = []string{unavailable, unavailable + " UNAVAILABLE"}

func retriedSubmit(s *scene) { retriedWrite(s, "submit") }

func retriedPlace(s *scene) { retriedWrite(s, "place_all") }

// retriedWrite has the server do a write and die before the library hears of it.
func retriedWrite(s *scene, op string) {
	client := s.clientWithNodes("n1")
	s.proxy.loseReplies()
	write := client.do(op, args{"pods": []args{pod("a", "2"), pod("b", "2")}})
	s.awaitPods("a", "b")
	uids := []string{s.pod("a").GetSpec().GetUid(), s.pod("b").GetSpec().GetUid()}
	s.equal("whether each has a uid of its own", uids[0] != "" && uids[1] != "" && uids[0] != uids[1], true)
	s.restart(nil)
	s.equal("the uids", each(write.accepts(2), func(p placement) string { return p.m.GetUid() }), uids)
	s.equal("the pods", s.podNames(), []string{"a", "b"})
}

func retriedRelease(s *scene) {
	client := s.connect()
	submitted := client.do("submit", args{"pods": []args{pod("by-name", "1"), pod("by-uid", "1")}}).accepts(2)
	s.proxy.loseReplies()
	byName := client.do("release_names", args{"names": []string{"by-name"}})
	byUID := client.do("release", placements(submitted[1].m))
	s.awaitPods()
	s.restart(func() { s.submit("by-name") })
	byName.fails(unavailability...)
	byUID.accepts(1)
	s.equal("the name's next holder", s.podNames(), []string{"by-name"})
}

func retriesEnd(s *scene) {
	s.crash()
	// The default retry time is longer than the runner's patience.
	s.connect(args{"retry_time": 0.3}).do("submit", args{"pods": []args{pod("web", "1")}}).fails(unavailability...)
}

func overloadIsWaitedOut(s *scene) {
	s.configure(&pb.ClusterSettings{MaxItemsPerSecond: new(int32(2))})
	// The retry time is for outages, and is shorter than this wait.
	client := s.connect(args{"retry_time": 0.2})
	client.do("submit", args{"pods": []args{pod("a", "1"), pod("b", "1"), pod("c", "1"), pod("d", "1")}}).accepts(4)
	client.do("submit", args{"pods": []args{pod("e", "1")}}).accepts(1)
}

func deadlineEndsRetries(s *scene) {
	client := s.clientWithNodes("n1")
	s.proxy.loseReplies()
	client.do("get_pod", args{"name": "web", "timeout": 0.3}).fails(deadlineExceeded)
	s.crash()
	client.do("submit", args{"pods": []args{pod("web", "1")}, "timeout": 0.3}).fails(deadlineExceeded)
}

func deadlineEndsWait(s *scene) {
	// The server answers shortly before the deadline, which on a busy machine can be too late.
	s.clientWithNodes("n1").do("place", args{"pod": pod("big", "5"), "wait": 600, "timeout": 1}).fails(noNodeFits, deadlineExceeded)
	s.awaitPods()
}

func failedPlaceLeavesNothing(s *scene) {
	client := s.clientWithNodes("n1")
	s.proxy.loseReplies()
	place := client.do("place_all", args{"pods": []args{pod("made", "1"), {"name": "own", "uid": "u1"}}, "timeout": 3})
	s.awaitPods("made", "own")
	// Nobody else knows the uid that the library made. The other pod is the caller's to place again.
	s.awaitPods("own")
	s.proxy.leadTo(s.address)
	place.fails(deadlineExceeded)
}

func retriesAreToldOf(s *scene) {
	s.crash()
	for op, arguments := range map[string]args{"get_pod": {"name": "web"}, "watch": nil, "source": {"name": "fleet"}} {
		client := s.connect(args{"on_retry": true})
		client.do(op, arguments)
		s.equal("what "+op+" told of", client.next().Failure.String(), "Unavailable")
		client.close()
	}
}
