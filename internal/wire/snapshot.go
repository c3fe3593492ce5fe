package wire

import (
	"fmt"
	"math"
	"net/netip"
	"reflect"
	"slices"
	"time"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

const (
	// maxCounter leaves a cluster's revisions and ids room to grow.
	maxCounter = math.MaxInt64 - 1<<56
	// maxGrowthBytes is more than updates and the normal form can add to an item's size.
	maxGrowthBytes = 1 << 20
	// maxRemarkBytes is more than any message that the scheduler stores.
	maxRemarkBytes = 16 * MaxMessageBytes
)

// lastInstant is past any deadline that the scheduler sets, and still leaves room to add MaxPeriod.
var lastInstant = model.Time(time.Date(MaxYear+50, time.January, 1, 0, 0, 0, 0, time.UTC).UnixNano())

// CheckSnapshot refuses a state that no calls could have led to. The scheduler takes its records on
// trust, so those that come from a caller must pass the same checks as the caller's items. How records
// bear on each other is for core.Restore to check.
func CheckSnapshot(s *core.Snapshot) error {
	var r reader
	between(&r, "revision", s.Head.Revision, 1, maxCounter)
	between(&r, "last_assignment", s.Head.LastAssignment, 0, maxCounter)
	between(&r, "last_sequence", s.Head.LastSequence, 0, maxCounter)
	r.checkInstants(s.Head.Review.At, s.Head.Review.Due)
	notNegative(&r, "review.resume", s.Head.Review.Resume)
	notNegative(&r, "review.tried", s.Head.Review.Tried)
	if r.checkSettings(&s.Settings); r.err != nil {
		return fmt.Errorf("the cluster: %w", r.err)
	}
	for _, namespace := range s.Namespaces {
		if r.checkReadsBack(namespace, readNamespace(&r, NamespaceToProto(namespace))); r.err != nil {
			return fmt.Errorf("namespace %s: %w", quote(namespace.Name), r.err)
		}
	}
	for _, budget := range s.Budgets {
		r = reader{spareBytes: maxGrowthBytes}
		if r.checkReadsBack(budget, readBudget(&r, BudgetSpecToProto(budget))); r.err != nil {
			return fmt.Errorf("budget %s: %w", quote(budget.Key.String()), r.err)
		}
	}
	for _, queue := range s.Queues {
		if r.checkReadsBack(queue, readQueue(&r, QueueSpecToProto(queue))); r.err != nil {
			return fmt.Errorf("queue %s: %w", quote(queue.Name), r.err)
		}
	}
	for _, group := range s.Groups {
		if r.checkGroup(group); r.err != nil {
			return fmt.Errorf("group %s: %w", quote(group.Key.String()), r.err)
		}
	}
	for _, node := range s.Nodes {
		r = reader{spareBytes: maxGrowthBytes}
		if r.checkNode(node); r.err != nil {
			return fmt.Errorf("node %s: %w", quote(node.Name), r.err)
		}
	}
	for _, pod := range s.Pods {
		r = reader{spareBytes: maxGrowthBytes}
		if r.checkPod(pod, &s.Head); r.err != nil {
			return fmt.Errorf("pod %s: %w", quote(pod.Key.String()), r.err)
		}
	}
	return nil
}

// checkReadsBack compares a stored value with what became of it on its way out of the API and in again.
func (r *reader) checkReadsBack(stored, again any) {
	if r.err == nil && !reflect.DeepEqual(stored, again) {
		r.fail("", "it is not in normal form")
	}
}

func (r *reader) checkSettings(s *model.Settings) {
	if again := readSettingsUpdate(r, SettingsToProto(*s)); r.err == nil {
		r.checkReadsBack([]any{s.RequireSync, s.Overcommit, s.Resources, s.PodRanges},
			[]any{*again.RequireSync, *again.Overcommit, *again.Resources, *again.PodRanges})
	}
	for i, profile := range s.Profiles {
		r.checkReadsBack(&profile, nested(r, index("profiles", i), ProfileToProto(&profile), readProfile))
		if i > 0 && s.Profiles[i-1].Name >= profile.Name {
			r.fail("profiles", "are out of order")
		}
	}
}

func (r *reader) checkGroup(group *model.Group) {
	r.checkReadsBack(group.Key, r.key(group.Namespace, group.Name))
	r.checkReadsBack(group.Domain, r.labels("domain", group.Domain.Map()))
	notNegative(r, "finished", group.Finished)
	r.checkInstants(group.BrokenAt)
}

func (r *reader) checkNode(node *model.Node) {
	again := readNodeSpec(r, NodeSpecToProto(&node.NodeSpec))
	again.Source = r.optionalName("source", node.Source)
	r.checkReadsBack(&node.NodeSpec, again)

	overrides, health := &node.Overrides, &node.Health
	r.checkReadsBack(overrides.Labels, r.labels("overrides.labels", overrides.Labels.Map()))
	r.taints("overrides.taints", each(overrides.Taints, taintToProto))
	if overrides.Drain != nil && !overrides.Cordoned {
		r.fail("overrides.drain", "is set on a node that is not cordoned")
	}
	r.text("message", health.LastFault, maxRemarkBytes)
	r.hasEntries("health.pressures", len(health.Pressures), int(model.PIDPressure))
	for _, kind := range health.Pressures {
		between(r, "health.pressures", int32(kind), int32(model.MemoryPressure), int32(model.PIDPressure))
	}
	for _, evictor := range node.Evictors {
		if r.checkInstants(evictor.Since); r.err == nil && !slices.Contains(node.AllTaints(), evictor.Taint) {
			r.fail("taints", "lack one that evicts the node's pods")
		}
	}
	r.checkInstants(node.RegisteredAt, health.SilentSince, health.UnreachableSince, health.SetAsideUntil, health.LastFaultAt)
	r.checkPodCIDRs(node.PodCIDRs)
}

func (r *reader) checkPod(pod *model.Pod, head *core.Head) {
	again := readPod(r, PodSpecToProto(pod))
	again.Source, again.Status = r.optionalName("source", pod.Source), pod.Status
	r.checkReadsBack(pod, again)

	between(r, "sequence", pod.Sequence, 1, head.LastSequence)
	r.checkInstants(pod.SparedUntil, pod.GiveUpAt, pod.WaitingSince, pod.SubmittedAt, pod.AssignedAt, pod.StartedAt)
	r.checkPodCIDRs(pod.NodeCIDRs)
	r.optionalName("copy_of", pod.CopyOf)
	r.optionalName("node_uid", pod.NodeUID)
	list(r, "stalled_on", pod.StalledOn, MaxNodeHints, readName)
	for _, rejection := range pod.Rejections {
		r.checkInstants(rejection.At)
		r.text("message", rejection.Message, maxRemarkBytes)
		r.optionalName("rejections.node", rejection.Node)
	}
	switch nomination := pod.Nomination; {
	case pod.State != model.Pending:
		between(r, "assignment", pod.Assignment, 1, head.LastAssignment)
		r.checkHoldings(pod.Node, pod.Grants, pod.DynamicPorts)
	case pod.Node != "" || pod.CopyOf != "" || pod.Resize != nil || len(pod.Grants)+len(pod.DynamicPorts) > 0:
		r.fail("state", "is pending, but the pod holds room")
	case nomination != nil:
		r.checkHoldings(nomination.Node, nomination.Grants, nomination.DynamicPorts)
		r.checkInstants(nomination.Until, nomination.ReadyAt)
		between(r, "nomination.hold", int32(nomination.Hold), 0, int32(model.HeldAsCleared))
	}
	if held := pod.Destination(); held != nil {
		r.checkHoldings(held.Node, held.Grants, held.DynamicPorts)
		r.checkInstants(held.Until, held.ReadyAt)
		between(r, "eviction.destination.hold", int32(held.Hold), int32(model.HeldForMove), int32(model.HeldForMove))
	}
	if eviction := pod.Eviction; eviction != nil {
		between(r, "eviction.reason", int32(eviction.Reason), int32(model.Preempted), int32(model.Moved))
		r.checkInstants(eviction.Deadline)
		r.text("message", eviction.Message, maxRemarkBytes)
	}
	if resize := pod.Resize; resize != nil {
		r.checkReadsBack(resize.Requests, r.requests("resize.requests", resourcesToProto(resize.Requests)))
	}
}

// checkHoldings checks what a pod has on a node, or has had kept for it there.
func (r *reader) checkHoldings(node string, grants []model.Grant, ports []uint16) {
	r.name("node", node)
	r.hasEntries("devices", len(grants), MaxDevices+MaxDeviceRequests)
	for _, grant := range grants {
		r.name("devices.id", grant.ID)
		between(r, "devices.share", grant.Share, 1, model.WholeDevice)
	}
	if slices.Contains(ports, 0) {
		r.fail("dynamic_ports", "holds a zero")
	}
}

func (r *reader) checkInstants(instants ...model.Time) {
	for _, instant := range instants {
		between(r, "time", int64(instant), 0, int64(lastInstant))
	}
}

func (r *reader) checkPodCIDRs(parts []netip.Prefix) {
	r.hasEntries("pod_cidrs", len(parts), ipFamilies)
	for _, part := range parts {
		nested(r, "pod_cidrs", &pb.PodRange{Cidr: part.String(), NodePrefixLength: int32(part.Addr().BitLen())}, readPodRange)
	}
}
