package gateway

import (
	"context"
	"encoding/json"
	"math"
	"net/http"
	"strconv"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service/internal/rpc"
)

// A failure is a call's error as HTTP callers get it.
type failure struct {
	rpc.Failure
	// RetryAfter repeats the header, which the last line of a watch cannot have.
	RetryAfter float64 `json:"retryAfterSeconds,omitempty"`

	status int
}

func failureOf(err error) *failure {
	f := &failure{Failure: rpc.FailureOf(err)}
	f.status, f.RetryAfter = runtime.HTTPStatusFromCode(f.Code), f.RetryDelay.Seconds()
	if f.Code == codes.Unavailable && f.RetryAfter == 0 {
		f.RetryAfter = 1
	}
	return f
}

// refusal is the failure of a request that never became a call, for which HTTP has a status of its own.
func refusal(httpStatus int, code codes.Code, reason pb.ErrorReason, message string) *failure {
	f := failureOf(rpc.Error(code, reason, message))
	f.status = httpStatus
	return f
}

func invalid(httpStatus int, message string) *failure {
	return refusal(httpStatus, codes.InvalidArgument, pb.ErrorReason_ERROR_REASON_INVALID_FIELD, message)
}

func refuseRoute(_ context.Context, _ *runtime.ServeMux, _ runtime.Marshaler, w http.ResponseWriter, _ *http.Request, httpStatus int) {
	f := failureOf(status.Error(codes.Unimplemented,
		"there is no such call; POST to "+Prefix+" and a method's name, such as "+Prefix+"ListPods; StreamState and RestoreCluster need gRPC"))
	if f.status = httpStatus; httpStatus == http.StatusMethodNotAllowed {
		f.Message = "every call is a POST, with its request as the body"
		w.Header().Set("Allow", http.MethodPost)
	}
	f.write(w)
}

func (f *failure) json() []byte {
	text, _ := json.Marshal(map[string]*failure{"error": f}) // texts and a finite number cannot fail
	return text
}

func (f *failure) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	if f.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(f.RetryAfter))))
	}
	if f.status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.WriteHeader(f.status)
	_ = writeLine(w, f.json()) // there is no one else to tell
}
