package berth

import (
	"context"
	"iter"
	"time"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// ListNodes yields the nodes that a selector picks, by name; nil picks all. Each page is read at its
// own revision. An error is the last thing yielded.
func (c *Client) ListNodes(ctx context.Context, selector *pb.LabelSelector) iter.Seq2[*pb.Node, error] {
	return list(ctx, c.retryTime, (*pb.ListNodesResponse).GetNodes, func(token string) (*pb.ListNodesResponse, error) {
		return c.Nodes.ListNodes(ctx, &pb.ListNodesRequest{Selector: selector, PageToken: token})
	})
}

// ListPods yields the pods that a filter picks, by namespace and name; nil picks all. Given states,
// it yields only pods in those. For all pods as of one revision, take the first update of a Watch.
func (c *Client) ListPods(ctx context.Context, filter *pb.PodFilter, states ...pb.PodState) iter.Seq2[*pb.Pod, error] {
	return list(ctx, c.retryTime, (*pb.ListPodsResponse).GetPods, func(token string) (*pb.ListPodsResponse, error) {
		return c.Pods.ListPods(ctx, &pb.ListPodsRequest{Filter: filter, States: states, PageToken: token})
	})
}

// ListNamespaces yields the namespaces whose labels were set, by name.
func (c *Client) ListNamespaces(ctx context.Context) iter.Seq2[*pb.Namespace, error] {
	return list(ctx, c.retryTime, (*pb.ListNamespacesResponse).GetNamespaces, func(token string) (*pb.ListNamespacesResponse, error) {
		return c.Clusters.ListNamespaces(ctx, &pb.ListNamespacesRequest{PageToken: token})
	})
}

type page interface{ GetNextPageToken() string }

func list[Page page, Item any](ctx context.Context, retryTime time.Duration,
	itemsOf func(Page) []*Item, fetch func(token string) (Page, error),
) iter.Seq2[*Item, error] {
	return func(yield func(*Item, error) bool) {
		for token := ""; ; {
			page, err := retry(ctx, retryTime, func() (Page, error) { return fetch(token) })
			if err != nil {
				yield(nil, err)
				return
			}
			for _, item := range itemsOf(page) {
				if !yield(item, nil) {
					return
				}
			}
			if token = page.GetNextPageToken(); token == "" {
				return
			}
		}
	}
}
