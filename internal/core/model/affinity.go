package model

// NodeAffinity ties a pod to nodes by their labels and names.
type NodeAffinity struct {
	Required  []NodeTerm // one must match, if there are any
	Preferred []PreferredNodeTerm
}

// NodeTerm matches a node that meets all of its requirements. An empty term matches none.
type NodeTerm struct {
	Labels []Requirement
	Names  []Requirement // with the key "name"
}

// Matches reports whether the term picks the node with this name and these labels.
func (t *NodeTerm) Matches(name string, labels Labels) bool {
	return len(t.Labels)+len(t.Names) > 0 && matchAll(t.Labels, labels) && matchAll(t.Names, Labels{{"name", name}})
}

// PreferredNodeTerm is a weighted wish about a node.
type PreferredNodeTerm struct {
	Weight int32
	Term   NodeTerm
}

// PodAffinity draws a pod to other pods or, as anti-affinity, keeps it from them.
type PodAffinity struct {
	Required  []PodTerm
	Preferred []PreferredPodTerm
}

// PodTerm names some pods, and the node label that says what is near them.
type PodTerm struct {
	TopologyKey       string
	Selector          *Selector
	Namespaces        []string
	NamespaceSelector *Selector
	MatchLabelKeys    []string
	MismatchLabelKeys []string
}

// PreferredPodTerm is a weighted wish about other pods.
type PreferredPodTerm struct {
	Weight int32
	Term   PodTerm
}

// SpreadConstraint keeps pods of one namespace even across the values of a node label.
type SpreadConstraint struct {
	TopologyKey        string
	Selector           *Selector
	MaxSkew            int32 // at least 1
	MinDomains         int32
	Preferred          bool
	IgnoreNodeAffinity bool
	HonorNodeTaints    bool
	MatchLabelKeys     []string
}

// PodLimit caps the pods of one namespace that a selector picks in each domain.
type PodLimit struct {
	TopologyKey string // empty for each node
	Selector    *Selector
	MaxPods     int32 // at least 1
}
