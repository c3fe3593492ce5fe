package model

// Explanation is how a pod fares against every node.
type Explanation struct {
	Summary string
	// Chosen is the node that the pod would get now, or empty if none fits.
	Chosen    string
	Feasible  int
	Obstacles []Obstacle // commonest first
	// NeverFits is set if no node would fit even if it were empty.
	NeverFits bool
	// Verdicts has every node: those that fit, best first, and then the others by name.
	Verdicts []Verdict
	// Preemption is set if no node fits, and evictions would make one.
	Preemption *Preemption
	// Group is set for a pending member of a group that lacks its minimum.
	Group *GroupFit
}

// Preemption is how room can be made for a pod.
type Preemption struct {
	Node    string
	Victims []*Pod // sorted by key, and besides any that are leaving already
}

// Wait is why a pod is pending. The zero value is for one that is not.
type Wait struct {
	Cause  WaitCause
	Reason string // a sentence
}

// WaitCause is the kind of thing that a pod waits for.
type WaitCause uint8

// The causes.
const (
	WaitTurn WaitCause = iota + 1
	WaitNoNodeFits
	WaitNominated
	WaitGated
	WaitPaused
	WaitUnsynced
	WaitQuota
	WaitGroup
)

// Obstacle is one thing that ruled nodes out.
type Obstacle struct {
	Rule    string
	Nodes   int
	Message string
}

// Verdict is how one node fares for a pod.
type Verdict struct {
	Node       string
	RejectedBy string // the first rule that failed; empty if the node fits
	Reason     string
	Score      int64
	Scores     []RuleScore // zeros are left out
}

// RuleScore is one rule's weighted score.
type RuleScore struct {
	Rule  string
	Score int64
}
