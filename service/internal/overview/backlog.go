package overview

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/service/internal/engine"
)

const (
	maxCrowds      = 32
	maxExamples    = 8
	maxReasonBytes = 2 << 10
)

// A backlog is why a cluster's pods wait.
type backlog struct {
	pending int
	causes  map[model.WaitCause]int
	crowds  []*crowd // largest first
}

// A crowd is pending pods that one of them can speak for.
type crowd struct {
	model.Wait
	pods     int
	examples []model.Key
	since    model.Time
}

// likeness is what pods have in common that wait for the same reason. Twins share their spec.
type likeness struct {
	namespace, gates, nominated, replaces string
	spec                                  *model.PodSpec
}

func surveyBacklog(ctx context.Context, e *engine.Engine, view *engine.View) (*backlog, error) {
	b := &backlog{}
	alike := b.gather(view)
	if len(alike) == 0 {
		return b, nil
	}
	if _, err := e.Do(ctx, engine.Work{Read: func(s *core.Scheduler) { b.causes = s.PendingByCause() }}); err != nil {
		return nil, err
	}
	for _, c := range largestFirst(alike)[:min(len(alike), maxCrowds)] {
		// Judging a pod can scan the whole cluster, so a batch has room for one.
		if _, err := e.Do(ctx, engine.Work{Cost: engine.MaxBatchCost, Read: c.judge}); err != nil {
			return nil, err
		}
		if at := slices.IndexFunc(b.crowds, func(other *crowd) bool { return other.Wait == c.Wait }); at >= 0 {
			b.crowds[at].join(c.pods, c.since, c.examples...)
		} else if c.Cause != 0 {
			b.crowds = append(b.crowds, c)
		}
	}
	largestFirst(b.crowds)
	return b, nil
}

func (b *backlog) gather(view *engine.View) (crowds []*crowd) {
	found := map[likeness]*crowd{}
	for pod := range view.Pods("", model.Key{}) {
		if pod.State != model.Pending {
			continue
		}
		like := likeness{namespace: pod.Namespace, gates: strings.Join(pod.Gates, " "), replaces: pod.Replaces, spec: pod.Spec}
		if pod.Nomination != nil {
			like.nominated = pod.Nomination.Node
		}
		if found[like] == nil {
			found[like] = &crowd{since: pod.WaitingSince}
			crowds = append(crowds, found[like])
		}
		found[like].join(1, pod.WaitingSince, pod.Key)
		b.pending++
	}
	return crowds
}

func (c *crowd) join(pods int, since model.Time, examples ...model.Key) {
	c.pods, c.since = c.pods+pods, min(c.since, since)
	c.examples = append(c.examples, examples[:min(len(examples), maxExamples-len(c.examples))]...)
}

// judge passes over the examples that have stopped waiting since the view was taken.
func (c *crowd) judge(s *core.Scheduler) {
	for ; len(c.examples) > 0; c.examples = c.examples[1:] {
		if c.Wait = s.WhyPending(c.examples[0]); c.Cause != 0 {
			return
		}
	}
}

func largestFirst(crowds []*crowd) []*crowd {
	slices.SortStableFunc(crowds, func(a, b *crowd) int { return cmp.Or(b.pods-a.pods, cmp.Compare(a.since, b.since)) })
	return crowds
}

func (b *backlog) describe(reply *pb.GetOverviewResponse) {
	reply.PendingPods = int32(b.pending)
	for _, cause := range slices.Sorted(maps.Keys(b.causes)) {
		if pods := b.causes[cause]; pods > 0 {
			reply.Causes = append(reply.Causes, &pb.CauseCount{Cause: pb.PendingCause(cause), Pods: int32(pods)})
		}
	}
	for _, c := range b.crowds {
		waiting := &pb.WaitingPods{
			Cause: pb.PendingCause(c.Cause), Reason: c.Reason, Pods: int32(c.pods), SinceTime: timestamppb.New(time.Unix(0, int64(c.since))),
		}
		if len(c.Reason) > maxReasonBytes {
			waiting.Reason = strings.ToValidUTF8(c.Reason[:maxReasonBytes], "") + "…"
		}
		for _, key := range c.examples {
			waiting.Examples = append(waiting.Examples, &pb.PodRef{Namespace: key.Namespace, Name: key.Name})
		}
		reply.Waiting = append(reply.Waiting, waiting)
	}
}
