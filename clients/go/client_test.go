package berth_test

import (
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func TestEveryCallNamesTheClientsCluster(t *testing.T) {
	s := newServer(t)
	client := s.dial(berth.WithCluster("elsewhere"))
	request := &pb.GetClusterRequest{}
	_, stub := client.Clusters.GetCluster(s.ctx, request)
	_, submit := client.Submit(s.ctx, pod("web", "1"))
	for call, err := range map[string]error{
		"a stub": stub, "Submit": submit, "ListNodes": lastError(client.ListNodes(s.ctx, nil)), "Watch": lastError(client.Watch(s.ctx, nil, "")),
	} {
		if berth.Reason(err) != pb.ErrorReason_ERROR_REASON_CLUSTER_NOT_FOUND {
			t.Errorf("%s gave %v", call, err)
		}
	}
	if request.GetCluster() != "" {
		t.Errorf("the caller's request became %v", request)
	}
	_, err := client.Clusters.GetCluster(s.ctx, &pb.GetClusterRequest{Cluster: "default"})
	check(t, err)
}

func TestAStubRetriesOnlyWhatReads(t *testing.T) {
	s := newServer(t)
	const get, update = pb.ClusterService_GetCluster_FullMethodName, pb.ClusterService_UpdateCluster_FullMethodName
	_, err := s.dial(loseReply(get, 1, errCutOff)).Clusters.GetCluster(s.ctx, &pb.GetClusterRequest{})
	check(t, err)
	_, err = s.dial(loseReply(get, 1, errCutOff)).Clusters.GetCluster(s.ctx, &pb.GetClusterRequest{}, grpc.WaitForReady(false))
	wantCode(t, err, codes.Unavailable)
	_, err = s.dial(loseReply(update, 1, errCutOff)).Clusters.UpdateCluster(s.ctx, &pb.UpdateClusterRequest{})
	wantCode(t, err, codes.Unavailable)
}

func TestListsFilter(t *testing.T) {
	s := newServer(t)
	s.addNodes("n1", "n2")
	client := s.dial(berth.WithCluster("default"))
	results, err := client.Submit(s.ctx, pod("huge", "99"), &pb.PodSpec{Name: "old", Namespace: "shop", Running: &pb.Running{Node: "n1"}})
	accepted(t, results, err)
	_, err = client.Clusters.SetNamespaces(s.ctx, &pb.SetNamespacesRequest{Namespaces: []*pb.Namespace{{Name: "shop"}}})
	check(t, err)

	var got []string
	for _, node := range collect(t, client.ListNodes(s.ctx, &pb.LabelSelector{MatchLabels: map[string]string{"kubernetes.io/hostname": "n2"}})) {
		got = append(got, node.GetSpec().GetName())
	}
	for _, pod := range collect(t, client.ListPods(s.ctx, nil, pb.PodState_POD_STATE_PENDING)) {
		got = append(got, pod.GetSpec().GetName())
	}
	for _, pod := range collect(t, client.ListPods(s.ctx, &pb.PodFilter{Namespace: "shop"})) {
		got = append(got, pod.GetSpec().GetName())
	}
	for _, namespace := range collect(t, client.ListNamespaces(s.ctx)) {
		got = append(got, namespace.GetName())
	}
	wantNames(t, got, "n2", "huge", "old", "shop")

	bad := &pb.LabelSelector{MatchExpressions: []*pb.Requirement{{Key: "zone"}}}
	wantCode(t, lastError(client.ListNodes(s.ctx, bad)), codes.InvalidArgument)
}

func TestAListRetriesAPageAndFetchesOnlyWhatIsRead(t *testing.T) {
	s := newServer(t)
	pods := numbered("web", 1200)
	results, err := s.dial().Submit(s.ctx, pods...)
	accepted(t, results, err)

	const listPods = pb.PodService_ListPods_FullMethodName
	calls, read := 0, 0
	client := s.dial(loseReply(listPods, 2, errCutOff), afterEach(listPods, func(call int, err error) error { calls = call; return err }))
	for pod, err := range client.ListPods(s.ctx, nil) {
		check(t, err)
		wantNames(t, []string{pod.GetSpec().GetName()}, pods[read].GetName())
		if read++; read == 600 {
			break
		}
	}
	if read != 600 || calls != 3 {
		t.Errorf("read %d pods in %d calls; want 600 in two pages and a retry", read, calls)
	}
}
