package berth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc/codes"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/batches"
)

// Group describes pods that are placed all or nothing. The server checks the values.
type Group struct {
	Name string
	// MinSize is how many members must be placed together. Only PlaceGroup lets it be zero, for all.
	MinSize int32
	// MaxSize is the most that are placed at once. Zero means no limit.
	MaxSize int32
	// RequiredTopology is a node label, such as "rack", in which the members' nodes must agree.
	RequiredTopology string
	// PreferredTopology is labels in which they should agree, narrowest first.
	PreferredTopology []string
	// OnLoss is what it does below its minimum. By default it waits ReplaceTimeout for a replacement.
	OnLoss         pb.LossPolicy
	ReplaceTimeout time.Duration
}

// Spec returns a new message.
func (g Group) Spec() *pb.GroupSpec {
	return &pb.GroupSpec{
		Name: g.Name, MinSize: g.MinSize, MaxSize: g.MaxSize, OnLoss: g.OnLoss,
		RequiredTopology: g.RequiredTopology, PreferredTopology: slices.Clone(g.PreferredTopology),
		ReplaceTimeout: optionalDuration(g.ReplaceTimeout),
	}
}

// PlaceGroup makes pods the members of a group, sends them in one call, and returns their placements
// in order. Members beyond the minimum wait for room too, and are left out if they get none.
//
// If the minimum finds no room, or any member is refused, it returns that reason and releases those
// that it placed. If the call itself fails, it does as Place does.
func (c *Client) PlaceGroup(ctx context.Context, wait time.Duration, group Group, pods ...*pb.PodSpec) ([]*pb.Placement, error) {
	group.MinSize = cmp.Or(group.MinSize, saturate(float64(len(pods))))
	members, err := membersOf(group.Spec(), pods)
	if err != nil {
		return nil, err
	}
	results, err := c.placeOrAbandon(ctx, time.Now().Add(wait), members, pods)
	if err != nil {
		return nil, err
	}
	var placements []*pb.Placement
	var added []*pb.PodRef
	for i, result := range results {
		if result.GetError() != nil {
			continue
		}
		placements = append(placements, result.GetPlacement())
		if result.GetCreated() || pods[i].GetUid() == "" {
			added = append(added, Ref(members[i]))
		}
	}
	refusals, _ := errors.AsType[BatchError](ResultError(results...))
	// A member that is at fault explains why the others found no room.
	cause := slices.IndexFunc(refusals, func(e *Error) bool { return !errors.Is(e, ErrNoNodeFits) })
	if len(refusals) == 0 || cause < 0 && len(placements) >= int(group.MinSize) {
		return placements, nil
	}
	return nil, errors.Join(refusals[max(cause, 0)], c.abandon(ctx, added))
}

// membersOf returns copies of pods that have the group and uids, if one call can place them.
func membersOf(group *pb.GroupSpec, pods []*pb.PodSpec) ([]*pb.PodSpec, error) {
	refuse := func(format string, arguments ...any) ([]*pb.PodSpec, error) {
		message := fmt.Sprintf("group %q ", group.GetName()) + fmt.Sprintf(format, arguments...)
		return nil, &Error{Code: codes.InvalidArgument, Reason: pb.ErrorReason_ERROR_REASON_INVALID_FIELD, Field: "pods", Message: message}
	}
	if len(pods) == 0 || slices.Contains(pods, nil) {
		return refuse("has no members, or a nil one; give at least one pod")
	}
	members := make([]*pb.PodSpec, len(pods))
	for i, pod := range pods {
		if cmp.Or(pod.GetNamespace(), "default") != cmp.Or(pods[0].GetNamespace(), "default") {
			return refuse("has members in several namespaces; give them all the same")
		}
		members[i] = shallowCopy(withUID(pod))
		members[i].Group = group
	}
	if !batches.Fit(members) {
		return refuse("is too large for one call, which takes %d pods and %d MiB; submit its members and watch them instead",
			batches.MaxItems, batches.MaxRequestBytes>>20)
	}
	return members, nil
}
