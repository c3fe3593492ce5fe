package service

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"
)

// Each caller is a letter. R is an admin of every cluster, and E of another cluster only. The others have
// their roles in `default`. X has a token that is unknown, and - has none.
const (
	everybody = "RAOVSNEX-"
	known     = "RAOVSNE"
)

func castOfRoles() string {
	return holder("R", `{role: admin, clusters: ["*"]}`) + holder("A", "{role: admin, clusters: [default]}") +
		holder("O", "{role: orchestrator, clusters: [default]}") + holder("V", viewerRole) + holder("S", submitterRole) +
		holder("N", nodeRole) + holder("E", "{role: admin, clusters: [elsewhere]}")
}

// whoMay has, for each call, requests and exactly those who may send them.
var whoMay = map[string]map[string]string{
	"CreateCluster":  {`{"cluster":"default"}`: "R", `{"cluster":"elsewhere"}`: "R"},
	"DeleteCluster":  {`{"cluster":"default"}`: "R", `{"cluster":"elsewhere"}`: "R"},
	"RestoreCluster": {`{}`: "R"},
	"BackupCluster":  {`{}`: "RA", `{"cluster":"elsewhere"}`: "RE"},
	"ListClusters":   {`{}`: known},
	"GetCluster":     {`{}`: "RAOVSN", `{"cluster":"elsewhere"}`: "RE", `{"cluster":"*"}`: "R"},
	"GetOverview":    {`{}`: "RAOV", `{"cluster":"elsewhere"}`: "RE"},
	"UpdateCluster": {
		`{"settings":{"max_attempts":3}}`: "RA", `{"settings":{"max_nodes":0}}`: "R", `{"settings":{"max_pods":0}}`: "R",
		`{"settings":{"max_items_per_second":0}}`: "R", `{"settings":{"max_streams":0}}`: "R",
	},
	"SetNamespaces":    {`{"namespaces":[{"name":"team"}]}`: "RAO"},
	"RemoveNamespaces": {`{"names":["team"]}`: "RAO"},
	"ListNamespaces":   {`{}`: "RAOVS"},
	"SetBudgets":       {`{"budgets":[{"namespace":"team"}]}`: "RAOS", `{"budgets":[{"namespace":"team"},{}]}`: "RAO"},
	"RemoveBudgets":    {`{"budgets":[{"namespace":"team"}]}`: "RAOS", `{"budgets":[{"namespace":"other"}]}`: "RAO"},
	"ListBudgets":      {`{"namespace":"team"}`: "RAOVS", `{}`: "RAOV", `{"namespace":"other"}`: "RAOV"},
	"SetProfiles":      {`{}`: "RA"},
	"RemoveProfiles":   {`{}`: "RA"},
	"ListProfiles":     {`{}`: "RAOVS"},
	"SetQueues":        {`{"queues":[{"name":"team-1"}]}`: "RA"},
	"RemoveQueues":     {`{"names":["team-1"]}`: "RA"},
	"ListQueues":       {`{}`: "RAOVS"},

	"RegisterNodes": {`{"nodes":[{"name":"n1"}]}`: "RAON", `{"nodes":[{"name":"n1"},{"name":"n2"}]}`: "RAO"},
	"Heartbeat":     {`{"heartbeats":[{"node":{"name":"n1"}}]}`: "RAON", `{"heartbeats":[{"node":{"name":"n2"}}]}`: "RAO"},
	"UpdateNodes":   {`{"updates":[{"node":{"name":"n1"}}]}`: "RAO"},
	"RemoveNodes":   {`{"removals":[{"node":{"name":"n1"}}]}`: "RAO"},
	"DrainNodes":    {`{"nodes":[{"name":"n1"}]}`: "RAO", `{"dry_run":true}`: "RAOV"},
	"GetNode":       {`{"name":"n1"}`: "RAOVN", `{"name":"n2"}`: "RAOV"},
	"ListNodes":     {`{}`: "RAOV"},
	"WatchNodes":    {`{}`: "RAOV"},

	"SubmitPods": forEachSpec(`{"pods":[{"namespace":"team"},SPEC]}`, "RAO", nil),
	"PlacePods": forEachSpec(`{"items":[{"pod":SPEC}]}`, "RAO", map[string]string{
		`{"items":[{"pod":{"namespace":"team"},"rejection":{"cause":"REJECTION_CAUSE_NODE_BUSY"}}]}`:  "RAOS",
		`{"items":[{"pod":{"namespace":"team"},"rejection":{"cause":"REJECTION_CAUSE_NODE_FAULT"}}]}`: "RAO",
	}),
	"ExplainPod": forEachSpec(`{"spec":SPEC}`, "RAOV", map[string]string{
		`{"pod":{"namespace":"team"}}`: "RAOVS", `{"pod":{}}`: "RAOV", `{"group":{"namespace":"team"}}`: "RAOVS", `{"group":{"namespace":"other"}}`: "RAOV",
	}),
	"UpdatePods": {
		`{"updates":[{"pod":{"namespace":"team"},"priority":10}]}`:       "RAOS",
		`{"updates":[{"pod":{"namespace":"team"},"priority":11}]}`:       "RAO",
		`{"updates":[{"pod":{"namespace":"team"},"do_not_evict":true}]}`: "RAO",
		`{"updates":[{"pod":{"namespace":"other"}}]}`:                    "RAO",
	},
	"ReportPods": {
		`{"reports":[{"pod":{"namespace":"team"}}]}`:                                                    "RAOSN",
		`{"reports":[{"pod":{"namespace":"other"}}]}`:                                                   "RAON",
		`{"reports":[{"pod":{"namespace":"team"},"only_on_node":"n2"}]}`:                                "RAOS",
		`{"reports":[{"pod":{"namespace":"team"},"outcome":"OUTCOME_REFUSED"}]}`:                        "RAON",
		`{"reports":[{"pod":{"namespace":"team"},"rejection":{"cause":"REJECTION_CAUSE_NODE_FAULT"}}]}`: "RAON",
	},
	"ReleasePods":     {`{"releases":[{"pod":{"namespace":"team"}}]}`: "RAOSN", `{"releases":[{"pod":{},"only_on_node":"n2"}]}`: "RAO"},
	"MovePods":        {`{"moves":[{"pod":{"namespace":"team"}}]}`: "RAO"},
	"ReleaseOwners":   {`{"owners":[{"namespace":"team"}]}`: "RAOS", `{"owners":[{}]}`: "RAO"},
	"GetPod":          {`{"pod":{"namespace":"team"}}`: "RAOVSN", `{"pod":{}}`: "RAOVN"},
	"ListGroups":      {`{"namespace":"team"}`: "RAOVS", `{}`: "RAOV", `{"namespace":"other"}`: "RAOV"},
	"ListPods":        byFilter,
	"WatchPlacements": byFilter,
	"ListEndpoints":   byFilter,

	"StreamState": {
		`{"open":{"source":"s"}}`: "RAO", `{"open":{"source":"s","read_only":true}}`: "RAOV", `{"open":{"cluster":"elsewhere"}}`: "RE",
	},
	"ResyncNodes": {`{"nodes":["n1"]}`: "RAO", `{"options":{"dry_run":true}}`: "RAOV"},

	"Simulate":         {`{}`: "RAOV", `{"add_pods":[{"namespace":"team"}]}`: "RAOV", `{"cluster":"elsewhere"}`: "RE"},
	"GetDemand":        {`{}`: "RAOV", `{"cluster":"elsewhere"}`: "RE"},
	"PlanRebalance":    {`{"restore_spread":{}}`: "RAOV"},
	"EstimateCapacity": {`{"pods":[{"namespace":"team"}]}`: "RAOV", `{"cluster":"elsewhere"}`: "RE"},

	"Check":                {`{}`: everybody},
	"List":                 {`{}`: everybody},
	"Watch":                {`{}`: everybody},
	"ServerReflectionInfo": {`{"list_services":""}`: known},
}

var byFilter = map[string]string{
	`{}`: "RAOV", `{"filter":{"namespace":"team"}}`: "RAOVS", `{"filter":{"namespace":"other"}}`: "RAOV",
	`{"filter":{"node":"n1"}}`: "RAOVN", `{"filter":{"node":"n2"}}`: "RAOV",
}

// forEachSpec puts into a request the pods that a submitter may have, and those that it may not.
func forEachSpec(request, others string, more map[string]string) map[string]string {
	cases := map[string]string{}
	for spec, submitter := range map[string]string{
		`{"namespace":"team","priority":10,"volumes":[{"id":"team-1"}],"pod_affinity":{"required":[{"namespaces":["team"]}]}}`: "S",
		`{}`:                                                "",
		`{"namespace":"other"}`:                             "",
		`{"namespace":"team","priority":11}`:                "",
		`{"namespace":"team","queue":"team-1"}`:             "S",
		`{"namespace":"team","queue":"other"}`:              "",
		`{"namespace":"team","running":{"node":"n1"}}`:      "",
		`{"namespace":"team","do_not_evict":true}`:          "",
		`{"namespace":"team","volumes":[{"id":"other-1"}]}`: "",
		`{"namespace":"team","pod_affinity":{"preferred":[{"term":{"namespaces":["team","other"]}}]}}`: "",
		`{"namespace":"team","pod_anti_affinity":{"required":[{"namespace_selector":{}}]}}`:            "",
	} {
		cases[strings.Replace(request, "SPEC", spec, 1)] = others + submitter
	}
	maps.Copy(cases, more)
	return cases
}

func TestEveryCallAgainstEveryRole(t *testing.T) {
	f := newFort(t, castOfRoles())
	walked := map[string]bool{}
	for _, method := range servedMethods(f) {
		name := string(method.Name())
		if walked[name] = true; len(whoMay[name]) == 0 {
			t.Errorf("%s is new: give it a rule, and say in whoMay who may call it", method.FullName())
		}
		for request, allowed := range whoMay[name] {
			for _, letter := range strings.Split(everybody, "") {
				caller, want := f.as(letter), codes.PermissionDenied
				if letter == "-" {
					caller = f.bearing("")
				}
				if strings.Contains(allowed, letter) {
					want = codes.OK
				} else if !strings.Contains(known, letter) {
					want = codes.Unauthenticated
				}
				err := attempt(caller, method, request)
				got := status.Code(err)
				if slices.Contains([]codes.Code{codes.InvalidArgument, codes.NotFound, codes.AlreadyExists, codes.FailedPrecondition, codes.DataLoss}, got) {
					got = codes.OK // it reached its handler
				}
				if got != want {
					t.Errorf("%s %s as %s: got %v, want %v", name, request, letter, err, want)
				}
			}
		}
	}
	equal(t, "the calls that were walked", slices.Sorted(maps.Keys(walked)), slices.Sorted(maps.Keys(whoMay)))
}

// servedMethods returns all of the API's descriptors, and whatever else the server has registered.
func servedMethods(f *fort) (methods []protoreflect.MethodDescriptor) {
	served := f.server.grpc.GetServiceInfo()
	for file := range protoregistry.GlobalFiles.RangeFiles {
		for i := range file.Services().Len() {
			service := file.Services().Get(i)
			if _, ok := served[string(service.FullName())]; !ok && file.Package() != "berth.v1" {
				continue
			}
			for j := range service.Methods().Len() {
				methods = append(methods, service.Methods().Get(j))
			}
		}
	}
	return methods
}

// attempt sends one request to a call of any kind, and returns the error in place of its first reply.
func attempt(r *rig, method protoreflect.MethodDescriptor, text string) error {
	request := dynamicpb.NewMessage(method.Input())
	check(r.t, protojson.Unmarshal([]byte(text), request))
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	stream, err := r.conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true},
		"/"+string(method.Parent().FullName())+"/"+string(method.Name()))
	check(r.t, err)
	if err := stream.SendMsg(request); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	check(r.t, stream.CloseSend())
	return stream.RecvMsg(dynamicpb.NewMessage(method.Output()))
}
