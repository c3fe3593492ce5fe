package berth

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// These are the reasons that programs commonly act on, for errors.Is. For the others, see Reason.
var (
	ErrInvalidField      error = reasonError(pb.ErrorReason_ERROR_REASON_INVALID_FIELD)
	ErrNoNodeFits        error = reasonError(pb.ErrorReason_ERROR_REASON_NO_NODE_FITS)
	ErrAttemptsExhausted error = reasonError(pb.ErrorReason_ERROR_REASON_ATTEMPTS_EXHAUSTED)
	ErrPodExists         error = reasonError(pb.ErrorReason_ERROR_REASON_POD_EXISTS)
	ErrPodNotFound       error = reasonError(pb.ErrorReason_ERROR_REASON_POD_NOT_FOUND)
	ErrNodeNotFound      error = reasonError(pb.ErrorReason_ERROR_REASON_NODE_NOT_FOUND)
	ErrGroupNotFound     error = reasonError(pb.ErrorReason_ERROR_REASON_GROUP_NOT_FOUND)
	ErrStaleAssignment   error = reasonError(pb.ErrorReason_ERROR_REASON_STALE_ASSIGNMENT)
)

type reasonError pb.ErrorReason

func (r reasonError) Error() string { return pb.ErrorReason(r).String() }

// Error is the failure of a call, or the server's refusal of one item of a write.
type Error struct {
	// Code is the call's status or, for an item, the status that a call with only it would have had.
	Code codes.Code
	// Reason is the cause, for programs. It is unspecified if the server gave none, or was not reached.
	Reason pb.ErrorReason
	// Field is, for invalid input, the path of the field within the item or the request.
	Field string
	// Message is the cause and the way out, for people.
	Message string
	// Index is, in a BatchError or from PlaceGroup, the position of the item that was refused.
	Index int

	call *status.Status // nil for an item
}

func itemError(e *pb.ItemError) *Error {
	return &Error{Code: codes.Code(e.GetCode()), Reason: e.GetReason(), Field: e.GetField(), Message: e.GetMessage()}
}

// fromStatus returns a gRPC status as an *Error, and anything else, such as io.EOF, as it is.
func fromStatus(err error) error {
	call, ok := status.FromError(err)
	if err == nil || !ok {
		return err
	}
	e := &Error{Code: call.Code(), Message: call.Message(), call: call}
	for _, detail := range call.Details() {
		switch detail := detail.(type) {
		case *errdetails.ErrorInfo:
			if detail.GetDomain() == "berth" {
				e.Reason = pb.ErrorReason(pb.ErrorReason_value["ERROR_REASON_"+detail.GetReason()])
			}
		case *errdetails.BadRequest:
			if violations := detail.GetFieldViolations(); len(violations) > 0 {
				e.Field = violations[0].GetField()
				e.Message = strings.TrimPrefix(e.Message, e.Field+": ")
			}
		}
	}
	return e
}

func (e *Error) Error() string {
	if e.Field == "" {
		return e.Message
	}
	return e.Field + ": " + e.Message
}

// Is matches this package's error for the reason, and the context's error for a call that was
// cancelled or ran out of time.
func (e *Error) Is(target error) bool {
	return target == reasonError(e.Reason) ||
		target == context.Canceled && e.Code == codes.Canceled ||
		target == context.DeadlineExceeded && e.Code == codes.DeadlineExceeded
}

// GRPCStatus lets status.Code read the error.
func (e *Error) GRPCStatus() *status.Status {
	if e.call != nil {
		return e.call
	}
	return status.New(e.Code, e.Error())
}

// BatchError is the error of a write that the server answered in full, but of which it refused these
// items. The others took effect.
type BatchError []*Error

func (b BatchError) Error() string {
	switch len(b) {
	case 0:
		return "no item was refused"
	case 1:
		return b[0].Error()
	}
	return fmt.Sprintf("%d items were refused; the first, at index %d: %v", len(b), b[0].Index, b[0])
}

// Unwrap lets errors.Is and errors.As look at each refusal.
func (b BatchError) Unwrap() []error {
	all := make([]error, len(b))
	for i, refusal := range b {
		all[i] = refusal
	}
	return all
}

// Result is the outcome of one item of a write, or of a resync.
type Result interface{ GetError() *pb.ItemError }

// ResultError returns a BatchError for the refusals among some results, or nil if there are none.
func ResultError[R Result](results ...R) error {
	var refusals BatchError
	for i, result := range results {
		if e := result.GetError(); e != nil {
			refusal := itemError(e)
			refusal.Index = i
			refusals = append(refusals, refusal)
		}
	}
	if refusals == nil {
		return nil
	}
	return refusals
}

// CallError returns the error of a write unless it is a BatchError, for a caller that reads each result.
func CallError(err error) error {
	if _, answered := errors.AsType[BatchError](err); answered {
		return nil
	}
	return err
}

// Reason returns the cause that the server gave for refusing an item or a whole call; of several, the
// first. For any other error it is ERROR_REASON_UNSPECIFIED.
func Reason(err error) pb.ErrorReason {
	e, ok := errors.AsType[*Error](err)
	if !ok { // an interceptor sees gRPC's own errors
		e, ok = errors.AsType[*Error](fromStatus(err))
	}
	if ok {
		return e.Reason
	}
	return pb.ErrorReason_ERROR_REASON_UNSPECIFIED
}
