package faultsim

import (
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// maxDelay is well within the time for which berth remembers released uids, as retries must be.
const maxDelay = 3 * time.Minute

// The network carries every message between berth and its callers.
type network struct {
	*world
	// These are in percent.
	loss, repeats, delays int
	downUntil             model.Time
	sent, newestDelivered int
}

func newNetwork(w *world) *network {
	n := &network{world: w, loss: pick(w, 2, 10, 25), repeats: pick(w, 2, 10, 25), delays: pick(w, 2, 10, 25)}
	w.disturb(10*time.Minute, func() {
		w.note("network down", "")
		n.downUntil = w.now.Add(w.upTo(90 * time.Second))
	})
	return n
}

// send delivers a message any number of times, none included.
func (n *network) send(deliver func()) {
	if n.now < n.downUntil || n.mishap(n.loss) {
		n.events["message lost"]++
		return
	}
	n.sent++
	n.carry(n.sent, deliver)
	for n.mishap(n.repeats) {
		n.events["message repeated"]++
		n.carry(n.sent, deliver)
	}
}

func (n *network) carry(number int, deliver func()) {
	latency := 20 * time.Millisecond
	if n.mishap(n.delays) {
		n.events["message delayed"]++
		latency = pick(n.world, time.Second, 10*time.Second, 30*time.Second, maxDelay)
	}
	n.after(n.upTo(latency), func() {
		if number < n.newestDelivered {
			n.events["message overtaken"]++
		}
		n.newestDelivered = max(n.newestDelivered, number)
		deliver()
	})
}

// call sends berth a command. Each copy that arrives is applied, and answered once what it saw is durable.
func call[R any](w *world, apply func(*round) R, hear func(result R, revision int64)) {
	w.network.send(func() {
		w.server.receive(func(r *round) {
			if result := apply(r); hear != nil {
				r.answers = append(r.answers, func() { w.network.send(func() { hear(result, r.revision) }) })
			}
		})
	})
}
