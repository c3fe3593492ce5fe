package replay

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Report is what a replay measured. Its JSON keys are a promise to scripts.
type Report struct {
	Pods    int     `json:"pods"`
	Nodes   int     `json:"nodes"`
	Speedup float64 `json:"speedup"`
	// Endless counts the pending pods that have no end.
	Endless int `json:"endless"`
	// Resource is the one that sizes and fragmentation are measured in.
	Resource string `json:"resource"`
	// Seconds is the time that every Series covers: until, under all profiles, all pods have come and 99% of waits have ended.
	Seconds  float64   `json:"seconds"`
	Profiles []Outcome `json:"profiles"`
}

// Outcome is how one profile did.
type Outcome struct {
	Profile   string `json:"profile"`
	Evictions int    `json:"evictions"`
	// Seconds is when the last thing happened.
	Seconds    float64      `json:"seconds"`
	Waits      Waits        `json:"waits"`
	BySize     []Waits      `json:"waitsBySize"`
	ByQueue    []Waits      `json:"waitsByQueue"`
	Allocation []Allocation `json:"allocation"`
	// Fragmentation is a share of all that the nodes have of the report's resource.
	Fragmentation Series         `json:"fragmentation"`
	Pending       Series         `json:"pending"`
	Unplaced      []view.Waiting `json:"unplaced"`

	waits []float64 // sorted
}

// Waits is how long some pods were pending, in seconds. The times are of those that were placed.
type Waits struct {
	Name     string  `json:"name,omitempty"`
	Placed   int     `json:"placed"`
	Unplaced int     `json:"unplaced"`
	Waited   int     `json:"waited"`
	Mean     float64 `json:"mean"`
	P50      float64 `json:"p50"`
	P90      float64 `json:"p90"`
	P99      float64 `json:"p99"`
	Max      float64 `json:"max"`
}

// Allocation is the share of one resource that pods held.
type Allocation struct {
	Resource string  `json:"resource"`
	Total    float64 `json:"total"`
	Series
}

// Series is a value over time. Each point is its mean over an equal part of the time.
type Series struct {
	Mean   float64   `json:"mean"`
	Peak   float64   `json:"peak"`
	Points []float64 `json:"points"`
}

func (p *player) outcome(window time.Duration) Outcome {
	g := p.gauge
	o := Outcome{
		Profile: p.scheduler.Settings().Profile, Seconds: p.now.Seconds(), Allocation: []Allocation{}, Unplaced: []view.Waiting{},
		Fragmentation: g.fragmentation.over(window), Pending: g.pending.over(window),
	}
	for i, resource := range g.resources {
		o.Allocation = append(o.Allocation, Allocation{resource.Resource, resource.Total, g.allocation[i].over(window)})
	}
	var all cohort
	sizes, queues := cohorts{}, cohorts{}
	for i := range p.lives {
		l := &p.lives[i]
		if o.Evictions += l.evictions; l.pod.State != model.Pending {
			continue
		}
		all.add(l)
		sizes.named(g.workload.sizeClass(l.pod.Spec)).add(l)
		queues.named(cmp.Or(l.pod.Spec.Queue, model.DefaultQueue), 0).add(l)
		if !l.placed {
			reason := cmp.Or(l.dropped, p.scheduler.WhyPending(l.pod.Key).Reason)
			o.Unplaced = append(o.Unplaced, view.Waiting{Pod: l.pod.String(), Reason: reason})
		}
	}
	o.Waits, o.BySize, o.ByQueue, o.waits = all.summary(), sizes.summaries(), queues.summaries(), all.waits
	return o
}

// A cohort gathers the waits of pods that have something in common.
type cohort struct {
	name     string
	rank     float64
	waits    []float64
	unplaced int
}

func (c *cohort) add(l *life) {
	if l.placed {
		c.waits = append(c.waits, l.waited.Seconds())
	} else {
		c.unplaced++
	}
}

func (c *cohort) summary() Waits {
	slices.Sort(c.waits)
	w := Waits{Name: c.name, Placed: len(c.waits), Unplaced: c.unplaced}
	for _, wait := range c.waits {
		if w.Mean += wait / float64(len(c.waits)); wait > 0 {
			w.Waited++
		}
	}
	w.Mean, w.P50, w.P90 = rounded(w.Mean), percentile(c.waits, 50), percentile(c.waits, 90)
	w.P99, w.Max = percentile(c.waits, 99), percentile(c.waits, 100)
	return w
}

// percentile returns the least value that so many percent of the values do not exceed.
func percentile[T float64 | time.Duration](sorted []T, percent int) T {
	if len(sorted) == 0 {
		return 0
	}
	return sorted[(len(sorted)*percent+99)/100-1]
}

type cohorts map[string]*cohort

func (all cohorts) named(name string, rank float64) *cohort {
	if all[name] == nil {
		all[name] = &cohort{name: name, rank: rank}
	}
	return all[name]
}

func (all cohorts) summaries() []Waits {
	summaries := []Waits{}
	inOrder := func(a, b *cohort) int { return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.name, b.name)) }
	for _, c := range slices.SortedFunc(maps.Values(all), inOrder) {
		summaries = append(summaries, c.summary())
	}
	return summaries
}
