package replay

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

//go:embed page.html
var pageText string

// MaxProfiles is how many lines the page can tell apart.
const MaxProfiles = 6

// The plot's place in a chart's 480 by 230 picture.
const (
	plotLeft, plotRight = 52, 464
	plotTop, plotBottom = 12, 200
)

type chart struct {
	Title  string
	X, Y   []tick
	Curves []string // the points of each profile's line
}

type tick struct {
	At    float64
	Label string
}

// WritePage writes the report as one HTML page that needs nothing else.
func (r *Report) WritePage(w io.Writer) error {
	page, err := template.New("page").Parse(pageText)
	if err != nil {
		return err
	}
	sections := r.Sections()
	last := len(sections) - 1
	return page.Execute(w, map[string]any{"Report": r, "Overall": sections[last], "Details": sections[:last], "Charts": r.charts()})
}

func (r *Report) charts() (charts []chart) {
	timeAxis := secondsAxis(r.Seconds)
	timeAxis.end = r.Seconds
	for _, m := range r.measures() {
		var lines [][]float64
		var highest float64
		for i := range r.Profiles {
			points := m.of(&r.Profiles[i]).Points
			lines, highest = append(lines, points), max(highest, slices.Max(points))
		}
		values := newAxis(highest, 1, "")
		if m.share {
			values = newAxis(highest, 0.01, "%")
		}
		charts = append(charts, draw(m.name, timeAxis, values, lines))
	}
	return append(charts, r.waitChart())
}

func (r *Report) waitChart() chart {
	var lines [][]float64
	var longestWait float64
	for _, o := range r.Profiles {
		line := []float64{percentile(o.waits, 1)}
		for percent := 1; percent <= 100; percent++ {
			line = append(line, percentile(o.waits, percent))
		}
		lines, longestWait = append(lines, line), max(longestWait, o.Waits.Max)
	}
	return draw("wait, by percentile of pods", newAxis(100, 1, "%"), secondsAxis(longestWait), lines)
}

// draw spreads each line's points evenly along x.
func draw(title string, x, y axis, lines [][]float64) chart {
	c := chart{Title: title, X: x.ticks(plotLeft, plotRight), Y: y.ticks(plotBottom, plotTop)}
	for _, line := range lines {
		var points strings.Builder
		for i, value := range line {
			fmt.Fprintf(&points, "%v,%v ", between(plotLeft, plotRight, float64(i)/float64(len(line)-1)), between(plotBottom, plotTop, value/y.end))
		}
		c.Curves = append(c.Curves, points.String())
	}
	return c
}

func between(from, to, share float64) float64 { return math.Round(10*(from+(to-from)*share)) / 10 }

// An axis runs from zero to its end, with a tick at every step. Its labels count in its unit.
type axis struct {
	end, step, unit float64
	suffix          string
}

// newAxis returns one with at most five round steps that reaches the highest value.
func newAxis(highest, unit float64, suffix string) axis {
	if highest == 0 {
		highest = unit
	}
	power := math.Pow(10, math.Floor(math.Log10(highest/unit/5))) * unit
	factors := []float64{1, 2, 5, 10, 20}
	step := power * factors[slices.IndexFunc(factors, func(factor float64) bool { return 5*factor*power >= highest })]
	return axis{math.Ceil(highest/step-1e-9) * step, step, unit, suffix}
}

func secondsAxis(highest float64) axis {
	suffix, size := unitFor(highest)
	return newAxis(highest, size, suffix)
}

func (a axis) ticks(from, to float64) (ticks []tick) {
	for value := 0.0; value <= a.end*(1+1e-9); value += a.step {
		ticks = append(ticks, tick{between(from, to, value/a.end), strconv.FormatFloat(value/a.unit, 'g', 6, 64) + a.suffix})
	}
	return ticks
}
