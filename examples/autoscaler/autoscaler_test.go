package main

import (
	"fmt"
	"log"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTheFleetGrowsAndShrinks(t *testing.T) {
	ctx := t.Context()
	server := must(service.Start(service.Config{Listen: "127.0.0.1:0", DataDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)}))
	defer server.Close()
	client := must(berth.Dial(server.Addr()))
	defer client.Close()
	scaler := &autoscaler{client: client, log: log.New(t.Output(), "", 0), bootTime: time.Minute, patience: time.Hour}

	// step lets the autoscaler act as it would some time from now, and checks the kinds of the nodes then.
	step := func(later time.Duration, want string) {
		t.Helper()
		if err := scaler.step(ctx, time.Now().Add(later)); err != nil {
			t.Fatal(err)
		}
		var kinds []string
		for node, err := range client.ListNodes(ctx, nil) {
			kinds = append(kinds, strings.Split(must(node, err).GetSpec().GetName(), "-")[0])
		}
		if got := strings.Join(kinds, " "); got != want {
			t.Fatalf("the fleet is %q, not %q", got, want)
		}
	}
	// await returns the placements once so many pods are in a state.
	await := func(count int, state pb.PodState) []*pb.Placement {
		for {
			var placements []*pb.Placement
			for pod, err := range client.ListPods(ctx, nil, state) {
				placements = append(placements, must(pod, err).GetPlacement())
			}
			if len(placements) == count {
				return placements
			}
			time.Sleep(time.Millisecond)
		}
	}

	must(client.RegisterNodes(ctx, berth.Node{Name: "pet"}.Spec()))
	for i := range 16 {
		must(client.Submit(ctx, berth.Pod{Name: fmt.Sprint("web-", i), CPU: "2", Memory: "1Gi"}.Spec()))
	}
	step(0, "pet")
	step(0, "pet") // what is on its way is not ordered again
	step(time.Minute, "large large pet")
	placements := await(16, pb.PodState_POD_STATE_ASSIGNED)
	must(client.Confirm(ctx, placements...))

	// With one pod left on each node, one is drained. It goes when it has been idle for long enough.
	slices.SortFunc(placements, func(a, b *pb.Placement) int { return strings.Compare(a.GetNode(), b.GetNode()) })
	for _, p := range placements[1:15] {
		must(client.Release(ctx, berth.Ref(p)))
	}
	step(0, "large large pet")
	must(client.Stopped(ctx, await(1, pb.PodState_POD_STATE_EVICTING)...))
	await(1, pb.PodState_POD_STATE_ASSIGNED)
	step(time.Minute, "large large pet")
	step(time.Hour, "large pet")

	must(client.Release(ctx, berth.Ref(placements[0]), berth.Ref(placements[15])))
	step(time.Hour, "pet")
}
