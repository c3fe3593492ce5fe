package replay

import (
	"math"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	"github.com/berth-scheduler/berth/internal/core"
)

const (
	// maxResources is how many resources are followed over time.
	maxResources = 8
	// timelinePoints is into how many equal parts the time is cut.
	timelinePoints = 200
)

// A gauge keeps a record of how full the cluster is. It looks again only at the nodes that changed.
type gauge struct {
	scheduler *core.Scheduler
	workload  *workload
	resources view.Allocations
	mainTotal float64

	// Each node's part of the sums: an amount for each of the resources, and then the stranded amount.
	parts   map[string][]float64
	sums    []float64
	touched []string

	allocation             []curve
	fragmentation, pending curve
}

func newGauge(scheduler *core.Scheduler, w *workload, nodes []string) *gauge {
	var tally view.Tally
	for _, name := range nodes {
		tally.Add(&scheduler.Node(name).NodeSpec, scheduler.Usage(name))
	}
	g := &gauge{scheduler: scheduler, workload: w, parts: map[string][]float64{}, touched: slices.Clone(nodes)}
	for _, resource := range tally.Allocations() {
		if resource.Resource == w.resource && resource.Device == w.device {
			g.mainTotal = resource.Total
		}
		if resource.Total > 0 && len(g.resources) < maxResources {
			g.resources = append(g.resources, resource)
		}
	}
	g.sums, g.allocation = make([]float64, len(g.resources)+1), make([]curve, len(g.resources))
	return g
}

// touch says that a node's pods may have changed.
func (g *gauge) touch(node string) {
	if g.scheduler.Node(node) != nil {
		g.touched = append(g.touched, node)
	}
}

func (g *gauge) read(now time.Duration) {
	slices.Sort(g.touched)
	for _, name := range slices.Compact(g.touched) {
		part := g.measure(name)
		for i, was := range g.parts[name] {
			g.sums[i] -= was
		}
		for i, amount := range part {
			g.sums[i] += amount
		}
		g.parts[name] = part
	}
	g.touched = g.touched[:0]

	for i, resource := range g.resources {
		g.allocation[i].set(now, g.sums[i]/resource.Total)
	}
	if g.mainTotal > 0 {
		g.fragmentation.set(now, g.sums[len(g.resources)]/g.mainTotal)
	}
	g.pending.set(now, float64(g.scheduler.Counts().Pending))
}

func (g *gauge) measure(name string) []float64 {
	node, usage := &g.scheduler.Node(name).NodeSpec, g.scheduler.Usage(name)
	var tally view.Tally
	tally.Add(node, usage)
	part := make([]float64, len(g.resources), len(g.resources)+1)
	for _, held := range tally.Allocations() {
		if i := slices.IndexFunc(g.resources, func(r view.Allocation) bool { return r.Resource == held.Resource && r.Device == held.Device }); i >= 0 {
			part[i] = held.Used
		}
	}
	return append(part, g.workload.stranded(node, usage))
}

// A curve is a value that stays as it is from each step to the next.
type curve []step

type step struct {
	at    time.Duration
	value float64
}

func (c *curve) set(now time.Duration, value float64) {
	last := len(*c) - 1
	switch {
	case last >= 0 && (*c)[last].at == now:
		(*c)[last].value = value
	case last < 0 || (*c)[last].value != value:
		*c = append(*c, step{now, value})
	}
}

// over sums up the curve from the start to the end of a window.
func (c curve) over(window time.Duration) Series {
	series, width := Series{Points: make([]float64, timelinePoints)}, window.Seconds()/timelinePoints
	for i, s := range c {
		if s.at > window {
			break
		}
		series.Peak = max(series.Peak, rounded(s.value))
		from, to := s.at.Seconds()/width, float64(timelinePoints)
		if i+1 < len(c) {
			to = min(to, c[i+1].at.Seconds()/width)
		}
		for point := math.Floor(from); point < to; point++ {
			series.Points[int(point)] += s.value * (min(to, point+1) - max(from, point))
		}
	}
	for i, point := range series.Points {
		series.Mean += point / timelinePoints
		series.Points[i] = rounded(point)
	}
	series.Mean = rounded(series.Mean)
	return series
}

// rounded hides the error that adding and subtracting leaves.
func rounded(x float64) float64 { return max(math.Round(x*1e6)/1e6, 0) }
