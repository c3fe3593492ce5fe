package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

const (
	// Every copy is really placed, so these bound time and memory. A group takes far longer than a pod.
	defaultCountedPods   = 100_000
	defaultCountedGroups = 1000
	maxCountedPods       = 250_000

	maxCapacityNodes     = 1000
	maxCapacityObstacles = 100
)

// EstimateCapacity counts how many more of a pod or a group fit.
func EstimateCapacity(ctx context.Context, s *core.Scheduler, r *pb.EstimateCapacityRequest) (*pb.EstimateCapacityResponse, error) {
	field, originals, err := subjectOf(ctx, s, r)
	if err != nil {
		return nil, err
	}
	originals, refusal := oneCopyOf(originals)
	if refusal != nil {
		return nil, inField(field, refusal)
	}
	most, ceiling := int(r.GetMaxCount()), maxCountedPods/len(originals)
	switch {
	case most < 0 || most > ceiling:
		return nil, badField("max_count", "is %d; give from 1 to %d, or zero for the default", most, ceiling)
	case most == 0 && originals[0].Spec.Group == nil:
		most = defaultCountedPods
	case most == 0:
		most = min(defaultCountedGroups, defaultCountedPods/len(originals))
	}

	revision := s.Revision()
	capacity, refusal := s.CountCapacity(originals, most, func() bool { return ctx.Err() != nil })
	if refusal != nil {
		return nil, inField(field, refusal)
	} else if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return &pb.EstimateCapacityResponse{
		Revision: revision, Count: int32(capacity.Copies), PodsPerCopy: int32(len(originals)),
		Limit: limitOf(capacity), NodeCount: int32(len(capacity.ByNode)), Nodes: roomiestNodes(capacity.ByNode),
	}, nil
}

// subjectOf returns the pods that a request is about, and the field that gives them.
func subjectOf(ctx context.Context, s *core.Scheduler, r *pb.EstimateCapacityRequest) (field string, _ []*model.Pod, _ error) {
	switch hasPods, hasPod, hasGroup := len(r.GetPods()) > 0, r.GetLikePod() != nil, r.GetLikeGroup() != nil; {
	case hasPods && !hasPod && !hasGroup:
		pods, err := readPods(ctx, "pods", r.GetPods())
		return "pods", pods, err

	case hasPod && !hasPods && !hasGroup:
		ref, refusal := wire.PodRefFromProto(r.GetLikePod())
		if refusal != nil {
			return "", nil, inField("like_pod", refusal)
		}
		pod, refusal := podNamed(s, ref)
		if refusal != nil {
			return "", nil, refusal
		}
		return "like_pod", []*model.Pod{pod}, nil

	case hasGroup && !hasPods && !hasPod:
		key, refusal := wire.GroupRefFromProto(r.GetLikeGroup())
		if refusal != nil {
			return "", nil, inField("like_group", refusal)
		}
		members := s.GroupMembers(key)
		if len(members) == 0 {
			return "", nil, &core.Error{Reason: core.GroupNotFound, Message: "there is no group " + key.String()}
		}
		return "like_group", members, nil
	}
	return "", nil, badField("pods", "set exactly one of pods, like_pod and like_group")
}

// oneCopyOf returns the pods that must all be placed for a copy to count.
func oneCopyOf(pods []*model.Pod) ([]*model.Pod, *core.Error) {
	first, group, names := pods[0], pods[0].Spec.Group, map[string]bool{}
	for _, pod := range pods[1:] {
		switch {
		case group == nil || pod.Spec.Group == nil || pod.Spec.Group.Name != group.Name || pod.Namespace != first.Namespace:
			return nil, badField("", "%s and %s are not of one group; give one pod, or the members of one group", first.Key, pod.Key)
		case pod.Name == first.Name || names[pod.Name]:
			return nil, badField("", "%s is given twice; give each member a name of its own", pod.Key)
		}
		names[pod.Name] = true
	}
	switch {
	case group == nil:
		return pods, nil
	case len(pods) == 1:
		for i := 1; i < int(group.MinSize); i++ {
			twin := *first
			twin.Name = fmt.Sprint(first.Name, "+", i)
			pods = append(pods, &twin)
		}
	case len(pods) < int(group.MinSize):
		return nil, badField("", "group %s needs %d members, and has %d; give them all, or one that stands for all", group.Name, group.MinSize, len(pods))
	}
	return pods[:min(len(pods), cmp.Or(int(group.MaxSize), model.MaxGroupSize))], nil
}

func limitOf(capacity *model.Capacity) *pb.CapacityLimit {
	if capacity.Limit.Cause == 0 {
		return nil
	}
	limit := &pb.CapacityLimit{Cause: pb.PendingCause(capacity.Limit.Cause), Reason: capacity.Limit.Reason}
	for _, o := range capacity.Obstacles[:min(len(capacity.Obstacles), maxCapacityObstacles)] {
		limit.Obstacles = append(limit.Obstacles, &pb.Obstacle{Rule: o.Rule, Nodes: int32(o.Nodes), Message: o.Message})
	}
	return limit
}

func roomiestNodes(pods map[string]int) (nodes []*pb.NodeCapacity) {
	names := slices.SortedFunc(maps.Keys(pods), func(a, b string) int { return cmp.Or(cmp.Compare(pods[b], pods[a]), strings.Compare(a, b)) })
	for _, name := range names[:min(len(names), maxCapacityNodes)] {
		nodes = append(nodes, &pb.NodeCapacity{Node: name, Pods: int32(pods[name])})
	}
	return nodes
}
