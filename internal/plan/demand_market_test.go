package plan_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/plan"
	"github.com/berth-scheduler/berth/internal/wire"
)

// A market is a cluster, what is stored of it, and what it can buy.
type market struct {
	testing.TB
	*core.Scheduler
	request *pb.GetDemandRequest
	now     model.Time
	bought  int

	stored core.Snapshot
	nodes  map[string]*model.Node
	pods   map[model.Key]*model.Pod
	groups map[model.Key]*model.Group
}

func newMarket(t testing.TB, profile string) *market {
	m := &market{
		TB: t, Scheduler: core.New(), request: &pb.GetDemandRequest{}, stored: core.Empty(),
		nodes: map[string]*model.Node{}, pods: map[model.Key]*model.Pod{}, groups: map[model.Key]*model.Group{},
	}
	m.pass(time.Hour)
	m.set(core.SettingsUpdate{Profile: &profile, AutoConfirm: new(true)})
	return m
}

func (m *market) must(err *core.Error) {
	if m.Helper(); err != nil {
		m.Fatal(err)
	}
}

// read fills a message from the members of a JSON object.
func (m *market) read(into proto.Message, format string, args ...any) {
	m.Helper()
	if err := protojson.Unmarshal(fmt.Appendf(nil, "{"+format+"}", args...), into); err != nil {
		m.Fatal(err)
	}
}

func (m *market) pass(d time.Duration) {
	m.now = m.now.Add(d)
	m.Advance(m.now)
}

func (m *market) set(update core.SettingsUpdate) {
	m.must(m.UpdateSettings(update))
}

// limit allows so many cores each to the namespace "capped" and the queue "limited".
func (m *market) limit(cores int) {
	most := model.Resources{{Name: model.CPU, Amount: int64(cores) * 1000}}
	m.must(m.SetNamespace(&model.Namespace{Name: "capped", Quota: most}).Err)
	_, err := m.SetQueues([]*model.Queue{{Name: "limited", Limit: most, Weight: 1, MinRunTime: model.DefaultMinRunTime}})
	m.must(err)
}

func (m *market) nodeSpec(name string, cpu, gibibytes int, more string) *pb.NodeSpec {
	spec := &pb.NodeSpec{}
	m.read(spec, "%s", more)
	spec.Name, spec.Allocatable = name, map[string]string{"cpu": fmt.Sprint(cpu), "memory": fmt.Sprint(gibibytes, "Gi")}
	return spec
}

func (m *market) podSpec(name string, cpu, gibibytes int, more string) *pb.PodSpec {
	spec := &pb.PodSpec{}
	m.read(spec, "%s", more)
	spec.Name, spec.Requests = name, map[string]string{"cpu": fmt.Sprint(cpu), "memory": fmt.Sprint(gibibytes, "Gi")}
	return spec
}

func (m *market) register(node *pb.NodeSpec) {
	spec, err := wire.NodeSpecFromProto(node)
	m.must(err)
	m.must(m.RegisterNode(spec).Err)
}

// submit adds name-0, name-1 and so on.
func (m *market) submit(count int, spec *pb.PodSpec) {
	name := spec.GetName()
	for i := range count {
		spec.Name = fmt.Sprint(name, "-", i)
		pod, err := wire.PodFromProto(spec, true)
		m.must(err)
		m.must(m.Submit(pod).Err)
	}
}

// sell adds a type, in each of some zones.
func (m *market) sell(template *pb.NodeSpec, price float64, zones ...string) *pb.NodeType {
	kind := &pb.NodeType{Template: template, Price: price}
	for _, zone := range zones {
		kind.Locations = append(kind.Locations, &pb.NodeLocation{Name: zone, Labels: map[string]string{model.LabelZone: zone}})
	}
	m.request.NodeTypes = append(m.request.NodeTypes, kind)
	return kind
}

// settle lets the scheduler do all that it will, and stores the result.
func (m *market) settle() {
	for m.Schedule(1024) {
	}
	changes := m.Commit()
	if changes == nil {
		return
	}
	m.stored.Head, m.stored.Settings = changes.Head, *cmp.Or(changes.Settings, &m.stored.Settings)
	for _, c := range changes.Namespaces {
		m.stored.Namespaces = append(m.stored.Namespaces, c.After)
	}
	for _, c := range changes.Budgets {
		m.stored.Budgets = append(m.stored.Budgets, c.After)
	}
	for _, c := range changes.Queues {
		m.stored.Queues = append(m.stored.Queues, c.After)
	}
	for _, c := range changes.Groups {
		if delete(m.groups, cmp.Or(c.After, c.Before).Key); c.After != nil {
			m.groups[c.After.Key] = c.After
		}
	}
	for _, c := range changes.Nodes {
		if delete(m.nodes, cmp.Or(c.After, c.Before).Name); c.After != nil {
			m.nodes[c.After.Name] = c.After
		}
	}
	for _, c := range changes.Pods {
		if delete(m.pods, c.After.Key); c.Removal == 0 {
			m.pods[c.After.Key] = c.After
		}
	}
}

// restored returns a copy made from what is stored, as a server's is.
func (m *market) restored() *core.Scheduler {
	snapshot := m.stored
	snapshot.Nodes, snapshot.Pods, snapshot.Groups = slices.Collect(maps.Values(m.nodes)), slices.Collect(maps.Values(m.pods)), slices.Collect(maps.Values(m.groups))
	s, err := core.Restore(snapshot)
	if err != nil {
		m.Fatal(err)
	}
	s.Advance(m.now)
	return s
}

func (m *market) ask() *pb.GetDemandResponse {
	m.Helper()
	m.settle()
	reply, err := plan.GetDemand(m.Context(), m.restored(), m.request)
	if err != nil {
		m.Fatal(err)
	}
	return reply
}

// deliver registers one node as its type says, with the daemons on it.
func (m *market) deliver(name, typeName, location string) {
	kind := m.request.NodeTypes[slices.IndexFunc(m.request.NodeTypes, func(t *pb.NodeType) bool { return t.Template.Name == typeName })]
	spec := proto.CloneOf(kind.Template)
	spec.Name = name
	for _, l := range kind.Locations {
		if l.Name == location {
			proto.Merge(spec, &pb.NodeSpec{Labels: l.Labels})
		}
	}
	m.register(spec)
	for _, daemon := range m.request.Daemons {
		own := proto.CloneOf(daemon)
		own.Name, own.NodeName, own.Running, own.DoNotEvict = daemon.Name+"-"+name, name, &pb.Running{Node: name}, true
		own.Tolerations = []*pb.Toleration{{Key: model.TaintUnschedulable, AnyValue: true}}
		m.submit(1, own)
	}
}

// buy registers the coming nodes and the purchases, and holds the reply to its promise.
func (m *market) buy(reply *pb.GetDemandResponse) {
	m.Helper()
	waiting := m.PodsInState(model.Pending)
	for _, node := range m.request.Coming {
		if m.Node(node.Name) == nil {
			m.deliver(node.Name, node.Type, node.Location)
		}
	}
	for _, purchase := range reply.Purchases {
		for range purchase.Count {
			m.bought++
			m.deliver(fmt.Sprint("new-", m.bought), purchase.Type, purchase.Location)
		}
	}
	m.settle()

	unmet, placed := map[model.Key]bool{}, 0
	for _, shape := range reply.Unmet {
		for _, name := range shape.Pods.Names {
			unmet[model.Key{Namespace: shape.Pods.Namespace, Name: name}] = true
		}
	}
	for _, pod := range waiting {
		runs := m.Pod(pod.Key).State == model.Running
		if runs == unmet[pod.Key] {
			m.Fatalf("%s is %s (%s), after: %v", pod.Key, m.Pod(pod.Key).State, m.WhyPending(pod.Key).Reason, reply)
		} else if runs {
			placed++
		}
	}
	if placed != int(reply.PlacedPods) || len(waiting) != int(reply.PendingPods) {
		m.Fatalf("%d of %d were placed, after: %v", placed, len(waiting), reply)
	}
}
