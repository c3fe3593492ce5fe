package telemetry

import (
	"cmp"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// These bound a cluster's series.
const (
	maxQueues         = 200
	maxQueueResources = 8
)

var (
	queuesGauge         = describe("berth_queues", "Queues, of which those with the most pods have series of their own.")
	queuePodsGauge      = describe("berth_queue_pods", "A queue's pods, by whether they have a node.", "queue", "state")
	queueShareGauge     = describe("berth_queue_share", "The largest fraction of any of the cluster's resources that a queue holds.", "queue")
	queueFairShareGauge = describe("berth_queue_fair_share", "The fraction that a queue is due.", "queue")
	queueUsedGauge      = describe("berth_queue_used", "What a queue's placed pods hold, in cores, bytes or units.", "queue", "resource")
	queueBacklogGauge   = describe("berth_queue_backlog", "What a queue's pending pods ask for.", "queue", "resource")
	queueGuaranteeGauge = describe("berth_queue_guarantee", "What a queue can always have.", "queue", "resource")
	queueLimitGauge     = describe("berth_queue_limit", "The most that a queue may hold.", "queue", "resource")
)

type gaugeWriter func(desc *prometheus.Desc, value float64, labels ...string)

func collectQueues(queues []model.QueueStatus, gauge gaugeWriter) {
	gauge(queuesGauge, float64(len(queues)))
	slices.SortStableFunc(queues, func(a, b model.QueueStatus) int {
		return cmp.Compare(b.PlacedPods+b.PendingPods, a.PlacedPods+a.PendingPods)
	})
	for _, q := range queues[:min(len(queues), maxQueues)] {
		gauge(queuePodsGauge, float64(q.PlacedPods), q.Name, "placed")
		gauge(queuePodsGauge, float64(q.PendingPods), q.Name, "pending")
		gauge(queueShareGauge, q.Share, q.Name)
		gauge(queueFairShareGauge, q.FairShare, q.Name)
		for _, resource := range resourcesOf(q.Queue) {
			used, backlog := totalOf(q.Used, resource), totalOf(q.Backlog, resource)
			if resource == model.Pods {
				used, backlog = float64(q.PlacedPods), float64(q.PendingPods)
			}
			gauge(queueUsedGauge, used, q.Name, resource)
			gauge(queueBacklogGauge, backlog, q.Name, resource)
			if amount, set := q.Guarantee.Get(resource); set {
				gauge(queueGuaranteeGauge, inUnits(resource, amount), q.Name, resource)
			}
			if amount, set := q.Limit.Get(resource); set {
				gauge(queueLimitGauge, inUnits(resource, amount), q.Name, resource)
			}
		}
	}
}

// resourcesOf adds to the usual ones only those that were set for the queue, since a pod can name any.
func resourcesOf(q *model.Queue) []string {
	names := []string{model.CPU, model.Memory, model.GPU}
	for _, set := range slices.Concat(q.Guarantee, q.Limit) {
		if len(names) < maxQueueResources && !slices.Contains(names, set.Name) {
			names = append(names, set.Name)
		}
	}
	return names
}

func totalOf(totals []model.Total, resource string) float64 {
	for _, total := range totals {
		if total.Name == resource {
			return inUnits(resource, total.Amount) + float64(total.Thousandths)/model.WholeDevice
		}
	}
	return 0
}

func inUnits(resource string, amount int64) float64 {
	if resource == model.CPU {
		return float64(amount) / 1000
	}
	return float64(amount)
}
