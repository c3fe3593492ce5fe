package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// meanJobGap is about how often some team finishes a job and submits another.
const meanJobGap = 250 * time.Millisecond

// A team keeps some jobs in a queue and a namespace of its name.
type team struct {
	name string
	jobs int
	spec func() *pb.PodSpec
	next int // the number of its next job
}

func teams() []*team {
	plain := func(cpu, memory string) func() *pb.PodSpec {
		return func() *pb.PodSpec { return &pb.PodSpec{Requests: room(cpu, memory)} }
	}
	return []*team{
		{name: "builds", jobs: 14, spec: plain("1", "2Gi")},
		{name: "reports", jobs: 6, spec: plain("2", "6Gi")},
		{name: "research", jobs: 5, spec: func() *pb.PodSpec {
			pod := plain("2", "8Gi")()
			wantGPUs(pod, &pb.DeviceRequest{Amount: &pb.DeviceRequest_ShareMilli{ShareMilli: 500}})
			return pod
		}},
	}
}

// queues have a limit that leaves room for the user's own pods, and evict none of those.
func queues() []*pb.QueueSpec {
	all := []*pb.QueueSpec{
		{Name: "batch", Limit: map[string]string{model.CPU: "20"}},
		{Name: "builds", Parent: "batch", Weight: 2},
		{Name: "reports", Parent: "batch"},
		{Name: "research", Guarantee: map[string]string{model.GPU: "2"}},
	}
	for _, queue := range all {
		queue.Reclaim = pb.Reclaim_RECLAIM_NEVER
	}
	return all
}

// keepBusy has the teams work until the context ends, so that the dashboard has something to show.
func keepBusy(ctx context.Context, client *berth.Client) error {
	if _, err := client.Clusters.SetQueues(ctx, &pb.SetQueuesRequest{Queues: queues()}); err != nil {
		return err
	}
	all := teams()
	for _, t := range all {
		for range t.jobs {
			if err := t.turnOver(ctx, client); err != nil {
				return err
			}
		}
	}
	for wait(ctx, rand.N(2*meanJobGap)) == nil {
		if err := all[rand.N(len(all))].turnOver(ctx, client); err != nil {
			return err
		}
	}
	return nil
}

// turnOver submits a job, in place of the oldest once the team has all of its own. The user may have
// changed anything meanwhile, so a refusal is no failure.
func (t *team) turnOver(ctx context.Context, client *berth.Client) error {
	name := func(number int) string { return fmt.Sprintf("job-%d", number+1) }
	if t.next >= t.jobs {
		if _, err := client.Release(ctx, &pb.PodRef{Namespace: t.name, Name: name(t.next - t.jobs)}); berth.CallError(err) != nil {
			return err
		}
	}
	pod := t.spec()
	pod.Namespace, pod.Name, pod.Queue = t.name, name(t.next), t.name
	t.next++
	_, err := client.Submit(ctx, pod)
	return berth.CallError(err)
}
