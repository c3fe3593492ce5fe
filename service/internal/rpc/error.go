package rpc

import (
	"strings"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/protoadapt"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

const (
	errorDomain  = "berth"
	reasonPrefix = "ERROR_REASON_"
)

// Error returns the error of a call that fails as a whole.
func Error(code codes.Code, reason pb.ErrorReason, message string, more ...protoadapt.MessageV1) error {
	info := &errdetails.ErrorInfo{Domain: errorDomain, Reason: strings.TrimPrefix(reason.String(), reasonPrefix)}
	plain := status.New(code, message)
	if detailed, err := plain.WithDetails(append([]protoadapt.MessageV1{info}, more...)...); err == nil {
		return detailed.Err()
	}
	return plain.Err()
}

// A Failure is a call's error with its details laid flat. Its JSON is that of an ItemError, so that
// whoever reads JSON meets one spelling of codes and reasons.
type Failure struct {
	Code    codes.Code `json:"code"`
	Reason  string     `json:"reason,omitempty"`
	Message string     `json:"message,omitempty"`
	Field   string     `json:"field,omitempty"`

	RetryDelay time.Duration `json:"-"`
}

// FailureOf reads any error that a call can end with.
func FailureOf(err error) Failure {
	s, ok := status.FromError(err)
	if !ok {
		s = status.FromContextError(err)
	}
	f := Failure{Code: s.Code(), Message: s.Message()}
	for _, detail := range s.Details() {
		switch d := detail.(type) {
		case *errdetails.ErrorInfo:
			if d.GetDomain() == errorDomain {
				f.Reason = reasonPrefix + d.GetReason()
			}
		case *errdetails.RetryInfo:
			f.RetryDelay = d.GetRetryDelay().AsDuration()
		case *errdetails.BadRequest:
			if violations := d.GetFieldViolations(); len(violations) > 0 {
				f.Field = violations[0].GetField()
			}
		}
	}
	return f
}
