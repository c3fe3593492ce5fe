package service

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func (r *rig) overviewWhere(resource string, holds func(*pb.GetOverviewResponse) bool) (reply *pb.GetOverviewResponse) {
	r.t.Helper()
	r.eventually("the overview caught up", func() bool {
		reply = call(r, r.GetOverview, &pb.GetOverviewRequest{Resource: resource})
		return holds(reply)
	})
	return reply
}

// overview returns one that has all the writes so far.
func (r *rig) overview(resource string) *pb.GetOverviewResponse {
	r.t.Helper()
	revision := call(r, r.GetCluster, &pb.GetClusterRequest{}).GetRevision()
	return r.overviewWhere(resource, func(reply *pb.GetOverviewResponse) bool { return reply.GetRevision() >= revision })
}

func TestTheOverviewSaysHowFullEachNodeIs(t *testing.T) {
	r := newRig(t)
	equal(t, "an empty cluster's resources", r.overview("").GetResources(), []*pb.ResourceTotal{{Name: "pods"}})

	r.configure(&pb.ClusterSettings{AutoConfirm: new(true), Overcommit: &pb.Overcommit{Ratios: map[string]float64{"cpu": 1.5}}})
	fast, slow := node("fast", "4"), node("slow", "2")
	fast.Labels, fast.Devices = labels{model.LabelZone: "b"}, []*pb.Device{{Id: "0"}, {Id: "1", Unhealthy: true}}
	r.register(fast, slow, node("spare", "2"), node("gone", "2"))
	r.cordon("spare")
	train := pod("train", "1500m")
	train.Devices = []*pb.DeviceRequest{{Amount: &pb.DeviceRequest_ShareMilli{ShareMilli: 250}}}
	r.place(train)
	r.submit(adopted(pod("old", "3"), "slow"), adopted(pod("lost", "1"), "gone"))
	r.remove("gone")

	reply := r.overview("no-such-thing")
	equal(t, "resources", reply.GetResources(), []*pb.ResourceTotal{
		{Name: "cpu", Capacity: 12, Used: 4.5}, {Name: "gpu", Capacity: 1, Used: 0.25}, {Name: "pods", Used: 2},
	})
	equal(t, "zones", reply.GetZones(), []*pb.ZoneOverview{
		{
			Nodes: []string{"slow", "spare"}, Capacity: []float64{3, 3}, Used: []float64{3, 0},
			Conditions: map[int32]pb.NodeCondition{1: pb.NodeCondition_NODE_CONDITION_CORDONED},
		},
		{
			Zone: "b", Nodes: []string{"fast"}, Capacity: []float64{6}, Used: []float64{1.5},
			Conditions: map[int32]pb.NodeCondition{0: pb.NodeCondition_NODE_CONDITION_TROUBLED},
		},
	})
	equal(t, "the share of a device", r.overview("gpu").GetZones()[1].GetUsed(), []float64{0.25})

	// Only train was placed by berth.
	placements := int32(0)
	r.overviewWhere("", func(reply *pb.GetOverviewResponse) bool {
		placements = 0
		for _, period := range reply.GetActivity() {
			placements += period.GetPlacements()
		}
		return placements > 0
	})
	equal(t, "placements", placements, int32(1))
}

func TestTheOverviewGroupsWaitingPodsByReason(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "1"))
	gated, relabelled := pod("gated", "2"), pod("relabelled", "2")
	gated.Gates, relabelled.Labels = []string{"approval"}, labels{"a": "b"}
	r.submit(gated, relabelled)
	for i := range 40 { // more than are judged, each in a revision of its own
		r.submit(pod(fmt.Sprint("twin-", i), "2"))
	}
	for range 2 {
		reply := r.overview("")
		equal(t, "sets", len(reply.GetWaiting()), 2)
		twins := reply.GetWaiting()[0]
		equal(t, "pods and examples", []int{int(reply.GetPendingPods()), int(twins.GetPods()), len(twins.GetExamples())}, []int{42, 41, 8})
		equal(t, "reason", twins.GetReason(), r.pod("twin-0").GetPendingReason())
		equal(t, "cause", reply.GetWaiting()[1].GetCause(), pb.PendingCause_PENDING_CAUSE_GATED)
		r.restart()
	}
}

func TestTheOverviewIsBoundedAndSaysWhatItLeftOut(t *testing.T) {
	r := newRig(t)
	var nodes []*pb.NodeSpec
	var pods []*pb.PodSpec
	for i := range 210 {
		n := node(fmt.Sprint("n", i), "1")
		n.Labels, n.Allocatable[fmt.Sprint("thing-", i)] = labels{model.LabelZone: n.Name}, "1"
		nodes, pods = append(nodes, n), append(pods, pod(n.Name, fmt.Sprint(2+i)))
	}
	r.register(nodes...)
	r.submit(pods...)
	reply := r.overview("")
	equal(t, "resources, zones, omitted nodes, sets and pending pods",
		[]int{len(reply.Resources), len(reply.Zones), int(reply.OmittedNodes), len(reply.Waiting), int(reply.PendingPods)}, []int{12, 200, 10, 32, 210})
	equal(t, "all the nodes' cpu", reply.GetResources()[0].GetCapacity(), 210.0)
}

func TestTheDashboardsFilesAreOpenButItsDataIsNot(t *testing.T) {
	f := newFort(t, "- {name: screen, certificates: [screen], roles: ["+viewerRole+"]}\n")
	server := strings.TrimSuffix(f.server.DashboardURL(), "/")
	stranger := &http.Client{Transport: &http.Transport{TLSClientConfig: f.clientTLS(nil)}}
	screen := &http.Client{Transport: &http.Transport{TLSClientConfig: f.clientTLS(f.issue(f.ca, "screen", patience))}}
	get := func(client *http.Client, method, path string, site string) *http.Response {
		request, err := http.NewRequestWithContext(t.Context(), method, server+path, nil)
		check(t, err)
		request.Header = http.Header{"Sec-Fetch-Site": {site}, "Content-Type": {"application/json"}}
		response, err := client.Do(request)
		check(t, err)
		t.Cleanup(func() { _ = response.Body.Close() })
		return response
	}
	page := get(stranger, "GET", "/", "cross-site") // as from a link
	wantHTTP(t, page, 200, "<title>berth</title>")
	contains(t, page.Header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
	wantHTTP(t, get(stranger, "GET", "/assets/", "none"), 404)
	wantHTTP(t, get(stranger, "POST", "/v1/GetOverview", "same-origin"), 401)
	wantHTTP(t, get(screen, "POST", "/v1/GetOverview", "same-origin"), 200, `"resources"`)
	wantHTTP(t, get(screen, "POST", "/v1/GetOverview", "cross-site"), 403)
}
