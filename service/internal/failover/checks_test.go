//go:build etcd && unix

package failover

import (
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
)

func TestEtcdHistoriesThatBreakAPromiseAreRefused(t *testing.T) {
	written, placed := labelWritten{0, 0, label{"new", 5}}, podPlaced{0, holder{"a", 7}}
	for name, story := range map[string][]outcome{
		"a stale read":                    {written, nodeRead{0, label{}}},
		"a stale list":                    {placed, podsListed{}},
		"a lost write":                    {written, labelWritten{0, 0, label{"newer", 6}}},
		"a lost release":                  {placed, podReleased{"a"}, podRead{0, placed.holder}},
		"two pods in one slot":            {placed, podPlaced{0, holder{"b", 8}}},
		"one pod in two slots":            {placed, podPlaced{1, holder{"a", 8}}},
		"an assignment id used again":     {placed, podReleased{"a"}, podPlaced{0, holder{"b", 7}}},
		"a refusal while there is a slot": {placed, podRefused{"b"}},
	} {
		var calls []porcupine.Operation
		for i, o := range story {
			calls = append(calls, porcupine.Operation{Input: o, Call: int64(2 * i), Return: int64(2*i + 1)})
		}
		if err := linearize(state{}, calls[:len(calls)-1]); err != nil {
			t.Errorf("before %s: %v", name, err)
		}
		if linearize(state{}, calls) == nil {
			t.Errorf("%s went unnoticed", name)
		}
	}
}

func TestEtcdWatchesThatBreakAPromiseAreRefused(t *testing.T) {
	acknowledged, unanswered := podPlaced{0, holder{"a", 7}}, podPlaced{1, holder{"b", 8}}
	for name, watch := range map[string]struct {
		showed []outcome
		sound  bool
	}{
		"an unanswered write that landed":  {[]outcome{acknowledged, unanswered}, true},
		"an unanswered write that did not": {[]outcome{acknowledged}, true},
		"a gap":                            {[]outcome{unanswered}, false},
		"a repeat":                         {[]outcome{acknowledged, acknowledged}, false},
		"a write that no one asked for":    {[]outcome{acknowledged, podPlaced{2, holder{"c", 9}}}, false},
	} {
		h := newHistory(time.Now())
		h.record(0, 0, acknowledged)
		h.openPlaces[unanswered.holder.pod] = 0
		if _, err := h.settle(watch.showed); (err == nil) != watch.sound {
			t.Errorf("%s: the check returned %v", name, err)
		}
	}
}
