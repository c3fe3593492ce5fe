package faultsim

import (
	"maps"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/service/internal/watch"
)

// A watcher mirrors the pods that a filter picks. A real stream is ordered, and resumes from its cursor
// when it breaks. Here the watcher keeps asking from its cursor, and drops the answers that do not follow on.
type watcher struct {
	*world
	filter watch.Filter
	pods   map[string]*model.Pod
	// revision is zero until there has been a snapshot.
	revision int64
	stopped  bool
	onChange func()
}

func newWatcher(w *world, filter watch.Filter, interval time.Duration, onChange func()) *watcher {
	v := &watcher{world: w, filter: filter, onChange: onChange}
	var poll func()
	poll = func() {
		if from := v.revision; !v.stopped {
			w.network.send(func() { v.serve(from) })
			w.after(w.upTo(2*interval), poll)
		}
	}
	poll()
	return v
}

// serve is the server's half.
func (v *watcher) serve(from int64) {
	durable := v.server.books
	if v.server.scheduler == nil || from == durable.head.Revision {
		return
	}
	follower := v.server.log.Follow(v.filter.Node)
	defer follower.Leave()
	entries, resumed := follower.Read(from, nil)
	v.network.send(func() {
		if v.stopped || v.revision != from {
			return
		}
		if resumed {
			v.follow(entries, durable)
		} else {
			if from != 0 {
				v.note("watch reset", "")
			}
			v.pods = v.picked(durable)
		}
		v.revision = durable.head.Revision
		v.onChange()
	})
}

func (v *watcher) follow(entries []*watch.Entry, durable *books) {
	for _, entry := range entries {
		for change := range entry.PodsOn(v.filter.Node) {
			switch pod := change.After; v.filter.Effect(change) {
			case watch.Updated:
				v.pods[pod.Name] = pod
			case watch.Removed:
				delete(v.pods, pod.Name)
			case watch.MovedAway:
				v.events["watched pod moved away"]++
				delete(v.pods, pod.Name)
			case watch.NoLongerMatches:
				v.events["watched pod no longer matches"]++
				delete(v.pods, pod.Name)
			}
		}
	}
	if !maps.Equal(v.pods, v.picked(durable)) {
		v.failf("the mirror of %+v is not the durable state at revision %d", v.filter, durable.head.Revision)
	}
}

func (v *watcher) picked(from *books) map[string]*model.Pod {
	pods := maps.Clone(from.pods)
	maps.DeleteFunc(pods, func(_ string, pod *model.Pod) bool { return !v.filter.Matches(pod) })
	return pods
}
