// Package settle waits for a server to work through its queue.
//
// A submit is answered once the pod is stored, which may be before it has been tried. So a pending
// pod either must wait for something or has not had its turn, and its cause tells which.
package settle

import (
	"context"
	"time"

	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

const (
	interval = 20 * time.Millisecond
	// patience is how long pods that could be placed may stay pending before they count as waiting.
	// Other callers can keep a queue busy for ever.
	patience = 10 * time.Second
)

// Wait returns those of the caller's pods that are pending once each of them has had its turn.
// Progress hears how many pods are pending in all the cluster. The pods' namespaces are needed only by
// a caller that may not see all of it.
func Wait(ctx context.Context, client *berth.Client, mine func(model.Key) bool, progress func(pending int), namespaces ...string) ([]view.Waiting, error) {
	before, lastGain := -1, time.Now()
	for {
		cluster, err := awaitLull(ctx, client, progress)
		counts := cluster.GetCluster().GetCounts() // withheld from such a caller
		if err != nil || counts != nil && counts.GetPendingPods() == 0 {
			return nil, err
		}
		if counts != nil || len(namespaces) == 0 {
			namespaces = []string{""}
		}
		waiting, untried, err := look(ctx, client, mine, namespaces)
		if err != nil {
			return nil, err
		}
		if len(waiting) != before {
			lastGain = time.Now()
		}
		// One pod's placement can let in another that an earlier page listed, so look twice.
		if len(waiting) == 0 || untried == 0 && len(waiting) == before || time.Since(lastGain) > patience {
			return waiting, nil
		}
		if before = len(waiting); counts == nil {
			time.Sleep(interval) // as awaitLull could not
		}
	}
}

// awaitLull returns once the number of pending pods stops falling. Counting is cheap; listing is not.
func awaitLull(ctx context.Context, client *berth.Client, progress func(pending int)) (*pb.GetClusterResponse, error) {
	for before := -1; ; {
		cluster, err := client.Clusters.GetCluster(ctx, &pb.GetClusterRequest{})
		pending := int(cluster.GetCluster().GetCounts().GetPendingPods())
		if err != nil || pending == 0 || before >= 0 && pending >= before {
			return cluster, err
		}
		progress(pending)
		before = pending
		select {
		case <-time.After(interval):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func look(ctx context.Context, client *berth.Client, mine func(model.Key) bool, namespaces []string) (waiting []view.Waiting, untried int, err error) {
	for _, namespace := range namespaces {
		for pod, err := range client.ListPods(ctx, &pb.PodFilter{Namespace: namespace}, pb.PodState_POD_STATE_PENDING) {
			if err != nil {
				return nil, 0, err
			}
			key := view.Key(pod.GetPlacement())
			if !mine(key) {
				continue
			}
			waiting = append(waiting, view.Waiting{Pod: key.String(), Reason: pod.GetPendingReason()})
			if pod.GetPendingCause() == pb.PendingCause_PENDING_CAUSE_TURN {
				untried++
			}
		}
	}
	return waiting, untried, nil
}
