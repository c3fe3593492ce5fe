package service

import (
	"fmt"
	"testing"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// endpointsOf reads every page, and writes each endpoint as its pod and distance.
func (r *rig) endpointsOf(request *pb.ListEndpointsRequest) (found []string) {
	r.t.Helper()
	for more := true; more; more = request.GetPageToken() != "" {
		page := call(r, r.ListEndpoints, request)
		for _, e := range page.GetReady() {
			found = append(found, fmt.Sprint(e.GetPod().GetName(), " ", e.GetDistance()))
		}
		for _, e := range page.GetNotReady() {
			found = append(found, fmt.Sprint(e.GetPod().GetName(), " ", e.GetDistance(), " not ready"))
		}
		request.PageToken = page.GetNextPageToken()
	}
	return found
}

func TestEndpointsAreListedReadyFirstAndThenNearestFirst(t *testing.T) {
	r := newRig(t)
	in := func(name, region, zone, subzone string) *pb.NodeSpec {
		n := node(name, "8")
		n.Labels = labels{model.LabelRegion: region, model.LabelZone: zone, model.LabelSubzone: subzone}
		return n
	}
	r.register(in("here", "eu", "1", "x"), in("zone", "eu", "1", "y"), in("region", "eu", "2", "x"), in("far", "us", "1", "x"), node("gone", "8"))
	starting, assigned := adopted(smallPod("a-starting"), "here"), smallPod("a-assigned")
	starting.Running.NotReady, assigned.NodeName = true, "far"
	r.submit(starting, assigned, pod("pending", "99"), adopted(smallPod("lost"), "gone"),
		adopted(smallPod("b"), "far"), adopted(smallPod("c"), "region"), adopted(smallPod("d"), "zone"),
		adopted(smallPod("e"), "here"), adopted(smallPod("f"), "here"), adopted(smallPod("g"), "here"))
	r.remove("gone")

	near := &pb.Locality{Region: "eu", Zone: "1", Subzone: "x"}
	for size := range int32(9) {
		equal(t, fmt.Sprint("endpoints in pages of ", size), r.endpointsOf(&pb.ListEndpointsRequest{Near: near, PageSize: size}),
			[]string{"e 0", "f 0", "g 0", "d 1", "c 2", "b 3", "a-starting 0 not ready", "a-assigned 3 not ready"})
	}
	r.report(reportOf(r.placement("a-starting"), pb.Outcome_OUTCOME_RUNNING))
	equal(t, "endpoints by zone alone", r.endpointsOf(&pb.ListEndpointsRequest{Near: &pb.Locality{Zone: "1"}}),
		[]string{"a-starting 0", "b 0", "d 0", "e 0", "f 0", "g 0", "c 2", "a-assigned 0 not ready"})
	equal(t, "filtered endpoints", r.endpointsOf(&pb.ListEndpointsRequest{Filter: &pb.PodFilter{Node: "zone"}}), []string{"d 0"})
}

func TestAnEndpointKeepsItsDynamicPortAcrossARestart(t *testing.T) {
	r := newRig(t)
	n, p := node("n", "1"), smallPod("p")
	n.Labels, n.Addresses, n.PortRange = labels{model.LabelZone: "1"}, []string{"192.0.2.1"}, &pb.PortRange{First: 20000, Last: 20000}
	p.Ports = []*pb.HostPort{{Name: "http"}}
	r.register(n)
	ports := []*pb.HostPort{{Name: "http", Port: 20000, Protocol: pb.Protocol_PROTOCOL_TCP}}
	equal(t, "ports", r.place(p).GetPorts(), ports)
	r.restartUnchanged()
	equal(t, "endpoints", call(r, r.ListEndpoints, &pb.ListEndpointsRequest{}).GetNotReady(), []*pb.Endpoint{
		{Pod: fullRef("p"), Node: "n", Addresses: n.GetAddresses(), Ports: ports, Locality: &pb.Locality{Zone: "1"}},
	})
	p.Name = "second"
	wantOutcomes(t, call(r, r.PlacePods, toPlace(0, p)).GetResults(), "NO_NODE_FITS")
}
