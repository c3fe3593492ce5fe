package view

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// Cluster is a cluster's settings and size.
type Cluster struct {
	Cluster        string `json:"cluster"`
	Revision       int64  `json:"revision"`
	Profile        string `json:"profile"`
	AutoConfirm    bool   `json:"autoConfirm"`
	ConfirmTimeout string `json:"confirmTimeout"`
	MaxAttempts    int32  `json:"maxAttempts"`

	PausePlacements   bool               `json:"pausePlacements"`
	PauseEvictions    bool               `json:"pauseEvictions"`
	MaxUnconfirmed    int32              `json:"maxUnconfirmed"`
	HeartbeatTimeout  string             `json:"heartbeatTimeout"`
	SilenceToleration string             `json:"silenceToleration"`
	MaxRemovalPercent int32              `json:"maxRemovalPercent"`
	MaxNodes          int32              `json:"maxNodes"`
	MaxPods           int32              `json:"maxPods"`
	MaxItemsPerSecond int32              `json:"maxItemsPerSecond"`
	MaxStreams        int32              `json:"maxStreams"`
	RequireSync       []string           `json:"requireSync"`
	AwaitedSources    []string           `json:"awaitedSources"`
	Overcommit        map[string]float64 `json:"overcommit"`
	PodRanges         []PodRange         `json:"podRanges"`
	StarvationTimeout string             `json:"starvationTimeout"`
	Resources         map[string]string  `json:"resources"`
	UsedResources     map[string]string  `json:"usedResources"`

	Nodes        int32 `json:"nodes"`
	SilentNodes  int32 `json:"silentNodes"`
	PendingPods  int32 `json:"pendingPods"`
	AssignedPods int32 `json:"assignedPods"`
	RunningPods  int32 `json:"runningPods"`
	EvictingPods int32 `json:"evictingPods"`
	LostPods     int32 `json:"lostPods"`
}

// PodRange is a block of addresses that is cut into a part for each node.
type PodRange struct {
	CIDR             string `json:"cidr"`
	NodePrefixLength int32  `json:"nodePrefixLength"`
}

// NewCluster flattens a cluster as it was at a revision.
func NewCluster(cluster *pb.Cluster, revision int64) Cluster {
	settings, counts := cluster.GetSettings(), cluster.GetCounts()
	ranges := []PodRange{}
	for _, r := range settings.GetPodRanges().GetRanges() {
		ranges = append(ranges, PodRange{r.GetCidr(), r.GetNodePrefixLength()})
	}
	return Cluster{
		Cluster:        cluster.GetName(),
		Revision:       revision,
		Profile:        settings.GetProfile(),
		AutoConfirm:    settings.GetAutoConfirm(),
		ConfirmTimeout: settings.GetConfirmTimeout().AsDuration().String(),
		MaxAttempts:    settings.GetMaxAttempts(),

		PausePlacements:   settings.GetPausePlacements(),
		PauseEvictions:    settings.GetPauseEvictions(),
		MaxUnconfirmed:    settings.GetMaxUnconfirmed(),
		HeartbeatTimeout:  settings.GetHeartbeatTimeout().AsDuration().String(),
		SilenceToleration: settings.GetSilenceToleration().AsDuration().String(),
		MaxRemovalPercent: settings.GetMaxRemovalPercent(),
		MaxNodes:          settings.GetMaxNodes(),
		MaxPods:           settings.GetMaxPods(),
		MaxItemsPerSecond: settings.GetMaxItemsPerSecond(),
		MaxStreams:        settings.GetMaxStreams(),
		RequireSync:       append([]string{}, settings.GetRequireSync().GetSources()...),
		AwaitedSources:    append([]string{}, cluster.GetAwaitedSources()...),
		Overcommit:        orEmpty(settings.GetOvercommit().GetRatios()),
		PodRanges:         ranges,
		StarvationTimeout: settings.GetStarvationTimeout().AsDuration().String(),
		Resources:         orEmpty(settings.GetResources().GetAmounts()),
		UsedResources:     orEmpty(cluster.GetUsedResources()),

		Nodes:        counts.GetNodes(),
		SilentNodes:  counts.GetSilentNodes(),
		PendingPods:  counts.GetPendingPods(),
		AssignedPods: counts.GetAssignedPods(),
		RunningPods:  counts.GetRunningPods(),
		EvictingPods: counts.GetEvictingPods(),
		LostPods:     counts.GetLostPods(),
	}
}

// Settings has a row for each setting that has a value.
func (c Cluster) Settings() display.Table {
	var ranges []string
	for _, r := range c.PodRanges {
		ranges = append(ranges, fmt.Sprintf("%s, a /%d for each node", r.CIDR, r.NodePrefixLength))
	}
	var f fields
	f.add("Profile", c.Profile)
	f.add("Paused", c.paused())
	f.add("Auto-confirm", strconv.FormatBool(c.AutoConfirm))
	f.add("Confirm timeout", c.ConfirmTimeout)
	f.add("Max attempts", display.Number(c.MaxAttempts))
	f.add("Max unconfirmed", unlessZero(int64(c.MaxUnconfirmed)))
	f.add("Heartbeat timeout", c.HeartbeatTimeout)
	f.add("Silence toleration", c.SilenceToleration)
	f.add("Starvation timeout", c.StarvationTimeout)
	f.add("Max removal", fmt.Sprintf("%d%%", c.MaxRemovalPercent))
	f.add("Max nodes", unlessZero(int64(c.MaxNodes)))
	f.add("Max pods", unlessZero(int64(c.MaxPods)))
	f.add("Max items a second", unlessZero(int64(c.MaxItemsPerSecond)))
	f.add("Max streams", unlessZero(int64(c.MaxStreams)))
	f.add("Require sync", strings.Join(c.RequireSync, ", "))
	f.add("Yet to sync", strings.Join(c.AwaitedSources, ", "))
	f.add("Overcommit", strings.Join(display.Pairs(c.Overcommit), ", "))
	f.add("Pod ranges", ranges...)
	f.add("Resources", strings.Join(usedOf(c.UsedResources, c.Resources), ", "))
	return f.rows
}

func (c Cluster) paused() string {
	var s status
	s.add("placements", c.PausePlacements)
	s.add("evictions", c.PauseEvictions)
	return s.String()
}

// Table has one row.
func (c Cluster) Table(wide bool) display.Table {
	number := func(n int32) string { return strconv.Itoa(int(n)) }
	return table([]Cluster{c}, []column[Cluster]{
		{"CLUSTER", always, func(c *Cluster) string { return c.Cluster }},
		{"PROFILE", always, func(c *Cluster) string { return c.Profile }},
		{"NODES", always, func(c *Cluster) string { return number(c.Nodes) }},
		{"SILENT", ifAny, func(c *Cluster) string { return unlessZero(int64(c.SilentNodes)) }},
		{"PENDING", always, func(c *Cluster) string { return number(c.PendingPods) }},
		{"ASSIGNED", always, func(c *Cluster) string { return number(c.AssignedPods) }},
		{"RUNNING", always, func(c *Cluster) string { return number(c.RunningPods) }},
		{"EVICTING", ifAny, func(c *Cluster) string { return unlessZero(int64(c.EvictingPods)) }},
		{"LOST", always, func(c *Cluster) string { return number(c.LostPods) }},
		{"RESOURCES", ifAny, func(c *Cluster) string { return strings.Join(usedOf(c.UsedResources, c.Resources), ",") }},
		{"PAUSED", ifAny, (*Cluster).paused},
		{"YET-TO-SYNC", ifAny, func(c *Cluster) string { return strings.Join(c.AwaitedSources, ",") }},
		{"AUTO-CONFIRM", when(wide), func(c *Cluster) string { return strconv.FormatBool(c.AutoConfirm) }},
		{"CONFIRM-TIMEOUT", when(wide), func(c *Cluster) string { return c.ConfirmTimeout }},
		{"MAX-ATTEMPTS", when(wide), func(c *Cluster) string { return number(c.MaxAttempts) }},
	})
}

// ClusterEntry is a cluster in a list.
type ClusterEntry struct {
	Cluster string `json:"cluster"`
	Leader  string `json:"leader"`
}

// ClusterTable has a row for each cluster.
func ClusterTable(clusters []ClusterEntry) display.Table {
	return table(clusters, []column[ClusterEntry]{
		{"CLUSTER", always, func(c *ClusterEntry) string { return c.Cluster }},
		{"LEADER", ifAny, func(c *ClusterEntry) string { return c.Leader }},
	})
}

// Namespace is a namespace that was given labels or a quota.
type Namespace struct {
	Namespace string            `json:"namespace"`
	Labels    map[string]string `json:"labels"`
	Quota     map[string]string `json:"quota,omitempty"`
	Used      map[string]string `json:"used,omitempty"`
}

// NewNamespace flattens a namespace.
func NewNamespace(namespace *pb.Namespace) Namespace {
	return Namespace{namespace.GetName(), orEmpty(namespace.GetLabels()), namespace.GetQuota(), namespace.GetUsed()}
}

// NamespaceTable has a row for each namespace.
func NamespaceTable(namespaces []Namespace) display.Table {
	return table(namespaces, []column[Namespace]{
		{"NAMESPACE", always, func(n *Namespace) string { return n.Namespace }},
		{"QUOTA", ifAny, func(n *Namespace) string { return strings.Join(usedOf(n.Used, n.Quota), ",") }},
		{"LABELS", always, func(n *Namespace) string { return strings.Join(display.Pairs(n.Labels), ",") }},
	})
}
