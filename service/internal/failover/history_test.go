//go:build etcd && unix

package failover

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"
)

// A history is what the clients of one cluster have asked and been told. Its times count from origin.
type history struct {
	origin time.Time

	mu sync.Mutex
	// Labels and pods have no bearing on each other, so their calls are checked apart.
	nodeCalls, podCalls []porcupine.Operation
	// These writes got no answer. They are known by the label's value, or the pod's name.
	openLabels map[string]openLabel
	openPlaces map[string]time.Duration
	unanswered int

	// These are when the latest acknowledged ones began.
	lastLabel [replicaCount]time.Duration
	lastPlace time.Duration
}

type openLabel struct {
	began    time.Duration
	expected int64
}

func newHistory(origin time.Time) *history {
	return &history{origin: origin, openLabels: map[string]openLabel{}, openPlaces: map[string]time.Duration{}}
}

func (h *history) now() time.Duration { return time.Since(h.origin) }

func (h *history) edit(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
}

// record notes a call that has just been answered.
func (h *history) record(replica int, began time.Duration, o outcome) {
	call := porcupine.Operation{Input: o, Call: int64(began), Return: int64(h.now())}
	h.mu.Lock()
	defer h.mu.Unlock()
	switch o.(type) {
	case labelWritten:
		h.nodeCalls, h.lastLabel[replica] = append(h.nodeCalls, call), max(h.lastLabel[replica], began)
	case labelRefused, nodeRead, nodesListed:
		h.nodeCalls = append(h.nodeCalls, call)
	case podPlaced:
		h.podCalls, h.lastPlace = append(h.podCalls, call), max(h.lastPlace, began)
	default:
		h.podCalls = append(h.podCalls, call)
	}
}

// wroteSince reports whether a replica has acknowledged a write that began after some time.
func (h *history) wroteSince(since time.Duration, replica int) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.lastLabel[replica] > since
}

func (h *history) placedSince(since time.Duration) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.lastPlace > since
}

// settle holds the history against the writes that the watches showed, and returns how many of those
// had gone unanswered. Each of them joins the history as a call that never returns, since it may have
// taken effect at any time. The other unanswered writes are left out: if a read saw one, the watch
// has a gap, and the check fails as it should.
func (h *history) settle(watched []outcome) (late int, err error) {
	acknowledged := map[outcome]bool{}
	for _, call := range slices.Concat(h.nodeCalls, h.podCalls) {
		switch o := call.Input.(type) {
		case labelWritten, podPlaced:
			acknowledged[o.(outcome)] = true
		}
	}
	for _, o := range watched {
		if acknowledged[o] {
			delete(acknowledged, o)
		} else if h.admit(o) {
			late++
		} else {
			return late, fmt.Errorf("the watch showed %T%+[1]v, which was refused, never asked for, or shown before", o)
		}
	}
	for o := range acknowledged {
		return late, fmt.Errorf("the watch never showed %d acknowledged writes, such as %T%+[2]v", len(acknowledged), o)
	}
	return late, nil
}

// admit adds a write to the history, if it is one that went unanswered.
func (h *history) admit(o outcome) bool {
	switch made := o.(type) {
	case labelWritten:
		if open, ok := h.openLabels[made.label.value]; ok && open.expected == made.expected {
			delete(h.openLabels, made.label.value)
			h.nodeCalls = append(h.nodeCalls, porcupine.Operation{Input: o, Call: int64(open.began), Return: math.MaxInt64})
			return true
		}
	case podPlaced:
		if began, ok := h.openPlaces[made.holder.pod]; ok {
			delete(h.openPlaces, made.holder.pod)
			h.podCalls = append(h.podCalls, porcupine.Operation{Input: o, Call: int64(began), Return: math.MaxInt64})
			return true
		}
	}
	return false
}
