package auth

import (
	"errors"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

var errNotDry = errors.New("a viewer may only make dry runs; set dry_run, and read_only on a stream")

func drainsDry(_ *scope, r *pb.DrainNodesRequest) error { return unless(r.GetDryRun(), errNotDry) }

func resyncsDry(_ *scope, r *pb.ResyncNodesRequest) error {
	return unless(r.GetOptions().GetDryRun(), errNotDry)
}

func streamsDry(_ *scope, r *pb.StreamStateRequest) error {
	switch message := r.GetMessage().(type) {
	case *pb.StreamStateRequest_Open:
		return unless(message.Open.GetReadOnly(), errNotDry)
	case *pb.StreamStateRequest_ResyncBegin:
		return unless(message.ResyncBegin.GetDryRun(), errNotDry)
	case *pb.StreamStateRequest_ResyncChunk, *pb.StreamStateRequest_ResyncCommit:
		return nil
	case *pb.StreamStateRequest_Items:
		return unless(len(message.Items.GetItems()) == 0, errNotDry)
	}
	return errNotDry
}
