package service

import (
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"go.yaml.in/yaml/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// scrape returns the metrics, which must have the lines.
func (r *rig) scrape(lines ...string) string {
	r.t.Helper()
	return wantHTTP(r.t, r.curl("GET /metrics", ""), 200, each(lines, func(line string) string { return "\n" + line + "\n" })...)
}

func TestMetricsFollowTheCluster(t *testing.T) {
	r := newHTTPRig(t, tuning{}, nil)
	r.register(node("n", "2"))
	r.report(reportOf(r.place(pod("first", "1")), pb.Outcome_OUTCOME_RUNNING))
	r.place(pod("second", "1"))
	r.relabel("second", labels{"changed": "again"})
	urgent := pod("urgent", "2")
	urgent.Priority = 1
	r.submit(urgent, pod("huge", "9"))
	r.awaitEviction("first", pb.EvictionReason_EVICTION_REASON_PREEMPTED)
	r.relabel("first", labels{"changed": "again"})
	wantHTTP(t, r.curl("POST /v1/RegisterNodes", `{"cluster": "absent"}`), 404)
	r.scrape(
		`berth_ready 1`,
		`berth_cluster_up{cluster="default"} 1`,
		`berth_nodes{cluster="default",state="live"} 1`,
		`berth_pods{cluster="default",state="evicting"} 2`,
		`berth_pods{cluster="default",state="pending"} 2`,
		`berth_pending_pods{cause="nominated",cluster="default"} 1`,
		`berth_pending_pods{cause="no_node_fits",cluster="default"} 1`,
		`berth_pod_wait_seconds_count{cluster="default"} 2`,
		`berth_pod_wait_seconds_bucket{cluster="default",le="60"} 2`,
		`berth_evictions_total{cluster="default",reason="preempted"} 2`,
		`grpc_server_handled_total{grpc_code="OK",grpc_method="RegisterNodes",grpc_service="berth.v1.NodeService",grpc_type="unary"} 1`,
		`grpc_server_handled_total{grpc_code="NotFound",grpc_method="RegisterNodes",grpc_service="berth.v1.NodeService",grpc_type="unary"} 1`,
	)
}

func TestCallersCannotMakeSeries(t *testing.T) {
	r := newHTTPRig(t, tuning{}, nil)
	wantHTTP(t, r.curl("POST /v1/CreateCluster", `{"cluster": "made-up"}`), 200)
	r.scrape(`berth_cluster_up{cluster="made-up"} 1`)
	wantHTTP(t, r.curl("POST /v1/DeleteCluster", `{"cluster": "made-up"}`), 200)
	wantHTTP(t, r.curl("POST /v1/ListPods", `{"cluster": "made-up"}`), 404)
	wantHTTP(t, r.curl("POST /v1/made-up", ""), 404)
	wantStatus(t, r.conn.Invoke(r.ctx, "/berth.v1.PodService/made-up", &pb.GetPodRequest{}, &pb.GetPodResponse{}), codes.Unimplemented)
	equal(t, "mentions", strings.Count(r.scrape(), "made-up"), 0)
}

func TestAStalledWatcherShowsAsLag(t *testing.T) {
	r := newHTTPRig(t, tuning{}, nil)
	const noLag = `berth_watch_lag_seconds{cluster="default"} 0` + "\n"
	w := r.watchOn(dial(t, r.server.Addr(), grpc.WithInitialWindowSize(64<<10)), nil, "")
	w.wantSnapshot(askedFor)
	r.eventually("no lag", func() bool { return strings.Contains(r.scrape(`berth_watches{cluster="default"} 1`), noLag) })
	r.submit(numbered("p", 50, bulkyPod)...)
	r.eventually("lag", func() bool { return !strings.Contains(r.scrape(), noLag) })
	w.stop()
	r.eventually("no watch", func() bool { return strings.Contains(r.scrape(), `berth_watches{cluster="default"} 0`) })
	contains(t, r.scrape(), noLag)
}

func TestAStalledClusterDoesNotHangAScrape(t *testing.T) {
	t.Parallel() // the scrape waits for it a while
	var d disk
	r := newHTTPRig(t, tuning{files: d.files()}, nil)
	syncing, resume := make(chan struct{}), make(chan struct{})
	defer close(resume)
	d.on(errorfs.OpFileSyncData, sync.OnceValue(func() error {
		close(syncing)
		<-resume
		return nil
	}))
	begin(r.ctx, r.SubmitPods, &pb.SubmitPodsRequest{Pods: []*pb.PodSpec{pod("p", "1")}})
	<-syncing
	r.scrape(`berth_cluster_up{cluster="default"} 0`)
}

func TestTheAlertsAndTheManualMatchTheMetrics(t *testing.T) {
	r := newHTTPRig(t, tuning{}, nil)
	r.counts()
	series := r.scrape()
	text, err := os.ReadFile("../examples/alerts.yaml")
	check(t, err)
	var file struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
	}
	check(t, yaml.Unmarshal(text, &file))
	selectors, matchers := regexp.MustCompile(`\b((?:berth|grpc_server)_\w+)(\{.*?\})?`), regexp.MustCompile(`(reason|state)[=!~]+"(.*?)"`)
	named := 0
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			for _, selector := range selectors.FindAllStringSubmatch(rule.Expr, -1) {
				named++
				wanted := []string{`[{ ]`}
				for _, matcher := range matchers.FindAllStringSubmatch(selector[2], -1) {
					for value := range strings.SplitSeq(matcher[2], "|") {
						wanted = append(wanted, `\{.*`+matcher[1]+`="`+value+`"`)
					}
				}
				for _, rest := range wanted {
					equal(t, rule.Alert+" finds "+selector[0], regexp.MustCompile(`(?m)^`+selector[1]+rest).MatchString(series), true)
				}
			}
		}
	}
	equal(t, "many metrics named", named > 10, true)

	manual, err := os.ReadFile("../docs/operations.md")
	check(t, err)
	for _, metric := range regexp.MustCompile(`# TYPE (berth_\w+)`).FindAllStringSubmatch(series, -1) {
		equal(t, metric[1]+" is in the manual", strings.Contains(string(manual), "`"+metric[1]+"`"), true)
	}
}
