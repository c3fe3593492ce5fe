package service

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
)

func TestEveryCallRefusesAnUnknownCluster(t *testing.T) {
	r := newRig(t)
	calls := 0
	for name, service := range r.server.grpc.GetServiceInfo() {
		if !strings.HasPrefix(name, "berth.") {
			continue
		}
		for _, m := range service.Methods {
			if slices.Contains([]string{"CreateCluster", "DeleteCluster", "RestoreCluster", "ListClusters"}, m.Name) {
				continue // these need no cluster to exist
			}
			found, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(name + "." + m.Name))
			check(t, err)
			descriptor := found.(protoreflect.MethodDescriptor)
			request := dynamicpb.NewMessage(descriptor.Input())
			fields := descriptor.Input().Fields()
			if field := fields.ByName("open"); field != nil {
				request.Set(field, protoreflect.ValueOf((&pb.OpenStream{Cluster: "elsewhere", Source: "s"}).ProtoReflect()))
			} else {
				request.Set(fields.ByName("cluster"), protoreflect.ValueOf("elsewhere"))
			}
			if field := fields.ByName("options"); field != nil {
				request.Set(field, protoreflect.ValueOf((&pb.ResyncOptions{SinceRevision: 1}).ProtoReflect()))
			}
			if field := fields.ByName("name"); field != nil {
				request.Set(field, protoreflect.ValueOf("n"))
			}
			if field := fields.ByName("pod"); field != nil {
				request.Set(field, protoreflect.ValueOf(named("p").ProtoReflect()))
			}
			t.Run(m.Name, func(t *testing.T) {
				err := r.conn.Invoke(r.ctx, "/"+name+"/"+m.Name, request, dynamicpb.NewMessage(descriptor.Output()))
				wantStatus(t, err, codes.NotFound, "CLUSTER_NOT_FOUND")
			})
			calls++
		}
	}
	equal(t, "there are calls", calls > 0, true)
}

func TestABadRequestNamesItsField(t *testing.T) {
	r := newRig(t)
	badSelector := &pb.LabelSelector{MatchExpressions: []*pb.Requirement{{Key: "k"}}}
	badProfile := &pb.PodSpec{Name: "p", Profile: "tight"}
	for field, err := range map[string]error{
		"cluster":    failure(r, r.GetCluster, &pb.GetClusterRequest{Cluster: "two\nlines"}),
		"name":       failure(r, r.GetNode, &pb.GetNodeRequest{}),
		"pod.name":   failure(r, r.GetPod, &pb.GetPodRequest{}),
		"pod":        failure(r, r.ExplainPod, &pb.ExplainPodRequest{}),
		"page_size":  failure(r, r.ListNodes, &pb.ListNodesRequest{PageSize: -1}),
		"page_token": failure(r, r.ListPods, &pb.ListPodsRequest{PageToken: "page 2"}),
		"states[0]":  failure(r, r.ListPods, &pb.ListPodsRequest{States: []pb.PodState{99}}),
		"wait":       failure(r, r.PlacePods, toPlace(-time.Second)),
		"pods":       failure(r, r.SubmitPods, &pb.SubmitPodsRequest{Pods: numbered("p", wire.MaxBatchItems+1, smallPod)}),

		"source":                failure(r, r.RegisterNodes, &pb.RegisterNodesRequest{Source: "a b"}),
		"namespace":             failure(r, r.ListBudgets, &pb.ListBudgetsRequest{Namespace: "a b"}),
		"filter.owner":          failure(r, r.ListEndpoints, &pb.ListEndpointsRequest{Filter: &pb.PodFilter{Owner: "a b"}}),
		"filter.node":           failure(r, r.ListPods, &pb.ListPodsRequest{Filter: &pb.PodFilter{Node: "a b"}}),
		"spec.profile":          failure(r, r.ExplainPod, &pb.ExplainPodRequest{Subject: &pb.ExplainPodRequest_Spec{Spec: badProfile}}),
		"expected_version":      failure(r, r.UpdateCluster, &pb.UpdateClusterRequest{ExpectedVersion: -1}),
		"settings.profile":      failure(r, r.UpdateCluster, &pb.UpdateClusterRequest{Settings: &pb.ClusterSettings{Profile: new("tight")}}),
		"settings.max_attempts": failure(r, r.UpdateCluster, &pb.UpdateClusterRequest{Settings: &pb.ClusterSettings{MaxAttempts: new(int32(0))}}),

		"selector.match_expressions[0].operator": failure(r, r.ListNodes, &pb.ListNodesRequest{Selector: badSelector}),
	} {
		t.Run(field, func(t *testing.T) { wantStatus(t, err, codes.InvalidArgument, "INVALID_FIELD", field) })
	}
	equal(t, "counts", r.counts(), &pb.ClusterCounts{})
}

func TestARequestPastTheSizeLimitIsRefused(t *testing.T) {
	r := newRig(t)
	pods := numbered("p", wire.MaxRequestBytes/bulkBytes+1, bulkyPod)
	wantStatus(t, failure(r, r.SubmitPods, &pb.SubmitPodsRequest{Pods: pods}), codes.ResourceExhausted)
	equal(t, "counts", r.counts(), &pb.ClusterCounts{})
}

func TestARequestOfCountlessEmptyPartsIsRefusedBeforeItIsDecoded(t *testing.T) {
	r := newRig(t)
	bloated := &pb.PodSpec{Name: "p", Tolerations: slices.Repeat([]*pb.Toleration{{}}, 1000)}
	for name, pods := range map[string][]*pb.PodSpec{
		"items":         slices.Repeat([]*pb.PodSpec{{}}, 500_000),
		"parts of them": slices.Repeat([]*pb.PodSpec{bloated}, 2500),
	} {
		t.Run(name, func(t *testing.T) {
			contains(t, failure(r, r.SubmitPods, &pb.SubmitPodsRequest{Pods: pods}), "MiB to decode", "split it into several calls")
		})
	}
}

func TestAPageIsCutToFitADefaultClient(t *testing.T) {
	r := newRig(t)
	r.submit(numbered("p", 60, bulkyPod)...)
	pods, pages := r.listPods(&pb.ListPodsRequest{})
	equal(t, "names", each(pods, func(p *pb.Pod) string { return p.GetSpec().GetName() }), numbered("p", 60, strings.Clone))
	equal(t, "several pages", pages > 1, true)
}

func TestTheResultsOfAFullBatchFitADefaultClient(t *testing.T) {
	r := newRig(t)
	long := strings.Repeat("x", wire.MaxNameBytes-8)
	pods := numbered(long, wire.MaxBatchItems, func(name string) *pb.PodSpec {
		return &pb.PodSpec{Namespace: long, Name: name, Uid: name, Running: &pb.Running{Node: long}}
	})
	for _, want := range []string{"created", "POD_EXISTS"} {
		results := r.submit(pods...)
		wantOutcomes(t, results, slices.Repeat([]string{want}, len(pods))...)
		for i, result := range results {
			if p := result.GetPlacement(); p.GetNode() != long || p.GetAssignmentId() == 0 {
				t.Fatalf("result %d lost its node or its assignment: %v", i, p)
			}
			pods[i].Uid = fmt.Sprint("other-", i)
		}
	}
}
