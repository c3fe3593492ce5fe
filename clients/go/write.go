package berth

import (
	"context"
	"crypto/rand"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
)

// RegisterNodes adds nodes, or replaces what they reported before. It makes no uids: a new uid would
// replace the node itself, and lose its pods.
func (c *Client) RegisterNodes(ctx context.Context, nodes ...*pb.NodeSpec) ([]*pb.NodeResult, error) {
	return inBatches(nodes, func(batch []*pb.NodeSpec) ([]*pb.NodeResult, error) {
		response, err := retry(ctx, c.retryTime, func() (*pb.RegisterNodesResponse, error) {
			return c.Nodes.RegisterNodes(ctx, &pb.RegisterNodesRequest{Nodes: batch})
		})
		return response.GetResults(), err
	})
}

// Submit queues pods, whose placements then arrive on Watch. A pod without a uid is a new pod and is
// given one, unless it is running already; so submitting it twice fails with POD_EXISTS.
func (c *Client) Submit(ctx context.Context, pods ...*pb.PodSpec) ([]*pb.PodResult, error) {
	identified := make([]*pb.PodSpec, len(pods))
	for i, pod := range pods {
		identified[i] = withUID(pod)
	}
	return inBatches(identified, func(batch []*pb.PodSpec) ([]*pb.PodResult, error) {
		response, err := retry(ctx, c.retryTime, func() (*pb.SubmitPodsResponse, error) {
			return c.Pods.SubmitPods(ctx, &pb.SubmitPodsRequest{Pods: batch})
		})
		return response.GetResults(), err
	})
}

// Report tells the server what became of assignments.
func (c *Client) Report(ctx context.Context, reports ...*pb.PodReport) ([]*pb.PodResult, error) {
	return inBatches(reports, func(batch []*pb.PodReport) ([]*pb.PodResult, error) {
		response, err := retry(ctx, c.retryTime, func() (*pb.ReportPodsResponse, error) {
			return c.Pods.ReportPods(ctx, &pb.ReportPodsRequest{Reports: batch})
		})
		return response.GetResults(), err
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
		retryTime := c.retryTime
		if slices.ContainsFunc(batch, func(r *pb.PodRelease) bool { return r.GetPod().GetUid() == "" }) {
			retryTime = 0
		}
		response, err := retry(ctx, retryTime, func() (*pb.ReleasePodsResponse, error) {
			return c.Pods.ReleasePods(ctx, &pb.ReleasePodsRequest{Releases: batch})
		})
		return response.GetResults(), err
	})
}

// Ref names the pod of a placement or a spec, for Release or a report.
func Ref(pod interface {
	GetNamespace() string
	GetName() string
	GetUid() string
},
) *pb.PodRef {
	return &pb.PodRef{Namespace: pod.GetNamespace(), Name: pod.GetName(), Uid: pod.GetUid()}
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

// inBatches sends items in order, and stops at the first call that fails.
func inBatches[Item proto.Message, Result any](items []Item, send func([]Item) ([]Result, error)) ([]Result, error) {
	all := make([]Result, 0, len(items))
	for batch := range wire.Batches(items) {
		results, err := send(batch)
		if err != nil {
			return all, err
		}
		all = append(all, results...)
	}
	return all, nil
}
