package api

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/token"
	"github.com/berth-scheduler/berth/service/internal/watch"
)

// noLongerPending is the reason of a pod that moved on between a list's view and its reasons.
const noLongerPending = "it stopped waiting while this page was being read"

func (h *podService) GetPod(ctx context.Context, r *pb.GetPodRequest) (*pb.GetPodResponse, error) {
	ref, refusal := wire.PodRefFromProto(r.GetPod())
	if refusal != nil {
		return nil, refused("pod", refusal)
	}
	e, err := h.clusters.engineFor(r)
	if err != nil {
		return nil, err
	}
	var pod *model.Pod
	var wait model.Wait
	revision, err := e.Do(ctx, engine.Work{Cost: detailCost, Read: func(s *core.Scheduler) { pod, wait = s.Pod(ref.Key), s.WhyPending(ref.Key) }})
	var history *pb.PodHistory
	if err == nil && r.GetHistory() {
		history, err = historyOf(ctx, e, ref, pod, revision)
	}
	switch {
	case err != nil:
		return nil, unanswered(err)
	case history != nil && (pod == nil || history.GetUid() != pod.UID):
		return &pb.GetPodResponse{Revision: revision, History: history}, nil
	case pod == nil:
		return nil, refused("", &core.Error{Reason: core.PodNotFound, Message: fmt.Sprintf(
			"there is no pod %s; check the namespace and the name, or submit it", ref.Key)})
	case ref.UID != "" && ref.UID != pod.UID:
		return nil, refused("", &core.Error{Reason: core.UIDMismatch, Message: fmt.Sprintf(
			"pod %s now has uid %q, not %q; leave the uid empty to get the present holder", ref.Key, pod.UID, ref.UID)})
	}
	return &pb.GetPodResponse{Revision: revision, Pod: wire.PodToProto(pod, wait), History: history}, nil
}

func (h *podService) ListPods(ctx context.Context, r *pb.ListPodsRequest) (*pb.ListPodsResponse, error) {
	filter, err := readFilter(r.GetFilter())
	if err != nil {
		return nil, err
	}
	states, err := readStates(r.GetStates())
	if err != nil {
		return nil, err
	}
	size, from, err := readPage(r, token.PodPage)
	if err != nil {
		return nil, err
	}
	e, err := h.clusters.engineFor(r)
	if err != nil {
		return nil, err
	}
	view, err := e.ViewFor(ctx, filter.Node)
	if err != nil {
		return nil, unanswered(err)
	}

	p := pickPage(view.Pods(filter.Namespace, keyAt(from)), size, func(pod *model.Pod) bool {
		return (len(states) == 0 || states[wire.StateToProto(pod.State)]) && filter.Matches(pod)
	})
	pending := slices.DeleteFunc(slices.Clone(p.objects), func(pod *model.Pod) bool { return pod.State != model.Pending })
	waits, err := detailsOf(ctx, e, pending, func(s *core.Scheduler, pod *model.Pod) model.Wait {
		return cmp.Or(s.WhyPending(pod.Key), model.Wait{Cause: model.WaitTurn, Reason: noLongerPending})
	})
	if err != nil {
		return nil, err
	}
	pods := render(&p, maxReplyBytes, func(pod *model.Pod) *pb.Pod { return wire.PodToProto(pod, waits[pod]) })
	return &pb.ListPodsResponse{
		Revision:      view.Revision(),
		Pods:          pods,
		NextPageToken: p.nextToken(token.PodPage, func(pod *model.Pod) string { return positionOf(pod.Key) }),
	}, nil
}

func readFilter(f *pb.PodFilter) (*watch.Filter, error) {
	filter := &watch.Filter{Namespace: f.GetNamespace(), Node: f.GetNode(), Owner: f.GetOwner(), Group: f.GetGroup(), Queue: f.GetQueue()}
	if err := cmp.Or(
		checkOptionalName("filter.namespace", filter.Namespace),
		checkOptionalName("filter.node", filter.Node),
		checkOptionalName("filter.owner", filter.Owner),
		checkOptionalName("filter.group", filter.Group),
		checkOptionalName("filter.queue", filter.Queue),
	); err != nil {
		return nil, err
	}
	selector, refusal := wire.SelectorFromProto(f.GetSelector())
	if refusal != nil {
		return nil, refused("filter.selector", refusal)
	}
	if selector != nil {
		filter.Selector = *selector
	}
	return filter, nil
}

func readStates(list []pb.PodState) (map[pb.PodState]bool, error) {
	states := map[pb.PodState]bool{}
	for i, state := range list {
		if _, known := pb.PodState_name[int32(state)]; !known || state == pb.PodState_POD_STATE_UNSPECIFIED {
			return nil, invalid(fmt.Sprintf("states[%d]", i), "%d is not a state; give PENDING, ASSIGNED, RUNNING, EVICTING or LOST", state)
		}
		states[state] = true
	}
	return states, nil
}
