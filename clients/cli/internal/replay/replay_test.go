package replay

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/clients/cli/internal/files"
)

func replayText(t *testing.T, text string, options Options) (*Report, error) {
	t.Helper()
	bundle, err := files.Read([]string{"-"}, files.Options{Stdin: strings.NewReader(text)})
	if err != nil {
		t.Fatal(err)
	}
	options.Speedup, options.Progress = max(options.Speedup, 1), func(int64, int64) {}
	if options.NodeShare == 0 {
		options.NodeShare = 1
	}
	return Run(t.Context(), bundle, options)
}

func mustReplay(t *testing.T, text string, options Options) *Report {
	t.Helper()
	report, err := replayText(t, text, options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

const oneCore = "nodes: [{name: n, cpu: 1, heartbeats: true}]\npods:\n"

func TestWaitsAndEnds(t *testing.T) {
	for _, c := range []struct {
		name, text string
		speedup    float64
		want       string
	}{
		{"a pod that waits ends later", oneCore + `
- {name: a, cpu: 1, creation_time: 100, deletion_time: 200}
- {name: b, cpu: 1, creation_time: 110, deletion_time: 120}`, 1, "placed 2, unplaced 0, evictions 0, longest wait 90, end 110"},
		{"the trace's own wait is no part of the run time", oneCore + `
- {name: a, cpu: 1, creation_time: 0, scheduled_time: 70, deletion_time: 100}`, 1, "placed 1, unplaced 0, evictions 0, longest wait 0, end 30"},
		{"a speed-up moves arrivals alone", oneCore + `
- {name: a, cpu: 1, creation_time: 0, run_time: 1m}
- {name: b, cpu: 1, creation_time: 100s, run_time: 1m}`, 10, "placed 2, unplaced 0, evictions 0, longest wait 50, end 120"},
		{"dates, and replicas", oneCore + `
- {name: a, cpu: 1, replicas: 3, creation_time: 2026-01-01T01:00:00+01:00, deletion_time: 2026-01-01T00:00:05Z}`, 1, "placed 3, unplaced 0, evictions 0, longest wait 10, end 15"},
		{"an evicted pod keeps what it has done", oneCore + `
- {name: low, cpu: 1, creation_time: 0, run_time: 100}
- {name: high, cpu: 1, priority: 1, creation_time: 40, run_time: 500}`, 1, "placed 2, unplaced 0, evictions 1, longest wait 500, end 600"},
		{"a deadline passes between events", oneCore + `
- {name: a, cpu: 1, node: n, run_time: 100}
- {name: b, cpu: 1, creation_time: 0, run_time: 5, wait_deadline: 99s}`, 1, "placed 0, unplaced 1, evictions 0, longest wait 0, end 100"},
		{"a queue reclaims once the borrower has had its time", "queues: [{name: q, guarantee: {cpu: 1}}]\n" + oneCore + `
- {name: a, cpu: 1, creation_time: 0, run_time: 1000}
- {name: b, cpu: 1, queue: q, creation_time: 10, run_time: 20}`, 1, "placed 2, unplaced 0, evictions 1, longest wait 50, end 1020"},
		{"a group waits for its last member", oneCore + `
- {name: a, cpu: 500m, group: g, creation_time: 0, run_time: 10}
- {name: b, cpu: 500m, group: g, creation_time: 30, run_time: 10}`, 1, "placed 2, unplaced 0, evictions 0, longest wait 30, end 40"},
		{"a pod that a taint keeps evicting is given up", `
nodes: [{name: n, cpu: 1, taints: ["k:NoExecute"]}]
pods: [{name: a, cpu: 1, creation_time: 0, tolerations: ["k:NoExecute:1s"]}]`, 1, "placed 1, unplaced 0, evictions 100, longest wait 99, end 199"},
	} {
		o := mustReplay(t, c.text, Options{Speedup: c.speedup}).Profiles[0]
		got := fmt.Sprintf("placed %d, unplaced %d, evictions %d, longest wait %v, end %v", o.Waits.Placed, o.Waits.Unplaced, o.Evictions, o.Waits.Max, o.Seconds)
		if got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

// Spread leaves half of each GPU free for 100 seconds, which is of no use to one pod in three.
func TestProfilesAreMeasuredOverTheSameTime(t *testing.T) {
	report := mustReplay(t, `
nodes: [{name: n, replicas: 2, cpu: 4, memory: 4Gi, gpu: 1}]
pods:
- {name: half, replicas: 2, cpu: 1, gpu: 0.5, creation_time: 0, run_time: 100}
- {name: whole, cpu: 1, gpu: 1, creation_time: 50, run_time: 100}`, Options{Profiles: []string{"spread", "pack"}})
	for i, want := range []string{"spread: gpu 0.5, fragmented 0.166667, pending 0.5, waits 0 and 50", "pack: gpu 0.75, fragmented 0, pending 0, waits 0 and 0"} {
		o := report.Profiles[i]
		got := fmt.Sprintf("%s: gpu %v, fragmented %v, pending %v, waits %v and %v",
			o.Profile, o.Allocation[2].Mean, o.Fragmentation.Mean, o.Pending.Mean, o.BySize[0].Max, o.BySize[1].Max)
		if got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}

func TestAStragglerDoesNotStretchTheCharts(t *testing.T) {
	report := mustReplay(t, oneCore+`
- {name: quick, replicas: 199, cpu: 1, run_time: 1}
- {name: slow, cpu: 1, run_time: 1000h}
- {name: straggler, cpu: 1, run_time: 1}`, Options{})
	if report.Seconds != 198 {
		t.Errorf("the charts cover %v seconds, want 198", report.Seconds)
	}
}

func TestKeptNodesHaveEachSizeInProportion(t *testing.T) {
	report := mustReplay(t, `
nodes: [{name: small, replicas: 30, cpu: 1}, {name: large, replicas: 10, cpu: 100}]
pods: [{name: a, run_time: 1}]`, Options{NodeShare: 0.1})
	if cores := report.Profiles[0].Allocation[0].Total; report.Nodes != 4 || cores != 103 {
		t.Errorf("%d nodes with %v cores, want 4 with 103", report.Nodes, cores)
	}
}

func TestBadTimesAreRefused(t *testing.T) {
	for fields, want := range map[string]string{
		"cpu: 1":                             "nothing to replay",
		"creation_time: 01/02/2024":          `:3: pod "a": creation_time: "01/02/2024" is not a time`,
		"creation_time: 1767225600000":       "over 100 years",
		"run_time: -5m":                      "negative",
		"run_time: soon":                     "not a length of time",
		"run_time: 1, deletion_time: 2":      "keep one of the two",
		"creation_time: 5, deletion_time: 2": "before the pod was created",
		"creation_time: 5, deletion_time: 2026-01-01T00:00:00Z": "all times as dates",
		"deletion_time: 2026-01-01T00:00:00Z":                   "no pending pod has a creation_time",
	} {
		if _, err := replayText(t, oneCore+"- {name: a, "+fields+"}", Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", fields, err, want)
		}
	}
}

func TestThePageShowsNamesAsText(t *testing.T) {
	report := mustReplay(t, oneCore+"- {name: a, cpu: 1, run_time: 1}", Options{})
	const name = `"><script>`
	o := &report.Profiles[0]
	report.Resource, o.Profile, o.Allocation[0].Resource, o.BySize[0].Name = name, name, name, name
	var page strings.Builder
	if err := report.WritePage(&page); err != nil {
		t.Fatal(err)
	}
	for _, unwanted := range []string{"<script", "NaN", "ZgotmplZ", "http:", "https:"} {
		if strings.Contains(page.String(), unwanted) {
			t.Errorf("the page holds %s", unwanted)
		}
	}
	if !strings.Contains(page.String(), "&lt;script&gt;") {
		t.Error("the page lacks the name")
	}
}
