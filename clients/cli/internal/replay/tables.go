package replay

import (
	"fmt"
	"math"
	"strconv"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
)

// A Section is one table of a report, for a terminal and for the page alike.
type Section struct {
	Title string
	Table display.Table
}

// Sections returns the tables. The comparison of the profiles is the last.
func (r *Report) Sections() []Section {
	sections := []Section{{"Waits by size", r.waitTable("SIZE", func(o *Outcome) []Waits { return o.BySize })}}
	if len(r.Profiles[0].ByQueue) > 1 {
		sections = append(sections, Section{"Waits by queue", r.waitTable("QUEUE", func(o *Outcome) []Waits { return o.ByQueue })})
	}
	overall := display.Table{append([]string{"PROFILE", "EVICTIONS"}, waitTitles...)}
	for _, o := range r.Profiles {
		overall.Add(append([]string{o.Profile, display.Number(o.Evictions)}, o.Waits.cells()...)...)
	}
	return append(sections, Section{"Use over time", r.useTable()}, Section{"Waits", overall})
}

// Summary says in a sentence what was replayed.
func (r *Report) Summary() string {
	pace := ""
	if r.Speedup != 1 {
		pace = ", arriving " + strconv.FormatFloat(r.Speedup, 'f', -1, 64) + " times as fast,"
	}
	return fmt.Sprintf("Replayed %s%s on %s over %s.", display.Count(r.Pods, "pod"), pace, display.Count(r.Nodes, "node"), length(r.Seconds))
}

var waitTitles = []string{"PLACED", "UNPLACED", "WAITED", "MEAN", "P50", "P90", "P99", "MAX"}

func (w Waits) cells() []string {
	cells := []string{display.Number(w.Placed), display.Number(w.Unplaced), display.Number(w.Waited)}
	for _, seconds := range []float64{w.Mean, w.P50, w.P90, w.P99, w.Max} {
		if w.Placed == 0 {
			cells = append(cells, "-")
		} else {
			cells = append(cells, length(seconds))
		}
	}
	return cells
}

// waitTable puts the profiles next to each other. They had the same pods, and so have the same cohorts.
func (r *Report) waitTable(title string, of func(*Outcome) []Waits) display.Table {
	table := display.Table{append([]string{title, "PROFILE"}, waitTitles...)}
	for row := range of(&r.Profiles[0]) {
		for i := range r.Profiles {
			waits := of(&r.Profiles[i])[row]
			table.Add(append([]string{waits.Name, r.Profiles[i].Profile}, waits.cells()...)...)
		}
	}
	return table
}

// A measure is one thing that was followed over time.
type measure struct {
	name  string
	of    func(*Outcome) Series
	share bool
}

func (m measure) format(value float64) string {
	if m.share {
		return fmt.Sprintf("%.1f%%", 100*value)
	}
	return amount(value)
}

func (r *Report) measures() (measures []measure) {
	for i, a := range r.Profiles[0].Allocation {
		measures = append(measures, measure{a.Resource + " allocated", func(o *Outcome) Series { return o.Allocation[i].Series }, true})
	}
	return append(measures,
		measure{r.Resource + " fragmented", func(o *Outcome) Series { return o.Fragmentation }, true},
		measure{"pods pending", func(o *Outcome) Series { return o.Pending }, false})
}

// useTable has each measure's mean over the whole time, its peak, and its mean in each fifth.
func (r *Report) useTable() display.Table {
	const parts, points = 5, timelinePoints / 5
	table := display.Table{{"MEASURE", "PROFILE", "MEAN", "PEAK"}}
	for part := range parts {
		table[0] = append(table[0], "TO "+length(r.Seconds*float64(part+1)/parts))
	}
	for _, m := range r.measures() {
		for i := range r.Profiles {
			series := m.of(&r.Profiles[i])
			row := []string{m.name, r.Profiles[i].Profile, m.format(series.Mean), m.format(series.Peak)}
			for part := range parts {
				var sum float64
				for _, point := range series.Points[part*points:][:points] {
					sum += point
				}
				row = append(row, m.format(sum/points))
			}
			table.Add(row...)
		}
	}
	return table
}

func amount(x float64) string { return strconv.FormatFloat(math.Round(x*10)/10, 'f', -1, 64) }

var timeUnits = []struct {
	suffix  string
	seconds float64
}{{"d", 86400}, {"h", 3600}, {"m", 60}, {"s", 1}}

// unitFor returns the largest unit of which there are two or more in so many seconds.
func unitFor(seconds float64) (suffix string, size float64) {
	for _, unit := range timeUnits {
		if seconds >= 2*unit.seconds {
			return unit.suffix, unit.seconds
		}
	}
	return "s", 1
}

func length(seconds float64) string {
	suffix, size := unitFor(seconds)
	return amount(seconds/size) + suffix
}
