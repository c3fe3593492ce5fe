//go:build browser

package dashboard_test

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/service"
)

type amounts = map[string]string

// A site is a real server, and a client that may do anything on it.
type site struct {
	*berth.Client
	t      *testing.T
	config service.Config
	server *service.Server
	url    string
}

// newSite starts a server. Given roles, by callers whose tokens are their names, it has authentication.
func newSite(t *testing.T, roles map[string]string) *site {
	t.Helper()
	s := &site{t: t, config: service.Config{
		Listen: "127.0.0.1:0", HTTP: service.HTTPConfig{Listen: "127.0.0.1:0"}, DataDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler),
	}}
	if roles != nil {
		roles["root"] = `{role: admin, clusters: ["*"]}`
		access := "callers:\n"
		for name, role := range roles {
			access += fmt.Sprintf("- {name: %s, tokens: [{sha256: %x}], roles: [%s]}\n", name, sha256.Sum256([]byte(name)), role)
		}
		s.config.Security.AccessFile = filepath.Join(t.TempDir(), "access.yaml")
		check(t, os.WriteFile(s.config.Security.AccessFile, []byte(access), 0o600))
	}
	s.start()
	var err error
	s.Client, err = berth.Dial(s.server.Addr(), berth.WithToken("root"))
	check(t, err)
	t.Cleanup(func() { _, _ = s.Close(), s.server.Close() })
	_, err = s.Clusters.UpdateCluster(t.Context(), &pb.UpdateClusterRequest{Settings: &pb.ClusterSettings{AutoConfirm: new(true)}})
	check(t, err)
	return s
}

// start keeps the ports, if the server has run before.
func (s *site) start() {
	var err error
	s.server, err = service.Start(s.config)
	check(s.t, err)
	s.config.Listen, s.config.HTTP.Listen, s.url = s.server.Addr(), s.server.HTTPAddr(), s.server.DashboardURL()
}

func (s *site) register(nodes ...*pb.NodeSpec) {
	s.t.Helper()
	_, err := s.RegisterNodes(s.t.Context(), nodes...)
	check(s.t, err)
}

func (s *site) submit(pods ...*pb.PodSpec) {
	s.t.Helper()
	_, err := s.Submit(s.t.Context(), pods...)
	check(s.t, err)
}

func (s *site) setQueues(queues ...*pb.QueueSpec) {
	s.t.Helper()
	_, err := s.Clusters.SetQueues(s.t.Context(), &pb.SetQueuesRequest{Queues: queues})
	check(s.t, err)
}

func node(name, zone string, devices ...*pb.Device) *pb.NodeSpec {
	return &pb.NodeSpec{Name: name, Labels: amounts{model.LabelZone: zone}, Allocatable: amounts{"cpu": "8", "memory": "32Gi"}, Devices: devices}
}

// pod goes to the given node, or if that is empty to any.
func pod(name, cpu, node string) *pb.PodSpec {
	return &pb.PodSpec{Name: name, Requests: amounts{"cpu": cpu, "memory": "1Gi"}, NodeName: node}
}

// smallSite has ten nodes, two pods that are placed, and three that wait.
func smallSite(t *testing.T, roles map[string]string) *site {
	s := newSite(t, roles)
	s.register(node("a1", "a", &pb.Device{Id: "gpu-0"}, &pb.Device{Id: "gpu-1"}))
	for _, name := range []string{"a2", "a3", "a4", "b1", "b2", "b3", "c1", "c2", "c3"} {
		s.register(node(name, name[:1]))
	}
	s.setQueues(&pb.QueueSpec{Name: "teams"}, &pb.QueueSpec{Name: "ci", Parent: "teams", Limit: amounts{"cpu": "2"}})
	train, first, second := pod("train", "8", "a1"), pod("build-1", "2", "b2"), pod("build-2", "2", "b2")
	train.Devices, first.Queue, second.Queue = []*pb.DeviceRequest{{Amount: &pb.DeviceRequest_ShareMilli{ShareMilli: 500}}}, "ci", "ci"
	s.submit(train, first, second, pod("huge-1", "64", ""), pod("huge-2", "64", ""))
	return s
}
