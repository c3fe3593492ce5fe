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
	return c.Report(ctx, reports(placements, pb.Outcome_OUTCOME_REFUSED, nil)...)
}

// Resized says that pods have the sizes that the resizes in their placements ask for.
func (c *Client) Resized(ctx context.Context, placements ...*pb.Placement) ([]*pb.PodResult, error) {
	return c.Report(ctx, reports(placements, pb.Outcome_OUTCOME_RESIZED, nil)...)
}

// Report tells the server what became of assignments, such as that a pod is not ready.
func (c *Client) Report(ctx context.Context, reports ...*pb.PodReport) ([]*pb.PodResult, error) {
	return inBatches(reports, func(batch []*pb.PodReport) ([]*pb.PodResult, error) {
		response, err := retry(ctx, c.retries, func() (*pb.ReportPodsResponse, error) {
			return c.Pods.ReportPods(ctx, &pb.ReportPodsRequest{Reports: batch})
		})
		return response.GetResults(), err
	})
}

// Confirm sends that pods run.
func (s *Source) Confirm(ctx context.Context, placements ...*pb.Placement) error {
	return s.Report(ctx, reports(placements, pb.Outcome_OUTCOME_RUNNING, nil)...)
}

// Reject sends that pods could not be started.
func (s *Source) Reject(ctx context.Context, cause pb.RejectionCause, message string, placements ...*pb.Placement) error {
	return s.Report(ctx, reports(placements, pb.Outcome_OUTCOME_REJECTED, &pb.Rejection{Cause: cause, Message: message})...)
}

// Stopped sends that pods have stopped, and must run again.
func (s *Source) Stopped(ctx context.Context, placements ...*pb.Placement) error {
	return s.Report(ctx, reports(placements, pb.Outcome_OUTCOME_STOPPED, nil)...)
}

// Refuse sends that pods will not be stopped as their evictions ask.
func (s *Source) Refuse(ctx context.Context, placements ...*pb.Placement) error {
	return s.Report(ctx, reports(placements, pb.Outcome_OUTCOME_REFUSED, nil)...)
}

// Resized sends that pods have the sizes that their resizes ask for.
func (s *Source) Resized(ctx context.Context, placements ...*pb.Placement) error {
	return s.Report(ctx, reports(placements, pb.Outcome_OUTCOME_RESIZED, nil)...)
}

func reports(placements []*pb.Placement, outcome pb.Outcome, why *pb.Rejection) []*pb.PodReport {
	all := make([]*pb.PodReport, len(placements))
	for i, placement := range placements {
		all[i] = &pb.PodReport{Pod: Ref(placement), AssignmentId: placement.GetAssignmentId(), Outcome: outcome, Rejection: why}
		switch outcome {
		case pb.Outcome_OUTCOME_REFUSED:
			all[i].EvictionId = placement.GetEviction().GetId()
		case pb.Outcome_OUTCOME_RESIZED:
			all[i].ResizeId = placement.GetResize().GetId()
		}
	}
	return all
}
