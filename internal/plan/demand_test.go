package plan_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/plan"
)

// expect compares all of a reply but its waiting shapes with some lines. Each line may be cut short.
func (m *market) expect(want ...string) *pb.GetDemandResponse {
	m.Helper()
	reply := m.ask()
	var got []string
	for _, p := range reply.Purchases {
		got = append(got, fmt.Sprintf("buy %d %s/%s", p.Count, p.Type, p.Location))
	}
	for _, s := range reply.Unmet {
		got = append(got, fmt.Sprintf("%d like %s %s: %s", s.Pods.Count, s.Pods.Names[0], strings.TrimPrefix(s.Cause.String(), "UNMET_CAUSE_"), s.Reason))
	}
	for _, n := range reply.Idle {
		got = append(got, fmt.Sprintf("%s idle for %v", n.Node.Name, time.Duration(int64(m.now)-n.SinceTime.AsTime().UnixNano())))
	}
	for _, n := range reply.Emptiable {
		got = append(got, fmt.Sprintf("empty %s of %d", n.Node.Name, n.Pods))
	}
	for i := range max(len(got), len(want)) {
		if len(got) != len(want) || !strings.HasPrefix(got[i], want[i]) {
			m.Fatalf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
	return reply
}

func (m *market) release(name string) {
	m.must(m.Release(core.PodRef{Key: model.Key{Namespace: model.DefaultNamespace, Name: name}}).Err)
}

func TestDemandCountsComingNodesOnceAndDaemonsOnEach(t *testing.T) {
	m := newMarket(t, model.ProfileSpread)
	m.sell(m.nodeSpec("box", 4, 16, ``), 1)
	m.submit(12, m.podSpec("web", 1, 1, ``))
	m.expect("buy 3 box")
	m.request.Daemons = []*pb.PodSpec{m.podSpec("gpu-driver", 2, 1, `"node_selector":{"gpu":"yes"}`), m.podSpec("agent", 1, 1, ``)}
	m.expect("buy 4 box")
	m.request.Daemons, m.request.Coming = m.request.Daemons[1:], []*pb.ComingNode{{Name: "first", Type: "box"}}
	if reply := m.expect("buy 3 box"); reply.ComingNodes != 1 || reply.PlacedWithoutPurchase != 3 {
		t.Error(reply)
	}
	m.deliver("first", "box", "")
	reply := m.expect("buy 3 box")
	if reply.ComingNodes != 0 || reply.PendingPods != 9 {
		t.Error(reply)
	}
	m.buy(reply)
}

func TestDemandListsApartThePodsThatNoNodeWouldHelp(t *testing.T) {
	m := newMarket(t, model.ProfilePack)
	m.limit(4)
	m.sell(m.nodeSpec("box", 4, 16, ``), 1)
	m.sell(m.nodeSpec("big", 8, 16, ``), 9).MaxCount = new(int32(1))
	m.submit(8, m.podSpec("gated", 1, 1, `"gates":["review"]`))
	m.submit(7, m.podSpec("huge", 9, 1, ``))
	m.submit(7, m.podSpec("wide", 8, 1, ``))
	m.submit(6, m.podSpec("greedy", 4, 1, `"namespace":"capped"`))
	m.submit(4, m.podSpec("few", 1, 1, `"group":{"name":"few","min_size":5}`))
	m.submit(3, m.podSpec("lonely", 1, 1, `"pod_affinity":{"required":[{"topology_key":"kubernetes.io/hostname","selector":{"match_labels":{"app":"db"}}}]}`))
	reply := m.expect("buy 1 box", "buy 1 big",
		"8 like gated-0 GATED: it is not placed until these gates are removed: review",
		"7 like huge-0 NO_TYPE_FITS: no type fits: box has too little cpu (needs 9, most free 4), big has too little cpu",
		"6 like wide-1 MAX_REACHED: no more may be bought of big",
		"5 like greedy-1 QUOTA: ", "4 like few-0 GROUP: group few needs 5 members", "3 like lonely-0 CONSTRAINTS: ")
	var causes []string
	for _, shape := range reply.Waiting {
		causes = append(causes, fmt.Sprint(shape.Pods.Count, strings.TrimPrefix(shape.Cause.String(), "PENDING_CAUSE")))
	}
	if got := strings.Join(causes, " "); got != "8_GATED 7_NO_NODE_FITS 7_NO_NODE_FITS 6_NO_NODE_FITS 4_GROUP 3_NO_NODE_FITS" {
		t.Error(got)
	}
	m.buy(reply)
}

func TestDemandIsForNothingWhilePlacementsAreHeld(t *testing.T) {
	m := newMarket(t, model.ProfilePack)
	m.set(core.SettingsUpdate{PausePlacements: new(true)})
	m.register(m.nodeSpec("n1", 1, 1, ``))
	m.sell(m.nodeSpec("box", 4, 16, ``), 1)
	m.submit(1, m.podSpec("web", 2, 1, ``))
	m.expect("1 like web-0 HELD: the cluster's placements are paused")
}

func TestDemandBuysForAGroupWholeOrNotAtAll(t *testing.T) {
	m := newMarket(t, model.ProfileSpread)
	racks := m.sell(m.nodeSpec("box", 4, 16, ``), 1)
	for i, room := range []int32{3, 2} {
		name := fmt.Sprint("r", i)
		racks.Locations = append(racks.Locations, &pb.NodeLocation{Name: name, Labels: map[string]string{"rack": name}, MaxCount: &room})
	}
	m.submit(4, m.podSpec("train", 4, 1, `"group":{"name":"train","min_size":4,"required_topology":"rack"}`))
	m.expect("4 like train-0 MAX_REACHED: its group needs 4 members placed together in one rack, and nodes could be had for 3; then no more may be bought of box in r0")
	racks.Locations[1].MaxCount = nil
	m.expect("buy 4 box/r1")
	m.register(m.nodeSpec("spare", 4, 16, `"labels":{"rack":"r0"}`))
	m.buy(m.expect("buy 3 box/r0"))
}

func TestDemandBuysInEveryZoneThatPodsMustSpreadOver(t *testing.T) {
	m := newMarket(t, model.ProfileSpread)
	m.sell(m.nodeSpec("small", 1, 4, ``), 2, "a", "b", "c")
	m.sell(m.nodeSpec("large", 10, 40, ``), 10, "a", "b", "c")
	m.submit(60, m.podSpec("web", 1, 1, `"labels":{"app":"web"},"spread":[{"topology_key":"topology.kubernetes.io/zone","max_skew":1,"min_domains":3,"selector":{"match_labels":{"app":"web"}}}]`))
	m.buy(m.expect("buy 2 large/a", "buy 2 large/b", "buy 2 large/c"))
}

func TestDemandTakesTwoRoundsWhereSpreadingWouldMakeOneDear(t *testing.T) {
	m := newMarket(t, model.ProfileSpread)
	m.sell(m.nodeSpec("box", 16, 64, ``), 1)
	m.submit(160, m.podSpec("small", 1, 1, ``))
	m.submit(2, m.podSpec("whole", 16, 1, ``))
	m.buy(m.expect("buy 10 box", "2 like whole-0 NEXT_ROUND"))
	m.buy(m.expect("buy 2 box"))
}

func TestANodeIsIdleFromWhenItsLastPodLeft(t *testing.T) {
	m := newMarket(t, model.ProfilePack)
	m.sell(m.nodeSpec("box", 4, 16, ``), 1)
	m.request.Daemons = []*pb.PodSpec{m.podSpec("agent", 1, 1, ``)}
	m.deliver("n1", "box", "")
	m.pass(time.Minute)
	m.expect("n1 idle for 1m0s")

	record := m.Node("n1")
	m.submit(2, m.podSpec("web", 1, 1, ``))
	m.expect()
	m.release("web-0")
	if m.expect(); m.Node("n1") != record {
		t.Error("the node was written although it did not become empty")
	}
	m.release("web-1")
	m.expect("n1 idle for 0s")
	m.pass(time.Hour)
	m.release("agent-n1-0")
	if m.expect("n1 idle for 1h0m0s"); m.Node("n1").Version != record.Version {
		t.Error("its version changed")
	}
	m.request.Removable = &pb.LabelSelector{MatchLabels: map[string]string{"pool": "spot"}}
	m.expect()
}

func TestANodeWithRoomKeptOnItIsNotEmpty(t *testing.T) {
	m := newMarket(t, model.ProfilePack)
	m.register(m.nodeSpec("n1", 4, 16, ``))
	m.register(m.nodeSpec("n2", 4, 16, ``))
	m.submit(1, m.podSpec("batch", 4, 1, `"running":{"node":"n1"}`))
	m.submit(2, m.podSpec("train", 4, 1, `"priority":9,"group":{"name":"train","min_size":2}`))
	m.sell(m.nodeSpec("box", 4, 16, ``), 1)
	m.expect("2 like train-0 NOMINATED")
	for name, why := range map[string]string{"n1": "it holds pods", "n2": "room is kept on it"} {
		result := m.RetireNode(core.NodeRemoval{NodeRef: core.NodeRef{Name: name}, IfEmpty: true})
		if result.Err == nil || result.Err.Reason != core.InUse || !strings.Contains(result.Err.Message, why) || m.Node(name) == nil {
			t.Errorf("%s: %+v", name, result)
		}
	}
}

func TestEmptiableNodesShareTheRoomAndTheBudgets(t *testing.T) {
	m := newMarket(t, model.ProfileSpread)
	for i := range 6 {
		m.register(m.nodeSpec(fmt.Sprint("n", i), 3, 16, ``))
	}
	m.submit(5, m.podSpec("web", 1, 1, `"labels":{"app":"web"}`))
	m.expect("n5 idle", "empty n0 of 1", "empty n2 of 1", "empty n3 of 1")
	m.must(m.SetBudget(&model.Budget{
		Key: model.Key{Namespace: model.DefaultNamespace, Name: "web"}, Selector: &model.Selector{Labels: model.Labels{{Key: "app", Value: "web"}}}, Limit: 4, Expected: 5,
	}).Err)
	m.expect("n5 idle", "empty n0 of 1")
}

func TestDemandRefusesBadRequests(t *testing.T) {
	m := newMarket(t, model.ProfilePack)
	for text, field := range map[string]string{
		`"node_types":[{}]`: "node_types[0].template.name",
		`"node_types":[{"template":{"name":"a","uid":"u"}}]`:                                         "node_types[0].template.uid",
		`"node_types":[{"template":{"name":"a"},"price":"NaN"}]`:                                     "node_types[0].price",
		`"node_types":[{"template":{"name":"a"},"max_count":-1}]`:                                    "node_types[0].max_count",
		`"node_types":[{"template":{"name":"a"}},{"template":{"name":"a"}}]`:                         "node_types[1]",
		`"node_types":[{"template":{"name":"a"},"locations":[{}]}]`:                                  "node_types[0].locations[0].name",
		`"coming":[{"name":"n","type":"a"}]`:                                                         "coming[0].type",
		`"node_types":[{"template":{"name":"a"}}],"coming":[{"name":"n","type":"a","location":"x"}]`: "coming[0].location",
		`"daemons":[{"name":"d","exclusive":true}]`:                                                  "daemons[0].exclusive",
	} {
		request := &pb.GetDemandRequest{}
		m.read(request, "%s", text)
		_, err := plan.GetDemand(t.Context(), core.New(), request)
		if refusal, ok := errors.AsType[*core.Error](err); !ok || refusal.Field != field {
			t.Errorf("%s: %v", text, err)
		}
	}
}

// An impatience is a context that ends once it has been asked some number of times.
type impatience struct {
	context.Context
	looks *int
}

func (c impatience) Err() error {
	if *c.looks--; *c.looks < 0 {
		return context.Canceled
	}
	return nil
}

func TestDemandCanBeCancelledAtAnyPoint(t *testing.T) {
	m := newMarket(t, model.ProfileSpread)
	m.sell(m.nodeSpec("box", 4, 16, ``), 1, "a", "b")
	m.submit(5, m.podSpec("web", 3, 1, ``))
	m.submit(2, m.podSpec("train", 2, 1, `"group":{"name":"train","min_size":2,"required_topology":"topology.kubernetes.io/zone"}`))
	want := m.ask()
	for patience := 0; ; patience++ {
		reply, err := plan.GetDemand(impatience{t.Context(), new(patience)}, m.restored(), m.request)
		if err == nil && reply.Cost == want.Cost {
			return
		} else if !errors.Is(err, context.Canceled) {
			t.Fatalf("after %d looks: %v, %v", patience, reply, err)
		}
	}
}
