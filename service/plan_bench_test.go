package service

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// largeCluster serves 5,000 nodes in three zones, which 150,000 pods fill to about 60%. They belong to
// 1,500 services, of which every third is spread over the zones.
func largeCluster(b *testing.B) *berth.Client {
	b.Helper()
	must := func(_ any, err error) {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
	}
	server, err := Start(Config{Listen: "127.0.0.1:0", DataDir: b.TempDir(), Logger: slog.New(slog.DiscardHandler)})
	must(server, err)
	b.Cleanup(func() { _ = server.Close() })
	client, err := berth.Dial(server.Addr())
	must(client, err)
	b.Cleanup(func() { _ = client.Close() })

	nodes := make([]*pb.NodeSpec, 5000)
	for i := range nodes {
		cores := 16 + 8*(i%5)
		nodes[i] = berth.Node{Name: fmt.Sprint("n", i), CPU: fmt.Sprint(cores), Memory: fmt.Sprint(4*cores, "Gi"), Zone: fmt.Sprint("zone-", i%3)}.Spec()
	}
	pods := make([]*pb.PodSpec, 150_000)
	for i := range pods {
		service := i / 100
		app := fmt.Sprint("app-", service)
		pods[i] = berth.Pod{
			Name: fmt.Sprint(app, "-", i%100), CPU: fmt.Sprint(250*(1+service%4), "m"), Memory: fmt.Sprint(1+service%2, "Gi"), Labels: labels{"app": app},
		}.Spec()
		if pods[i].Owners = []string{app}; service%3 == 0 {
			pods[i].Spread = []*pb.SpreadConstraint{{TopologyKey: "topology.kubernetes.io/zone", MaxSkew: 1, Selector: selecting("app", app)}}
		}
	}
	must(client.Clusters.UpdateCluster(b.Context(), &pb.UpdateClusterRequest{Settings: &pb.ClusterSettings{AutoConfirm: new(true)}}))
	must(client.RegisterNodes(b.Context(), nodes...))
	must(client.PlaceAll(b.Context(), time.Minute, pods...))
	return client
}

// BenchmarkPlans times whole calls, the copy included, on 5,000 nodes with 150,000 pods.
func BenchmarkPlans(b *testing.B) {
	client := largeCluster(b)
	capacity := func(ctx context.Context, spec *pb.PodSpec, most int32) (int32, error) {
		reply, err := client.Plans.EstimateCapacity(ctx, &pb.EstimateCapacityRequest{Pods: []*pb.PodSpec{spec}, MaxCount: most})
		return reply.GetCount() * reply.GetPodsPerCopy(), err
	}
	member := pod("member", "8")
	member.Group = &pb.GroupSpec{Name: "job", MinSize: 8}
	plans := []struct {
		name string
		ask  func(context.Context) (placed int32, _ error)
	}{
		{"copy", func(ctx context.Context) (int32, error) { return capacity(ctx, pod("more", "1"), 1) }},
		{"capacity", func(ctx context.Context) (int32, error) { return capacity(ctx, pod("more", "1"), 0) }},
		{"capacity-of-groups", func(ctx context.Context) (int32, error) { return capacity(ctx, member, 0) }},
		{"zone-loss", func(ctx context.Context) (int32, error) {
			reply, err := client.Plans.Simulate(ctx, &pb.SimulateRequest{RemoveZones: []string{"zone-0"}})
			return reply.GetCounts().GetPlaced(), err
		}},
	}
	for _, plan := range plans {
		b.Run(plan.name, func(b *testing.B) {
			for b.Loop() {
				placed, err := plan.ask(b.Context())
				if err != nil || placed == 0 {
					b.Fatalf("it placed %d pods: %v", placed, err)
				}
				b.ReportMetric(float64(placed), "pods")
			}
		})
	}

	b.Run("placing-alone", func(b *testing.B) { timePlacing(b, client) })
	b.Run("placing-beside-plans", func(b *testing.B) {
		ctx, stop := context.WithCancel(b.Context())
		var planning sync.WaitGroup
		planning.Go(func() {
			for i := 0; ctx.Err() == nil; i++ {
				if _, err := plans[i%len(plans)].ask(ctx); err != nil && ctx.Err() == nil {
					b.Error(err)
				}
			}
		})
		defer planning.Wait()
		defer stop()
		timePlacing(b, client)
	})
}

// timePlacing offers 200 pods a second for five seconds. Each is timed from when it was due, so a stall
// counts against all the pods that it holds up.
func timePlacing(b *testing.B, client *berth.Client) {
	b.Helper()
	const pods, interval = 1000, 5 * time.Millisecond
	var all []time.Duration
	for b.Loop() {
		took, began := make([]time.Duration, pods), time.Now()
		var placing sync.WaitGroup
		for i := range took {
			due := began.Add(time.Duration(i) * interval)
			time.Sleep(time.Until(due))
			placing.Go(func() {
				if _, err := client.PlaceAll(b.Context(), 0, smallPod(fmt.Sprint("timed-", due.UnixNano()))); err != nil {
					b.Error(err)
				}
				took[i] = time.Since(due)
			})
		}
		placing.Wait()
		all = append(all, took...)
	}
	slices.Sort(all)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(all[len(all)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(all[len(all)*99/100].Seconds()*1000, "p99-ms")
}
