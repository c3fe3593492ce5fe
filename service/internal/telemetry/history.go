package telemetry

import (
	"maps"
	"time"
	"weak"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

var evictionReasons = map[model.EvictionReason]string{
	model.Preempted: "preempted", model.Replaced: "replaced", model.Drained: "drained", model.Tainted: "tainted",
	model.NodeSilent: "node_silent", model.NodePressure: "node_pressure", model.Stray: "stray",
	model.Reclaimed: "reclaimed", model.GroupBroke: "group_broken", model.DeviceUnhealthy: "device_unhealthy", model.Moved: "moved",
}

// A history is what has happened in a cluster since this process began to lead it.
type history struct {
	waits, commits prometheus.Histogram
	evictions      map[model.EvictionReason]prometheus.Counter
}

func newHistory(cluster string) *history {
	labels := prometheus.Labels{"cluster": cluster}
	h := &history{
		waits: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "berth_pod_wait_seconds", Help: "Time from a pod's submission, or its last stop, to its assignment.",
			ConstLabels: labels, Buckets: []float64{.001, .01, .1, .5, 1, 5, 15, 60, 300, 1800, 7200},
		}),
		commits: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "berth_commit_seconds", Help: "Time taken to make a group of revisions durable.",
			ConstLabels: labels, Buckets: []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, 1, 5},
		}),
		evictions: map[model.EvictionReason]prometheus.Counter{},
	}
	for reason, name := range evictionReasons {
		h.evictions[reason] = prometheus.NewCounter(prometheus.CounterOpts{
			Name: "berth_evictions_total", Help: "Pods that were asked to stop.",
			ConstLabels: prometheus.Labels{"cluster": cluster, "reason": name},
		})
	}
	return h
}

// Observer returns a cluster's engine.Config.Observe.
func (m *Metrics) Observer(cluster string) func([]*core.Changes, time.Duration) {
	return m.history(cluster).observe
}

func (m *Metrics) history(cluster string) *history {
	m.mu.Lock()
	defer m.mu.Unlock()
	h := m.histories[cluster].Value()
	if h == nil {
		maps.DeleteFunc(m.histories, func(_ string, other weak.Pointer[history]) bool { return other.Value() == nil })
		h = newHistory(cluster)
		m.histories[cluster] = weak.Make(h)
	}
	return h
}

// observe runs on the committer. It takes no lock and allocates nothing.
func (h *history) observe(revisions []*core.Changes, took time.Duration) {
	h.commits.Observe(took.Seconds())
	for _, revision := range revisions {
		for _, change := range revision.Pods {
			before, after := change.Before, change.After
			switch {
			case change.Removal != 0:
			case after.Eviction != nil:
				if before == nil || before.Eviction == nil || before.Eviction.ID != after.Eviction.ID {
					h.evictions[after.Eviction.Reason].Inc()
				}
			// With auto_confirm a decision makes a pod run at once. An adopted one is told by being confirmed.
			case after.State != model.Pending && !after.Confirmed && (before == nil || before.Assignment != after.Assignment):
				h.waits.Observe(max(0, time.Duration(after.AssignedAt-after.WaitingSince).Seconds()))
			}
		}
	}
}

func (h *history) collect(out chan<- prometheus.Metric) {
	out <- h.waits
	out <- h.commits
	for _, counter := range h.evictions {
		out <- counter
	}
}
