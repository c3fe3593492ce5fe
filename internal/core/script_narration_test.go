package core_test

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// narration is what a story has to tell.
type narration struct {
	lines []scriptLine
	stamp string // how much time has passed, while it does
	// waits is what each pending pod was last said to wait for.
	waits map[model.Key]model.Wait
	// given is the pods that the script has just said to be running, which needs no echo.
	given map[model.Key]bool
}

type scriptLine struct{ subject, predicate string }

func (n *narration) tell(subject, format string, args ...any) {
	n.lines = append(n.lines, scriptLine{n.stamp + subject, fmt.Sprintf(format, args...)})
}

// flush returns what has been told. Three or more numbered subjects of which the same is said share a line.
func (n *narration) flush() string {
	var out strings.Builder
	for len(n.lines) > 0 {
		line, run := n.lines[0], 1
		stem := strings.TrimRight(line.subject, "0123456789")
		first, _ := strconv.Atoi(line.subject[len(stem):])
		for run < len(n.lines) && n.lines[run] == (scriptLine{fmt.Sprint(stem, first+run), line.predicate}) {
			run++
		}
		if run >= 3 {
			line.subject = fmt.Sprintf("%s{%d..%d}", stem, first, first+run-1)
		} else {
			run = 1
		}
		fmt.Fprintln(&out, line.subject, line.predicate)
		n.lines = n.lines[run:]
	}
	return out.String()
}

var scriptReasons = map[core.Reason]string{
	core.InvalidField: "invalid", core.NodeNotFound: "not found", core.PodNotFound: "not found", core.PodExists: "exists",
	core.PodReleased: "released", core.NodeReplaced: "replaced", core.UIDMismatch: "other uid", core.VersionMismatch: "other version",
	core.StaleAssignment: "stale", core.WrongState: "wrong state", core.NoNodeFits: "no fit", core.AttemptsExhausted: "exhausted",
	core.LimitReached: "limit", core.NoRoom: "no room", core.InUse: "in use", core.RevisionTooOld: "too old", core.TooManyRemovals: "too many",
	core.GroupNotFound: "not found",
}

func (n *narration) tellError(subject string, err *core.Error) {
	if err != nil {
		n.tell(subject, "error (%s): %v", scriptReasons[err.Reason], err)
	}
}

func (n *narration) tellResult(subject string, changed bool, err *core.Error) {
	if n.tellError(subject, err); err == nil && !changed {
		n.tell(subject, "unchanged")
	}
}

func (s *story) tellChanges(changes *core.Changes) {
	for _, change := range changes.Nodes {
		if before, after := cmp.Or(change.Before, &model.Node{}), change.After; after != nil {
			if health := s.describeHealth(after.Health); health != s.describeHealth(before.Health) {
				s.tell(after.Name, "%s", health)
			}
			if !slices.Equal(before.PodCIDRs, after.PodCIDRs) {
				s.tell(after.Name, "has pod CIDRs %v", after.PodCIDRs)
			}
		}
	}
	for _, change := range changes.Pods {
		p := change.After
		if p.State != model.Pending || change.Removal != 0 {
			delete(s.waits, p.Key)
		}
		switch {
		case change.Removal != 0:
			removal := [...]string{"", "released", "dropped", "not placed", "timed out", "removed"}[change.Removal]
			s.tell(s.name(p.Key), "%s", strings.TrimSuffix(removal+": "+change.Message, ": "))
		case p.State == model.Pending, p.State == model.Running && s.given[p.Key]:
		case s.describePod(change.Before) != s.describePod(p) || change.Before.Assignment != p.Assignment:
			s.tell(s.name(p.Key), "%s", s.describePod(p))
		}
	}
	clear(s.given)
}

// tellWaits tells of the pods that have begun to wait, or wait for another kind of thing.
func (s *story) tellWaits() {
	var pending []*model.Pod
	for _, p := range s.store.pods {
		if p.State == model.Pending {
			pending = append(pending, p)
		}
	}
	slices.SortFunc(pending, func(a, b *model.Pod) int { return cmp.Compare(a.Sequence, b.Sequence) })
	for _, p := range pending {
		wait, told := s.WhyPending(p.Key), s.waits[p.Key]
		if wait.Cause == model.WaitTurn {
			s.t.Errorf("%s: %s fits, but was never woken", s.position, p.Key)
		}
		if wait.Cause != told.Cause || wait.Cause != model.WaitNoNodeFits && wait != told {
			s.tell(s.name(p.Key), "pending: %s", wait.Reason)
		}
		s.waits[p.Key] = wait
	}
}

func (s *story) describePod(p *model.Pod) string {
	if p == nil {
		return "is gone"
	}
	words := []string{p.State.String(), p.Node}
	add := func(holds bool, word string) {
		if holds {
			words = append(words, word)
		}
	}
	for _, grant := range p.Grants {
		add(grant.Share == model.WholeDevice, grant.ID)
		add(grant.Share != model.WholeDevice, fmt.Sprintf("%s:%dm", grant.ID, grant.Share))
	}
	for _, port := range p.DynamicPorts {
		words = append(words, fmt.Sprint("port=", port))
	}
	if p.Resize != nil {
		words = append(words, "resizing to "+s.describeAmounts(p.Resize.Requests))
	}
	add(p.NotReady, "not-ready")
	add(p.Overdue, "overdue")
	if e := p.Eviction; e != nil && !p.Overdue {
		reason := [...]string{"", "preempted", "replaced", "drained", "tainted", "silent", "pressure", "stray", "reclaimed", "group", "device unhealthy", "moved"}[e.Reason]
		words = append(words, fmt.Sprintf("(%s): %s", reason, e.Message))
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

func (s *story) describeHealth(h model.Health) string {
	var states []string
	if h.UnreachableSince != 0 {
		states = append(states, "unreachable")
	} else if h.SilentSince != 0 {
		states = append(states, "silent")
	}
	for _, kind := range h.Pressures {
		states = append(states, "under "+kind.String()+" pressure")
	}
	if h.SetAsideUntil != 0 {
		states = append(states, fmt.Sprintf("set aside for %v after %d faults: %s", time.Duration(h.SetAsideUntil-h.LastFaultAt), h.Faults, h.LastFault))
	}
	return cmp.Or(strings.Join(states, ", "), "healthy")
}

func (s *story) describeAmounts(resources model.Resources) string {
	var words []string
	for _, r := range resources {
		words = append(words, r.Name+"="+model.FormatAmount(r.Name, r.Amount))
	}
	return strings.Join(words, " ")
}

func (s *story) tellUsage(node string) {
	if s.Node(node) == nil {
		s.tell(node, "is not registered")
		return
	}
	usage := s.Usage(node)
	s.tell(node, "holds %s", strings.TrimSpace(fmt.Sprintf("%d pods %s", usage.Pods, s.describeAmounts(usage.Requested))))
	if usage.Overcommitted != nil {
		s.tell(node, "is overcommitted to %s", s.describeAmounts(usage.Overcommitted))
	}
	for _, conflict := range usage.Conflicts {
		s.tell(node, "conflict: %s", conflict)
	}
}

func (s *story) tellExplanation(ref core.PodRef) {
	e, err := s.Explain(ref)
	if s.tellError(ref.Name, err); err != nil {
		return
	}
	s.tell(ref.Name, "explained: %s", e.Summary)
	for _, v := range e.Verdicts {
		if v.RejectedBy != "" {
			s.tell("  "+v.Node, "fails %s: %s", v.RejectedBy, v.Reason)
		} else {
			s.tell("  "+v.Node, "scores %d %v", v.Score, v.Scores)
		}
	}
	if e.Preemption != nil {
		for _, victim := range e.Preemption.Victims {
			s.tell("  "+victim.Name, "would be evicted from %s", e.Preemption.Node)
		}
	}
}

func (s *story) tellPlan(node string, plan core.DrainPlan) {
	if s.tellError(node, plan.Err); plan.Err == nil && len(plan.Moves) == 0 {
		s.tell(node, "is empty")
	}
	for _, move := range plan.Moves {
		to := cmp.Or(move.Destination, "nowhere")
		switch name := s.name(move.Key); move.State {
		case model.MovePlanned:
			s.tell(name, "would go to %s in wave %d", to, move.Wave)
		case model.MoveEvicting:
			s.tell(name, "%s", strings.TrimSuffix("is on its way to "+to+": "+move.Reason, ": "))
		case model.MoveBlocked:
			s.tell(name, "blocked: %s", move.Reason)
		case model.MoveStays:
			s.tell(name, "stays: %s", move.Reason)
		}
	}
}

func (s *story) tellDrift(r core.DriftReport) {
	s.tellError("resync", r.Err)
	for _, drift := range r.Drift {
		subject, kind := "  "+s.name(drift.Key), [...]string{"", "missing", "redundant", "different", "stray"}[drift.Kind]
		if drift.Namespace == "" {
			subject = "  node " + drift.Name
		}
		if drift.Kept {
			kind += ", kept"
		}
		s.tell(subject, "(%s): %s", kind, drift.Message)
	}
	var counts []string
	for i, count := range []int{r.Missing, r.Redundant, r.Different, r.Strays, r.Unchanged, r.Skipped} {
		if count > 0 {
			counts = append(counts, fmt.Sprint(count, " ", [...]string{"missing", "redundant", "different", "stray", "unchanged", "skipped"}[i]))
		}
	}
	if counts != nil {
		s.tell("resync", "found %s", strings.Join(counts, ", "))
	}
}
