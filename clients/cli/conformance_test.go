package cli

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

type verdict struct {
	Node       string
	RejectedBy string
	Score      int
	Scores     map[string]int
}

type answer struct {
	Nodes      []verdict
	Preemption *struct {
		Node    string
		Victims []string
	}
}

// byNode drops what does not matter: the order, and scores of zero.
func (a answer) byNode() map[string]verdict {
	verdicts := map[string]verdict{}
	for _, v := range a.Nodes {
		maps.DeleteFunc(v.Scores, func(_ string, score int) bool { return score == 0 })
		verdicts[v.Node] = v
	}
	return verdicts
}

// The cases are random clusters with kube-scheduler's answers.
func TestExplainAgreesWithKubeScheduler(t *testing.T) {
	checkCases(t, "testdata/conformance.jsonl.gz", 300) // referee cases -seed 7 -n 300
}

func TestPreemptionAgreesWithKubeScheduler(t *testing.T) {
	checkCases(t, "testdata/preemption.jsonl.gz", 200) // referee cases -seed 8 -n 200 -preempt
}

func checkCases(t *testing.T, file string, want int) {
	t.Helper()
	compressed, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	text, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		t.Fatal(err)
	}
	count := 0
	for cases := json.NewDecoder(text); cases.More(); count++ {
		var c struct {
			Name, Pod string
			Manifest  json.RawMessage
			Want      answer
		}
		if err := cases.Decode(&c); err != nil {
			t.Fatal(err)
		}
		t.Run(c.Name, func(t *testing.T) {
			var stdout, stderr bytes.Buffer
			args := []string{"explain", c.Pod, "-f", "-", "--all-nodes", "-o", "json"}
			if status := run(t.Context(), args, bytes.NewReader(c.Manifest), &stdout, &stderr); status != 0 {
				t.Fatalf("exit status %d: %s", status, &stderr)
			}
			var got answer
			if err := json.Unmarshal(stdout.Bytes(), &got); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(c.Want.byNode(), got.byNode(), cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("(-kube-scheduler +berth):\n%s", diff)
			}
			if diff := cmp.Diff(c.Want.Preemption, got.Preemption, cmpopts.SortSlices(strings.Compare)); diff != "" {
				t.Errorf("preemption (-kube-scheduler +berth):\n%s", diff)
			}
		})
	}
	if count != want {
		t.Errorf("ran %d cases, want %d", count, want)
	}
}
