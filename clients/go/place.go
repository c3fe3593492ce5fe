package berth

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/batches"
)

// abandonTime bounds the release after a failed Place, which outlives the caller's context.
const abandonTime = 5 * time.Second

// Place returns a pod's placement, or why it has none. A pod that fits nowhere waits up to wait for
// room, and then fails with ErrNoNodeFits and leaves nothing behind. A placed pod holds its room until
// it is released.
//
// A pod without a uid is given one. If the call fails for good, the pod may have been placed all the
// same, so Place releases it, taking up to five seconds past the end of ctx. A pod that came with a uid
// is the caller's to place again or release.
func (c *Client) Place(ctx context.Context, wait time.Duration, pod *pb.PodSpec) (*pb.Placement, error) {
	return onlyPlacement(c.PlaceAll(ctx, wait, pod))
}

// PlaceAll is Place for many pods, each of which succeeds or fails by itself. If a call fails, it releases
// only pods whose results it does not return.
func (c *Client) PlaceAll(ctx context.Context, wait time.Duration, pods ...*pb.PodSpec) ([]*pb.PodResult, error) {
	until, identified := time.Now().Add(wait), withUIDs(pods)
	return inPodBatches(identified, func(indexes []int) ([]*pb.PodResult, error) {
		return c.placeOrAbandon(ctx, until, batches.Pick(identified, indexes), batches.Pick(pods, indexes))
	})
}

// placeOrAbandon places pods in one call. If that fails, it releases those that were given without a uid.
func (c *Client) placeOrAbandon(ctx context.Context, until time.Time, pods, given []*pb.PodSpec) ([]*pb.PodResult, error) {
	items := make([]*pb.PodToPlace, len(pods))
	for i, pod := range pods {
		items[i] = &pb.PodToPlace{Pod: pod}
	}
	results, err := c.place(ctx, until, items)
	if err == nil || refusedWhole(err) {
		return results, err
	}
	var made []*pb.PodRef
	for i, pod := range pods {
		if pod.GetUid() != given[i].GetUid() {
			made = append(made, Ref(pod))
		}
	}
	return nil, errors.Join(err, c.abandon(ctx, made))
}

// PlaceAgain rejects a placement that did not work, and returns the pod's next as Place would. The
// pod is the one that was given to Place. After an error, call it again or release the pod.
func (c *Client) PlaceAgain(ctx context.Context, wait time.Duration, pod *pb.PodSpec, failed *pb.Placement, cause pb.RejectionCause, message string) (*pb.Placement, error) {
	pod = shallowCopy(pod)
	pod.Uid = failed.GetUid()
	item := &pb.PodToPlace{Pod: pod, RejectedAssignmentId: failed.GetAssignmentId(), Rejection: &pb.Rejection{Cause: cause, Message: message}}
	return onlyPlacement(c.place(ctx, time.Now().Add(wait), []*pb.PodToPlace{item}))
}

// onlyPlacement returns the outcome of a call with one pod.
func onlyPlacement(results []*pb.PodResult, err error) (*pb.Placement, error) {
	if CallError(err) != nil {
		return nil, err
	}
	if refusal := results[0].GetError(); refusal != nil {
		return nil, itemError(refusal)
	}
	return results[0].GetPlacement(), nil
}

func (c *Client) place(ctx context.Context, until time.Time, items []*pb.PodToPlace) ([]*pb.PodResult, error) {
	response, err := retry(ctx, c.retries, func() (*pb.PlacePodsResponse, error) {
		return c.Pods.PlacePods(ctx, &pb.PlacePodsRequest{Items: items, Wait: durationpb.New(max(time.Until(until), 0))})
	})
	if err != nil {
		return nil, err
	}
	for _, result := range response.GetResults() {
		if refusal := result.GetError(); refusal != nil {
			// The caller gave a pod, as to Submit, and never saw the item around it.
			refusal.Field = strings.TrimPrefix(refusal.GetField(), "pod.")
		}
	}
	pods := make([]*pb.PodSpec, len(items))
	for i, item := range items {
		pods[i] = item.GetPod()
	}
	return response.GetResults(), c.complete(ctx, pods, response.GetResults())
}

// refusedWhole reports whether the server turned a call down before it looked at any pod.
func refusedWhole(err error) bool {
	return slices.Contains([]codes.Code{codes.InvalidArgument, codes.NotFound, codes.Unauthenticated, codes.PermissionDenied}, status.Code(err))
}

// abandon releases pods that nobody will hear of. The server remembers their uids, so a call that is
// still on its way cannot place them afterwards.
func (c *Client) abandon(ctx context.Context, pods []*pb.PodRef) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abandonTime)
	defer cancel()
	if _, err := c.Release(ctx, pods...); CallError(err) != nil {
		return fmt.Errorf("the pods could not be released either, and may hold room until released by name: %s", status.Convert(err).Message())
	}
	return nil
}
