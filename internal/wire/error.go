package wire

import (
	"google.golang.org/grpc/codes"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
)

var refusals = map[core.Reason]struct {
	reason pb.ErrorReason
	code   codes.Code
}{
	core.InvalidField:      {pb.ErrorReason_ERROR_REASON_INVALID_FIELD, codes.InvalidArgument},
	core.NodeNotFound:      {pb.ErrorReason_ERROR_REASON_NODE_NOT_FOUND, codes.NotFound},
	core.PodNotFound:       {pb.ErrorReason_ERROR_REASON_POD_NOT_FOUND, codes.NotFound},
	core.PodExists:         {pb.ErrorReason_ERROR_REASON_POD_EXISTS, codes.AlreadyExists},
	core.PodReleased:       {pb.ErrorReason_ERROR_REASON_POD_RELEASED, codes.FailedPrecondition},
	core.NodeReplaced:      {pb.ErrorReason_ERROR_REASON_NODE_REPLACED, codes.FailedPrecondition},
	core.UIDMismatch:       {pb.ErrorReason_ERROR_REASON_UID_MISMATCH, codes.FailedPrecondition},
	core.VersionMismatch:   {pb.ErrorReason_ERROR_REASON_VERSION_MISMATCH, codes.Aborted},
	core.StaleAssignment:   {pb.ErrorReason_ERROR_REASON_STALE_ASSIGNMENT, codes.FailedPrecondition},
	core.WrongState:        {pb.ErrorReason_ERROR_REASON_WRONG_STATE, codes.FailedPrecondition},
	core.NoNodeFits:        {pb.ErrorReason_ERROR_REASON_NO_NODE_FITS, codes.ResourceExhausted},
	core.AttemptsExhausted: {pb.ErrorReason_ERROR_REASON_ATTEMPTS_EXHAUSTED, codes.FailedPrecondition},
	core.LimitReached:      {pb.ErrorReason_ERROR_REASON_LIMIT_REACHED, codes.ResourceExhausted},
	core.NoRoom:            {pb.ErrorReason_ERROR_REASON_NO_ROOM, codes.ResourceExhausted},
	core.InUse:             {pb.ErrorReason_ERROR_REASON_IN_USE, codes.FailedPrecondition},
	core.RevisionTooOld:    {pb.ErrorReason_ERROR_REASON_REVISION_TOO_OLD, codes.OutOfRange},
	core.TooManyRemovals:   {pb.ErrorReason_ERROR_REASON_TOO_MANY_REMOVALS, codes.FailedPrecondition},
	core.GroupNotFound:     {pb.ErrorReason_ERROR_REASON_GROUP_NOT_FOUND, codes.NotFound},
}

// ErrorToProto returns a refusal with its gRPC code. Nil gives nil.
func ErrorToProto(err *core.Error) *pb.ItemError {
	if err == nil {
		return nil
	}
	refusal, known := refusals[err.Reason]
	if !known {
		refusal.code = codes.Unknown // the zero code would say OK
	}
	return &pb.ItemError{Code: int32(refusal.code), Reason: refusal.reason, Message: err.Message, Field: err.Field}
}
