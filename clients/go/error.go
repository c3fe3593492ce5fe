package berth

import (
	"errors"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// ItemError is the server's refusal of one item of a write.
type ItemError struct {
	// Code is the status that a call with only this item would have had.
	Code codes.Code
	// Reason is the cause, for programs.
	Reason pb.ErrorReason
	// Field is, for invalid input, the path of the field within the item.
	Field string
	// Message is the cause and the way out, for people.
	Message string
}

func itemError(e *pb.ItemError) *ItemError {
	return &ItemError{codes.Code(e.GetCode()), e.GetReason(), e.GetField(), e.GetMessage()}
}

func (e *ItemError) Error() string {
	if e.Field == "" {
		return e.Message
	}
	return e.Field + ": " + e.Message
}

// GRPCStatus lets status.Code read the error.
func (e *ItemError) GRPCStatus() *status.Status { return status.New(e.Code, e.Error()) }

// Result is the outcome of one item of a write, or of a resync.
type Result interface{ GetError() *pb.ItemError }

// ResultError returns the refusals among some results, each as an *ItemError, joined. It is nil if
// there are none.
func ResultError[R Result](results ...R) error {
	var refusals []error
	for _, result := range results {
		if e := result.GetError(); e != nil {
			refusals = append(refusals, itemError(e))
		}
	}
	return errors.Join(refusals...)
}

// Reason returns the cause that the server gave for refusing an item or a whole call; of several, the
// first. For any other error it is ERROR_REASON_UNSPECIFIED.
func Reason(err error) pb.ErrorReason {
	if item, ok := errors.AsType[*ItemError](err); ok {
		return item.Reason
	}
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok && info.GetDomain() == "berth" {
			return pb.ErrorReason(pb.ErrorReason_value["ERROR_REASON_"+info.GetReason()])
		}
	}
	return pb.ErrorReason_ERROR_REASON_UNSPECIFIED
}
