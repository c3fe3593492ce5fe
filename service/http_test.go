package service

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
)

// newHTTPRig returns a rig with both ports. Adjust may be nil.
func newHTTPRig(t *testing.T, tune tuning, adjust func(*Config)) *rig {
	t.Helper()
	r := &rig{t: t, ctx: t.Context(), dir: filepath.Join(t.TempDir(), "data"), tune: tune, adjust: func(config *Config) {
		if config.HTTP.Listen = "127.0.0.1:0"; adjust != nil {
			adjust(config)
		}
	}}
	r.start()
	return r
}

// curlAt makes a request such as "POST /v1/GetPod", with JSON's content type unless a header says otherwise.
func curlAt(t *testing.T, client *http.Client, server, line, body string, headers ...string) *http.Response {
	t.Helper()
	verb, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(t.Context(), verb, server+path, strings.NewReader(body))
	check(t, err)
	request.Header.Set("Content-Type", "application/json")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if request.Header.Set(name, value); name == "Host" {
			request.Host = value
		}
	}
	response, err := client.Do(request)
	check(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

func (r *rig) curl(line, body string, headers ...string) *http.Response {
	r.t.Helper()
	return curlAt(r.t, &http.Client{Timeout: patience}, "http://"+r.server.HTTPAddr(), line, body, headers...)
}

// wantHTTP returns the body of a response that must have the status and the parts.
func wantHTTP(t *testing.T, response *http.Response, status int, parts ...string) string {
	t.Helper()
	body, err := io.ReadAll(response.Body)
	check(t, err)
	if response.StatusCode != status {
		t.Fatalf("%s: status %d, want %d: %s", response.Request.URL.Path, response.StatusCode, status, body)
	}
	contains(t, string(body), parts...)
	return string(body)
}

func TestAPodIsPlacedAndWatchedOverHTTP(t *testing.T) {
	r := newHTTPRig(t, tuning{}, nil)
	watch := r.curl("POST /v1/WatchPlacements", "")
	equal(t, "content type", watch.Header.Get("Content-Type"), "application/x-ndjson")
	lines := bufio.NewScanner(watch.Body)
	next := func() *pb.WatchPlacementsResponse {
		lines.Scan()
		message := &pb.WatchPlacementsResponse{}
		check(t, protojson.Unmarshal(lines.Bytes(), message))
		return message
	}
	equal(t, "snapshot", next().GetSnapshot(), true)

	wantHTTP(t, r.curl("POST /v1/RegisterNodes", `{"nodes": [{"name": "n", "allocatable": {"cpu": "4"}}]}`), 200)
	wantHTTP(t, r.curl("POST /v1/SubmitPods", `{"pods": [{"name": "p", "nodeName": "n", "do_not_evict": true}]}`), 200, `"revision":`)
	events := next().GetEvents()
	for len(events) == 0 {
		events = next().GetEvents()
	}
	equal(t, "placement", events[0].GetPlacement(), r.placement("p"))

	r.stop()
	for lines.Scan() && !strings.Contains(lines.Text(), `"error"`) {
	}
	contains(t, lines.Text(), `{"error":{"code":14,"reason":"ERROR_REASON_UNAVAILABLE"`, `"retryAfterSeconds":1`)
	equal(t, "more lines", lines.Scan(), false)
	check(t, lines.Err())
}

func TestEveryCallWithOneRequestHasARoute(t *testing.T) {
	r := newHTTPRig(t, tuning{}, nil)
	routes := 0
	protoregistry.GlobalFiles.RangeFilesByPackage("berth.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			methods := file.Services().Get(i).Methods()
			for j := range methods.Len() {
				method := methods.Get(j)
				response := r.curl("POST /v1/"+string(method.Name()), `{"bogus": 1}`)
				if method.IsStreamingClient() {
					wantHTTP(t, response, 404, string(method.Name()), "need gRPC")
					continue
				}
				// The request's name shows that no other service has a method by this name.
				wantHTTP(t, response, 400, string(method.Input().FullName()), `unknown field \"bogus\"`)
				routes++
			}
		}
		return true
	})
	equal(t, "many routes", routes > 30, true)
}

func TestHTTPErrorsAreJSONWithAFittingStatus(t *testing.T) {
	r := newHTTPRig(t, tuning{}, nil)
	for _, c := range []struct {
		line, body, header string
		status             int
		want               string
	}{
		{"POST /v1/GetPod", `{"pod": {"name": "p"}}`, "", 404, `"reason":"ERROR_REASON_POD_NOT_FOUND"`},
		{"POST /v1/WatchNodes", `{"cluster": "other"}`, "", 404, `"reason":"ERROR_REASON_CLUSTER_NOT_FOUND"`},
		{"POST /v1/WatchNodes", `{"cursor": "x"}`, "", 400, `"field":"cursor"`},
		{"POST /v1/CreateCluster", `{"cluster": "default"}`, "", 409, `"reason":"ERROR_REASON_CLUSTER_EXISTS"`},
		{"POST /v1/ListPods", `{`, "", 400, "not a berth.v1.ListPodsRequest"},
		{"POST /v1/ListPods", `{} {}`, "", 400, "line 1:4"},
		{"POST /v1/ListPods", `{"` + strings.Repeat("x", 1<<20) + `": 1}`, "", 400, "unknown field"},
		{"POST /v1/ListPods?cluster=other", "", "", 400, "takes no query"},
		{"POST /v1/ListPods", "", "Grpc-Timeout: soon", 400, "such as 30S"},
		{"POST /v1/ListPods", "", "Content-Encoding: gzip", 415, "uncompressed"},
		{"POST /v1/PlacePods", `{"wait": "60s", "items": [{"pod": {"name": "p", "uid": "1"}}]}`, "Grpc-Timeout: 1n", 504, `"code":4,`},
		{"POST /v1/ListPods", strings.Repeat(" ", wire.MaxRequestBytes+1), "", 413, "16 MiB"},
		{"POST /v1/SubmitPods", `{"pods": [` + strings.Repeat("{},", 500_000) + `{}]}`, "", 413, "500000 objects"},
		{"GET /v1/ListPods", "", "", 405, "every call is a POST"},
		{"POST /v1/Schedule", "", "", 404, "no such call"},
	} {
		body := wantHTTP(t, r.curl(c.line, c.body, cmp.Or(c.header, "Accept: */*")), c.status, c.want)
		equal(t, c.want+" is short JSON", json.Valid([]byte(body)) && len(body) < 1000, true)
	}
}

func TestACallsErrorIsSpeltAsAnItemsIs(t *testing.T) {
	r := newHTTPRig(t, tuning{}, nil)
	var call struct{ Error map[string]any }
	var batch struct {
		Results []struct{ Error map[string]any }
	}
	check(t, json.Unmarshal([]byte(wantHTTP(t, r.curl("POST /v1/GetPod", `{"pod": {"name": "p"}}`), 404)), &call))
	check(t, json.Unmarshal([]byte(wantHTTP(t, r.curl("POST /v1/UpdatePods", `{"updates": [{"pod": {"name": "p"}}]}`), 200)), &batch))
	equal(t, "reason", call.Error["reason"], any("ERROR_REASON_POD_NOT_FOUND"))
	contains(t, call.Error["message"].(string), "no pod default/p")
	call.Error["message"] = batch.Results[0].Error["message"] // only the words may differ
	equal(t, "error", call.Error, batch.Results[0].Error)
}

func TestARateLimitHoldsOverHTTPAndSaysWhenToRetry(t *testing.T) {
	r := newHTTPRig(t, tuning{}, nil)
	r.configure(&pb.ClusterSettings{MaxItemsPerSecond: new(int32(1))})
	var response *http.Response
	r.eventually("a refusal", func() bool {
		response = r.curl("POST /v1/SubmitPods", `{"pods": [{"name": "a"}, {"name": "b"}, {"name": "c"}]}`)
		return response.StatusCode != 200
	})
	wantHTTP(t, response, 429, `"reason":"ERROR_REASON_OVERLOADED"`, "retryAfterSeconds")
	equal(t, "has Retry-After", response.Header.Get("Retry-After") >= "1", true)
}

func TestAWebPageCannotCall(t *testing.T) {
	r := newHTTPRig(t, tuning{}, func(config *Config) { config.HTTP.Hosts, config.HTTP.Pprof = []string{"Berth.example"}, true })
	const submit = "POST /v1/SubmitPods"
	for _, c := range []struct {
		status  int
		line    string
		headers []string
	}{
		{403, submit, []string{"Sec-Fetch-Site: cross-site"}},
		{403, submit, []string{"Sec-Fetch-Site: same-site"}},
		{403, submit, []string{"Origin: http://page.example"}},
		{403, submit, []string{"Origin: null"}},
		{403, "OPTIONS /v1/SubmitPods", []string{"Origin: http://page.example", "Access-Control-Request-Method: POST"}},
		{403, "GET /debug/pprof/heap", []string{"Sec-Fetch-Site: cross-site"}},
		// Forms, from a browser that says nothing of the page.
		{415, submit, []string{"Content-Type: text/plain; application/json"}},
		{415, submit, []string{"Content-Type: application/x-www-form-urlencoded"}},
		{415, submit, []string{"Content-Type: "}},
		// A page whose name has been pointed at the server.
		{403, submit, []string{"Host: page.example:7421", "Origin: http://page.example:7421", "Sec-Fetch-Site: same-origin"}},
		{403, "GET /metrics", []string{"Host: localhost.page.example"}},
	} {
		response := r.curl(c.line, `{"pods": [{"name": "p"}]}`, c.headers...)
		wantHTTP(t, response, c.status)
		equal(t, fmt.Sprint("origins allowed for ", c.headers), response.Header.Get("Access-Control-Allow-Origin"), "")
	}
	equal(t, "pods", r.podNames(&pb.ListPodsRequest{}), nil)
	for _, host := range []string{"localhost:7421", "[::1]:7421", "berth.example."} {
		wantHTTP(t, r.curl("POST /v1/ListPods", "", "Host: "+host), 200)
	}
}

func TestHTTPAndProfilesAreOffUnlessAskedFor(t *testing.T) {
	equal(t, "address", newRig(t).server.HTTPAddr(), "")
	wantHTTP(t, newHTTPRig(t, tuning{}, nil).curl("GET /debug/pprof/heap", ""), 404)
	r := newHTTPRig(t, tuning{}, func(config *Config) { config.HTTP.Pprof = true })
	wantHTTP(t, r.curl("GET /debug/pprof/goroutine?debug=1", ""), 200, "goroutine profile")

	_, err := Start(Config{Listen: "127.0.0.1:0", DataDir: t.TempDir(), HTTP: HTTPConfig{Listen: r.server.HTTPAddr()}})
	contains(t, err, r.server.HTTPAddr(), "for HTTP")
}
