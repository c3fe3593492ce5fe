package view

import (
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
	Nodes          int32  `json:"nodes"`
	PendingPods    int32  `json:"pendingPods"`
	AssignedPods   int32  `json:"assignedPods"`
	RunningPods    int32  `json:"runningPods"`
	LostPods       int32  `json:"lostPods"`
}

// NewCluster flattens a cluster as it was at a revision.
func NewCluster(cluster *pb.Cluster, revision int64) Cluster {
	settings, counts := cluster.GetSettings(), cluster.GetCounts()
	return Cluster{
		Cluster:        cluster.GetName(),
		Revision:       revision,
		Profile:        settings.GetProfile(),
		AutoConfirm:    settings.GetAutoConfirm(),
		ConfirmTimeout: settings.GetConfirmTimeout().AsDuration().String(),
		MaxAttempts:    settings.GetMaxAttempts(),
		Nodes:          counts.GetNodes(),
		PendingPods:    counts.GetPendingPods(),
		AssignedPods:   counts.GetAssignedPods(),
		RunningPods:    counts.GetRunningPods(),
		LostPods:       counts.GetLostPods(),
	}
}

// Table has one row.
func (c Cluster) Table(wide bool) display.Table {
	number := func(n int32) string { return strconv.Itoa(int(n)) }
	return table([]Cluster{c}, []column[Cluster]{
		{"CLUSTER", always, func(c *Cluster) string { return c.Cluster }},
		{"PROFILE", always, func(c *Cluster) string { return c.Profile }},
		{"NODES", always, func(c *Cluster) string { return number(c.Nodes) }},
		{"PENDING", always, func(c *Cluster) string { return number(c.PendingPods) }},
		{"ASSIGNED", always, func(c *Cluster) string { return number(c.AssignedPods) }},
		{"RUNNING", always, func(c *Cluster) string { return number(c.RunningPods) }},
		{"LOST", always, func(c *Cluster) string { return number(c.LostPods) }},
		{"AUTO-CONFIRM", when(wide), func(c *Cluster) string { return strconv.FormatBool(c.AutoConfirm) }},
		{"CONFIRM-TIMEOUT", when(wide), func(c *Cluster) string { return c.ConfirmTimeout }},
		{"MAX-ATTEMPTS", when(wide), func(c *Cluster) string { return number(c.MaxAttempts) }},
	})
}

// Namespace is a namespace that was given labels.
type Namespace struct {
	Namespace string            `json:"namespace"`
	Labels    map[string]string `json:"labels"`
}

// NewNamespace flattens a namespace.
func NewNamespace(namespace *pb.Namespace) Namespace {
	return Namespace{namespace.GetName(), orEmpty(namespace.GetLabels())}
}

// NamespaceTable has a row for each namespace.
func NamespaceTable(namespaces []Namespace) display.Table {
	return table(namespaces, []column[Namespace]{
		{"NAMESPACE", always, func(n *Namespace) string { return n.Namespace }},
		{"LABELS", always, func(n *Namespace) string { return strings.Join(display.Pairs(n.Labels), ",") }},
	})
}
