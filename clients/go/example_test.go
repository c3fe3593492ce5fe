package berth_test

import (
	"context"
	"errors"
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

	_, err = client.RegisterNodes(ctx, berth.Node{Name: "n1", CPU: "4"}.Spec())
	must(err)

	for _, pod := range []berth.Pod{{Name: "web", CPU: "3"}, {Name: "batch", CPU: "2"}} {
		placement, err := client.Place(ctx, 0, pod.Spec())
		if errors.Is(err, berth.ErrNoNodeFits) {
			fmt.Println("no room for", pod.Name)
			continue
		}
		must(err)
		fmt.Println(pod.Name, "goes to", placement.GetNode())
	}
	// Output:
	// web goes to n1
	// no room for batch
}

// A node's agent watches for the pods that it is given, starts them, and says so.
func ExampleClient_Watch() {
	address, stop := startServer()
	defer stop()
	ctx := context.Background()

	client, err := berth.Dial(address)
	must(err)
	defer client.Close()
	_, err = client.RegisterNodes(ctx, berth.Node{Name: "n1"}.Spec())
	must(err)
	_, err = client.Submit(ctx, berth.Pod{Name: "web", Annotations: map[string]string{"command": "nginx"}}.Spec())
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
				_, err = client.Confirm(ctx, pod)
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
