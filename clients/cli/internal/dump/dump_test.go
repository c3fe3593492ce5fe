package dump

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	"github.com/berth-scheduler/berth/clients/cli/internal/scratch"
	"github.com/berth-scheduler/berth/clients/cli/internal/simulation"
	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/bridge"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/plan"
)

// A cluster with a random past is paused, given more to do, and dumped. The server and the dump must then
// put every pod on the same node, devices and ports.
//
// When a server's evictions complete is up to the clock. So on odd seeds, where pods evict, the dump is
// held to the server's stored state, run with the same stand-in for an orchestrator.
func TestADumpDecidesAsItsServerDoes(t *testing.T) {
	var placed, evicted int
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWorld(t, seed)
			w.live()
			w.pause(true)
			w.churn()
			now := model.Time(time.Now().UnixNano())
			result := simulate(t, New(w.snapshot(), now), seed%4 < 2)
			placed, evicted = placed+len(result.Placed), evicted+len(result.Evicted)

			var want *core.Scheduler
			if w.evicts {
				stored := w.snapshot()
				stored.Head.Review = core.Review{} // or the next would be a second away, on a clock that stands still
				want = must(core.Restore(stored))
				want.Advance(now)
				_ = want.UpdateSettings(core.SettingsUpdate{PausePlacements: new(false), AutoConfirm: new(true)})
				if err := plan.NewRun(want).Settle(t.Context(), nil); err != nil {
					t.Fatal(err)
				}
			} else {
				w.pause(false)
				w.settle()
				want = must(core.Restore(w.snapshot()))
			}
			for _, pod := range w.pods {
				key := model.Key{Namespace: pod.GetNamespace(), Name: pod.GetName()}
				if got, want := seat(result.Scheduler().Pod(key)), seat(want.Pod(key)); got != want {
					t.Errorf("%s is %s, want %s", key, got, want)
				}
			}
		})
	}
	if placed < 100 || evicted < 10 {
		t.Errorf("the dumps placed %d pods and evicted %d, which tests too little", placed, evicted)
	}
}

func seat(pod *model.Pod) string {
	if pod == nil {
		return "gone"
	}
	return fmt.Sprintf("on %q with %v and %v", pod.Node, pod.Grants, pod.DynamicPorts)
}

func simulate(t *testing.T, document *Document, asYAML bool) *simulation.Result {
	var text bytes.Buffer
	write := display.Printer.JSON
	if asYAML {
		write = display.Printer.YAML
	}
	if err := write(display.NewPrinter(&text), document); err != nil {
		t.Fatal(err)
	}
	bundle := must(files.Read([]string{"-"}, files.Options{Stdin: &text}))
	bundle.Settings.PausePlacements = nil
	return must(simulation.Run(t.Context(), bundle, "", nil))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A world is a real server, and the dice that decide what happens to it.
type world struct {
	*testing.T
	*rand.Rand
	client *berth.Client
	evicts bool
	nodes  []string
	pods   []*pb.PodSpec
}

func newWorld(t *testing.T, seed uint64) *world {
	server := must(scratch.Start(scratch.AnyPort, io.Discard))
	t.Cleanup(func() { _ = server.Close() })
	client := must(berth.Dial(server.Addr()))
	t.Cleanup(func() { _ = client.Close() })
	return &world{T: t, Rand: rand.New(rand.NewPCG(seed, 0)), client: client, evicts: seed%2 == 1}
}

func pick[T any](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }

func (w *world) live() {
	ctx, clusters := w.Context(), w.client.Clusters
	reclaim := pb.Reclaim_RECLAIM_NEVER
	if w.evicts {
		reclaim = pb.Reclaim_RECLAIM_GUARANTEE
	}
	must(clusters.SetProfiles(ctx, &pb.SetProfilesRequest{Profiles: []*pb.Profile{
		{Name: "cheap", Base: "pack", Numbers: []*pb.NumberWeight{{Name: "price", Weight: 5, Worst: 3}}},
	}}))
	must(clusters.UpdateCluster(ctx, &pb.UpdateClusterRequest{Settings: &pb.ClusterSettings{
		Profile: new(pick(w, "spread", "spread", "pack", "pack-gpu", "cheap")), AutoConfirm: new(w.IntN(3) > 0),
		Overcommit: &pb.Overcommit{Ratios: map[string]float64{"cpu": 1.5}}, Resources: &pb.ClusterResources{Amounts: map[string]string{"licence": "3"}},
	}}))
	must(clusters.SetQueues(ctx, &pb.SetQueuesRequest{Queues: []*pb.QueueSpec{
		{Name: "default", Reclaim: reclaim},
		{Name: "a", Guarantee: map[string]string{"cpu": "20"}, Reclaim: reclaim, MinRunTime: durationpb.New(0)},
		{Name: "b", Limit: map[string]string{"cpu": "24"}, Weight: 2, Reclaim: reclaim, MinRunTime: durationpb.New(0)},
	}}))
	must(clusters.SetNamespaces(ctx, &pb.SetNamespacesRequest{Namespaces: []*pb.Namespace{{Name: "capped", Quota: map[string]string{"cpu": "15"}}}}))
	must(clusters.SetBudgets(ctx, &pb.SetBudgetsRequest{Budgets: []*pb.BudgetSpec{
		{Name: "web", Selector: &pb.LabelSelector{MatchLabels: map[string]string{"app": "web"}}, Limit: &pb.BudgetSpec_MinAvailable{MinAvailable: "4"}},
	}}))
	for range 3 {
		w.churn()
		w.settle()
	}
}

func (w *world) churn() {
	ctx := w.Context()
	for range 3 {
		w.addNode()
	}
	// Any of these may name what is gone, and be refused.
	node := func() *pb.NodeRef { return &pb.NodeRef{Name: pick(w, w.nodes...)} }
	must(w.client.Nodes.UpdateNodes(ctx, &pb.UpdateNodesRequest{Updates: []*pb.NodeUpdate{pick(w,
		&pb.NodeUpdate{Node: node(), Cordoned: new(true)},
		&pb.NodeUpdate{Node: node(), SetLabels: map[string]string{model.LabelZone: "no", model.LabelOS: "windows"}},
		&pb.NodeUpdate{Node: node(), SetTaints: []*pb.Taint{{Key: "kept", Effect: pb.TaintEffect_TAINT_EFFECT_NO_SCHEDULE}}},
	)}}))
	if w.IntN(2) == 0 {
		must(w.client.RemoveNodes(ctx, node()))
	}
	if w.evicts && w.IntN(3) == 0 {
		must(w.client.Nodes.DrainNodes(ctx, &pb.DrainNodesRequest{Nodes: []*pb.NodeRef{node()}}))
	}
	for range len(w.pods) / 8 {
		// A group that loses a member may be stopped, and that is an eviction.
		if pod := pick(w, w.pods...); w.evicts || pod.GetGroup() == nil {
			must(w.client.Release(ctx, &pb.PodRef{Namespace: pod.GetNamespace(), Name: pod.GetName()}))
		}
	}
	known := len(w.pods)
	for range 16 {
		w.addPod()
	}
	for _, result := range must(w.client.Pods.SubmitPods(ctx, &pb.SubmitPodsRequest{Pods: w.pods[known:]})).GetResults() {
		if result.GetError() != nil {
			w.Fatal(result.GetError())
		}
	}
}

func (w *world) addNode() {
	node := &pb.NodeSpec{
		Name: fmt.Sprintf("n%x", w.Uint32()), Os: "linux", Labels: map[string]string{model.LabelZone: pick(w, "east", "west", "1.0")},
		Allocatable: map[string]string{"cpu": pick(w, "8", "8", "4"), "memory": "32Gi"},
		Numbers:     map[string]float64{"price": pick(w, 0.5, 2)}, PortRange: &pb.PortRange{First: 30000, Last: 30009},
	}
	for i := range pick(w, 0, 2, 2) {
		node.Devices = append(node.Devices, &pb.Device{Id: fmt.Sprint(i)})
	}
	must(w.client.RegisterNodes(w.Context(), node))
	w.nodes = append(w.nodes, node.GetName())
}

func (w *world) addPod() {
	labels := map[string]string{"app": pick(w, "web", "db", "null")}
	pod := &pb.PodSpec{
		Namespace: pick(w, "default", "default", "capped"), Labels: labels, Queue: pick(w, "", "a", "b"), Priority: w.Int32N(3), Preempt: &w.evicts,
		Requests:    map[string]string{"cpu": pick(w, "500m", "1", "2", "4"), "memory": pick(w, "1Gi", "4Gi", "1001")},
		Annotations: map[string]string{"note": pick(w, "two\nlines ", "\x1b[0m", "~", "", "é: #")},
	}
	copies := 1
	switch w.IntN(10) {
	case 0, 1:
		pod.Devices = []*pb.DeviceRequest{{Amount: &pb.DeviceRequest_ShareMilli{ShareMilli: pick[int32](w, 250, 500, 1000)}}}
	case 2:
		pod.Ports = []*pb.HostPort{{Port: pick[int32](w, 0, 0, 80)}}
	case 3:
		selector := pick(w, nil, &pb.LabelSelector{}, &pb.LabelSelector{MatchLabels: labels})
		pod.Spread = []*pb.SpreadConstraint{{TopologyKey: model.LabelZone, MaxSkew: 1, Selector: selector}}
	case 4:
		pod.ClusterRequests, pod.Os = map[string]string{"licence": "1"}, "linux"
	case 5:
		copies, pod.Group = 3, &pb.GroupSpec{Name: fmt.Sprint("g", len(w.pods)), MinSize: 2, RequiredTopology: model.LabelZone}
	}
	for range copies {
		member := proto.CloneOf(pod)
		member.Name = fmt.Sprintf("p%x", w.Uint32())
		w.pods = append(w.pods, member)
	}
}

func (w *world) pause(paused bool) {
	must(w.client.Clusters.UpdateCluster(w.Context(), &pb.UpdateClusterRequest{Settings: &pb.ClusterSettings{PausePlacements: &paused}}))
}

// settle returns when every pod has had its turn.
func (w *world) settle() {
	for turns := true; turns; {
		turns = false
		for pod, err := range w.client.ListPods(w.Context(), nil, pb.PodState_POD_STATE_PENDING) {
			turns = turns || must(pod, err).GetPendingCause() == pb.PendingCause_PENDING_CAUSE_TURN
		}
	}
}

func (w *world) snapshot() core.Snapshot {
	var backup bytes.Buffer
	must(w.client.Backup(w.Context(), &backup))
	return must(bridge.ReadBackup(&backup))
}
