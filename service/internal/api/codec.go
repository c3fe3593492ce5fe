package api

import (
	"fmt"

	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/berth-scheduler/berth/internal/codec"
	"github.com/berth-scheduler/berth/internal/wire"
)

// Two bytes of a request can be a message that takes hundreds in memory, and the limits on items can
// be checked only once it is there. So a request is first weighed as it lies encoded.
const (
	// maxDecodedBytes is beyond what a full request of real nodes or pods takes.
	maxDecodedBytes = 16 * wire.MaxRequestBytes
	// A request of unweighedBytes can be neither that heavy nor deep enough to matter, and is spared the work.
	unweighedBytes = 32 << 10

	// maxDepth is far beyond that of any valid request. A device request can hold its own kind.
	maxDepth = 32

	// About what a decoded message takes, and each field that it could have or text that it lists.
	messageBytes = 48
	fieldBytes   = 16
)

// Codec returns the API's codec, made to refuse a request that would take too much memory to decode.
func Codec() encoding.CodecV2 { return weighingCodec{sharingCodec{codec.New(), &submitted}} }

type weighingCodec struct{ encoding.CodecV2 }

func (c weighingCodec) Unmarshal(data mem.BufferSlice, into any) error {
	message, ok := into.(proto.Message)
	if !ok || data.Len() <= unweighedBytes {
		return c.CodecV2.Unmarshal(data, into)
	}
	whole := data.MaterializeToBuffer(codec.Buffers)
	defer whole.Free()
	weight, err := weigh(whole.ReadOnlyData(), message.ProtoReflect().Descriptor(), 0)
	if err != nil {
		return fmt.Errorf("the request cannot be decoded: %w; check the program that encoded it", err)
	}
	if weight > maxDecodedBytes {
		return fmt.Errorf("the request has so many parts that it would take about %d MiB to decode, and the limit is %d; split it into several calls",
			weight>>20, maxDecodedBytes>>20)
	}
	return c.CodecV2.Unmarshal(mem.BufferSlice{whole}, into)
}

// weigh estimates the memory that a message takes beyond its own bytes. It refuses all that is malformed:
// the generated decoders are laxer, and would go on into what has not been weighed.
func weigh(data []byte, kind protoreflect.MessageDescriptor, depth int) (int64, error) {
	if depth > maxDepth {
		return 0, fmt.Errorf("it is nested more than %d deep", maxDepth)
	}
	fields := kind.Fields()
	weight := int64(messageBytes + fieldBytes*fields.Len())
	for len(data) > 0 {
		number, wireType, length := protowire.ConsumeField(data)
		if length < 0 {
			return 0, malformed(kind)
		}
		switch field := fields.ByNumber(number); {
		case field == nil:
		case wireType != protowire.BytesType:
			if field.Kind() == protoreflect.StringKind || field.Message() != nil {
				return 0, malformed(kind)
			}
		case field.Message() != nil:
			inner, err := weigh(codec.Contents(data), field.Message(), depth+1)
			if err != nil {
				return 0, err
			}
			weight += inner
		case field.IsList():
			weight += fieldBytes
		}
		data = data[length:]
	}
	return weight, nil
}

func malformed(kind protoreflect.MessageDescriptor) error {
	return fmt.Errorf("it holds a malformed %s", kind.FullName())
}
