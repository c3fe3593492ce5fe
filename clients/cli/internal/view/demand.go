package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Demand is what is waiting, what to buy for it, and what can be spared.
type Demand struct {
	PendingPods           int32           `json:"pendingPods"`
	Waiting               []PodShape      `json:"waiting"`
	Purchases             []Purchase      `json:"purchases"`
	Cost                  float64         `json:"cost"`
	PlacedPods            int32           `json:"placedPods"`
	PlacedWithoutPurchase int32           `json:"placedWithoutPurchase"`
	ComingNodes           int32           `json:"comingNodes"`
	Unmet                 []PodShape      `json:"unmet"`
	Idle                  []IdleNode      `json:"idle"`
	Emptiable             []EmptiableNode `json:"emptiable"`
	Omitted               DemandOmissions `json:"omitted"`
}

// PodShape is pods that ask for the same, and have a cause in common.
type PodShape struct {
	Count     int32             `json:"count"`
	Namespace string            `json:"namespace"`
	Names     []string          `json:"names"`
	Requests  map[string]string `json:"requests"`
	// Devices counts, by kind, the devices or the share of one that each asks for.
	Devices map[string]float64 `json:"devices,omitempty"`
	// DeviceMemory lists, by kind, the shares that each asks for as memory, whose size depends on the device.
	DeviceMemory map[string][]string `json:"deviceMemory,omitempty"`
	Queue        string              `json:"queue,omitempty"`
	Priority     int32               `json:"priority,omitempty"`
	Groups       int32               `json:"groups,omitempty"`
	Since        time.Time           `json:"since,omitzero"`
	Cause        string              `json:"cause"`
	Reason       string              `json:"reason"`
}

// Purchase is some nodes of one type, in one location.
type Purchase struct {
	Type     string  `json:"type"`
	Location string  `json:"location,omitempty"`
	Count    int32   `json:"count"`
	Cost     float64 `json:"cost"`
	Pods     int32   `json:"pods"`
}

// IdleNode is a node that holds no pod but its own.
type IdleNode struct {
	Node  string    `json:"node"`
	Since time.Time `json:"since,omitzero"`
}

// EmptiableNode is a node whose pods have room elsewhere.
type EmptiableNode struct {
	Node string `json:"node"`
	Pods int32  `json:"pods"`
}

// DemandOmissions counts what the server left off its lists.
type DemandOmissions struct {
	Waiting      int32 `json:"waiting"`
	Unmet        int32 `json:"unmet"`
	Idle         int32 `json:"idle"`
	UntriedNodes int32 `json:"untriedNodes"`
}

// NewDemand flattens an answer.
func NewDemand(answer *pb.GetDemandResponse) Demand {
	omitted := answer.GetOmitted()
	d := Demand{
		PendingPods: answer.GetPendingPods(), Cost: answer.GetCost(), ComingNodes: answer.GetComingNodes(),
		PlacedPods: answer.GetPlacedPods(), PlacedWithoutPurchase: answer.GetPlacedWithoutPurchase(),
		Waiting: []PodShape{}, Purchases: []Purchase{}, Unmet: []PodShape{}, Idle: []IdleNode{}, Emptiable: []EmptiableNode{},
		Omitted: DemandOmissions{omitted.GetWaiting(), omitted.GetUnmet(), omitted.GetIdle(), omitted.GetUntriedNodes()},
	}
	for _, s := range answer.GetWaiting() {
		d.Waiting = append(d.Waiting, newPodShape(s.GetPods(), Word(s.GetCause(), "PENDING_CAUSE_"), s.GetReason()))
	}
	for _, p := range answer.GetPurchases() {
		d.Purchases = append(d.Purchases, Purchase{p.GetType(), p.GetLocation(), p.GetCount(), p.GetCost(), p.GetPods()})
	}
	for _, s := range answer.GetUnmet() {
		d.Unmet = append(d.Unmet, newPodShape(s.GetPods(), Word(s.GetCause(), "UNMET_CAUSE_"), s.GetReason()))
	}
	for _, n := range answer.GetIdle() {
		d.Idle = append(d.Idle, IdleNode{n.GetNode().GetName(), instant(n.GetSinceTime())})
	}
	for _, n := range answer.GetEmptiable() {
		d.Emptiable = append(d.Emptiable, EmptiableNode{n.GetNode().GetName(), n.GetPods()})
	}
	return d
}

func newPodShape(pods *pb.PodShape, cause, reason string) PodShape {
	s := PodShape{
		Count: pods.GetCount(), Namespace: pods.GetNamespace(), Names: pods.GetNames(), Requests: pods.GetRequests(), Devices: map[string]float64{},
		Queue: pods.GetQueue(), Priority: pods.GetPriority(), Groups: pods.GetGroups(), Since: instant(pods.GetSinceTime()), Cause: cause, Reason: reason,
		DeviceMemory: map[string][]string{},
	}
	for _, device := range pods.GetDevices() {
		if memory := device.GetMemory(); memory != "" {
			s.DeviceMemory[device.GetKind()] = append(s.DeviceMemory[device.GetKind()], memory)
			continue
		}
		s.Devices[device.GetKind()] += float64(max(device.GetCount(), 1)) * float64(cmp.Or(device.GetShareMilli(), model.WholeDevice)) / model.WholeDevice
	}
	return s
}

// Print writes up to so many rows of each table. Without types there is nothing to say of buying.
func (d Demand) Print(out display.Printer, withTypes bool, rows int) {
	if d.PendingPods == 0 {
		out.Linef("No pod is waiting.")
	} else {
		out.Heading("Waiting: " + display.Count(d.PendingPods, "pod"))
		printSome(out, d.Waiting, shapeColumns(), rows, d.Omitted.Waiting)
	}
	if d.PendingPods > 0 && withTypes {
		d.printPurchases(out)
	}
	if len(d.Unmet) > 0 {
		out.Heading("Left waiting: " + display.Count(d.PendingPods-d.PlacedPods, "pod"))
		printSome(out, d.Unmet, shapeColumns(), rows, d.Omitted.Unmet)
	}
	if len(d.Idle) > 0 {
		out.Heading("Idle: " + display.Count(len(d.Idle)+int(d.Omitted.Idle), "node"))
		printSome(out, d.Idle, []column[IdleNode]{
			{"NODE", always, func(n *IdleNode) string { return n.Node }},
			{"FOR", when(!d.Idle[0].Since.IsZero()), func(n *IdleNode) string { return display.Age(n.Since) }},
		}, rows, d.Omitted.Idle)
	}
	if len(d.Emptiable) > 0 {
		out.Heading("Could be emptied together: " + display.Count(len(d.Emptiable), "node"))
		printSome(out, d.Emptiable, []column[EmptiableNode]{
			{"NODE", always, func(n *EmptiableNode) string { return n.Node }},
			{"PODS", always, func(n *EmptiableNode) string { return display.Number(n.Pods) }},
		}, rows, 0)
	}
}

func (d Demand) printPurchases(out display.Printer) {
	var nodes int32
	for _, p := range d.Purchases {
		nodes += p.Count
	}
	if nodes == 0 {
		out.Blank()
		out.Linef("There is nothing to buy.")
	} else {
		out.Heading(fmt.Sprintf("Buy %s for %s, to place %s", display.Count(nodes, "node"), money(d.Cost), display.Count(d.PlacedPods-d.PlacedWithoutPurchase, "pod")))
		out.Table(table(d.Purchases, []column[Purchase]{
			{"TYPE", always, func(p *Purchase) string { return p.Type }},
			{"LOCATION", ifAny, func(p *Purchase) string { return p.Location }},
			{"NODES", always, func(p *Purchase) string { return display.Number(p.Count) }},
			{"COST", always, func(p *Purchase) string { return money(p.Cost) }},
			{"PODS", always, func(p *Purchase) string { return display.Number(p.Pods) }},
		}))
	}
	if d.ComingNodes > 0 {
		out.Linef("With %s on the way, there is room already for %s.", display.Count(d.ComingNodes, "node"), display.Count(d.PlacedWithoutPurchase, "pod"))
	}
}

// money hides the rounding of a sum.
func money(cost float64) string { return strconv.FormatFloat(cost, 'g', 10, 64) }

func (s *PodShape) size() string {
	parts := append(display.Pairs(s.Requests), display.Pairs(s.Devices)...)
	for _, kind := range slices.Sorted(maps.Keys(s.DeviceMemory)) {
		parts = append(parts, kind+"="+strings.Join(s.DeviceMemory[kind], "+"))
	}
	return strings.Join(parts, ",")
}

func shapeColumns() []column[PodShape] {
	return []column[PodShape]{
		{"PODS", always, func(s *PodShape) string { return display.Number(s.Count) }},
		{"LIKE", always, func(s *PodShape) string { return s.Namespace + "/" + s.Names[0] }},
		{"EACH", always, (*PodShape).size},
		{"QUEUE", ifAny, func(s *PodShape) string { return s.Queue }},
		{"CAUSE", always, func(s *PodShape) string { return s.Cause }},
		{"REASON", always, func(s *PodShape) string { return s.Reason }},
	}
}

func printSome[T any](out display.Printer, entries []T, columns []column[T], rows int, omitted int32) {
	shown := entries[:min(rows, len(entries))]
	out.Table(table(shown, columns))
	if rest := len(entries) - len(shown) + int(omitted); rest > 0 {
		out.Linef("... and %s", display.Count(rest, "more row"))
	}
}
