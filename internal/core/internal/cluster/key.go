package cluster

import (
	"encoding/binary"
	"unsafe"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Key names a thing by its content, so that equal things can be shared. Different content gives
// different keys: every part carries its length.
type Key struct{ bytes []byte }

// Key starts a key for a kind of thing. The cluster has one buffer for keys, so the key must be
// used before another is started.
func (c *Cluster) Key(kind string) *Key {
	c.key.bytes = c.key.bytes[:0]
	return c.key.Text(kind)
}

// borrow returns it as a string, which is good until the next key is started.
func (k *Key) borrow() string { return unsafe.String(unsafe.SliceData(k.bytes), len(k.bytes)) }

// Number adds integers.
func (k *Key) Number(numbers ...int64) *Key {
	for _, n := range numbers {
		k.bytes = binary.AppendUvarint(k.bytes, uint64(n))
	}
	return k
}

// Flag adds a boolean.
func (k *Key) Flag(set bool) *Key {
	if set {
		return k.count(1)
	}
	return k.count(0)
}

// Text adds a string.
func (k *Key) Text(text string) *Key {
	k.bytes = append(k.count(len(text)).bytes, text...)
	return k
}

// Texts adds a list of strings.
func (k *Key) Texts(texts []string) *Key {
	k.count(len(texts))
	for _, text := range texts {
		k.Text(text)
	}
	return k
}

func (k *Key) count(n int) *Key {
	k.bytes = binary.AppendUvarint(k.bytes, uint64(n))
	return k
}

// Spec adds every field of a spec.
func (k *Key) Spec(s *model.PodSpec) *Key { return k.needs(s).entitlement(s) }

// entitlement adds the fields that no plan of the rules reads.
func (k *Key) entitlement(s *model.PodSpec) *Key {
	k.Text(s.Queue).Resources(s.ClusterRequests).Number(int64(s.ExpectedDuration)).group(s.Group)
	return k
}

func (k *Key) needs(s *model.PodSpec) *Key {
	k.labels(s.Labels).Resources(s.Requests).Resources(s.ScoringRequests).Devices(s.Devices).Ports(s.Ports)
	k.Texts(s.Images).Number(int64(s.Priority)).Flag(s.NeverPreempts).Flag(s.Exclusive).Text(s.Profile).Text(s.NodeName)
	k.NodeSelection(s).NodePreferences(s.NodeAffinity.Preferred).Tolerations(s.Tolerations)
	k.podAffinity(&s.PodAffinity).podAffinity(&s.PodAntiAffinity).selector(s.DefaultSpread)
	k.count(len(s.Spread))
	for i := range s.Spread {
		c := &s.Spread[i]
		k.Text(c.TopologyKey).selector(c.Selector).Number(int64(c.MaxSkew), int64(c.MinDomains))
		k.Flag(c.Preferred).Flag(c.IgnoreNodeAffinity).Flag(c.HonorNodeTaints).Texts(c.MatchLabelKeys)
	}
	k.count(len(s.Limits))
	for _, limit := range s.Limits {
		k.Text(limit.TopologyKey).selector(limit.Selector).Number(int64(limit.MaxPods))
	}
	k.count(len(s.Volumes))
	for i := range s.Volumes {
		v := &s.Volumes[i]
		k.Text(v.Driver).Text(v.ID).Number(int64(v.Access)).Text(v.Zone).Text(v.Node).NodeTerms(v.NodeAffinity)
	}
	return k
}

// Resources adds amounts.
func (k *Key) Resources(resources model.Resources) *Key {
	k.count(len(resources))
	for _, r := range resources {
		k.Text(r.Name).Number(r.Amount)
	}
	return k
}

// Devices adds device requests.
func (k *Key) Devices(requests []model.DeviceRequest) *Key {
	k.count(len(requests))
	for _, r := range requests {
		k.Text(r.Kind).Number(int64(r.Count), int64(r.Share), r.Memory).requirements(r.Selector).Texts(r.Same).Devices(r.Alternatives)
	}
	return k
}

// Ports adds host ports.
func (k *Key) Ports(ports []model.HostPort) *Key {
	k.count(len(ports))
	for _, port := range ports {
		k.Text(port.String()).Text(port.Name)
	}
	return k
}

// Tolerations adds tolerations.
func (k *Key) Tolerations(tolerations model.Tolerations) *Key {
	k.count(len(tolerations))
	for _, t := range tolerations {
		k.Text(t.Key).Text(t.Value).Flag(t.AnyValue).Flag(t.Expires).Number(int64(t.Effect), int64(t.Period))
	}
	return k
}

// NodeSelection adds all that the spec's SelectsNode reads.
func (k *Key) NodeSelection(s *model.PodSpec) *Key {
	return k.labels(s.NodeSelector).Text(s.OS).Text(s.Arch).NodeTerms(s.NodeAffinity.Required)
}

// NodeTerms adds terms about nodes.
func (k *Key) NodeTerms(terms []model.NodeTerm) *Key {
	k.count(len(terms))
	for _, term := range terms {
		k.requirements(term.Labels).requirements(term.Names)
	}
	return k
}

// NodePreferences adds preferred node affinity.
func (k *Key) NodePreferences(preferred []model.PreferredNodeTerm) *Key {
	k.count(len(preferred))
	for _, p := range preferred {
		k.Number(int64(p.Weight)).requirements(p.Term.Labels).requirements(p.Term.Names)
	}
	return k
}

func (k *Key) group(g *model.GroupSpec) {
	if k.Flag(g != nil); g != nil {
		k.Text(g.Name).Number(int64(g.MinSize), int64(g.MaxSize), int64(g.ReplaceTimeout))
		k.Text(g.RequiredTopology).Texts(g.PreferredTopology).Flag(g.StopOnLoss)
	}
}

func (k *Key) podAffinity(a *model.PodAffinity) *Key {
	k.count(len(a.Required)).count(len(a.Preferred))
	for i := range a.Required {
		k.podTerm(&a.Required[i])
	}
	for i := range a.Preferred {
		k.Number(int64(a.Preferred[i].Weight)).podTerm(&a.Preferred[i].Term)
	}
	return k
}

func (k *Key) podTerm(t *model.PodTerm) {
	k.Text(t.TopologyKey).selector(t.Selector).Texts(t.Namespaces).selector(t.NamespaceSelector)
	k.Texts(t.MatchLabelKeys).Texts(t.MismatchLabelKeys)
}

func (k *Key) matcher(m *Matcher) *Key {
	return k.selector(m.Selector).Texts(m.Namespaces).selector(m.NamespaceSelector)
}

func (k *Key) selector(s *model.Selector) *Key {
	if k.Flag(s != nil); s == nil {
		return k
	}
	return k.labels(s.Labels).requirements(s.Requirements)
}

func (k *Key) labels(labels model.Labels) *Key {
	k.count(len(labels))
	for _, label := range labels {
		k.Text(label.Key).Text(label.Value)
	}
	return k
}

func (k *Key) requirements(requirements []model.Requirement) *Key {
	k.count(len(requirements))
	for _, r := range requirements {
		k.Text(r.Key).Number(int64(r.Operator)).Texts(r.Values)
	}
	return k
}
