package auth

import (
	"cmp"
	"context"
	"errors"

	"google.golang.org/grpc"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

const defaultPageSize = 500

// keepsLimits stops a cluster's own admin from lifting what protects the other clusters.
func keepsLimits(_ *scope, r *pb.UpdateClusterRequest) error {
	if s := r.GetSettings(); s != nil && cmp.Or(s.MaxNodes, s.MaxPods, s.MaxItemsPerSecond, s.MaxStreams) != nil {
		return errors.New("max_nodes, max_pods, max_items_per_second and max_streams take an admin of every cluster; leave them out")
	}
	return nil
}

// hideContents leaves how a cluster behaves, and takes out what it holds and who feeds it.
func hideContents(_ *scope, reply any, err error) error {
	if err == nil {
		cluster := reply.(*pb.GetClusterResponse).GetCluster()
		cluster.Counts, cluster.AwaitedSources, cluster.Settings.RequireSync = nil, nil, nil
		cluster.UsedResources = nil
	}
	return err
}

// listOwnClusters makes pages of its own, since the handler's tokens and short pages would tell of the
// clusters that are left out. Its token is the last name on the page.
func (who identity) listOwnClusters(ctx context.Context, r *pb.ListClustersRequest, list grpc.UnaryHandler) (any, error) {
	if who.holdsEverywhere(roles...) {
		return list(ctx, r)
	}
	own, size := new(pb.ListClustersResponse), int(cmp.Or(r.GetPageSize(), defaultPageSize))
	for token := ""; ; {
		reply, err := list(ctx, &pb.ListClustersRequest{PageSize: min(r.GetPageSize(), 0), PageToken: token}) // it refuses a negative size
		if err != nil {
			return nil, err
		}
		page := reply.(*pb.ListClustersResponse)
		for _, cluster := range page.GetClusters() {
			if cluster.GetName() <= r.GetPageToken() || !who.hasRoleIn(cluster.GetName()) {
				continue
			}
			if len(own.Clusters) == size {
				own.NextPageToken = own.Clusters[size-1].GetName()
				return own, nil
			}
			own.Clusters = append(own.Clusters, cluster)
		}
		if token = page.GetNextPageToken(); token == "" {
			return own, nil
		}
	}
}
