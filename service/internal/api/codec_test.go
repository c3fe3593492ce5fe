package api

import (
	"fmt"
	"slices"
	"testing"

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
	if weight := weigh(data, node.ProtoReflect().Descriptor()) * int64(wire.MaxRequestBytes/len(data)); weight > maxDecodedBytes {
		t.Errorf("it weighs %d, and the bound is %d", weight, maxDecodedBytes)
	}
}

func TestARequestNestedTooDeepIsTooHeavy(t *testing.T) {
	request := &pb.DeviceRequest{}
	for range maxDepth + 1 {
		request = &pb.DeviceRequest{Alternatives: []*pb.DeviceRequest{request}}
	}
	data, err := proto.Marshal(request)
	if err != nil {
		t.Fatal(err)
	}
	if weight := weigh(data, request.ProtoReflect().Descriptor()); weight <= maxDecodedBytes {
		t.Errorf("it weighs only %d", weight)
	}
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
		if unweighedBytes/emptyBytes*weigh(nil, kind) > maxDecodedBytes {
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
