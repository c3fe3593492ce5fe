package rpc

import (
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/protoadapt"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

const errorDomain = "berth"

// Error returns the error of a call that fails as a whole.
func Error(code codes.Code, reason pb.ErrorReason, message string, more ...protoadapt.MessageV1) error {
	info := &errdetails.ErrorInfo{Domain: errorDomain, Reason: strings.TrimPrefix(reason.String(), "ERROR_REASON_")}
	plain := status.New(code, message)
	if detailed, err := plain.WithDetails(append([]protoadapt.MessageV1{info}, more...)...); err == nil {
		return detailed.Err()
	}
	return plain.Err()
}
