package behaviours

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/batches"
)

// members returns the arguments that place a group "job" of pods m0, m1 and so on, with these cpus.
func members(options args, cpus ...string) args {
	var pods []args
	for i, cpu := range cpus {
		pods = append(pods, pod(fmt.Sprint("m", i), cpu))
	}
	arguments := args{"name": "job", "pods": pods}
	maps.Copy(arguments, options)
	return arguments
}

// placed waits for place_group, and reads one field of each placement.
func (c call) placed(field func(*pb.Placement) string) []string {
	c.scene.Helper()
	return each(result[[]placement](c), func(p placement) string { return field(p.m) })
}

func (f *failure) says(s *scene, words string) {
	s.Helper()
	if !strings.Contains(f.Message, words) {
		s.Errorf("the message %q does not say %q", f.Message, words)
	}
}

func groupIsPlacedInOneDomain(s *scene) {
	client := s.connect()
	node := func(name, rack string) args { return args{"name": name, "cpu": "4", "labels": args{"rack": rack}} }
	client.do("register_nodes", args{"nodes": []args{node("n1", "a"), node("n2", "b"), node("n3", "b")}}).accepts(3)
	options := args{"required_topology": "rack", "preferred_topology": []string{"host"}, "on_loss": "stop"}
	nodes := client.do("place_group", members(options, "4", "3")).placed((*pb.Placement).GetNode)
	s.equal("the nodes, in order", nodes, []string{s.pod("m0").GetPlacement().GetNode(), s.pod("m1").GetPlacement().GetNode()})
	s.equal("the nodes", slices.Sorted(slices.Values(nodes)), []string{"n2", "n3"})
	group := s.pod("m1").GetSpec().GetGroup()
	s.equal("the group", []any{group.GetName(), group.GetMinSize(), group.GetPreferredTopology(), group.GetOnLoss()},
		[]any{"job", int32(2), []string{"host"}, pb.LossPolicy_LOSS_POLICY_STOP})
}

func groupLeavesOutExtras(s *scene) {
	place := s.clientWithNodes("n1").do("place_group", members(args{"min_size": 2}, "2", "2", "2"))
	s.equal("the members placed", place.placed((*pb.Placement).GetName), []string{"m0", "m1"})
	s.equal("the pods", s.podNames(), []string{"m0", "m1"})
}

func refusedGroupLeavesNothing(s *scene) {
	client := s.clientWithNodes("n1")
	client.do("place_group", members(nil, "2", "2", "2")).fails(noNodeFits).says(s, "group job")
	// The wait is longer than the runner's patience.
	client.do("place_group", members(args{"wait": 600}, "1", "lots")).fails(invalid + "requests.cpu")
	// Here the server places the minimum, which the library must take back.
	extra := []args{pod("made", "1"), {"name": "own", "uid": "u1"}, pod("typo", "lots")}
	client.do("place_group", members(args{"min_size": 1, "pods": extra})).fails(invalid + "requests.cpu")
	s.equal("the number of pods", len(s.podNames()), 0)

	s.submit("m1")
	client.do("place_group", members(args{"min_size": 1}, "1", "1")).fails("AlreadyExists POD_EXISTS")
	s.equal("the pods", s.podNames(), []string{"m1"})
}

func groupTooLargeForACall(s *scene) {
	client := s.clientWithNodes("n1")
	many := slices.Repeat([]string{"0"}, batches.MaxItems+1)
	client.do("place_group", members(nil, many...)).fails(invalid+"pods").says(s, "too large for one call")
	heavy := args{"name": "m", "annotations": args{"note": strings.Repeat("✓", 40_000)}}
	client.do("place_group", members(args{"pods": slices.Repeat([]args{heavy}, 140)})).fails(invalid+"pods").says(s, "too large for one call")
	client.do("place_group", members(nil)).fails(invalid+"pods").says(s, "no members")
	apart := []args{{"name": "a"}, {"name": "b", "namespace": "ml"}}
	client.do("place_group", members(args{"pods": apart})).fails(invalid+"pods").says(s, "several namespaces")
	s.equal("the number of pods", len(s.podNames()), 0)
}

func groupWaitsAcrossRestart(s *scene) {
	client := s.clientWithNodes("n1", "n2")
	client.do("place", args{"pod": pod("first", "4")}).succeeds()
	waiting := client.do("place_group", members(args{"wait": 600}, "4", "4"))
	s.awaitPods("first", "m0", "m1")
	s.restart(nil)
	s.awaitPods("first", "m0", "m1")
	s.equal("the nodes held meanwhile", s.pod("m0").GetPlacement().GetNode()+s.pod("m1").GetPlacement().GetNode(), "")
	s.release("first")
	s.equal("the nodes", slices.Sorted(slices.Values(waiting.placed((*pb.Placement).GetNode))), []string{"n1", "n2"})
}

func retriedGroup(s *scene) {
	client := s.clientWithNodes("n1")
	s.proxy.loseReplies()
	place := client.do("place_group", members(nil, "2", "2"))
	s.awaitPods("m0", "m1")
	uids := []string{s.pod("m0").GetSpec().GetUid(), s.pod("m1").GetSpec().GetUid()}
	s.restart(nil)
	s.equal("the uids", place.placed((*pb.Placement).GetUid), uids)
}

func failedGroupLeavesNothing(s *scene) {
	client := s.clientWithNodes("n1")
	s.proxy.loseReplies()
	place := client.do("place_group", members(args{"timeout": 3}, "2", "2"))
	s.awaitPods("m0", "m1")
	s.awaitPods()
	s.proxy.leadTo(s.address)
	place.fails(deadlineExceeded)
}

// farApart returns more pods than a call takes, of which the first and the last are a group. The
// others are malformed, which costs the server least.
func farApart(firstGroup, lastGroup args) args {
	pods := slices.Repeat([]args{pod("typo", "lots")}, batches.MaxItems+1)
	pods[0], pods[batches.MaxItems] = args{"name": "first", "group": firstGroup}, args{"name": "last", "namespace": "default", "group": lastGroup}
	return args{"pods": pods}
}

func placeAllKeepsGroupWhole(s *scene) {
	group := args{"name": "job", "min_size": 2}
	items := result[[]item](s.clientWithNodes("n1").do("place_all", farApart(group, group)))
	s.equal("the number of results", len(items), batches.MaxItems+1)
	for index, name := range map[int]string{0: "first", batches.MaxItems: "last"} {
		s.equal("the outcome of "+name, items[index].Error.String(), "ok")
		s.equal("the pod", items[index].Placement.m.GetName(), name)
	}
	s.equal("the second outcome", items[1].Error.String(), invalid+"requests.cpu")
}

func submitKeepsGroupWhole(s *scene) {
	// Members that disagree are both refused only if they come together.
	items := result[[]item](s.connect().do("submit", farApart(args{"name": "job", "min_size": 2}, args{"name": "job", "min_size": 3})))
	s.equal("the first outcome", items[0].Error.String(), invalid+"group")
	s.equal("the last outcome", items[batches.MaxItems].Error.String(), invalid+"group")
}

func groupIsListedAndExplained(s *scene) {
	client := s.clientWithNodes("n1")
	member := func(name string) args {
		return args{"name": name, "cpu": "2", "group": args{"name": "job", "min_size": 3}}
	}
	client.do("submit", args{"pods": []args{member("a"), member("b"), member("c"), pod("alone", "0")}}).accepts(4)
	groups := result[[]message[*pb.Group]](client.do("list_groups", nil))
	s.equal("the groups", each(groups, func(g message[*pb.Group]) string {
		return fmt.Sprint(g.m.GetSpec().GetName(), " ", g.m.GetState(), " ", g.m.GetMembers())
	}), []string{"job GROUP_STATE_PENDING 3"})
	s.equal("its members", result[[]string](client.do("list_pods", args{"group": "job"})), []string{"a", "b", "c"})
	fit := result[message[*pb.ExplainPodResponse]](client.do("explain_group", args{"name": "job"})).m.GetGroup()
	s.equal("how many are needed, and fit", []int32{fit.GetNeeded(), fit.GetFitting()}, []int32{3, 2})
	client.do("explain_group", args{"name": "absent"}).fails("NotFound GROUP_NOT_FOUND")
}
