package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

const (
	moveLookInterval = 250 * time.Millisecond
	movesGoOn        = "those under way go on, and 'berth rebalance' plans afresh"
)

// applyMoves carries a plan out wave by wave, and stops at the first move that goes wrong, since later ones
// may depend on it.
func (a *app) applyMoves(ctx context.Context, plan *pb.PlanRebalanceResponse, timeout time.Duration) error {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	err, moves := a.cordonEmptied(ctx, plan.GetEmptiedNodes()), plan.GetMoves()
	for len(moves) > 0 && err == nil {
		size := 1
		for size < len(moves) && moves[size].GetWave() == moves[0].GetWave() {
			size++
		}
		err, moves = a.applyWave(ctx, moves[:size], plan.GetForPod()), moves[size:]
	}
	// A call can fail by its deadline just before the context knows.
	switch deadline, limited := ctx.Deadline(); {
	case err != nil && limited && !time.Now().Before(deadline):
		return fmt.Errorf("the moves are not done after %s; %s", timeout, movesGoOn)
	case err != nil:
		a.notes.Linef("No more moves are begun; %s.", movesGoOn)
	case len(plan.GetMoves()) > 0:
		a.notes.Linef("Made %s.", display.Count(len(plan.GetMoves()), "move"))
	}
	return err
}

func (a *app) cordonEmptied(ctx context.Context, nodes []string) error {
	if len(nodes) == 0 {
		return nil
	}
	request := &pb.UpdateNodesRequest{}
	for _, name := range nodes {
		request.Updates = append(request.Updates, &pb.NodeUpdate{Node: &pb.NodeRef{Name: name}, Cordoned: new(true)})
	}
	response, err := a.client.Nodes.UpdateNodes(ctx, request)
	for i, result := range response.GetResults() {
		if result.GetError() != nil {
			err = errors.Join(err, fmt.Errorf("node %s: %s", nodes[i], view.Refusal(result.GetError())))
		} else if result.GetChanged() {
			a.notes.Linef("node %s cordoned", nodes[i])
		}
	}
	return err
}

func (a *app) applyWave(ctx context.Context, wave []*pb.PlannedMove, heir *pb.PodRef) error {
	for _, move := range wave {
		if err := a.beginMove(ctx, move, heir); err != nil {
			return err
		}
	}
	for wave = slices.Clone(wave); ; {
		var failure error
		wave = slices.DeleteFunc(wave, func(move *pb.PlannedMove) (done bool) {
			if failure == nil {
				done, failure = a.hasArrived(ctx, move.GetMove())
			}
			return done
		})
		if failure != nil || len(wave) == 0 {
			return failure
		} else if err := pauseBetweenLooks(ctx); err != nil {
			return err
		}
	}
}

// beginMove sits out an outage, as a move is safe to repeat, and a budget that the wave before has spent.
func (a *app) beginMove(ctx context.Context, move *pb.PlannedMove, heir *pb.PodRef) error {
	key, told := view.Key(move.GetMove().GetPod()), false
	for {
		response, err := a.client.Pods.MovePods(ctx, &pb.MovePodsRequest{Moves: []*pb.PodMove{move.GetMove()}, ForPod: heir})
		if err != nil && status.Code(err) != codes.Unavailable {
			return err
		}
		for _, result := range response.GetResults() {
			switch refusal := result.GetError(); {
			case refusal == nil:
				a.notes.Linef("%s on %s was asked to stop; its room on %s is held", key, move.GetFromNode(), move.GetMove().GetDestination())
				return nil
			case refusal.GetReason() != pb.ErrorReason_ERROR_REASON_LIMIT_REACHED:
				return errors.New(view.Refusal(refusal))
			case !told:
				told = true
				a.notes.Linef("waiting: %s", view.Refusal(refusal))
			}
		}
		if err := pauseBetweenLooks(ctx); err != nil {
			return err
		}
	}
}

// hasArrived reports whether a pod runs on its destination or is gone. It fails once neither is to be expected.
func (a *app) hasArrived(ctx context.Context, move *pb.PodMove) (bool, error) {
	key, to := view.Key(move.GetPod()), move.GetDestination()
	response, err := a.client.Pods.GetPod(ctx, &pb.GetPodRequest{Pod: move.GetPod()})
	switch p := response.GetPod().GetPlacement(); {
	case status.Code(err) == codes.NotFound:
		a.notes.Linef("%s is gone", key)
		return true, nil
	case err != nil:
		return false, err
	case p.GetNode() == to && p.GetState() == pb.PodState_POD_STATE_RUNNING:
		a.notes.Linef("%s runs on %s", key, to)
		return true, nil
	case p.GetOverdue():
		return false, fmt.Errorf("pod %s is overdue on %s; see to its orchestrator", key, p.GetNode())
	case p.GetEviction().GetDestination() == to, p.GetNominatedNode() == to, p.GetNode() == to && p.GetState() == pb.PodState_POD_STATE_ASSIGNED:
		return false, nil
	case p.GetAssignmentId() == move.GetAssignmentId() && p.GetEviction() == nil && p.GetState() != pb.PodState_POD_STATE_LOST:
		return false, fmt.Errorf("pod %s refused to stop", key)
	}
	return false, fmt.Errorf("pod %s has lost its room on %s; 'berth describe pod %s' shows where it is", key, to, key)
}

func pauseBetweenLooks(ctx context.Context) error {
	select {
	case <-time.After(moveLookInterval):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
