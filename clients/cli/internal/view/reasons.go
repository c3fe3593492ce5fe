package view

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
)

// Waiting is a pending pod.
type Waiting struct {
	Pod    string `json:"pod"`
	Reason string `json:"reason"`
}

// Adopted is a pod that was said to run on a node.
type Adopted struct {
	Pod  string `json:"pod"`
	Node string `json:"node"`
}

// PrintReasons writes pending pods grouped by reason, the commonest first: at most so many reasons,
// and so many names for each.
func PrintReasons(out display.Printer, pods []Waiting, maxReasons, maxNames int) {
	var reasons []string
	names := map[string][]string{}
	for _, pod := range pods {
		if names[pod.Reason] == nil {
			reasons = append(reasons, pod.Reason)
		}
		names[pod.Reason] = append(names[pod.Reason], pod.Pod)
	}
	slices.SortStableFunc(reasons, func(a, b string) int { return cmp.Compare(len(names[b]), len(names[a])) })

	rest := len(pods)
	for i, reason := range reasons {
		if i == maxReasons {
			out.Linef("  ... and %s, for %s", display.Count(rest, "more pod"), display.Count(len(reasons)-i, "other reason"))
			return
		}
		out.Linef("  %s", display.Some(names[reason], maxNames))
		out.Linef("    %s", reason)
		rest -= len(names[reason])
	}
}
