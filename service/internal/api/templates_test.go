package api

import (
	"fmt"
	"hash/maphash"
	"reflect"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/codec"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

func encoded(parts ...*pb.PodSpec) (data []byte) {
	for _, part := range parts {
		data, _ = proto.MarshalOptions{Deterministic: true}.MarshalAppend(data, part)
	}
	return data
}

// submit takes encoded pods the way that a call does, and checks that the plain way gives the same.
func (ts *templates) submit(t *testing.T, pods ...[]byte) (converted []*model.Pod) {
	t.Helper()
	request, _ := proto.Marshal(&pb.SubmitPodsRequest{Cluster: "c", Source: "s"})
	for _, pod := range pods {
		request = protowire.AppendBytes(protowire.AppendTag(request, 2, protowire.BytesType), pod)
	}
	var got, want pb.SubmitPodsRequest
	err := sharingCodec{codec.New(), ts}.Unmarshal(mem.BufferSlice{mem.SliceBuffer(request)}, &got)
	if plainErr := want.UnmarshalVT(request); fmt.Sprint(err) != fmt.Sprint(plainErr) || err == nil && !proto.Equal(&got, &want) {
		t.Fatalf("decoded as %v, %v; want %v, %v", &got, err, &want, plainErr)
	} else if err != nil {
		return nil
	}
	for i, spec := range got.GetPods() {
		pod, refusal := ts.of(spec).PodFromProto(spec)
		wantPod, wantRefusal := wire.PodFromProto(want.GetPods()[i], true)
		if !reflect.DeepEqual(pod, wantPod) || !reflect.DeepEqual(refusal, wantRefusal) {
			t.Fatalf("%v became %+v, %v; want %+v, %v", spec, pod, refusal, wantPod, wantRefusal)
		}
		converted = append(converted, pod)
	}
	return converted
}

func newTemplates() *templates { return &templates{seed: maphash.MakeSeed()} }

func TestReplicasShareOneSpecAcrossCalls(t *testing.T) {
	ts := newTemplates()
	var pods []*model.Pod
	for i := range 4 {
		pods = append(pods, ts.submit(t, encoded(&pb.PodSpec{
			Namespace: fmt.Sprint("team-", i), Name: fmt.Sprint("web-", i), Uid: fmt.Sprint(i), Requests: map[string]string{"cpu": "1"},
		}))...)
	}
	if pods[1].Spec != pods[3].Spec || pods[1] == pods[3] {
		t.Error("the second and the fourth should be two pods with one spec")
	}
}

func TestPodsThatOnlyLookLikeReplicasAreNotTakenForThem(t *testing.T) {
	cpu := map[string]string{"cpu": "1"}
	bodies := [][]byte{
		nil,
		encoded(&pb.PodSpec{Requests: cpu}),
		encoded(&pb.PodSpec{Requests: cpu, Priority: 1}),
		encoded(&pb.PodSpec{Requests: cpu, Preempt: new(false), Requeue: new(false)}),
		encoded(&pb.PodSpec{Requests: cpu, Replaces: "b"}),
		encoded(&pb.PodSpec{Requests: cpu, Running: &pb.Running{Node: "n"}}),
		encoded(&pb.PodSpec{Requests: map[string]string{"cpu": "lots"}}),
		encoded(&pb.PodSpec{Labels: map[string]string{"app": "a"}}),
		encoded(&pb.PodSpec{Labels: map[string]string{"app": "b"}}),
		encoded(&pb.PodSpec{Requests: cpu, Annotations: map[string]string{"note": strings.Repeat("x", maxTemplateBytes)}}),
		// The later of two values counts, even if it is empty.
		encoded(&pb.PodSpec{Requests: cpu}, &pb.PodSpec{Name: "late"}),
		append(encoded(&pb.PodSpec{Requests: cpu}), 3<<3|byte(protowire.BytesType), 0),
		encoded(&pb.PodSpec{Requests: cpu})[:5],
	}
	identities := []*pb.PodSpec{
		{Name: "a"}, {Name: "b", Uid: "1"}, {Name: "c", Namespace: "other"}, {}, {Name: "a/b"}, {Name: "d", Namespace: "a b"}, {Name: "e", Uid: "\n"},
	}
	for first := range identities {
		ts := newTemplates()
		for _, identity := range slices.Concat(identities[first:], identities) {
			for _, body := range bodies {
				pod := append(encoded(identity), body...)
				ts.submit(t, pod, pod)
			}
		}
	}
}

func TestTemplatesAreBounded(t *testing.T) {
	ts := newTemplates()
	pod := func(i int) []byte {
		return encoded(&pb.PodSpec{
			Name: "p", Requests: map[string]string{"cpu": fmt.Sprint(i)}, Annotations: map[string]string{"note": strings.Repeat("x", maxTemplateBytes/2)},
		})
	}
	const room = maxTemplatesBytes / maxTemplateBytes
	for i := range room {
		ts.submit(t, pod(-i))
	}
	if len(ts.byEncoding) > 0 {
		t.Errorf("%d pods that came once were kept", len(ts.byEncoding))
	}
	for i := range 2 * room {
		if ts.submit(t, pod(i), pod(i)); len(ts.byEncoding) == 0 || max(len(ts.byEncoding), len(ts.byRequests)) > room {
			t.Fatalf("after %d templates, %d and %d are kept", i+1, len(ts.byEncoding), len(ts.byRequests))
		}
	}
}

func TestTheOwnFieldsAreThoseThatATemplateReadsAgain(t *testing.T) {
	var names []string
	for number := range protowire.Number(lastOwnField) {
		names = append(names, string(new(pb.PodSpec).ProtoReflect().Descriptor().Fields().ByNumber(number+1).Name()))
	}
	if want := []string{"namespace", "name", "uid"}; !slices.Equal(names, want) {
		t.Errorf("they are %v, want %v", names, want)
	}
}
