package service

import (
	"fmt"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/codec"
)

// spoilEachText calls try once for each text in a message, with that one not UTF-8 meanwhile.
func spoilEachText(message protoreflect.Message, try func()) {
	visit := func(value protoreflect.Value, set func(protoreflect.Value)) {
		switch inner := value.Interface().(type) {
		case string:
			set(protoreflect.ValueOfString(inner + "\xff"))
			try()
			set(value)
		case protoreflect.Message:
			spoilEachText(inner, try)
		}
	}
	for field, value := range message.Range {
		switch {
		case field.IsList():
			for i := range value.List().Len() {
				visit(value.List().Get(i), func(v protoreflect.Value) { value.List().Set(i, v) })
			}
		case field.IsMap():
			entries := value.Map()
			for key, entry := range entries.Range {
				visit(entry, func(v protoreflect.Value) { entries.Set(key, v) })
				spoilt := protoreflect.ValueOfString(key.String() + "\xff").MapKey()
				entries.Set(spoilt, entry)
				try()
				entries.Clear(spoilt)
			}
		default:
			visit(value, func(v protoreflect.Value) { message.Set(field, v) })
		}
	}
}

// The generated decoders let such text in. Were it stored or repeated, no other client could read the answer.
func TestTextThatIsNotUTF8IsNeitherStoredNorRepeated(t *testing.T) {
	r := newRig(t)
	r.tellOfSettings()
	r.tellOfNodes()
	r.tellOfSpecs()
	pods, _ := r.listPods(&pb.ListPodsRequest{})
	specs := append(each(pods, (*pb.Pod).GetSpec), &pb.PodSpec{Name: "p", NodeName: "rich", Running: &pb.Running{Node: "rich", Devices: []*pb.DeviceGrant{{Id: "gpu-1"}}}})
	lax, tries := grpc.ForceCodecV2(codec.New()), 0

	for _, spec := range specs {
		request := &pb.SubmitPodsRequest{Cluster: "default", Source: "agent", Pods: []*pb.PodSpec{spec}}
		spoilEachText(request.ProtoReflect(), func() {
			reply, err := r.SubmitPods(r.ctx, request, lax)
			if tries++; err == nil {
				equal(t, fmt.Sprint("the reason for ", request), reply.GetResults()[0].GetError().GetReason(), pb.ErrorReason_ERROR_REASON_INVALID_FIELD)
				_, err = proto.Marshal(reply)
				check(t, err)
			} else {
				contains(t, err, "InvalidArgument", "is not valid UTF-8")
			}
		})
	}
	equal(t, "many texts were tried", tries > 100, true)

	report := reportOf(r.placement("assigned"), pb.Outcome_OUTCOME_REJECTED)
	report.OnlyOnNode, report.Rejection = "rich", &pb.Rejection{Cause: pb.RejectionCause_REJECTION_CAUSE_NODE_FAULT, Message: "no disk"}
	spoilEachText(report.ProtoReflect(), func() {
		reply, err := r.ReportPods(r.ctx, &pb.ReportPodsRequest{Reports: []*pb.PodReport{report}}, lax)
		check(t, err)
		_, err = proto.Marshal(reply)
		check(t, err)
	})
	contains(t, r.pod("assigned").GetLastRejection(), "no disk\uFFFD")
}
