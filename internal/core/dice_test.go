package core_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// dice draws nodes and pods from a vocabulary small enough for the rules to meet each other often.
type dice struct {
	*rand.Rand
	nodes int // how many names of nodes there are
}

func pick[T any](d dice, options ...T) T { return options[d.IntN(len(options))] }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }
func (d dice) nodeName() string        { return fmt.Sprint("n", d.IntN(d.nodes)) }
func (d dice) app() string             { return pick(d, "web", "db", "cache", "batch") }
func (d dice) namespace() string       { return pick(d, "default", "default", "default", "team") }
func (d dice) topologyKey() string     { return pick(d, model.LabelHostname, model.LabelZone, "rack") }

func (d dice) nodeLabels() model.Labels {
	labels := map[string]string{}
	for _, label := range [][]string{
		{model.LabelZone, "a", "b", "c", ""}, {model.LabelRegion, "east", "east", "west"},
		{"rack", "r1", "r2", "r3", "r4", "r5"}, {"disk", "ssd", "hdd"}, {"generation", "3", "5", "new"},
	} {
		if d.chance(85) {
			labels[label[0]] = pick(d, label[1:]...)
		}
	}
	if d.chance(5) {
		labels[model.LabelHostname] = "shared"
	}
	return model.NewLabels(labels)
}

func (d dice) taint() model.Taint {
	return model.Taint{
		Key: pick(d, "dedicated", "spot"), Value: pick(d, "", "yes"),
		Effect: pick(d, model.NoSchedule, model.NoExecute, model.PreferNoSchedule, model.PreferNoSchedule, model.PreferNoSchedule),
	}
}

func (d dice) node(name string) *model.NodeSpec {
	n := &model.NodeSpec{Name: name, Labels: d.nodeLabels(), Unschedulable: d.chance(4), Arch: pick(d, "", "amd64", "arm64")}
	n.Allocatable = model.Resources{
		{Name: model.CPU, Amount: pick[int64](d, 0, 2000, 3920, 4000, 4000, 4000, 8000, 8000, 96000)},
		{Name: "licence", Amount: pick(d, 0, 1, 2, 32+d.Int64N(48))},
		{Name: model.Memory, Amount: pick[int64](d, 300<<20, 4<<30, 8<<30, 8<<30, 64e9)},
		{Name: model.Pods, Amount: pick[int64](d, 2, 6, 110)},
	}[:pick(d, 3, 4)]
	if d.chance(25) {
		n.Taints = []model.Taint{d.taint()}
	}
	n.Heartbeats, n.PortRange = d.chance(50), pick(d, model.PortRange{}, model.PortRange{First: 79, Last: 81}, model.PortRange{First: 3000, Last: 4000})
	if d.chance(60) {
		n.Numbers = model.Numbers{{Name: "price", Value: pick(d, 0.5, 2, 7.25, 40)}}
	}
	if d.chance(50) {
		n.VolumeLimits = model.Resources{{Name: "ebs", Amount: d.Int64N(3)}}
	}
	for _, image := range []string{"web:1", "db"} {
		if d.chance(30) {
			n.Images = append(n.Images, model.Image{Names: []string{image}, Size: pick[int64](d, 500, 900) << 20})
		}
	}
	n.Devices = d.devices(pick(d, 0, 0, 1, 2, 4, 6))
	return n
}

func (d dice) priority() int32 { return pick[int32](d, -5, 0, 0, 0, 10, 100) }

const ownProfile = "thrifty"

func (d dice) profile() *model.Profile {
	return &model.Profile{
		Name: ownProfile, Base: pick(d, model.ProfileSpread, model.ProfilePack, model.ProfilePackGPU),
		Weights: []model.RuleWeight{
			{Rule: "NodeResourcesBalancedAllocation", Weight: pick[int32](d, 0, 1, 7)}, {Rule: "NodeResourcesFit", Weight: pick[int32](d, 0, 1, 100)},
		},
		Numbers: []model.NumberWeight{{Name: "price", Weight: 1 + d.Int32N(5), Worst: 10}},
	}
}

func (d dice) budget() *model.Budget {
	app := d.app()
	return &model.Budget{
		Key: model.Key{Namespace: "default", Name: app}, Selector: pick(d, &model.Selector{Labels: model.Labels{{Key: "app", Value: app}}}, &model.Selector{}),
		Limit: d.Int32N(4), CapsUnavailable: d.chance(30), Expected: 4,
	}
}

func (d dice) podLabels() model.Labels {
	return model.Labels{{Key: "app", Value: d.app()}, {Key: "rev", Value: pick(d, "1", "2")}}
}

func (d dice) requests() (requests model.Resources) {
	if d.chance(90) {
		requests = append(requests, model.Resource{Name: model.CPU, Amount: pick(d, 0, 100, 500, 1000, 2000, d.Int64N(3000))})
	}
	if d.chance(12) {
		requests = append(requests, model.Resource{Name: "licence", Amount: pick(d, 1, 32+d.Int64N(12))})
	}
	if d.chance(90) {
		requests = append(requests, model.Resource{Name: model.Memory, Amount: pick(d, 0, 128<<20, 1<<30, d.Int64N(3<<30))})
	}
	return requests
}

func (d dice) spec() *model.PodSpec {
	s := &model.PodSpec{
		Labels: d.podLabels(), Requests: d.requests(),
		Priority: d.priority(), NeverPreempts: d.chance(10), Exclusive: d.chance(4), Profile: pick(d, "", "", "", model.ProfilePack, model.ProfilePackGPU, ownProfile),
		Images: pick(d, nil, nil, []string{"web:1"}, []string{"db:latest", "web:1", "web:1"}),
	}
	d.addNodeRules(s)
	d.addPeerRules(s)
	if d.chance(10) {
		s.ScoringRequests = model.Resources{{Name: model.CPU, Amount: 2500}}
	}
	if d.chance(12) {
		ip := pick(d, netip.Addr{}, netip.MustParseAddr("127.0.0.1"), netip.MustParseAddr("127.0.0.2"))
		s.Ports = []model.HostPort{{Port: 80, IP: ip, Protocol: pick(d, model.TCP, model.TCP, model.UDP)}}
	}
	for d.chance(10) {
		s.Ports = append(s.Ports, model.HostPort{})
	}
	for _, id := range []string{"v1", "v2", "v3"} {
		if d.chance(6) {
			s.Volumes = append(s.Volumes, model.Volume{
				VolumeKey: model.VolumeKey{Driver: "ebs", ID: id}, Access: pick(d, model.SingleNode, model.SinglePod, model.Shared, model.Shared),
				Zone: pick(d, "", "", "", "a"), Node: pick(d, "", "", "", "", "", d.nodeName()),
			})
		}
	}
	if d.chance(22) {
		s.Devices = d.deviceRequests()
	}
	return s
}

func (d dice) addNodeRules(s *model.PodSpec) {
	term := func() model.NodeTerm {
		return model.NodeTerm{Labels: []model.Requirement{pick(d,
			model.Requirement{Key: model.LabelZone, Operator: model.In, Values: []string{"a", "b"}},
			model.Requirement{Key: "disk", Operator: model.NotIn, Values: []string{"hdd"}},
			model.Requirement{Key: "rack", Operator: model.Exists},
			model.Requirement{Key: "generation", Operator: model.GreaterThan, Values: []string{"4"}},
		)}}
	}
	if d.chance(3) {
		s.NodeName = d.nodeName()
	} else if d.chance(4) {
		names := model.Requirement{Operator: pick(d, model.In, model.In, model.NotIn), Values: []string{d.nodeName()}}
		s.NodeAffinity.Required = []model.NodeTerm{{Names: []model.Requirement{names}}}
	}
	if d.chance(5) {
		s.Arch = "arm64"
	}
	if d.chance(10) {
		s.NodeSelector = model.Labels{{Key: "disk", Value: "ssd"}}
	}
	for d.chance(15) {
		s.NodeAffinity.Required = append(s.NodeAffinity.Required, term())
	}
	for d.chance(20) {
		s.NodeAffinity.Preferred = append(s.NodeAffinity.Preferred, model.PreferredNodeTerm{Weight: 1 + d.Int32N(100), Term: term()})
	}
	if d.chance(30) {
		s.Tolerations = model.Tolerations{{Key: pick(d, "dedicated", "spot", ""), AnyValue: true, Expires: d.chance(50), Period: 30 * time.Second}}
	}
}

func (d dice) addPeerRules(s *model.PodSpec) {
	for _, affinity := range []*model.PodAffinity{&s.PodAffinity, &s.PodAntiAffinity} {
		for d.chance(10) {
			affinity.Required = append(affinity.Required, d.podTerm())
		}
		for d.chance(15) {
			affinity.Preferred = append(affinity.Preferred, model.PreferredPodTerm{Weight: 1 + d.Int32N(100), Term: d.podTerm()})
		}
	}
	for _, key := range []string{model.LabelZone, model.LabelHostname, "rack"} {
		if !d.chance(15) {
			continue
		}
		c := model.SpreadConstraint{
			TopologyKey: key, Selector: d.selector(pick(d, s.Labels[0].Value, s.Labels[0].Value, d.app())), MaxSkew: pick[int32](d, 1, 1, 3),
			Preferred: d.chance(50), IgnoreNodeAffinity: d.chance(20), HonorNodeTaints: d.chance(20),
			MatchLabelKeys: pick(d, nil, nil, []string{"rev"}),
		}
		if !c.Preferred {
			c.MinDomains = pick[int32](d, 0, 0, 0, 4)
		}
		s.Spread = append(s.Spread, c)
	}
	if d.chance(10) {
		s.Limits = []model.PodLimit{{TopologyKey: pick(d, "", "rack"), Selector: &model.Selector{Labels: d.podLabels()[:1]}, MaxPods: 1 + d.Int32N(2)}}
	}
	if d.chance(25) {
		s.DefaultSpread = &model.Selector{Labels: s.Labels[:1]}
	}
}

func (d dice) selector(app string) *model.Selector {
	on := func(operator model.Operator, values ...string) *model.Selector {
		return &model.Selector{Requirements: []model.Requirement{{Key: "app", Operator: operator, Values: values}}}
	}
	plain := &model.Selector{Labels: model.Labels{{Key: "app", Value: app}}}
	return pick(d, nil, &model.Selector{}, on(model.NotIn, d.app()), on(model.In, app, d.app()), plain, plain, plain, plain, plain, plain)
}

func (d dice) podTerm() model.PodTerm {
	t := model.PodTerm{TopologyKey: d.topologyKey(), Selector: d.selector(d.app())}
	switch d.IntN(10) {
	case 0:
		t.Namespaces = []string{"team", "default"}
	case 1, 2:
		t.NamespaceSelector = &model.Selector{Labels: model.Labels{{Key: "env", Value: "prod"}}}
	case 3:
		t.MatchLabelKeys = []string{"rev"}
	case 4:
		t.MismatchLabelKeys = []string{"rev"}
	}
	return t
}
