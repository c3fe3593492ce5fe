package view

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// Explanation is how a pod fares against the nodes.
type Explanation struct {
	Pod           string      `json:"pod"`
	Summary       string      `json:"summary"`
	Chosen        string      `json:"chosen,omitempty"`
	TotalNodes    int         `json:"totalNodes"`
	FeasibleNodes int         `json:"feasibleNodes"`
	NeverFits     bool        `json:"neverFits"`
	Obstacles     []Obstacle  `json:"obstacles"`
	Nodes         []Verdict   `json:"nodes"`
	Preemption    *Preemption `json:"preemption,omitempty"`
	Group         *GroupFit   `json:"group,omitempty"`
}

// Preemption is how room can be made for a pod that fits nowhere.
type Preemption struct {
	Node    string   `json:"node"`
	Victims []string `json:"victims"`
}

// Obstacle is one thing that ruled nodes out.
type Obstacle struct {
	Rule    string `json:"rule"`
	Nodes   int32  `json:"nodes"`
	Message string `json:"message"`
}

// Verdict has scores if the node fits, and otherwise the rule that rejected it.
type Verdict struct {
	Node       string           `json:"node"`
	Score      *int32           `json:"score,omitempty"`
	Scores     map[string]int32 `json:"scores,omitzero"`
	RejectedBy string           `json:"rejectedBy,omitempty"`
	Reason     string           `json:"reason,omitempty"`
}

// NewExplanation flattens an answer.
func NewExplanation(pod string, answer *pb.ExplainPodResponse) Explanation {
	e := Explanation{
		Pod:           pod,
		Summary:       answer.GetSummary(),
		Chosen:        answer.GetChosenNode(),
		TotalNodes:    int(answer.GetTotalNodes()),
		FeasibleNodes: int(answer.GetFeasibleNodes()),
		NeverFits:     answer.GetNeverFits(),
		Obstacles:     []Obstacle{},
		Nodes:         []Verdict{},
	}
	for _, o := range answer.GetObstacles() {
		e.Obstacles = append(e.Obstacles, Obstacle{o.GetRule(), o.GetNodes(), o.GetMessage()})
	}
	for _, n := range answer.GetNodes() {
		verdict := Verdict{Node: n.GetNode(), RejectedBy: n.GetRejectedBy(), Reason: n.GetReason()}
		if verdict.RejectedBy == "" {
			verdict.Score, verdict.Scores = new(n.GetScore()), orEmpty(n.GetScores())
		}
		e.Nodes = append(e.Nodes, verdict)
	}
	if g := answer.GetGroup(); g != nil {
		e.Group = &GroupFit{g.GetName(), g.GetNeeded(), g.GetWaiting(), g.GetFitting()}
	}
	if p := answer.GetPreemption(); p != nil {
		e.Preemption = &Preemption{Node: p.GetNode(), Victims: []string{}}
		for _, victim := range p.GetVictims() {
			e.Preemption.Victims = append(e.Preemption.Victims, Key(victim).String())
		}
	}
	return e
}

// Print writes the summary, and tables of the obstacles and the nodes, and any preemption.
func (e Explanation) Print(out display.Printer) {
	out.Linef("%s: %s", e.Pod, e.Summary)
	if e.Group != nil {
		out.Blank()
		e.Group.print(out)
	}
	obstacles := display.Table{{"RULE", "OBSTACLE"}}
	for _, o := range e.Obstacles {
		obstacles.Add(o.Rule, o.Message)
	}
	rejected := display.Table{{"NODE", "REJECTED BY", "REASON"}}
	for _, n := range e.Nodes {
		if n.RejectedBy != "" {
			rejected.Add(n.Node, n.RejectedBy, n.Reason)
		}
	}
	for _, table := range []display.Table{obstacles, e.scoreTable(), rejected} {
		if len(table) > 1 {
			out.Blank()
			out.Table(table)
		}
	}
	if rest := e.TotalNodes - len(e.Nodes); rest > 0 && len(e.Nodes) > 0 { // a submitter is shown none
		out.Linef("... and %s; --all-nodes lists them", display.Count(rest, "more node"))
	}
	if e.Preemption != nil {
		out.Blank()
		e.Preemption.print(out)
	}
}

func (p *Preemption) print(out display.Printer) {
	if p.Node == "" { // a submitter is told neither the node nor other namespaces' pods
		out.Linef("It would fit once other pods have been evicted.")
		return
	}
	if len(p.Victims) == 0 {
		out.Linef("It would fit on %s once the pods that are leaving have stopped.", p.Node)
		return
	}
	out.Linef("It would fit on %s by evicting %s:", p.Node, display.Count(len(p.Victims), "pod"))
	for _, victim := range p.Victims {
		out.Linef("%s%s", indent, victim)
	}
}

// scoreTable has a column for each rule that scored any of the nodes, the weightiest first.
func (e Explanation) scoreTable() display.Table {
	highest := map[string]int32{}
	for _, n := range e.Nodes {
		for rule, score := range n.Scores {
			highest[rule] = max(highest[rule], score)
		}
	}
	rules := slices.SortedFunc(maps.Keys(highest), func(a, b string) int {
		return cmp.Or(cmp.Compare(highest[b], highest[a]), cmp.Compare(a, b))
	})
	table := display.Table{append([]string{"NODE", "SCORE"}, rules...)}
	for _, n := range e.Nodes {
		if n.Score == nil {
			continue
		}
		row := []string{n.Node, strconv.Itoa(int(*n.Score))}
		for _, rule := range rules {
			row = append(row, strconv.Itoa(int(n.Scores[rule])))
		}
		table.Add(row...)
	}
	return table
}

// orEmpty makes a map that JSON writes as {}, not as null.
func orEmpty[V any](m map[string]V) map[string]V {
	if m == nil {
		return map[string]V{}
	}
	return m
}
