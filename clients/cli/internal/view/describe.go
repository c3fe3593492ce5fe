package view

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

const indent = "  "

// fields is a list of titles with their values.
type fields struct{ rows display.Table }

// add gives each value a line. A title with no value is left out.
func (f *fields) add(title string, values ...string) {
	title += ":"
	for _, value := range values {
		if value != "" {
			f.rows.Add(title, value)
			title = ""
		}
	}
}

func section(out display.Printer, title string, table display.Table) {
	if len(table) > 1 {
		out.Blank()
		out.Linef("%s:", title)
		out.IndentedTable(indent, table)
	}
}

func timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

func moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return fmt.Sprintf("%s (%s ago)", timestamp(t), display.Age(t))
}

func unlessZero(n int64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

func unlessFalse(holds bool) string {
	if holds {
		return "true"
	}
	return ""
}

// DescribePod writes all that is known of a pod.
func DescribePod(out display.Printer, whole *pb.Pod, nodeUnknown bool) error {
	pod := NewPod(whole)
	if nodeUnknown && pod.Node != "" {
		pod.Node += " (unknown: no such node is registered, so the pod holds no room)"
	}
	var f fields
	f.add("Pod", pod.Pod)
	f.add("UID", pod.UID)
	f.add("State", pod.Status())
	f.add("Reason", pod.Reason)
	f.add("Gates", strings.Join(pod.Gates, ", "))
	f.add("Nominated node", pod.NominatedNode)
	if e := pod.Eviction; e != nil {
		f.add("Eviction", e.Reason+": "+e.Message)
		f.add("Stop by", timestamp(e.Deadline))
	}
	f.add("Copy of", pod.CopyOf)
	f.add("Node", pod.Node)
	f.add("Last node", pod.LastNode)
	f.add("Assignment", unlessZero(pod.AssignmentID))
	f.add("Requests", strings.Join(display.Pairs(pod.Requests), ", "))
	if pod.Resize != nil {
		f.add("Resizing to", strings.Join(display.Pairs(pod.Resize.Requests), ", "))
	}
	f.add("Devices", pod.Grants())
	f.add("Ports", strings.Join(pod.Ports, ", "))
	f.add("Volumes", strings.Join(pod.Volumes, ", "))
	f.add("Queue", pod.Queue)
	f.add("Group", pod.Group)
	f.add("Priority", unlessZero(int64(pod.Priority)))
	f.add("Do not evict", unlessFalse(pod.DoNotEvict))
	f.add("Owners", strings.Join(pod.Owners, ", "))
	f.add("Source", pod.Source)
	f.add("Rejections", unlessZero(int64(pod.Rejections)))
	f.add("Last rejection", pod.LastRejection)
	f.add("Submitted", moment(pod.SubmitTime))
	f.add("Assigned", moment(pod.AssignTime))
	f.add("Started", moment(pod.StartTime))
	f.add("Labels", display.Pairs(pod.Labels)...)
	f.add("Annotations", display.Pairs(pod.Annotations)...)
	out.Table(f.rows)
	return describeRestOfSpec(out, whole.GetSpec())
}

// describeRestOfSpec writes the fields that have no line of their own, in the API's terms. Going by
// the message means that none can be forgotten.
func describeRestOfSpec(out display.Printer, spec *pb.PodSpec) error {
	rest := proto.CloneOf(spec)
	rest.Namespace, rest.Name, rest.Uid, rest.Priority = "", "", "", 0
	rest.Labels, rest.Annotations, rest.Requests, rest.Ports = nil, nil, nil, nil
	rest.Gates, rest.Owners, rest.DoNotEvict, rest.Queue = nil, nil, false, ""
	if rest.GetPreempt() {
		rest.Preempt = nil
	}
	if rest.GetRequeue() {
		rest.Requeue = nil
	}
	if proto.Size(rest) == 0 {
		return nil
	}
	asJSON, err := protojson.Marshal(rest)
	if err != nil {
		return err
	}
	asYAML, err := display.ToYAML(json.RawMessage(asJSON))
	if err != nil {
		return err
	}
	out.Blank()
	out.Linef("Spec:")
	for line := range strings.SplitSeq(strings.TrimSuffix(string(asYAML), "\n"), "\n") {
		out.Linef("%s%s", indent, line)
	}
	return nil
}

// DescribeNode writes all that is known of a node, and lists its pods.
func DescribeNode(out display.Printer, node Node, pods []Pod) {
	const byOperator = " (set by an operator)"
	var labels, taints []string
	for _, label := range node.Model.AllLabels() {
		text := label.Key + "=" + label.Value
		if _, set := node.Model.Overrides.Labels.Get(label.Key); set {
			text += byOperator
		}
		labels = append(labels, text)
	}
	all := node.Model.AllTaints() // the operators' come last
	for i, taint := range all {
		text := taint.String()
		if i >= len(all)-len(node.Model.Overrides.Taints) {
			text += byOperator
		}
		taints = append(taints, text)
	}

	var f fields
	f.add("Node", node.Node)
	f.add("UID", node.UID)
	f.add("Status", node.Status())
	f.add("Conflicts", node.Conflicts...)
	describeHealth(&f, node)
	f.add("Registered", moment(node.RegisterTime))
	f.add("Available until", timestamp(node.AvailableUntil))
	f.add("Source", node.Source)
	f.add("Addresses", strings.Join(node.Addresses, ", "))
	f.add("Pod CIDRs", strings.Join(node.PodCIDRs, ", "))
	f.add("Port range", node.PortRange)
	f.add("Volume limits", display.Pairs(node.VolumeLimits)...)
	f.add("Overcommitted to", display.Pairs(node.Overcommitted)...)
	f.add("Numbers", display.Pairs(node.Numbers)...)
	f.add("Live numbers", display.Pairs(node.LiveNumbers)...)
	f.add("Labels", labels...)
	f.add("Taints", taints...)
	f.add("Images", unlessZero(int64(len(node.Model.Images))))
	out.Table(f.rows)

	devices := display.Table{{"ID", "KIND", "ALLOCATED", "ATTRIBUTES"}}
	for _, d := range node.Devices {
		share := fmt.Sprintf("%g%%", 100*float64(d.UsedMilli)/model.WholeDevice)
		if d.Unhealthy {
			share += ",unhealthy"
		}
		devices.Add(d.ID, d.Kind, share, display.Cell(strings.Join(display.Pairs(d.Attributes), ",")))
	}
	section(out, "Allocation", node.Allocation.Table())
	section(out, "Devices", devices)
	section(out, "Pods", PodTable(pods, false))
}

func describeHealth(f *fields, node Node) {
	if drain := node.Drain; drain != nil {
		f.add("Draining since", moment(drain.StartTime))
		f.add("Forced", unlessFalse(drain.Force))
	}
	f.add("Heartbeats", unlessFalse(node.Heartbeats))
	f.add("Silent since", moment(node.SilentTime))
	f.add("Unreachable since", moment(node.UnreachableTime))
	f.add("Set aside until", timestamp(node.SetAsideUntil))
	f.add("Faults in a row", unlessZero(int64(node.Faults)))
	f.add("Last fault", node.LastFault)
}

// DescribeCluster writes a cluster's settings, its size, and the allocation over its nodes.
func DescribeCluster(out display.Printer, answer *pb.GetClusterResponse, nodes []Node) {
	cluster := NewCluster(answer.GetCluster(), answer.GetRevision())
	var tally Tally
	var closed, overfull []string
	for _, node := range nodes {
		tally.Add(&node.Model.NodeSpec, node.Usage)
		if len(node.hindrances()) > 0 {
			closed = append(closed, node.Node)
		}
		if len(node.Conflicts) > 0 {
			overfull = append(overfull, node.Node)
		}
	}
	const few = 5
	var f fields
	f.add("Cluster", cluster.Cluster)
	f.add("Revision", unlessZero(cluster.Revision))
	f.rows = append(f.rows, cluster.Settings()...)
	f.add("Release memory", fmt.Sprintf("%s, for at most %s", answer.GetCluster().GetReleaseMemoryAge().AsDuration(),
		display.Count(answer.GetCluster().GetReleaseMemoryCount(), "uid")))
	f.add("Nodes", display.Number(cluster.Nodes))
	f.add("Silent nodes", unlessZero(int64(cluster.SilentNodes)))
	f.add("Taking no pods", display.Some(closed, few))
	f.add("Overfull", display.Some(overfull, few))
	f.add("Pods", fmt.Sprintf("%s pending, %s assigned, %s running, %s evicting, %s lost", display.Number(cluster.PendingPods),
		display.Number(cluster.AssignedPods), display.Number(cluster.RunningPods), display.Number(cluster.EvictingPods), display.Number(cluster.LostPods)))
	out.Table(f.rows)
	section(out, "Allocation", tally.Allocations().Table())
}
