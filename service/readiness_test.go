package service

import (
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func TestAServerThatCannotStoreIsAliveButNotReady(t *testing.T) {
	var d disk
	r := newHTTPRig(t, tuning{files: d.files()}, nil)
	wantHTTP(t, r.curl("GET /readyz", "", "Host: balancer.example"), 200, "ok")

	d.on(errorfs.OpFileSyncData, func() error { return syscall.ENOSPC })
	wantStatus(t, failure(r, r.SubmitPods, &pb.SubmitPodsRequest{Pods: []*pb.PodSpec{pod("p", "1")}}), codes.Unavailable, "UNAVAILABLE")
	wantHTTP(t, r.curl("GET /readyz", ""), 503, "not ready")
	wantHTTP(t, r.curl("GET /livez", ""), 200, "ok")
	r.scrape("berth_ready 0")
	for _, service := range []string{"", "berth.v1.PodService"} {
		r.eventually("a failed health check", func() bool {
			reply := call(r, healthpb.NewHealthClient(r.conn).Check, &healthpb.HealthCheckRequest{Service: service})
			return reply.GetStatus() == healthpb.HealthCheckResponse_NOT_SERVING
		})
	}
	response := r.curl("POST /v1/GetCluster", "")
	wantHTTP(t, response, 503, `"reason":"ERROR_REASON_UNAVAILABLE"`)
	equal(t, "Retry-After", response.Header.Get("Retry-After"), "1")
	e, err := r.server.host.Engine("default")
	check(t, err)
	equal(t, "reloading", e.Reloading(), true)
}

func TestAStoppedServerIsNotReady(t *testing.T) {
	r := newRig(t)
	equal(t, "ready at first", r.server.ready(), true)
	r.stop()
	equal(t, "ready", r.server.ready(), false)
}
