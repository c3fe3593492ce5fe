package berth_test

import (
	"bytes"
	"context"
	"testing"

	"google.golang.org/grpc"

	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

const overloaded = pb.ErrorReason_ERROR_REASON_OVERLOADED

func (s *server) limit(settings *pb.ClusterSettings) {
	s.t.Helper()
	_, err := s.dial().Clusters.UpdateCluster(s.ctx, &pb.UpdateClusterRequest{Settings: settings})
	check(s.t, err)
}

func TestACallThatIsOtherwiseNeverRepeatedWaitsOutOverload(t *testing.T) {
	s := newServer(t)
	s.limit(&pb.ClusterSettings{MaxItemsPerSecond: new(int32(1))})
	_, err := s.dial().Clusters.RemoveNamespaces(s.ctx, &pb.RemoveNamespacesRequest{Names: make([]string, 1000)})
	check(t, err)

	request := &pb.ReleaseOwnersRequest{}
	if _, err := s.dial(berth.WithRetryTime(0)).Pods.ReleaseOwners(s.ctx, request); berth.Reason(err) != overloaded {
		t.Fatalf("without retries: got %v, want OVERLOADED", err)
	}
	refusals := 0
	patient := s.dial(afterEach(pb.PodService_ReleaseOwners_FullMethodName, func(_ int, err error) error {
		if berth.Reason(err) == overloaded {
			refusals++
			s.limit(&pb.ClusterSettings{MaxItemsPerSecond: new(int32(0))})
		}
		return err
	}))
	if _, err := patient.Pods.ReleaseOwners(s.ctx, request); err != nil || refusals != 1 {
		t.Errorf("got %v after %d refusals, want success after one", err, refusals)
	}
}

func TestStreamsWaitOutOverload(t *testing.T) {
	for name, use := range map[string]func(context.Context, *berth.Client) error{
		"watch": func(ctx context.Context, c *berth.Client) (err error) {
			for _, err = range c.Watch(ctx, nil, "") {
				break
			}
			return err
		},
		"resync": func(ctx context.Context, c *berth.Client) error {
			_, err := c.Resync(ctx, "east", nil, func(context.Context) (*pb.Listing, error) { return &pb.Listing{}, nil })
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newServer(t)
			s.limit(&pb.ClusterSettings{MaxStreams: new(int32(1))})
			holder, err := s.dial().Nodes.WatchNodes(s.ctx, &pb.WatchNodesRequest{})
			check(t, err)
			_, err = holder.Recv()
			check(t, err)

			opened := 0
			check(t, use(s.ctx, s.dial(berth.WithDialOptions(grpc.WithChainStreamInterceptor(
				func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
					if opened++; opened == 2 {
						s.limit(&pb.ClusterSettings{MaxStreams: new(int32(2))})
					}
					return open(ctx, desc, conn, method, options...)
				})))))
			if opened != 2 {
				t.Errorf("%d streams were opened, want 2", opened)
			}
		})
	}
}

func TestBackupAndRestore(t *testing.T) {
	s := newServer(t)
	s.addNodes("a", "b")
	var file bytes.Buffer
	revision, err := s.dial().Backup(s.ctx, &file)
	check(t, err)
	restored, err := s.dial(berth.WithCluster("copy")).Restore(s.ctx, bytes.NewReader(file.Bytes()), false)
	check(t, err)
	if restored.GetCluster().GetCounts().GetNodes() != 2 || revision < 2 || restored.GetRevision() <= revision {
		t.Errorf("a backup at revision %d was restored as %v", revision, restored)
	}
	if clusters := collect(t, s.dial().ListClusters(s.ctx)); len(clusters) != 2 {
		t.Errorf("the clusters are %v, want copy and default", clusters)
	}
}
