package service

import (
	"context"
	"net"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service/internal/rpc"
)

func TestEveryServiceIsReflectedAndHealthy(t *testing.T) {
	r := newRig(t)
	stream, err := reflectionpb.NewServerReflectionClient(r.conn).ServerReflectionInfo(r.ctx)
	check(t, err)
	check(t, stream.Send(&reflectionpb.ServerReflectionRequest{MessageRequest: &reflectionpb.ServerReflectionRequest_ListServices{}}))
	reply, err := stream.Recv()
	check(t, err)
	listed := each(reply.GetListServicesResponse().GetService(), (*reflectionpb.ServiceResponse).GetName)

	for _, name := range []string{"", "berth.v1.ClusterService", "berth.v1.NodeService", "berth.v1.PodService", "berth.v1.PlacementService"} {
		equal(t, name+" is listed", slices.Contains(listed, name), name != "")
		health := call(r, healthpb.NewHealthClient(r.conn).Check, &healthpb.HealthCheckRequest{Service: name})
		equal(t, "health of "+name, health.GetStatus(), healthpb.HealthCheckResponse_SERVING)
	}
}

type panickingService struct {
	pb.UnimplementedPlacementServiceServer
}

func (panickingService) ExplainPod(context.Context, *pb.ExplainPodRequest) (*pb.ExplainPodResponse, error) {
	panic("a secret")
}

func (panickingService) WatchPlacements(*pb.WatchPlacementsRequest, pb.PlacementService_WatchPlacementsServer) error {
	panic("a secret")
}

func TestAPanicIsLoggedAndTellsTheCallerNothing(t *testing.T) {
	var log logBuffer
	server := grpc.NewServer(rpc.Chain(supervision(t.Context(), log.logger())...)...)
	pb.RegisterPlacementServiceServer(server, panickingService{})
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	client := pb.NewPlacementServiceClient(dial(t, listener.Addr().String()))
	_, unaryErr := client.ExplainPod(t.Context(), &pb.ExplainPodRequest{})
	stream, err := client.WatchPlacements(t.Context(), &pb.WatchPlacementsRequest{})
	check(t, err)
	_, streamErr := stream.Recv()
	for _, err := range []error{unaryErr, streamErr} {
		wantStatus(t, err, codes.Internal)
		equal(t, "message", status.Convert(err).Message(), "internal error; the server's log has the cause")
	}
	equal(t, "logged panics", log.count(`panic="a secret"`), 2)
}

func TestShutdownEndsWatchesAndWaitsCleanly(t *testing.T) {
	r := newRig(t)
	w := r.watch(nil, "")
	w.wantSnapshot(askedFor)
	wait := begin(r.ctx, r.PlacePods, toPlace(time.Hour, pod("p", "1")))
	w.want("p PENDING")

	ended, end := context.WithCancel(r.ctx)
	end()
	check(t, r.server.Run(ended))
	// A broken connection would give the code too, but not the reason.
	wantStatus(t, w.end(), codes.Unavailable, "UNAVAILABLE")
	_, err := wait()
	wantStatus(t, err, codes.Unavailable, "UNAVAILABLE")
	equal(t, "errors logged", r.log.count("level=ERROR"), 0)

	r.start()
	r.watch(nil, w.cursor).want("p NOT_PLACED")
}

func TestShutdownDoesNotWaitForEverOnAStalledWatcher(t *testing.T) {
	t.Parallel() // it takes drainTime
	r := newRig(t)
	r.submit(numbered("p", 50, bulkyPod)...)
	w := r.watchOn(dial(t, r.server.Addr(), grpc.WithInitialWindowSize(64<<10)), nil, "")
	_, err := w.stream.Recv()
	check(t, err)
	r.restart()
	equal(t, "code", status.Code(w.end()), codes.Unavailable)
}

func TestABadConfigIsRefusedAndMakesNoFolder(t *testing.T) {
	taken, parent := newRig(t).server.Addr(), t.TempDir()
	_, err := Start(Config{Listen: taken, DataDir: filepath.Join(parent, "data")})
	contains(t, err, taken, "give a free address")
	equal(t, "files, with the parent", len(digests(t, parent)), 1)

	_, err = Start(Config{Listen: "127.0.0.1:0"})
	contains(t, err, "no data folder")
}
