package gateway

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/rpc"
)

const (
	// maxObjects bounds the memory that decoding takes: "{}," can be a message of hundreds of bytes.
	maxObjects = 500_000
	// maxComplaintRunes bounds the decoder's error, which quotes the caller's text.
	maxComplaintRunes = 300
)

// readBody returns a request's JSON. No body at all stands for an empty object.
func readBody(w http.ResponseWriter, r *http.Request) ([]byte, *failure) {
	// No form can send this type, and no script on another origin without asking first.
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		return nil, invalid(http.StatusUnsupportedMediaType, "the body must be JSON; send the header Content-Type: application/json")
	}
	if r.URL.RawQuery != "" {
		return nil, invalid(http.StatusBadRequest, "a call takes no query; put the request's fields in the body, as JSON")
	}
	if r.Header.Get("Content-Encoding") != "" {
		return nil, invalid(http.StatusUnsupportedMediaType, "the body has a Content-Encoding; send it uncompressed")
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, wire.MaxRequestBytes))
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return nil, tooLarge(fmt.Sprintf("%d MiB", wire.MaxRequestBytes>>20))
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, invalid(http.StatusRequestTimeout, "the body took too long to arrive; split it into several calls")
	case err != nil:
		return nil, invalid(http.StatusBadRequest, "the body was cut short; send it again")
	case hasTooManyObjects(body):
		return nil, tooLarge(fmt.Sprintf("%d objects", maxObjects))
	}
	if body = bytes.TrimPrefix(body, []byte("\uFEFF")); len(bytes.TrimSpace(body)) == 0 {
		return []byte("{}"), nil
	}
	return body, nil
}

func tooLarge(limit string) *failure {
	return refusal(http.StatusRequestEntityTooLarge, codes.ResourceExhausted, pb.ErrorReason_ERROR_REASON_LIMIT_REACHED,
		"the body has more than "+limit+"; split it into several calls")
}

// hasTooManyObjects stops at what is malformed, as decoding will.
func hasTooManyObjects(body []byte) bool {
	if bytes.Count(body, []byte("{")) <= maxObjects {
		return false
	}
	tokens := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for objects := 0; objects <= maxObjects; {
		token, err := tokens.ReadToken()
		if err != nil {
			return false
		}
		if token.Kind() == '{' {
			objects++
		}
	}
	return true
}

// decode refuses unknown fields. It is protojson's, since grpc-gateway's wrapper ignores what follows the first value.
func decode(body []byte, request any) error {
	message := request.(proto.Message)
	err := protojson.Unmarshal(body, message)
	if err == nil {
		return nil
	}
	complaint := strings.TrimSpace(strings.TrimPrefix(err.Error(), "proto:"))
	return rpc.Error(codes.InvalidArgument, pb.ErrorReason_ERROR_REASON_INVALID_FIELD,
		fmt.Sprintf("the body is not a %s in JSON: %.*s", message.ProtoReflect().Descriptor().FullName(), maxComplaintRunes, complaint))
}
