package api

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/rpc"
)

// refused turns a refusal into the error of a whole call. Its field lies within parent, if that is given.
func refused(parent string, refusal *core.Error) error {
	item := wire.ErrorToProto(refusal)
	if refusal.Reason != core.InvalidField {
		return rpc.Error(codes.Code(item.Code), item.Reason, refusal.Message)
	}
	path := strings.Trim(parent+"."+refusal.Field, ".")
	return rpc.Error(codes.Code(item.Code), item.Reason, path+": "+refusal.Message, &errdetails.BadRequest{
		FieldViolations: []*errdetails.BadRequest_FieldViolation{{Field: path, Description: refusal.Message}},
	})
}

func invalid(field, format string, args ...any) error {
	return refused("", &core.Error{Reason: core.InvalidField, Field: field, Message: fmt.Sprintf(format, args...)})
}

// checkOptionalName refuses a call whose field is neither empty nor a name.
func checkOptionalName(field, name string) error {
	if name == "" {
		return nil
	}
	if refusal := wire.CheckName(field, name); refusal != nil {
		return refused("", refusal)
	}
	return nil
}

// unanswered is the error of a call that the engine did not see through.
func unanswered(cause error) error {
	if errors.Is(cause, context.Canceled) || errors.Is(cause, context.DeadlineExceeded) {
		return status.FromContextError(cause).Err()
	}
	return rpc.Error(codes.Unavailable, pb.ErrorReason_ERROR_REASON_UNAVAILABLE,
		"the cluster is not being served here just now: it was deleted or is reloading, its store is out of reach, or the server is stopping; "+
			"a write may or may not have happened, so send the same call again")
}
