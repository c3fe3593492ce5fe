//go:build etcd && unix

package failover

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service/internal/etcdtest"
)

var fleetSize = flag.Int("nodes", 5000, "how many nodes the benchmarks have, each with 30 pods")

// fleet has a number of nodes, and then that of each of three kinds of pod.
const fleet = `
nodes:
  - {name: node, replicas: %d, cpu: 64, memory: 256Gi, zone: east, labels: {disk: ssd}}
pods:
  - {name: web, replicas: %[2]d, cpu: 500m, memory: 1Gi, labels: {app: web, tier: front}}
  - {name: api, replicas: %[2]d, cpu: 1, memory: 4Gi, labels: {app: api, tier: back}}
  - {name: job, replicas: %[2]d, cpu: 2, memory: 8Gi, labels: {app: job, tier: batch}}
`

// BenchmarkEtcdThroughput reports what `berth bench` does: it submits, watches and confirms every pod.
func BenchmarkEtcdThroughput(b *testing.B) {
	onEtcd := func(pastLeader int) func(*testing.B) *process {
		return func(b *testing.B) *process {
			t := startTrio(b)
			return t.replicas[(t.leader()+pastLeader)%replicaCount]
		}
	}
	for _, way := range []struct {
		name  string
		start func(*testing.B) *process
	}{
		{"pebble", func(b *testing.B) *process { return serve(b, "--data-dir", filepath.Join(b.TempDir(), "data")) }},
		{"leader", onEtcd(0)},
		{"follower", onEtcd(1)},
	} {
		b.Run(way.name, func(b *testing.B) {
			var pods, seconds float64
			for b.Loop() {
				result := fill(b, way.start(b))
				pods, seconds = pods+float64(result.Placed), seconds+result.Seconds
			}
			b.ReportMetric(pods/seconds, "pods/s")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// BenchmarkEtcdGap reports the longest that a client of another replica goes without an acknowledged
// write, when the leader of a full cluster ends.
func BenchmarkEtcdGap(b *testing.B) {
	for _, end := range []struct {
		name   string
		signal syscall.Signal
	}{{"handover", syscall.SIGTERM}, {"crash", syscall.SIGKILL}} {
		b.Run(end.name, func(b *testing.B) {
			var longest time.Duration
			for b.Loop() {
				t := startTrio(b)
				fill(b, t.replicas[t.leader()])
				leader := t.leader()
				other := dial(b, t.replicas[(leader+1)%replicaCount].address)
				longest = max(longest, longestGap(b, other, func() {
					t.replicas[leader].signal(end.signal)
					await(b, "the leader to end", t.replicas[leader].hasEnded)
				}))
			}
			b.ReportMetric(longest.Seconds(), "s-gap")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// A trio is replicas with the default settings, and no proxies to slow them.
type trio struct {
	b        *testing.B
	replicas []*process
}

func startTrio(b *testing.B) trio {
	t, endpoints := trio{b: b}, strings.Join(etcdtest.Start(b, memberCount).Endpoints(), ",")
	for i := range replicaCount {
		t.replicas = append(t.replicas, serve(b, "--replica-name", replicaName(i), "--etcd", endpoints))
	}
	return t
}

func (t trio) leader() int { return leaderOf(t.b, "default", dial(t.b, t.replicas[0].address)) }

type benchResult struct {
	Placed  int
	Seconds float64
}

// fill runs `berth bench`, and leaves its nodes and pods in the cluster.
func fill(b *testing.B, server *process) (result benchResult) {
	const kinds, ofEachPerNode = 3, 10
	file := filepath.Join(b.TempDir(), "fleet.yaml")
	check(b, os.WriteFile(file, fmt.Appendf(nil, fleet, *fleetSize, ofEachPerNode**fleetSize), 0o600))
	command := berth(b, "bench", "-f", file, "--server", server.address, "--keep", "-o", "json")
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		b.Fatalf("berth bench: %v\n%s", err, &complaints)
	}
	check(b, json.Unmarshal(output, &result))
	if want := kinds * ofEachPerNode * *fleetSize; result.Placed != want {
		b.Fatalf("%d pods were placed, of %d", result.Placed, want)
	}
	return result
}

// longestGap writes without a pause from before an event until service has been back for a while.
func longestGap(b *testing.B, conn *grpc.ClientConn, event func()) (longest time.Duration) {
	const margin = 100 // writes
	ctx, stop := context.WithCancel(b.Context())
	var written atomic.Int64
	done := make(chan struct{})
	defer func() {
		stop()
		<-done
	}()
	go func() {
		defer close(done)
		for last := time.Now(); ctx.Err() == nil; {
			response, err := pb.NewNodeServiceClient(conn).UpdateNodes(ctx, &pb.UpdateNodesRequest{Updates: []*pb.NodeUpdate{
				{Node: &pb.NodeRef{Name: nodeName(0)}, SetLabels: map[string]string{labelKey: fmt.Sprint(written.Load())}},
			}})
			switch {
			case err == nil && response.GetResults()[0].GetError() == nil:
				longest, last = max(longest, time.Since(last)), time.Now()
				written.Add(1)
			case !isOutage(err) && ctx.Err() == nil:
				b.Errorf("writing a label: %v %v", err, response)
				return
			}
		}
	}()
	awaitWrites := func() {
		enough := written.Load() + margin
		await(b, "writes to be acknowledged", func() bool { return written.Load() >= enough })
	}
	awaitWrites()
	event()
	awaitWrites()
	return // longest is the writer's until the deferred wait is over
}
