//go:build etcd

package service

import (
	"bufio"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/service/internal/etcdtest"
)

func TestHTTPCallsAreForwardedWithTheirTraces(t *testing.T) {
	etcd, collector := etcdtest.Start(t, 1), startTraceCollector(t)
	join := func(config *Config) {
		config.Replica.Etcd, config.Traces.Endpoint = etcd.Endpoints(), collector.url
	}
	leader := newHTTPRig(t, tuning{}, join)
	leader.register(node("n", "1"))
	follower := newHTTPRig(t, tuning{}, join)

	wantHTTP(t, follower.curl("POST /v1/ListNodes", "", "Traceparent: "+traceparent), 200, `"n"`)
	line, err := bufio.NewReader(follower.curl("POST /v1/WatchNodes", "").Body).ReadString('\n')
	check(t, err)
	contains(t, line, `"n"`)
	contains(t, leader.scrape(`berth_watches{cluster="default"} 1`), `berth_replica_peer_bytes_total{direction=`)

	follower.stop()
	leader.stop()
	// The follower took the call, and made one, which the leader took.
	equal(t, "spans", collector.sorted(), slices.Repeat([]string{"berth.v1.NodeService/ListNodes " + callersTrace}, 3))
}

func TestTheDashboardWorksThroughAFollowerOnEtcd(t *testing.T) {
	etcd := etcdtest.Start(t, 1)
	join := func(config *Config) { config.Replica.Etcd = etcd.Endpoints() }
	newHTTPRig(t, tuning{}, join).register(node("n", "1"))
	follower := newHTTPRig(t, tuning{}, join)
	wantHTTP(t, follower.curl("GET /", ""), 200, "<title>berth</title>")
	wantHTTP(t, follower.curl("POST /v1/GetOverview", ""), 200, `["n"]`)
}
