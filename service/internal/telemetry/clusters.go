package telemetry

import (
	"context"
	"iter"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/service/internal/engine"
)

// answerTime is how long a scrape waits for the clusters, which it asks all at once.
const answerTime = 2 * time.Second

var (
	upGauge       = describe("berth_cluster_up", "1 if the cluster answered this scrape in time.")
	nodesGauge    = describe("berth_nodes", "Nodes, by whether their heartbeats have stopped.", "state")
	podsGauge     = describe("berth_pods", "Pods, by state.", "state")
	pendingGauge  = describe("berth_pending_pods", "Pending pods, by what they wait for.", "cause")
	overdueGauge  = describe("berth_overdue_pods", "Assignments and evictions that the orchestrator is late to confirm.", "state")
	watchesGauge  = describe("berth_watches", "Open watches.")
	watchLagGauge = describe("berth_watch_lag_seconds", "Age of the oldest change that a watch has yet to send.")

	waitCauses = map[model.WaitCause]string{
		model.WaitTurn: "turn", model.WaitNoNodeFits: "no_node_fits", model.WaitNominated: "nominated",
		model.WaitGated: "gated", model.WaitPaused: "paused", model.WaitUnsynced: "unsynced",
		model.WaitQuota: "quota", model.WaitGroup: "group",
	}
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"cluster"}, labels...), nil)
}

// clusterCollector reads the clusters at each scrape, so a cluster's series end when it is no longer led.
type clusterCollector struct {
	metrics *Metrics
	led     func() iter.Seq2[string, *engine.Engine]
}

// Describe says nothing, as a collector must whose constant labels are not known beforehand.
func (clusterCollector) Describe(chan<- *prometheus.Desc) {}

func (c clusterCollector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), answerTime)
	defer cancel()
	var asking sync.WaitGroup
	for name, e := range c.led() {
		asking.Go(func() {
			collectState(ctx, name, e, out)
			c.metrics.history(name).collect(out)
		})
	}
	asking.Wait()
}

func collectState(ctx context.Context, cluster string, e *engine.Engine, out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, append([]string{cluster}, labels...)...)
	}
	var counts core.Counts
	var pending map[model.WaitCause]int
	var queues []model.QueueStatus
	_, err := e.Do(ctx, engine.Work{Read: func(s *core.Scheduler) { counts, pending, queues = s.Counts(), s.PendingByCause(), s.Queues() }})
	if gauge(upGauge, number(err == nil)); err != nil {
		return
	}
	gauge(nodesGauge, float64(counts.Nodes-counts.SilentNodes), "live")
	gauge(nodesGauge, float64(counts.SilentNodes), "silent")
	for state, count := range map[model.State]int{
		model.Pending: counts.Pending, model.Assigned: counts.Assigned, model.Running: counts.Running,
		model.Evicting: counts.Evicting, model.Lost: counts.Lost,
	} {
		gauge(podsGauge, float64(count), state.String())
	}
	for cause, name := range waitCauses {
		gauge(pendingGauge, float64(pending[cause]), name)
	}
	gauge(overdueGauge, float64(counts.OverdueAssigned), model.Assigned.String())
	gauge(overdueGauge, float64(counts.OverdueEvicting), model.Evicting.String())
	collectQueues(queues, gauge)
	if feed, err := e.Feed(ctx); err == nil {
		watches, lag := feed.Log.Followers()
		gauge(watchesGauge, float64(watches))
		gauge(watchLagGauge, lag.Seconds())
	}
}
