// This program asks berth where to run three jobs. It talks to $BERTH_SERVER, or else 127.0.0.1:7420.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	berth "github.com/berth-scheduler/berth/clients/go"
)

func main() {
	if err := run(context.Background(), os.Getenv("BERTH_SERVER"), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, addresses string, out io.Writer) error {
	client, err := berth.Dial(addresses)
	if err != nil {
		return err
	}
	defer client.Close()

	if _, err := client.RegisterNodes(ctx,
		berth.Node{Name: "cpu-1", CPU: "4", Memory: "16Gi"}.Spec(),
		berth.Node{Name: "gpu-1", CPU: "2", Memory: "64Gi", GPUs: 2}.Spec(),
	); err != nil {
		return err
	}

	for _, job := range []berth.Pod{
		{Name: "web", CPU: "3", Memory: "1Gi"},
		{Name: "train", CPU: "500m", GPUs: 1},
		{Name: "huge", CPU: "64"},
	} {
		placement, err := client.Place(ctx, 0, job.Spec())
		if errors.Is(err, berth.ErrNoNodeFits) {
			fmt.Fprintf(out, "%s cannot run: %v\n", job.Name, err)
			continue
		} else if err != nil {
			return err
		}

		// Start the job on its node here, and say that it runs.
		fmt.Fprintf(out, "%s runs on %s\n", job.Name, placement.GetNode())
		if _, err := client.Confirm(ctx, placement); err != nil {
			return err
		}

		// When it has finished, give its room back.
		if _, err := client.Release(ctx, berth.Ref(placement)); err != nil {
			return err
		}
	}
	return nil
}
