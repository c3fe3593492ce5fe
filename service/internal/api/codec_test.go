package api

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
)

func TestAFullRequestOfNodesWithManySmallPartsIsWithinTheBound(t *testing.T) {
	node := &pb.NodeSpec{Name: "n", Labels: map[string]string{}}
	for i := range 64 {
		node.Labels[fmt.Sprint("k", i)] = "v"
		node.Devices = append(node.Devices, &pb.Device{Id: fmt.Sprint("gpu-", i)})
	}
	data, err := proto.Marshal(node)
	if err != nil {
		t.Fatal(err)
	}
	if weight := weightOf(t, data, node.ProtoReflect().Descriptor()) * int64(wire.MaxRequestBytes/len(data)); weight > maxDecodedBytes {
		t.Errorf("it weighs %d, and the bound is %d", weight, maxDecodedBytes)
	}
}

func TestWhatCannotBeWeighedIsNotDecoded(t *testing.T) {
	field := func(number protowire.Number, parts ...[]byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
	}
	const pods, labels, key, unknown = 2, 4, 1, 1000
	padding := field(unknown, make([]byte, unweighedBytes))
	device := &pb.DeviceRequest{}
	for range maxDepth {
		device = &pb.DeviceRequest{Alternatives: []*pb.DeviceRequest{device}}
	}
	deep, err := proto.Marshal(&pb.PodSpec{Devices: []*pb.DeviceRequest{device}})
	if err != nil {
		t.Fatal(err)
	}
	overflow := append(slices.Repeat([]byte{0xff}, 9), 0x7f)

	// The generated decoder takes each of these.
	for name, c := range map[string]struct {
		pod  []byte
		want string
	}{
		"too deep":                     {deep, "nested more than"},
		"a number that overflows":      {append(protowire.AppendTag(nil, unknown, protowire.VarintType), overflow...), "malformed"},
		"a field's number that does":   {append(protowire.AppendVarint(nil, (1<<32|unknown)<<3), 0), "malformed"},
		"a key that outruns its entry": {field(labels, protowire.AppendVarint(protowire.AppendTag(nil, key, protowire.VarintType), 1000)), "malformed"},
	} {
		request := field(pods, c.pod, padding)
		if err := new(pb.SubmitPodsRequest).UnmarshalVT(request); err != nil {
			t.Errorf("%s: the decoder itself refuses it: %v", name, err)
		}
		if err := Codec().Unmarshal(mem.BufferSlice{mem.SliceBuffer(request)}, new(pb.SubmitPodsRequest)); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func weightOf(t *testing.T, data []byte, kind protoreflect.MessageDescriptor) int64 {
	t.Helper()
	weight, err := weigh(data, kind, 0)
	if err != nil {
		t.Fatal(err)
	}
	return weight
}

func TestEveryMessageIsAsTheCodecAssumes(t *testing.T) {
	const emptyBytes = 2 // a tag and a length
	var check func(within []protoreflect.FullName, kind protoreflect.MessageDescriptor)
	check = func(within []protoreflect.FullName, kind protoreflect.MessageDescriptor) {
		if slices.Contains(within, kind.FullName()) {
			return
		}
		if len(within) > maxDepth/2 {
			t.Errorf("%s lies nearly too deep to be weighed", kind.FullName())
		}
		if unweighedBytes/emptyBytes*weightOf(t, nil, kind) > maxDecodedBytes {
			t.Errorf("an unweighed request can hold too many of %s", kind.FullName())
		}
		for i := range kind.Fields().Len() {
			if inner := kind.Fields().Get(i).Message(); inner != nil {
				check(append(within, kind.FullName()), inner)
			}
		}
	}
	checked := 0
	protoregistry.GlobalFiles.RangeFilesByPackage("berth.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Messages().Len() {
			check(nil, file.Messages().Get(i))
			checked++
		}
		return true
	})
	if checked == 0 {
		t.Error("no message was found")
	}
}
