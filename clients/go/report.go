package berth

import (
	"context"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// Confirm says that pods run where they were placed. If one is refused, stop that copy.
func (c *Client) Confirm(ctx context.Context, placements ...*pb.Placement) ([]*pb.PodResult, error) {
	return c.Report(ctx, reports(placements, pb.Outcome_OUTCOME_RUNNING, nil)...)
}

// Reject says that pods could not be started, whose fault that was, and what went wrong. Those from
// Submit wait for another node. Those from Place are gone; to keep one, use PlaceAgain instead.
func (c *Client) Reject(ctx context.Context, cause pb.RejectionCause, message string, placements ...*pb.Placement) ([]*pb.PodResult, error) {
	return c.Report(ctx, reports(placements, pb.Outcome_OUTCOME_REJECTED, &pb.Rejection{Cause: cause, Message: message})...)
}

// Stopped says that pods have stopped, as after an eviction, and must run again. For one that has
// finished, use Release.
func (c *Client) Stopped(ctx context.Context, placements ...*pb.Placement) ([]*pb.PodResult, error) {
	return c.Report(ctx, reports(placements, pb.Outcome_OUTCOME_STOPPED, nil)...)
}

// Refuse says that pods will not be stopped as the evictions in their placements ask.
func (c *Client) Refuse(ctx context.Context, placements ...*pb.Placement) ([]*pb.PodResult, error) {
	refusals := reports(placements, pb.Outcome_OUTCOME_REFUSED, nil)
	for i, placement := range placements {
		refusals[i].EvictionId = placement.GetEviction().GetId()
	}
	return c.Report(ctx, refusals...)
}

// Report tells the server what became of assignments, such as that a pod was resized or is not ready.
func (c *Client) Report(ctx context.Context, reports ...*pb.PodReport) ([]*pb.PodResult, error) {
	return inBatches(reports, func(batch []*pb.PodReport) ([]*pb.PodResult, error) {
		response, err := retry(ctx, c.retryTime, func() (*pb.ReportPodsResponse, error) {
			return c.Pods.ReportPods(ctx, &pb.ReportPodsRequest{Reports: batch})
		})
		return response.GetResults(), err
	})
}

func reports(placements []*pb.Placement, outcome pb.Outcome, why *pb.Rejection) []*pb.PodReport {
	all := make([]*pb.PodReport, len(placements))
	for i, placement := range placements {
		all[i] = &pb.PodReport{Pod: Ref(placement), AssignmentId: placement.GetAssignmentId(), Outcome: outcome, Rejection: why}
	}
	return all
}
