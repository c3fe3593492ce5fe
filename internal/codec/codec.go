// Package codec encodes the API's messages for gRPC, on both ends of a call.
//
// The messages that there is one of for each pod have generated encoders, which buf.gen.yaml lists. They
// take a third of the time that reflection does. They do not check that text is UTF-8: package wire
// does, and refuses only the item at fault. Nor do they bound a message's depth: the server does that first.
package codec

import (
	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
)

// Buffers has a size for each power of four. A buffer is cleared whole before each use, and gRPC's own
// sizes leap from 32 KiB to 1 MiB, which is where batches lie.
var Buffers = mem.NewTieredBufferPool(1<<10, 4<<10, 16<<10, 64<<10, 256<<10, 1<<20, 4<<20)

type generated interface {
	proto.Message
	SizeVT() int
	MarshalToSizedBufferVT([]byte) (int, error)
	UnmarshalVT([]byte) error
}

// Size is proto.Size.
func Size(message proto.Message) int {
	if m, ok := message.(generated); ok {
		return m.SizeVT()
	}
	return proto.Size(message)
}

// New returns a codec that reads and writes what gRPC's own does.
func New() encoding.CodecV2 { return codec{encoding.GetCodecV2(protocodec.Name)} }

type codec struct{ encoding.CodecV2 }

func (c codec) Marshal(message any) (mem.BufferSlice, error) {
	m, ok := message.(generated)
	if !ok {
		return c.CodecV2.Marshal(message)
	}
	size := m.SizeVT()
	if mem.IsBelowBufferPoolingThreshold(size) {
		data := make(mem.SliceBuffer, size)
		_, err := m.MarshalToSizedBufferVT(data)
		return mem.BufferSlice{data}, err
	}
	data := Buffers.Get(size)
	_, err := m.MarshalToSizedBufferVT(*data)
	return mem.BufferSlice{mem.NewBuffer(data, Buffers)}, err
}

func (c codec) Unmarshal(data mem.BufferSlice, into any) error {
	m, ok := into.(generated)
	if !ok {
		return c.CodecV2.Unmarshal(data, into)
	}
	whole := data.MaterializeToBuffer(Buffers)
	defer whole.Free()
	proto.Reset(m)
	return m.UnmarshalVT(whole.ReadOnlyData())
}
