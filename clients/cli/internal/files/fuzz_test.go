package files_test

import (
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	"github.com/berth-scheduler/berth/clients/cli/internal/simulation"
	"github.com/berth-scheduler/berth/internal/wire"
)

var (
	// longNumber is what could ask for more replicas than a fuzzer has time for.
	longNumber = regexp.MustCompile(`(?i)((?:replicas|parallelism|count)\W*\d\d)[\w.+]+`)
	placed     = regexp.MustCompile(`^(stdin[: ]|skipped \d|stopped reading there|only the first \d+ warnings)`)
)

// Any text is either refused with a place, or is what a server would accept and a scheduler can finish with.
func FuzzFiles(f *testing.F) {
	for _, name := range []string{"cluster.yaml", "fleet.yaml", "nodes.csv", "pods.csv", "kubernetes.yaml"} {
		content, err := os.ReadFile(root + "examples/" + name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(content))
	}
	f.Add(dump)
	f.Add(pod("p", mountsData) + claim("data", "volumeName: v") + volume("v", "csi: {driver: d}") + budget("b", "maxUnavailable: 1, selector: {}"))
	f.Add(`{"nodes": [{"name": "n", "devices": [{"id": "d", "attributes": {"a": 1.5}}]}], "settings": {"profile": "pack"}}`)
	f.Add("nodes: [&n {name: a, cpu: 2}, {<<: *n, name: b}]\npods: [{name: p, replicas: 3, requests: {cpu: 1}}]\n")
	f.Add("name\tcpu\tmemory\n\"p\"\t1,5\t1Gi\n")
	f.Fuzz(func(t *testing.T, content string) {
		bundle, err := files.Read([]string{"-"}, files.Options{Stdin: strings.NewReader(longNumber.ReplaceAllString(content, "$1"))})
		if (bundle == nil) == (err == nil) {
			t.Fatalf("got a bundle: %v, and the error %v", bundle != nil, err)
		}
		if err != nil {
			checkMessages(t, strings.Split(err.Error(), "\n"))
			return
		}
		checkMessages(t, bundle.Warnings)
		if len(bundle.Nodes)+len(bundle.Pods) <= 1000 {
			checkAcceptable(t, bundle)
			checkSchedulable(t, bundle)
		}
	})
}

func checkMessages(t *testing.T, lines []string) {
	for _, line := range lines {
		if !placed.MatchString(line) || strings.Contains(line, "runtime error") || strings.ContainsFunc(line, unicode.IsControl) {
			t.Errorf("%q should be a plain message that starts with a place", line)
		}
	}
}

func checkAcceptable(t *testing.T, bundle *files.Bundle) {
	for _, item := range bundle.Nodes {
		if _, err := wire.NodeSpecFromProto(item.Proto); err != nil {
			t.Errorf("a server would refuse the node at %s: %v", item.Place, err)
		}
	}
	for _, item := range bundle.Pods {
		if _, err := wire.PodFromProto(item.Proto, true); err != nil {
			t.Errorf("a server would refuse the pod at %s: %v", item.Place, err)
		}
	}
}

// checkSchedulable lets the scheduler refuse the bundle, as it does one with an unknown profile.
func checkSchedulable(t *testing.T, bundle *files.Bundle) {
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	roundsLeft := 100 + 100*len(bundle.Pods)
	result, err := simulation.Run(ctx, bundle, "", func(_, _ int64) {
		if roundsLeft--; roundsLeft == 0 {
			giveUp()
		}
	})
	if errors.Is(err, context.Canceled) {
		t.Fatal("the scheduler never comes to rest")
	}
	if err == nil && slices.ContainsFunc(result.Pending, func(w simulation.Waiting) bool { return w.Reason == "" }) {
		t.Errorf("a pod waits for no reason: %v", result.Pending)
	}
}
