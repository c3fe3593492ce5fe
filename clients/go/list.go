package berth

import (
	"context"
	"iter"
	"slices"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// ListNodes yields the nodes that a selector picks, by name; nil picks all. Each page is read at its
// own revision. An error is the last thing yielded.
func (c *Client) ListNodes(ctx context.Context, selector *pb.LabelSelector) iter.Seq2[*pb.Node, error] {
	return list((*pb.ListNodesResponse).GetNodes, func(token string) (*pb.ListNodesResponse, error) {
		return c.Nodes.ListNodes(ctx, &pb.ListNodesRequest{Selector: selector, PageToken: token})
	})
}

// ListPods yields the pods that a filter picks, by namespace and name; nil picks all. Given states,
// it yields only pods in those. For all pods as of one revision, take the first update of a Watch.
func (c *Client) ListPods(ctx context.Context, filter *pb.PodFilter, states ...pb.PodState) iter.Seq2[*pb.Pod, error] {
	return list((*pb.ListPodsResponse).GetPods, func(token string) (*pb.ListPodsResponse, error) {
		return c.Pods.ListPods(ctx, &pb.ListPodsRequest{Filter: filter, States: states, PageToken: token})
	})
}

// ListNamespaces yields the namespaces whose labels or quotas were set, by name.
func (c *Client) ListNamespaces(ctx context.Context) iter.Seq2[*pb.Namespace, error] {
	return list((*pb.ListNamespacesResponse).GetNamespaces, func(token string) (*pb.ListNamespacesResponse, error) {
		return c.Clusters.ListNamespaces(ctx, &pb.ListNamespacesRequest{PageToken: token})
	})
}

// ListClusters yields, by name, the clusters in which the caller has a role.
func (c *Client) ListClusters(ctx context.Context) iter.Seq2[*pb.ClusterEntry, error] {
	return list((*pb.ListClustersResponse).GetClusters, func(token string) (*pb.ListClustersResponse, error) {
		return c.Clusters.ListClusters(ctx, &pb.ListClustersRequest{PageToken: token})
	})
}

// ListBudgets yields the disruption budgets of a namespace, by name; empty means all namespaces.
func (c *Client) ListBudgets(ctx context.Context, namespace string) iter.Seq2[*pb.Budget, error] {
	return list((*pb.ListBudgetsResponse).GetBudgets, func(token string) (*pb.ListBudgetsResponse, error) {
		return c.Clusters.ListBudgets(ctx, &pb.ListBudgetsRequest{Namespace: namespace, PageToken: token})
	})
}

// ListQueues yields the queues, by name.
func (c *Client) ListQueues(ctx context.Context) iter.Seq2[*pb.Queue, error] {
	return list((*pb.ListQueuesResponse).GetQueues, func(token string) (*pb.ListQueuesResponse, error) {
		return c.Clusters.ListQueues(ctx, &pb.ListQueuesRequest{PageToken: token})
	})
}

// ListGroups yields the groups of a namespace, by name; empty means all namespaces.
func (c *Client) ListGroups(ctx context.Context, namespace string) iter.Seq2[*pb.Group, error] {
	return list((*pb.ListGroupsResponse).GetGroups, func(token string) (*pb.ListGroupsResponse, error) {
		return c.Pods.ListGroups(ctx, &pb.ListGroupsRequest{Namespace: namespace, PageToken: token})
	})
}

// Endpoint is where a pod can be reached, and whether it can serve.
type Endpoint struct {
	*pb.Endpoint
	Ready bool
}

// ListEndpoints yields the endpoints of the pods that a filter picks: those that are ready and then
// the others, each nearest first. Either the filter or the locality may be nil.
func (c *Client) ListEndpoints(ctx context.Context, filter *pb.PodFilter, near *pb.Locality) iter.Seq2[*Endpoint, error] {
	return list(endpointsOf, func(token string) (*pb.ListEndpointsResponse, error) {
		return c.Placements.ListEndpoints(ctx, &pb.ListEndpointsRequest{Filter: filter, Near: near, PageToken: token})
	})
}

func endpointsOf(page *pb.ListEndpointsResponse) (endpoints []*Endpoint) {
	for i, endpoint := range slices.Concat(page.GetReady(), page.GetNotReady()) {
		endpoints = append(endpoints, &Endpoint{endpoint, i < len(page.GetReady())})
	}
	return endpoints
}

type page interface{ GetNextPageToken() string }

func list[Page page, Item any](itemsOf func(Page) []*Item, fetch func(token string) (Page, error)) iter.Seq2[*Item, error] {
	return func(yield func(*Item, error) bool) {
		for token := ""; ; {
			page, err := fetch(token)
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
