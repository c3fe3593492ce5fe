package behaviours

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// A server is a `berth serve` process, and the bare stubs by which behaviours see and change its state.
type server struct {
	t       *testing.T
	folder  string
	flags   []string
	process *exec.Cmd
	address string

	conn     *grpc.ClientConn
	nodes    pb.NodeServiceClient
	pods     pb.PodServiceClient
	clusters pb.ClusterServiceClient
}

func newServer(t *testing.T) *server {
	s := &server{t: t, folder: t.TempDir()}
	t.Cleanup(s.kill)
	return s
}

func berthCommand(arguments ...string) *exec.Cmd {
	if built := os.Getenv("BERTH"); built != "" {
		return exec.Command(built, arguments...)
	}
	return selfAs(asBerth, arguments...)
}

func (s *server) path(name string) string { return filepath.Join(s.folder, name) }

func (s *server) start() {
	cmd := berthCommand(append([]string{"serve", "--listen=127.0.0.1:0", "--log-format=json", "--data-dir", s.path("data")}, s.flags...)...)
	log, err := cmd.StderrPipe()
	check(s.t, err)
	check(s.t, cmd.Start())
	s.process, s.address = cmd, ""
	var said []byte
	for lines := bufio.NewScanner(log); s.address == ""; {
		if !lines.Scan() {
			s.t.Fatalf("the server did not start:\n%s", said)
		}
		said = append(said, lines.Text()+"\n"...)
		var entry struct{ Msg, Address string }
		if json.Unmarshal(lines.Bytes(), &entry) == nil && entry.Msg == "serving" {
			s.address = entry.Address
		}
	}
	go func() { _, _ = io.Copy(io.Discard, log) }() // a full pipe would stall the server

	s.conn, err = grpc.NewClient(s.address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	check(s.t, err)
	s.nodes, s.pods, s.clusters = pb.NewNodeServiceClient(s.conn), pb.NewPodServiceClient(s.conn), pb.NewClusterServiceClient(s.conn)
}

func (s *server) kill() {
	if s.process != nil {
		check(s.t, s.process.Process.Kill())
		_ = s.process.Wait() // it says only that it was killed
		s.process = nil
	}
	if s.conn != nil {
		s.conn.Close()
	}
}

// loseData kills the server and empties its folder, so that every cursor is of another log.
func (s *server) loseData() {
	s.kill()
	check(s.t, os.RemoveAll(s.path("data")))
}

func (s *server) configure(settings *pb.ClusterSettings) {
	_, err := s.clusters.UpdateCluster(s.t.Context(), &pb.UpdateClusterRequest{Settings: settings})
	check(s.t, err)
}

// submit adds pods that ask for nothing.
func (s *server) submit(names ...string) {
	s.submitSpecs(each(names, func(name string) *pb.PodSpec { return &pb.PodSpec{Name: name} })...)
}

func (s *server) submitSpecs(pods ...*pb.PodSpec) {
	response, err := s.pods.SubmitPods(s.t.Context(), &pb.SubmitPodsRequest{Pods: pods})
	check(s.t, err)
	for _, result := range response.GetResults() {
		if result.GetError() != nil {
			s.t.Fatal(result.GetError())
		}
	}
}

func (s *server) release(name string) {
	_, err := s.pods.ReleasePods(s.t.Context(), &pb.ReleasePodsRequest{Releases: []*pb.PodRelease{{Pod: &pb.PodRef{Name: name}}}})
	check(s.t, err)
}

func (s *server) pod(name string) *pb.Pod {
	s.t.Helper()
	response, err := s.pods.GetPod(s.t.Context(), &pb.GetPodRequest{Pod: &pb.PodRef{Name: name}})
	check(s.t, err)
	return response.GetPod()
}

func (s *server) node(name string) *pb.Node {
	s.t.Helper()
	response, err := s.nodes.GetNode(s.t.Context(), &pb.GetNodeRequest{Name: name})
	check(s.t, err)
	return response.GetNode()
}

// podNames reads one page, which is enough for those who ask.
func (s *server) podNames() []string {
	response, err := s.pods.ListPods(s.t.Context(), &pb.ListPodsRequest{})
	check(s.t, err)
	return each(response.GetPods(), func(p *pb.Pod) string { return p.GetSpec().GetName() })
}
