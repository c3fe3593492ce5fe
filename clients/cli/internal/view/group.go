package view

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Group is a group and how it stands.
type Group struct {
	Group     string `json:"group"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Queue     string `json:"queue"`
	State     string `json:"state"`
	Members   int32  `json:"members"`
	Placed    int32  `json:"placed"`
	MinSize   int32  `json:"minSize"`
	MaxSize   int32  `json:"maxSize,omitempty"`
	OnLoss    string `json:"onLoss"`

	ReplaceTimeout    string            `json:"replaceTimeout,omitempty"`
	RequiredTopology  string            `json:"requiredTopology,omitempty"`
	PreferredTopology []string          `json:"preferredTopology,omitempty"`
	Domain            map[string]string `json:"domain,omitempty"`
}

// GroupKey returns the group's identity.
func GroupKey(group *pb.Group) model.Key {
	return model.Key{Namespace: group.GetNamespace(), Name: group.GetSpec().GetName()}
}

// NewGroup flattens a group.
func NewGroup(group *pb.Group) Group {
	spec := group.GetSpec()
	entry := Group{
		Group:     GroupKey(group).String(),
		Namespace: group.GetNamespace(),
		Name:      spec.GetName(),
		Queue:     group.GetQueue(),
		State:     Word(group.GetState(), "GROUP_STATE_"),
		Members:   group.GetMembers(),
		Placed:    group.GetPlaced(),
		MinSize:   spec.GetMinSize(),
		MaxSize:   spec.GetMaxSize(),
		OnLoss:    Word(spec.GetOnLoss(), "LOSS_POLICY_"),

		RequiredTopology:  spec.GetRequiredTopology(),
		PreferredTopology: spec.GetPreferredTopology(),
		Domain:            group.GetDomain(),
	}
	if spec.GetOnLoss() != pb.LossPolicy_LOSS_POLICY_STOP {
		entry.ReplaceTimeout = cmp.Or(spec.GetReplaceTimeout().AsDuration(), model.DefaultReplaceTimeout).String()
	}
	return entry
}

// GroupTable has a row for each group.
func GroupTable(groups []Group) display.Table {
	number := func(n int32) string { return strconv.Itoa(int(n)) }
	return table(groups, []column[Group]{
		{"GROUP", always, func(g *Group) string { return g.Group }},
		{"STATE", always, func(g *Group) string { return g.State }},
		{"QUEUE", always, func(g *Group) string { return g.Queue }},
		{"MEMBERS", always, func(g *Group) string { return number(g.Members) }},
		{"PLACED", always, func(g *Group) string { return number(g.Placed) }},
		{"MIN", always, func(g *Group) string { return number(g.MinSize) }},
		{"MAX", ifAny, func(g *Group) string { return unlessZero(int64(g.MaxSize)) }},
		{"REQUIRES", ifAny, func(g *Group) string { return g.RequiredTopology }},
		{"PREFERS", ifAny, func(g *Group) string { return strings.Join(g.PreferredTopology, ",") }},
		{"DOMAIN", ifAny, func(g *Group) string { return strings.Join(display.Pairs(g.Domain), ",") }},
	})
}

// DescribeGroup writes all that is known of a group, and lists its members.
func DescribeGroup(out display.Printer, group Group, members []Pod) {
	// Pending members mostly wait for one reason, and a long one.
	var waiting []Waiting
	for i, pod := range members {
		if pod.Reason != "" {
			waiting = append(waiting, Waiting{pod.Pod, pod.Reason})
		}
		members[i].Reason, members[i].Group, members[i].Queue = "", "", ""
	}
	var f fields
	f.add("Group", group.Group)
	f.add("State", group.State)
	f.add("Queue", group.Queue)
	f.add("Members", fmt.Sprintf("%s, of which %s placed", display.Number(group.Members), display.Number(group.Placed)))
	f.add("Min size", display.Number(group.MinSize))
	f.add("Max size", unlessZero(int64(group.MaxSize)))
	f.add("Requires one", group.RequiredTopology)
	f.add("Prefers one", strings.Join(group.PreferredTopology, ", or else "))
	f.add("Domain", display.Pairs(group.Domain)...)
	f.add("On loss", group.OnLoss)
	f.add("Replace timeout", group.ReplaceTimeout)
	out.Table(f.rows)
	section(out, "Pods", PodTable(members, false))
	if len(waiting) > 0 {
		const reasons, names = 8, 3
		out.Blank()
		out.Linef("Pending:")
		PrintReasons(out, waiting, reasons, names)
	}
}

// GroupFit is how far the members that a group lacks are from being placed.
type GroupFit struct {
	Name    string `json:"name"`
	Needed  int32  `json:"needed"`
	Waiting int32  `json:"waiting"`
	Fitting int32  `json:"fitting"`
}

func (g *GroupFit) print(out display.Printer) {
	out.Linef("Group %s needs %s placed together. Of the %s pending, %s would fit now.",
		g.Name, display.Count(g.Needed, "more member"), display.Number(g.Waiting), display.Number(g.Fitting))
	out.Linef("What follows is for one member alone.")
}
