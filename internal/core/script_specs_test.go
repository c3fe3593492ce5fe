package core_test

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
)

func (s *story) node(name string, args scriptArgs) *model.NodeSpec {
	n := &model.NodeSpec{Name: name}
	s.read(args, s.labelOptions(&n.Labels), s.resourceOptions(&n.Allocatable), s.deviceOptions(n), scriptOptions{
		"uid": s.text(&n.UID), "source": s.text(&n.Source), "os": s.text(&n.OS), "arch": s.text(&n.Arch),
		"heartbeats": s.flag(&n.Heartbeats), "numbers": s.numbers(&n.Numbers),
		"taint": func(v []string) { n.Taints = append(n.Taints, s.taint(v[0])) },
		"image": func(v []string) {
			n.Images = append(n.Images, model.Image{Names: []string{v[0]}, Size: s.amount(model.Memory, v[1])})
		},
		"until": func(v []string) { n.AvailableUntil = s.now.Add(s.duration(v[0])) },
		"port-range": func(v []string) {
			n.PortRange = model.PortRange{First: uint16(s.number(v[0])), Last: uint16(s.number(v[1]))}
		},
		"attach": func(v []string) {
			for _, limit := range s.labels(v) {
				n.VolumeLimits = append(n.VolumeLimits, model.Resource{Name: limit.Key, Amount: int64(s.number(limit.Value))})
			}
		},
	})
	return n
}

func (s *story) pod(name string, args scriptArgs, more scriptOptions) *model.Pod {
	spec := &model.PodSpec{}
	p := &model.Pod{Key: s.key(name), Spec: spec, Requeue: true}
	s.read(args, more, s.labelOptions(&spec.Labels), s.resourceOptions(&spec.Requests), s.needOptions(spec), s.deviceRequestOptions(spec), s.peerOptions(spec), s.shareOptions(spec), scriptOptions{
		"uid": s.text(&p.UID), "source": s.text(&p.Source), "replaces": s.text(&p.Replaces), "profile": s.text(&spec.Profile),
		"prefer": s.list(&p.PreferredNodes), "avoid": s.list(&p.AvoidNodes), "owners": s.list(&p.Owners), "gates": s.list(&p.Gates),
		"do-not-evict": s.flag(&p.DoNotEvict), "never-preempt": s.flag(&spec.NeverPreempts), "not-ready": s.flag(&p.NotReady),
		"no-requeue": func([]string) { p.Requeue = false },
		"priority":   func(v []string) { spec.Priority = s.number(v[0]) },
		"grace":      func(v []string) { p.GracePeriod = s.duration(v[0]) },
		"deadline":   func(v []string) { p.WaitDeadline = s.duration(v[0]) },
		"on":         func(v []string) { p.State, p.Node = model.Running, v[0] },
		"holds":      func(v []string) { p.Grants = append(p.Grants, model.Grant{ID: v[0], Share: model.WholeDevice}) },
		"bound":      func(v []string) { p.DynamicPorts = append(p.DynamicPorts, uint16(s.number(v[0]))) },
	})
	return p
}

// needOptions are what a pod asks of its node.
func (s *story) needOptions(spec *model.PodSpec) scriptOptions {
	return scriptOptions{
		"node": s.text(&spec.NodeName), "os": s.text(&spec.OS), "arch": s.text(&spec.Arch),
		"image": s.list(&spec.Images), "exclusive": s.flag(&spec.Exclusive),
		"select": func(v []string) { spec.NodeSelector = s.labels(v) },
		"like": func(v []string) {
			term := model.NodeTerm{Labels: s.requirements(v)}
			spec.NodeAffinity.Preferred = append(spec.NodeAffinity.Preferred, model.PreferredNodeTerm{Weight: 1, Term: term})
		},
		"daemon": func(v []string) {
			spec.NodeName = v[0]
			spec.Tolerations = append(spec.Tolerations, model.Toleration{Key: model.TaintUnschedulable, AnyValue: true})
		},
		"tolerate": func(v []string) {
			toleration := model.Toleration{Key: v[0], AnyValue: true, Expires: len(v) > 1}
			if toleration.Expires {
				toleration.Period = s.duration(v[1])
			}
			spec.Tolerations = append(spec.Tolerations, toleration)
		},
		"port":   func(v []string) { spec.Ports = append(spec.Ports, s.port(v[0])) },
		"volume": func(v []string) { spec.Volumes = append(spec.Volumes, s.volume(v)) },
	}
}

// peerOptions are what a pod asks of other pods. Each starts with a topology and a label.
func (s *story) peerOptions(spec *model.PodSpec) scriptOptions {
	selector := func(label string) *model.Selector { return &model.Selector{Labels: s.labels([]string{label})} }
	term := func(v []string) model.PodTerm {
		term := model.PodTerm{TopologyKey: s.labelKey(v[0]), Selector: selector(v[1])}
		if len(v) > 2 {
			term.NamespaceSelector = selector(v[2])
		}
		return term
	}
	return scriptOptions{
		"near":  func(v []string) { spec.PodAffinity.Required = append(spec.PodAffinity.Required, term(v)) },
		"apart": func(v []string) { spec.PodAntiAffinity.Required = append(spec.PodAntiAffinity.Required, term(v)) },
		"spread": func(v []string) {
			spec.Spread = append(spec.Spread, model.SpreadConstraint{
				TopologyKey: s.labelKey(v[0]), Selector: selector(v[1]), MaxSkew: 1, MatchLabelKeys: append([]string(nil), v[2:]...),
			})
		},
		"limit": func(v []string) {
			limit := model.PodLimit{Selector: selector(v[1]), MaxPods: s.number(v[2])}
			if v[0] != "node" {
				limit.TopologyKey = s.labelKey(v[0])
			}
			spec.Limits = append(spec.Limits, limit)
		},
	}
}

// port reads dynamic, 80, 80/UDP or 127.0.0.1:80.
func (s *story) port(text string) (port model.HostPort) {
	text, udp := strings.CutSuffix(text, "/UDP")
	if udp {
		port.Protocol = model.UDP
	}
	if address, err := netip.ParseAddrPort(text); err == nil {
		port.IP, port.Port = address.Addr(), address.Port()
	} else if text != "dynamic" {
		port.Port = uint16(s.number(text))
	}
	return port
}

func (s *story) volume(values []string) model.Volume {
	v := model.Volume{VolumeKey: model.VolumeKey{Driver: "ebs", ID: values[0]}}
	s.read(s.nested(values[1:]), scriptOptions{
		"driver": s.text(&v.Driver), "zone": s.text(&v.Zone), "node": s.text(&v.Node),
		"single-pod": func([]string) { v.Access = model.SinglePod },
		"shared":     func([]string) { v.Access = model.Shared },
	})
	return v
}

// taint reads key or key:Effect.
func (s *story) taint(text string) model.Taint {
	key, effect, _ := strings.Cut(text, ":")
	at := slices.Index([]string{"", "NoSchedule", "PreferNoSchedule", "NoExecute"}, effect)
	if at < 0 {
		s.fail("%q is not an effect", effect)
	}
	return model.Taint{Key: key, Effect: model.Effect(at)}
}

// requirements reads key=value and key>=value.
func (s *story) requirements(values []string) (requirements []model.Requirement) {
	for _, label := range s.labels(values) {
		r := model.Requirement{Key: label.Key, Operator: model.In, Values: []string{label.Value}}
		if key, ok := strings.CutSuffix(r.Key, ">"); ok {
			r.Key, r.Operator = key, model.AtLeast
		}
		requirements = append(requirements, r)
	}
	return requirements
}

func (s *story) labelKey(short string) string {
	return cmp.Or(map[string]string{"host": model.LabelHostname, "zone": model.LabelZone, "region": model.LabelRegion}[short], short)
}

func (s *story) labelOptions(labels *model.Labels) scriptOptions {
	options := scriptOptions{}
	for _, key := range []string{"app", "version", "team", "pool", "rack", "block", "zone", "region"} {
		options[key] = func(v []string) { *labels = labels.With(model.Label{Key: s.labelKey(key), Value: v[0]}) }
	}
	return options
}

func (s *story) resourceOptions(resources *model.Resources) scriptOptions {
	options := scriptOptions{}
	for _, name := range []string{model.CPU, model.Memory, model.Pods, "bandwidth", "nvidia.com/gpu"} {
		options[name] = func(v []string) {
			*resources = append(*resources, model.Resource{Name: name, Amount: s.amount(name, v[0])})
			slices.SortFunc(*resources, func(a, b model.Resource) int { return strings.Compare(a.Name, b.Name) })
		}
	}
	return options
}
