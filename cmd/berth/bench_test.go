//go:build unix

package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

var (
	nodeCount  = flag.Int("nodes", 100_000, "how many nodes BenchmarkLargeCluster has, with ten pods for each")
	churnCount = flag.Int("churn", 10_000_000, "how many pods BenchmarkChurn places and releases")
)

const (
	podsPerNode = 10
	perCall     = 1000
	callers     = 4
	mib         = 1 << 20
)

// BenchmarkLargeCluster fills a server, weighs it, and times a snapshot of each node and its restarts.
// The weights include the caches.
func BenchmarkLargeCluster(b *testing.B) {
	nodes, pods, dir := *nodeCount, podsPerNode**nodeCount, b.TempDir()
	s := serveMeasured(b, dir)
	empty := s.weigh(b)
	inBatches(b, 0, nodes, s.register)
	withNodes := s.weigh(b)
	inBatches(b, 0, pods, func(ctx context.Context, from, to int) error {
		return s.run(ctx, from, to, func(pod int) int { return pod % 1000 })
	})
	full := s.weigh(b)

	b.Run("memory", func(b *testing.B) {
		b.ReportMetric(0, "ns/op")
		b.ReportMetric((withNodes.heap-empty.heap)/float64(nodes), "heap-B/node")
		b.ReportMetric((full.heap-withNodes.heap)/float64(pods), "heap-B/pod")
		b.ReportMetric((full.heap-empty.heap)/mib, "heap-MiB")
		b.ReportMetric(full.resident/mib, "RSS-MiB")
	})
	b.Run("snapshots", func(b *testing.B) {
		for b.Loop() {
			inBatches(b, 0, nodes, s.snapshotNodes)
		}
		b.ReportMetric(float64(nodes*b.N)/b.Elapsed().Seconds(), "nodes/s")
	})
	// The kill comes first, while the end of the log is only in the write-ahead log.
	for _, end := range []struct {
		name   string
		signal os.Signal
	}{{"kill", syscall.SIGKILL}, {"stop", syscall.SIGTERM}} {
		s.end(end.signal)
		began := time.Now()
		s = serveMeasured(b, dir)
		reply, err := s.client.Clusters.GetCluster(b.Context(), &pb.GetClusterRequest{})
		check(b, err)
		if running := reply.GetCluster().GetCounts().GetRunningPods(); int(running) != pods {
			b.Fatalf("%d of %d pods came back", running, pods)
		}
		check(b, s.run(b.Context(), pods, pods+1, func(int) int { return 0 }))
		took := time.Since(began)
		pods++

		b.Run("restart-after-"+end.name, func(b *testing.B) {
			bytes, reading := timeReading(b, dir)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(took.Seconds(), "s-to-place")
			b.ReportMetric(reading.Seconds(), "s-to-read-folder")
			b.ReportMetric(float64(bytes)/mib, "folder-MiB")
			b.ReportMetric((s.weigh(b).heap-empty.heap)/mib, "heap-MiB")
		})
	}
}

// BenchmarkChurn weighs a server whose pods are replaced over and over, by those of ever new services.
// The watch log and the memory of released uids are full after the first million.
func BenchmarkChurn(b *testing.B) {
	const nodes, living, stages = 5000, 50_000, 10
	service := func(pod int) int { return pod / 50 }
	s := serveMeasured(b, b.TempDir())
	empty := s.weigh(b)
	inBatches(b, 0, nodes, s.register)
	inBatches(b, 0, living, func(ctx context.Context, from, to int) error { return s.run(ctx, from, to, service) })

	for stage := range stages {
		first, last := stage**churnCount/stages, (stage+1)**churnCount/stages
		inBatches(b, first, last, func(ctx context.Context, from, to int) error {
			if err := s.release(ctx, from, to); err != nil {
				return err
			}
			return s.run(ctx, from+living, to+living, service)
		})
		b.Run(fmt.Sprint("after-", last), func(b *testing.B) {
			now := s.weigh(b)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric((now.heap-empty.heap)/mib, "heap-MiB")
			b.ReportMetric(now.resident/mib, "RSS-MiB")
		})
	}
}

// inBatches calls work for each run of the numbers from first up to last.
func inBatches(b *testing.B, first, last int, work func(ctx context.Context, from, to int) error) {
	b.Helper()
	calls, ctx := errgroup.WithContext(b.Context())
	calls.SetLimit(callers)
	for from := first; from < last; from += perCall {
		calls.Go(func() error { return work(ctx, from, min(from+perCall, last)) })
	}
	check(b, calls.Wait())
}

// A measured server has its metrics and profiles turned on.
type measured struct {
	server
	client *berth.Client
}

func serveMeasured(b *testing.B, dir string) measured {
	b.Helper()
	s := serve(b.Context(), b, dir, "--http-listen", "127.0.0.1:0", "--pprof")
	client, err := berth.Dial(s.conn.Target())
	check(b, err)
	b.Cleanup(func() { _ = client.Close() })
	return measured{s, client}
}

func nodeName(i int) string { return fmt.Sprintf("node-%06d", i) }

func (s measured) register(ctx context.Context, from, to int) error {
	var nodes []*pb.NodeSpec
	for i := from; i < to; i++ {
		cores := 16 << (i % 3)
		nodes = append(nodes, berth.Node{
			Name: nodeName(i), CPU: fmt.Sprint(cores), Memory: fmt.Sprint(4*cores, "Gi"), Zone: fmt.Sprint("zone-", i/3%3),
			Labels: map[string]string{"rack": fmt.Sprint("rack-", i/40), "disk": "ssd"},
		}.Spec())
	}
	_, err := s.client.RegisterNodes(ctx, nodes...)
	return err
}

// snapshotNodes does what each node's agent does when it first connects.
func (s measured) snapshotNodes(ctx context.Context, from, to int) error {
	for i := from; i < to; i++ {
		for _, err := range s.client.Watch(ctx, &pb.PodFilter{Node: nodeName(i)}, "") {
			if err != nil {
				return err
			}
			break
		}
	}
	return nil
}

// refOf scatters the names, as real ones are, and gives a uid as long as a UUID.
func refOf(pod int) *pb.PodRef {
	return &pb.PodRef{Name: fmt.Sprintf("pod-%016x", uint64(pod)*0x9e3779b97f4a7c15), Uid: fmt.Sprintf("%036d", pod)}
}

// run places and confirms pods. Every third service is spread over the zones.
func (s measured) run(ctx context.Context, from, to int, serviceOf func(pod int) int) error {
	var pods []*pb.PodSpec
	for i := from; i < to; i++ {
		ref, service := refOf(i), serviceOf(i)
		pod := &pb.PodSpec{
			Name: ref.GetName(), Uid: ref.GetUid(), Labels: map[string]string{"app": fmt.Sprint("app-", service)},
			Requests: map[string]string{"cpu": fmt.Sprint(250*(1+service%4), "m"), "memory": fmt.Sprint(1+service%5, "Gi")},
		}
		if service%3 == 0 {
			pod.Spread = []*pb.SpreadConstraint{{TopologyKey: "topology.kubernetes.io/zone", MaxSkew: 1, Selector: &pb.LabelSelector{MatchLabels: pod.GetLabels()}}}
		}
		pods = append(pods, pod)
	}
	results, err := s.client.PlaceAll(ctx, time.Minute, pods...)
	if err != nil {
		return err
	}
	var placements []*pb.Placement
	for _, result := range results {
		placements = append(placements, result.GetPlacement())
	}
	_, err = s.client.Confirm(ctx, placements...)
	return err
}

func (s measured) release(ctx context.Context, from, to int) error {
	var refs []*pb.PodRef
	for i := from; i < to; i++ {
		refs = append(refs, refOf(i))
	}
	_, err := s.client.Release(ctx, refs...)
	return err
}

// A weight is in bytes. The heap is what is left after a collection.
type weight struct{ heap, resident float64 }

func (s measured) weigh(b *testing.B) weight {
	b.Helper()
	s.get(b, "/debug/pprof/heap?gc=1")
	metrics := s.get(b, "/metrics")
	value := func(name string) float64 {
		found := regexp.MustCompile(`(?m)^` + name + ` (.+)$`).FindSubmatch(metrics)
		if found == nil {
			b.Fatalf("the server has no metric %s", name)
		}
		number, err := strconv.ParseFloat(string(found[1]), 64)
		check(b, err)
		return number
	}
	return weight{value("go_memstats_heap_alloc_bytes"), value("process_resident_memory_bytes")}
}

func (s measured) get(b *testing.B, path string) []byte {
	b.Helper()
	response, err := http.Get("http://" + s.http + path)
	check(b, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if check(b, err); response.StatusCode != http.StatusOK {
		b.Fatalf("%s: %s", path, response.Status)
	}
	return body
}

// timeReading reads a data folder's database, as a start at least must.
func timeReading(b *testing.B, dir string) (bytes int, took time.Duration) {
	b.Helper()
	began := time.Now()
	paths, err := filepath.Glob(filepath.Join(dir, "db", "*"))
	check(b, err)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if !os.IsNotExist(err) { // the server may be compacting
			check(b, err)
		}
		bytes += len(data)
	}
	return bytes, time.Since(began)
}
