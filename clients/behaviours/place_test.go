package behaviours

import (
	"strings"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

const (
	noNodeFits = "ResourceExhausted NO_NODE_FITS"
	invalid    = "InvalidArgument INVALID_FIELD "
)

func placeReturnsTheNode(s *scene) {
	placed := s.clientWithNodes("n1").do("place", args{"pod": pod("web", "500m")}).placement()
	s.equal("the node", placed.GetNode(), "n1")
	s.equal("whether it was given a uid", placed.GetUid() != "", true)
	held := s.pod("web").GetPlacement()
	s.equal("the uid", placed.GetUid(), held.GetUid())
	s.equal("the assignment", placed.GetAssignmentId(), held.GetAssignmentId())
}

func placeRaisesTheReason(s *scene) {
	client := s.clientWithNodes("n1")
	why := client.do("place", args{"pod": pod("big", "5")}).fails(noNodeFits)
	if !strings.Contains(why.Message, "too little cpu") {
		s.Errorf("the message %q does not say what was short", why.Message)
	}
	client.do("place", args{"pod": args{"name": "typo", "memory": "2GB"}}).fails(invalid + "requests.memory")
	client.do("place", args{"pod": pod("web", "1")}).succeeds()
	client.do("place", args{"pod": pod("web", "1")}).fails("AlreadyExists POD_EXISTS")
	s.equal("the pods", s.podNames(), []string{"web"})
}

func placeWaitsForRoom(s *scene) {
	client := s.clientWithNodes("n1")
	client.do("place", args{"pod": pod("first", "4")}).succeeds()
	waiting := client.do("place", args{"pod": pod("second", "4"), "wait": 600})
	s.awaitPods("first", "second")
	s.restart(nil)
	s.awaitPods("first", "second")
	s.release("first")
	s.equal("the node", waiting.placement().GetNode(), "n1")
}

func placeAllKeepsResults(s *scene) {
	items := s.clientWithNodes("n1").
		do("place_all", args{"pods": []args{pod("a", "1"), pod("big", "5"), pod("typo", "lots"), pod("b", "1")}}).
		gives("ok", noNodeFits, invalid+"requests.cpu", "ok")
	s.equal("the nodes", each(items, func(i item) string { return i.Placement.m.GetNode() }), []string{"n1", "", "", "n1"})
	s.equal("the pods", s.podNames(), []string{"a", "b"})
}

func placeAgainGivesAnotherNode(s *scene) {
	client := s.clientWithNodes("n1", "n2")
	first := client.do("place", args{"pod": pod("web", "1")}).placement()
	second := client.do("place_again", args{"pod": pod("web", "1"), "placement": placement{first}, "message": "no disk"}).placement()
	if second.GetNode() == "" || second.GetNode() == first.GetNode() || second.GetUid() != first.GetUid() {
		s.Errorf("after %v came %v; want the same pod on the other node", first, second)
	}
	s.equal("the rejection", s.pod("web").GetLastRejection(), "no disk")
}

func plainValuesMakeSpecs(s *scene) {
	type texts = map[string]string
	client := s.connect()
	client.do("register_nodes", args{"nodes": []args{
		{"name": "roomy", "cpu": "64", "memory": "1Ti", "gpus": 8, "zone": "a"},
		{"name": "wanted", "cpu": "2", "memory": "4Gi", "gpus": 2, "zone": "b", "labels": texts{"rack": "r7"}},
	}}).accepts(2)
	node := s.node("wanted").GetSpec()
	s.equal("the node's room", node.GetAllocatable(), texts{"cpu": "2", "memory": "4Gi"})
	s.equal("its devices", len(node.GetDevices()), 2)
	s.equal("its zone", node.GetLabels()["topology.kubernetes.io/zone"], "b")
	s.equal("its label", node.GetLabels()["rack"], "r7")

	placed := client.do("place", args{"pod": args{
		"namespace": "ml", "name": "train", "uid": "u1", "cpu": "500m", "memory": "1Gi", "gpus": 2, "zone": "b",
		"priority": 7, "labels": texts{"app": "train"}, "annotations": texts{"note": "größe ✓"},
	}}).placement()
	s.equal("the node", placed.GetNode(), "wanted")
	s.equal("the devices granted", len(placed.GetDevices()), 2)
	response, err := s.pods.GetPod(s.Context(), &pb.GetPodRequest{Pod: &pb.PodRef{Namespace: "ml", Name: "train", Uid: "u1"}})
	check(s, err)
	spec := response.GetPod().GetSpec()
	s.equal("the pod's requests", spec.GetRequests(), texts{"cpu": "500m", "memory": "1Gi"})
	s.equal("its labels", spec.GetLabels(), texts{"app": "train"})
	s.equal("its annotations", spec.GetAnnotations(), texts{"note": "größe ✓"})
	s.equal("its priority", spec.GetPriority(), int32(7))
}

func plainValuesForModelsAndRegions(s *scene) {
	client := s.connect()
	client.do("register_nodes", args{"nodes": []args{
		{"name": "far", "gpus": 1, "gpu_model": "h100", "region": "west"},
		{"name": "old", "gpus": 1, "gpu_model": "t4", "region": "east"},
		{"name": "wanted", "gpus": 1, "gpu_model": "h100", "region": "east"},
	}}).accepts(3)
	train := args{"name": "first", "gpus": 1, "gpu_model": []string{"a100", "h100"}, "region": "east"}
	s.equal("the node", client.do("place", args{"pod": train}).placement().GetNode(), "wanted")
	train["name"] = "second"
	client.do("place", args{"pod": train}).fails(noNodeFits)
	modelAlone := client.do("place", args{"pod": args{"name": "none", "gpu_model": []string{"t4"}}})
	s.equal("whether a model without GPUs is refused", modelAlone.reply().Error != nil, true)
}

func resizeIsConfirmed(s *scene) {
	client := s.clientWithNodes("n1")
	client.do("confirm", placements(client.do("place", args{"pod": pod("job", "3")}).placement())).accepts(1)
	shrink := &pb.PodUpdate{Pod: &pb.PodRef{Name: "job"}, SetRequests: map[string]string{"cpu": "1"}}
	_, err := s.pods.UpdatePods(s.Context(), &pb.UpdatePodsRequest{Updates: []*pb.PodUpdate{shrink}})
	check(s, err)
	held := func() string { return s.node("n1").GetUsage().GetRequested()["cpu"] }
	s.equal("the cpu held before", held(), "3")
	client.do("resized", placements(s.pod("job").GetPlacement())).accepts(1)
	s.equal("the cpu held after", held(), "1")
}

func reportsTakePlacements(s *scene) {
	client := s.clientWithNodes("n1")
	client.do("submit", args{"pods": []args{pod("job", "4")}}).accepts(1)
	await := func(state pb.PodState) *pb.Placement {
		s.Helper()
		s.eventually("the job's state", func() any { return s.pod("job").GetPlacement().GetState() }, state)
		return s.pod("job").GetPlacement()
	}

	first := await(pb.PodState_POD_STATE_ASSIGNED)
	client.do("reject", args{"placements": []placement{{first}}, "message": "no image"}).accepts(1)
	s.equal("the rejection", s.pod("job").GetLastRejection(), "no image")
	second := await(pb.PodState_POD_STATE_ASSIGNED)
	client.do("confirm", placements(first, second)).gives("FailedPrecondition STALE_ASSIGNMENT", "ok")
	await(pb.PodState_POD_STATE_RUNNING)

	client.do("submit", args{"pods": []args{{"name": "urgent", "cpu": "4", "priority": 1}}}).accepts(1)
	client.do("refuse", placements(await(pb.PodState_POD_STATE_EVICTING))).accepts(1)
	client.do("stopped", placements(await(pb.PodState_POD_STATE_RUNNING))).accepts(1)
	client.do("release", placements(await(pb.PodState_POD_STATE_PENDING))).accepts(1)
	s.equal("the pods", s.podNames(), []string{"urgent"})

	client.do("remove_nodes", args{"names": []string{"n1"}}).accepts(1)
	s.equal("the nodes left", len(result[[]string](client.do("list_nodes", nil))), 0)
}

func readsGiveAnswerOrReason(s *scene) {
	client := s.clientWithNodes("n1", "n2")
	client.do("submit", args{"pods": []args{pod("big", "5")}}).accepts(1)
	s.equal("the nodes", result[[]string](client.do("list_nodes", nil)), []string{"n1", "n2"})
	got := result[message[*pb.Pod]](client.do("get_pod", args{"name": "big"})).m
	s.equal("the pod's cpu", got.GetSpec().GetRequests()["cpu"], "5")
	explanation := result[message[*pb.ExplainPodResponse]](client.do("explain", args{"name": "big"})).m
	s.equal("whether it never fits", explanation.GetNeverFits(), true)
	node := result[message[*pb.Node]](client.do("get_node", args{"name": "n2"})).m
	s.equal("the node", node.GetSpec().GetName(), "n2")
	client.do("get_node", args{"name": "absent"}).fails("NotFound NODE_NOT_FOUND")
	client.do("get_pod", args{"name": "absent"}).fails("NotFound POD_NOT_FOUND")
	client.do("get_pod", args{"name": ""}).fails(invalid + "pod.name")
}

func callsHaveClusterAndSource(s *scene) {
	client := s.connect(args{"cluster": "blue", "source": "fleet"})
	client.do("list_pods", nil).fails("NotFound CLUSTER_NOT_FOUND")
	_, err := s.clusters.CreateCluster(s.Context(), &pb.CreateClusterRequest{Cluster: "blue"})
	check(s, err)

	client.do("submit", args{"pods": []args{pod("web", "1")}}).accepts(1)
	s.equal("its source", result[message[*pb.Pod]](client.do("get_pod", args{"name": "web"})).m.GetSource(), "fleet")
	s.equal("the watch", describe(client.open("watch", nil).next()), "snapshot web")
	client.open("source", args{"name": "other", "nodes": []args{}, "pods": []args{pod("listed", "1")}}).next()
	s.equal("the pods of the default cluster", len(s.podNames()), 0)

	s.crash()
	stub := client.do("get_cluster", nil)
	s.restart(nil)
	cluster := result[message[*pb.GetClusterResponse]](stub).m.GetCluster()
	s.equal("the stub's cluster", cluster.GetName(), "blue")
}
