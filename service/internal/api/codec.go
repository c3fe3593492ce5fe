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
func Codec() encoding.CodecV2 { return weighingCodec{codec.New()} }

type weighingCodec struct{ encoding.CodecV2 }

func (c weighingCodec) Unmarshal(data mem.BufferSlice, into any) error {
	message, ok := into.(proto.Message)
	if !ok || data.Len() <= unweighedBytes {
		return c.CodecV2.Unmarshal(data, into)
	}
	whole := data.MaterializeToBuffer(codec.Buffers)
	defer whole.Free()
	if weight := weigh(whole.ReadOnlyData(), message.ProtoReflect().Descriptor()); weight > maxDecodedBytes {
		return fmt.Errorf("the request has so many parts that it would take about %d MiB to decode, and the limit is %d; split it into several calls",
			weight>>20, maxDecodedBytes>>20)
	}
	return c.CodecV2.Unmarshal(mem.BufferSlice{whole}, into)
}

// weigh estimates the memory that a message takes beyond its own bytes. It stops at what is malformed,
// as the decoder will.
func weigh(data []byte, kind protoreflect.MessageDescriptor) int64 { return weighAt(0, data, kind) }

func weighAt(depth int, data []byte, kind protoreflect.MessageDescriptor) int64 {
	if depth > maxDepth {
		return maxDecodedBytes
	}
	fields := kind.Fields()
	weight := int64(messageBytes + fieldBytes*fields.Len())
	for len(data) > 0 {
		number, wireType, length := protowire.ConsumeField(data)
		if length < 0 {
			break
		}
		if field := fields.ByNumber(number); field != nil && wireType == protowire.BytesType {
			if inner := field.Message(); inner != nil {
				value, _ := protowire.ConsumeBytes(data[tagLength(data):])
				weight += weighAt(depth+1, value, inner)
			} else if field.IsList() {
				weight += fieldBytes
			}
		}
		data = data[length:]
	}
	return weight
}

func tagLength(data []byte) int {
	_, _, length := protowire.ConsumeTag(data)
	return length
}
