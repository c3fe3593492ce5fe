package apply

import (
	"context"

	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// ListNamespaces returns the namespaces that were set, from every page.
func ListNamespaces(ctx context.Context, client *berth.Client) ([]*pb.Namespace, error) {
	var all []*pb.Namespace
	for request := new(pb.ListNamespacesRequest); ; {
		page, err := client.Clusters.ListNamespaces(ctx, request)
		if err != nil {
			return nil, err
		}
		all = append(all, page.GetNamespaces()...)
		if request.PageToken = page.GetNextPageToken(); request.PageToken == "" {
			return all, nil
		}
	}
}

// NamespaceLabels returns the labels of each namespace that was set, by its name.
func NamespaceLabels(ctx context.Context, client *berth.Client) (map[string]map[string]string, error) {
	all, err := ListNamespaces(ctx, client)
	labels := make(map[string]map[string]string, len(all))
	for _, namespace := range all {
		labels[namespace.GetName()] = namespace.GetLabels()
	}
	return labels, err
}
