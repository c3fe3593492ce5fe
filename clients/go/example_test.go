package berth_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"

	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service"
)

// A caller that starts its own pods asks for a node, and waits for the answer.
func Example() {
	address, stop := startServer()
	defer stop()
	ctx := context.Background()

	client, err := berth.Dial(address)
	must(err)
	defer client.Close()

	nodes, err := client.RegisterNodes(ctx, &pb.NodeSpec{Name: "n1", Allocatable: map[string]string{"cpu": "4"}})
	must(err)
	must(berth.ResultError(nodes...))

	results, err := client.Place(ctx, 0,
		&pb.PodSpec{Name: "web", Requests: map[string]string{"cpu": "3"}},
		&pb.PodSpec{Name: "batch", Requests: map[string]string{"cpu": "2"}})
	must(err)
	for _, result := range results {
		if err := berth.ResultError(result); err != nil {
			fmt.Println(berth.Reason(err))
			continue
		}
		fmt.Println(result.GetPlacement().GetName(), "goes to", result.GetPlacement().GetNode())
	}
	// Output:
	// web goes to n1
	// ERROR_REASON_NO_NODE_FITS
}

// A node's agent watches for the pods that it is given, starts them, and says so.
func ExampleClient_Watch() {
	address, stop := startServer()
	defer stop()
	ctx := context.Background()

	client, err := berth.Dial(address)
	must(err)
	defer client.Close()
	_, err = client.RegisterNodes(ctx, &pb.NodeSpec{Name: "n1"})
	must(err)
	_, err = client.Submit(ctx, &pb.PodSpec{Name: "web", Annotations: map[string]string{"command": "nginx"}})
	must(err)

	for update, err := range client.Watch(ctx, &pb.PodFilter{Node: "n1"}, "") {
		must(err)
		for _, event := range update.Events {
			switch pod := event.GetPlacement(); {
			case event.GetRemoval() != pb.RemovalReason_REMOVAL_REASON_UNSPECIFIED:
				fmt.Println("stopping", pod.GetName())
				return
			case pod.GetState() == pb.PodState_POD_STATE_ASSIGNED:
				fmt.Println("starting", pod.GetAnnotations()["command"])
				_, err = client.Report(ctx,
					&pb.PodReport{Pod: berth.Ref(pod), AssignmentId: pod.GetAssignmentId(), Outcome: pb.Outcome_OUTCOME_RUNNING})
			case pod.GetState() == pb.PodState_POD_STATE_RUNNING:
				fmt.Println(pod.GetName(), "runs")
				_, err = client.Release(ctx, berth.Ref(pod))
			}
			must(err)
		}
	}
	// Output:
	// starting nginx
	// web runs
	// stopping web
}

// startServer stands in for `berth serve`.
func startServer() (address string, stop func()) {
	folder, err := os.MkdirTemp("", "berth-example")
	must(err)
	server, err := service.Start(service.Config{Listen: "127.0.0.1:0", DataDir: folder, Logger: slog.New(slog.DiscardHandler)})
	must(err)
	return server.Addr(), func() {
		must(server.Close())
		must(os.RemoveAll(folder))
	}
}

func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}
