// Autoscaler buys nodes for the pods that wait, and gives back those that are not needed. Its nodes are hollow:
// "booting" one is registering it a while later. Run "berth serve", then this, and submit some pods.
package main

import (
	"cmp"
	"context"
	"log"
	"os"
	"os/signal"
	"time"

	berth "github.com/berth-scheduler/berth/clients/go"
)

func main() {
	client, err := berth.Dial(cmp.Or(os.Getenv("BERTH_SERVER"), "127.0.0.1:7420"))
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	scaler := &autoscaler{client: client, log: log.Default(), bootTime: 5 * time.Second, patience: 30 * time.Second}
	for ticks := time.Tick(2 * time.Second); ctx.Err() == nil; {
		if err := scaler.step(ctx, time.Now()); err != nil {
			log.Print(err) // the next step starts afresh
		}
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}
