package berth

import (
	"context"
	"crypto/rand"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/batches"
)

// RegisterNodes adds nodes, or replaces what they reported before. It makes no uids: a new uid would
// replace the node itself, and lose its pods.
func (c *Client) RegisterNodes(ctx context.Context, nodes ...*pb.NodeSpec) ([]*pb.NodeResult, error) {
	return inBatches(nodes, func(batch []*pb.NodeSpec) ([]*pb.NodeResult, error) {
		response, err := retry(ctx, c.retries, func() (*pb.RegisterNodesResponse, error) {
			return c.Nodes.RegisterNodes(ctx, &pb.RegisterNodesRequest{Nodes: batch})
		})
		return response.GetResults(), err
	})
}

// RemoveNodes removes nodes, whose pods become LOST. Like Release, it is retried only where they have uids.
func (c *Client) RemoveNodes(ctx context.Context, nodes ...*pb.NodeRef) ([]*pb.NodeResult, error) {
	removals := make([]*pb.NodeRemoval, len(nodes))
	for i, node := range nodes {
		removals[i] = &pb.NodeRemoval{Node: node}
	}
	return inBatches(removals, func(batch []*pb.NodeRemoval) ([]*pb.NodeResult, error) {
		retries := c.retries
		if slices.ContainsFunc(batch, func(r *pb.NodeRemoval) bool { return r.GetNode().GetUid() == "" }) {
			retries.limit = 0
		}
		response, err := retry(ctx, retries, func() (*pb.RemoveNodesResponse, error) {
			return c.Nodes.RemoveNodes(ctx, &pb.RemoveNodesRequest{Removals: batch})
		})
		return response.GetResults(), err
	})
}

// Submit queues pods, whose placements then arrive on Watch. A pod without a uid is a new pod and is
// given one, unless it is running already; so submitting it twice fails with POD_EXISTS.
func (c *Client) Submit(ctx context.Context, pods ...*pb.PodSpec) ([]*pb.PodResult, error) {
	identified := withUIDs(pods)
	return inPodBatches(identified, func(indexes []int) ([]*pb.PodResult, error) {
		batch := batches.Pick(identified, indexes)
		response, err := retry(ctx, c.retries, func() (*pb.SubmitPodsResponse, error) {
			return c.Pods.SubmitPods(ctx, &pb.SubmitPodsRequest{Pods: batch})
		})
		if err != nil {
			return nil, err
		}
		return response.GetResults(), c.complete(ctx, batch, response.GetResults())
	})
}

// Release forgets pods and frees their room. It is retried only where the pods have uids, since by
// name alone a second try could release the name's next holder.
func (c *Client) Release(ctx context.Context, pods ...*pb.PodRef) ([]*pb.PodResult, error) {
	releases := make([]*pb.PodRelease, len(pods))
	for i, pod := range pods {
		releases[i] = &pb.PodRelease{Pod: pod}
	}
	return inBatches(releases, func(batch []*pb.PodRelease) ([]*pb.PodResult, error) {
		retries := c.retries
		if slices.ContainsFunc(batch, func(r *pb.PodRelease) bool { return r.GetPod().GetUid() == "" }) {
			retries.limit = 0
		}
		response, err := retry(ctx, retries, func() (*pb.ReleasePodsResponse, error) {
			return c.Pods.ReleasePods(ctx, &pb.ReleasePodsRequest{Releases: batch})
		})
		return response.GetResults(), err
	})
}

// ReleaseOwners releases every pod beneath each owner. It is never retried, since a second try could
// release the pods of the name's next holder.
func (c *Client) ReleaseOwners(ctx context.Context, owners ...*pb.OwnerRef) ([]*pb.OwnerResult, error) {
	return inBatches(owners, func(batch []*pb.OwnerRef) ([]*pb.OwnerResult, error) {
		response, err := c.Pods.ReleaseOwners(ctx, &pb.ReleaseOwnersRequest{Owners: batch})
		return response.GetResults(), err
	})
}

// NamedPod is a placement or a pod's spec.
type NamedPod interface {
	GetNamespace() string
	GetName() string
	GetUid() string
}

// Ref names a pod, for Release or a report.
func Ref(pod NamedPod) *pb.PodRef {
	return &pb.PodRef{Namespace: pod.GetNamespace(), Name: pod.GetName(), Uid: pod.GetUid()}
}

// complete fills in the placements that the server abridged to fit a reply in one message. They
// would lack their devices, and the uid that only the client knows.
func (c *Client) complete(ctx context.Context, pods []*pb.PodSpec, results []*pb.PodResult) error {
	if len(results) != len(pods) {
		return fromStatus(status.Errorf(codes.Internal, "the server gave %d results for %d pods", len(results), len(pods)))
	}
	for i, result := range results {
		placement := result.GetPlacement()
		if placement == nil || result.GetError() != nil {
			continue
		}
		if placement.GetName() != "" && len(placement.GetPorts()) == len(pods[i].GetPorts()) {
			continue
		}
		pod, err := c.getPod(ctx, Ref(pods[i]))
		switch reason := Reason(err); {
		case err == nil:
			now := pod.GetPlacement()
			placement.Namespace, placement.Name, placement.Uid, placement.Ports = now.GetNamespace(), now.GetName(), now.GetUid(), now.GetPorts()
			if now.GetAssignmentId() == placement.GetAssignmentId() {
				placement.Devices = now.GetDevices()
			}
		case reason == pb.ErrorReason_ERROR_REASON_POD_NOT_FOUND || reason == pb.ErrorReason_ERROR_REASON_UID_MISMATCH:
			// Someone has released it since.
			placement.Namespace, placement.Name, placement.Uid = pods[i].GetNamespace(), pods[i].GetName(), pods[i].GetUid()
		default:
			return err
		}
	}
	return nil
}

func withUIDs(pods []*pb.PodSpec) []*pb.PodSpec {
	identified := make([]*pb.PodSpec, len(pods))
	for i, pod := range pods {
		identified[i] = withUID(pod)
	}
	return identified
}

// withUID returns a copy of a new pod with a uid, and any other pod as it is.
func withUID(pod *pb.PodSpec) *pb.PodSpec {
	if pod == nil || pod.GetUid() != "" || pod.GetRunning() != nil {
		return pod
	}
	pod = shallowCopy(pod)
	pod.Uid = rand.Text()
	return pod
}

// inBatches sends items in order, and stops at the first call that fails. If none does, its error is
// a BatchError for the refused items.
func inBatches[Item proto.Message, R Result](items []Item, send func([]Item) ([]R, error)) ([]R, error) {
	all := make([]R, 0, len(items))
	for batch := range batches.Of(items) {
		results, err := send(batch)
		if err != nil {
			return all, err
		}
		all = append(all, results...)
	}
	return all, ResultError(all...)
}

// inPodBatches is inBatches for new pods, and keeps each group in one call. After a failure the results
// end with the last pod that was answered, and are nil for any before it that was not.
func inPodBatches(pods []*pb.PodSpec, send func(indexes []int) ([]*pb.PodResult, error)) ([]*pb.PodResult, error) {
	all, end := make([]*pb.PodResult, len(pods)), 0
	for indexes := range batches.OfPods(pods) {
		results, err := send(indexes)
		if err != nil {
			return all[:end], err
		}
		for i, index := range indexes {
			all[index], end = results[i], max(end, index+1)
		}
	}
	return all, ResultError(all...)
}
