// Package pages reads whole lists of queues and groups from a server.
package pages

import (
	"context"

	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// Queues returns every queue that the caller may see, by name.
func Queues(ctx context.Context, client *berth.Client) ([]*pb.Queue, error) {
	return all((*pb.ListQueuesResponse).GetQueues, func(token string) (*pb.ListQueuesResponse, error) {
		return client.Clusters.ListQueues(ctx, &pb.ListQueuesRequest{PageToken: token})
	})
}

// Groups returns the groups of a namespace, or of all if it is empty.
func Groups(ctx context.Context, client *berth.Client, namespace string) ([]*pb.Group, error) {
	return all((*pb.ListGroupsResponse).GetGroups, func(token string) (*pb.ListGroupsResponse, error) {
		return client.Pods.ListGroups(ctx, &pb.ListGroupsRequest{Namespace: namespace, PageToken: token})
	})
}

func all[Page interface{ GetNextPageToken() string }, Item any](itemsOf func(Page) []Item, fetch func(token string) (Page, error)) ([]Item, error) {
	var items []Item
	for token := ""; ; {
		page, err := fetch(token)
		if err != nil {
			return nil, err
		}
		if items, token = append(items, itemsOf(page)...), page.GetNextPageToken(); token == "" {
			return items, nil
		}
	}
}
