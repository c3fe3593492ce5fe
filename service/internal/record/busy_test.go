package record_test

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

var start = model.Time(time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC).UnixNano())

// busyCluster returns the one record of a small cluster that has pods in every state, and uses most rules.
func busyCluster(t testing.TB) []byte {
	t.Helper()
	must := func(err *core.Error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	key := func(name string) model.Key { return model.Key{Namespace: "shop", Name: name} }
	cpu := func(cores int64) model.Resources { return model.Resources{{Name: model.CPU, Amount: cores * 1000}} }
	web := model.Labels{{Key: "app", Value: "web"}}
	isWeb := &model.Selector{Requirements: []model.Requirement{{Key: "app", Operator: model.In, Values: []string{"web"}}}}
	nearWeb := model.PodTerm{TopologyKey: model.LabelHostname, Selector: isWeb}

	s := core.New()
	s.Advance(start)
	must(s.SetProfile(&model.Profile{
		Name: "cheap", Base: model.ProfilePack, Numbers: []model.NumberWeight{{Name: "price", Weight: 5, Best: 1, Worst: 9}},
	}).Err)
	must(s.UpdateSettings(core.SettingsUpdate{
		Overcommit: &model.Resources{{Name: model.Memory, Amount: 1500}},
		Resources:  &model.Resources{{Name: "licence", Amount: 2}},
		PodRanges:  &[]model.PodRange{{Prefix: netip.MustParsePrefix("10.0.0.0/16"), NodeBits: 24}},
	}))
	must(s.SetNamespace(&model.Namespace{Name: "shop", Labels: web, Quota: cpu(100)}).Err)
	must(s.SetBudget(&model.Budget{Key: key("web"), Selector: isWeb, Limit: 1, CapsUnavailable: true, Expected: 2}).Err)
	_, err := s.SetQueues([]*model.Queue{{Name: "all", Weight: 1, Guarantee: cpu(2)}, {Name: "lab", Parent: "all", Weight: 2, Limit: cpu(4)}})
	must(err)
	for _, name := range []string{"a", "b", "c", "gone"} {
		must(s.RegisterNode(&model.NodeSpec{
			Name: name, UID: name, Heartbeats: true, Labels: model.Labels{{Key: model.LabelZone, Value: name}},
			Allocatable: append(cpu(4), model.Resource{Name: model.Memory, Amount: 1 << 30}),
			Devices:     []model.Device{{ID: "gpu-0", Kind: model.GPU}}, Images: []model.Image{{Names: []string{"web"}, Size: 1 << 28}},
			Numbers: model.Numbers{{Name: "price", Value: 2}}, PortRange: model.PortRange{First: 9000, Last: 9001},
			VolumeLimits: model.Resources{{Name: "disk", Amount: 1}},
		}).Err)
	}
	submit := func(name, runsOn string, spec model.PodSpec) {
		t.Helper()
		pod := &model.Pod{Key: key(name), UID: name, Spec: &spec, Owners: []string{"shop"}, Requeue: true}
		if runsOn != "" {
			pod.State, pod.Node = model.Running, runsOn
		}
		must(s.Submit(pod).Err)
		s.Schedule(10)
	}
	gpu := []model.DeviceRequest{{Kind: model.GPU, Count: 1, Share: 500}}
	submit("victim", "a", model.PodSpec{Requests: cpu(4), Devices: gpu})
	submit("db", "b", model.PodSpec{Requests: cpu(1), Volumes: []model.Volume{{VolumeKey: model.VolumeKey{Driver: "disk", ID: "data"}}}})
	submit("tolerant", "c", model.PodSpec{Labels: web, Tolerations: model.Tolerations{{AnyValue: true, Effect: model.NoExecute, Expires: true, Period: time.Minute}}})
	submit("lost", "gone", model.PodSpec{Requests: cpu(1)})
	must(s.RemoveNode(core.NodeRef{Name: "gone"}).Err)
	must(s.UpdateNode(core.NodeUpdate{NodeRef: core.NodeRef{Name: "c"}, SetTaints: []model.Taint{{Key: "old", Effect: model.NoExecute}}}).Err)
	must(s.Drain(core.NodeRef{Name: "c"}, false).Err)
	must(s.UpdatePod(core.PodUpdate{PodRef: core.PodRef{Key: key("db")}, SetRequests: cpu(2)}).Err)
	submit("web", "", model.PodSpec{
		Labels: web, Requests: cpu(1), Devices: gpu, Ports: []model.HostPort{{Port: 80}, {Name: "admin"}}, Images: []string{"web"}, Profile: "cheap",
		PodAntiAffinity: model.PodAffinity{Required: []model.PodTerm{nearWeb}},
		Spread:          []model.SpreadConstraint{{TopologyKey: model.LabelZone, Selector: isWeb, MaxSkew: 2}},
		Limits:          []model.PodLimit{{Selector: isWeb, MaxPods: 2}},
	})
	for _, name := range []string{"worker-1", "worker-2"} {
		submit(name, "", model.PodSpec{
			Queue: "lab", ClusterRequests: model.Resources{{Name: "licence", Amount: 1}}, ExpectedDuration: time.Hour,
			Group: &model.GroupSpec{Name: "train", MinSize: 2, RequiredTopology: model.LabelZone},
		})
	}
	submit("urgent", "", model.PodSpec{Requests: cpu(3), Devices: gpu, Ports: []model.HostPort{{Name: "admin"}}, Priority: 10, NodeName: "a"})
	submit("huge", "", model.PodSpec{Requests: cpu(64), PodAffinity: model.PodAffinity{Preferred: []model.PreferredPodTerm{{Weight: 1, Term: nearWeb}}}})
	if counts := s.Counts(); min(counts.Pending, counts.Assigned, counts.Running, counts.Evicting, counts.Lost) == 0 || s.Pod(key("urgent")).Nomination == nil {
		t.Fatalf("the cluster lacks a nominee, or pods in some state: %+v", counts)
	}

	changes := s.Commit()
	changes.Nodes = slices.DeleteFunc(changes.Nodes, func(c core.Change[model.Node]) bool { return c.After == nil || c.After != s.Node(c.After.Name) })
	return encode(t, changes)
}
