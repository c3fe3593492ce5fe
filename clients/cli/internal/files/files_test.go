package files_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/intake"
)

const root = "../../../../"

func TestExamples(t *testing.T) {
	for path, want := range map[string]string{
		"cluster.yaml": "4 nodes; db web-0 web-1 web-2 cache indexer train notebook-0 notebook-1 finetune",
		"fleet.yaml":   "4 nodes; cache-0 cache-1 batch-0 batch-1 db web-0 web-1",
		"gpu-teams.yaml": "6 nodes; train-launcher train-0 train-1 tune-0 tune-1 tune-2 giant-0 giant-1 giant-2 giant-3 giant-4 serve " +
			"notebook-0 notebook-1 notebook-2 notebook-3 solver-0 solver-1 solver-2",
		"nodes.csv":       "5 nodes; ",
		"pods.csv":        "0 nodes; db web-0 web-1 web-2 web-3 train notebook-0 notebook-1 notebook-2 report",
		"kubernetes.yaml": "2 nodes; web-0 web-1 web-2 web-3 logs-worker-1 logs-worker-2 migrate-0",
	} {
		b := readPaths(t, files.Options{}, root+"examples/"+path)
		equal(t, fmt.Sprintf("%d nodes; %s", len(b.Nodes), podNames(b)), want)
		equal(t, b.Warnings, nil)
	}
}

func TestDocsSnippets(t *testing.T) {
	page, err := os.ReadFile(root + "docs/files.md")
	if err != nil {
		t.Fatal(err)
	}
	snippets := regexp.MustCompile("(?s)```(yaml|json|csv)\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	if len(snippets) < 4 {
		t.Fatalf("found %d snippets", len(snippets))
	}
	for _, snippet := range snippets {
		b := read(t, "snippet."+snippet[1], snippet[2])
		if len(b.Nodes)+len(b.Pods) == 0 || len(b.Warnings) > 0 {
			t.Errorf("got %d nodes, %d pods and %q from\n%s", len(b.Nodes), len(b.Pods), b.Warnings, snippet[2])
		}
	}
}

func TestFormatByContent(t *testing.T) {
	for _, content := range []string{
		"pod,cpu\na,1\n",
		"Our pods\n\npod\tcpu\na\t1\n",
		"# name,cpu\npods:\n- name: a\n",
		"{pods: [{name: a}]}",
		`{"pods": [{"name": "a"}]}`,
		"\ufeff" + `[{"kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [{}]}}]`,
		"Pulled: example.com/chart:1\nDigest: sha256:ab\n" + pod("a", ""),
		"kind: ConfigMap\ndata:\n  x: |\n    name,cpu\n---\npods: [{name: a}]\n",
	} {
		b := readPaths(t, files.Options{Stdin: strings.NewReader(content)}, "-")
		equal(t, podNames(b), "a")
		equal(t, strings.HasPrefix(b.Pods[0].Place, "stdin:"), true)
	}
}

func TestFolders(t *testing.T) {
	write(t,
		"in/b/pods.CSV", "name,replicas\nb,2\n",
		"in/c.json", `{"pods": [{"name": "c"}]}`,
		"in/a.yml", pod("a", ""),
		"in/d.yaml", "# nothing\n",
		"in/README.md", "not read",
		"in/.git/e.yaml", "not read",
		"in/.f.yaml", "not read",
	)
	if err := os.Symlink("in", "link"); err != nil {
		t.Fatal(err)
	}
	for _, folder := range []string{"in", "link"} {
		b := readPaths(t, files.Options{}, folder)
		equal(t, podNames(b), "a b-0 b-1 c")
		equal(t, b.Warnings, []string{folder + "/d.yaml: the file is empty"})
	}
}

func TestUnrenderedFolders(t *testing.T) {
	write(t,
		"chart/Chart.yaml", "apiVersion: v2\nname: web\n",
		"base/kustomization.yaml", "resources: [a.yaml]\n",
		"base/a.yaml", pod("a", ""),
		"prod/kustomization.yaml", "resources: [../base]\n",
	)
	equal(t, readError(t, "chart"), "chart: this is a Helm chart; render it first, as in helm template chart | berth simulate -f -")
	equal(t, readError(t, "prod"), "prod: the folder has only a kustomization; render it first, as in kubectl kustomize prod | berth simulate -f -")
	b := readPaths(t, files.Options{}, "base")
	equal(t, podNames(b), "a")
	equal(t, b.Warnings, []string{"base/kustomization.yaml: the kustomization is not applied; for that, pipe kubectl kustomize into -f -"})
}

func TestZoneWrittenInTwoWays(t *testing.T) {
	for _, zone := range []string{"West", " west ", "west.", "\uff57est"} {
		b := read(t, "f.yaml", fmt.Sprintf("nodes:\n- {name: a, zone: west}\n- {name: b, zone: west-2}\n- {name: c, zone: %q}", zone))
		equal(t, b.Warnings, []string{fmt.Sprintf(`f.yaml:4: node "c": topology.kubernetes.io/zone is %+q here and "west" on another node, `+
			"which count as two; write them alike if they are one", zone)})
	}
}

func TestGPUsCountedInTwoWays(t *testing.T) {
	const devices, named = "name,gpu\na,1\n", "name,nvidia.com/gpu\na,1\n"
	equal(t, read(t, "nodes.csv", devices, "pods.csv", devices).Warnings, nil)
	equal(t, read(t, "nodes.csv", named, "pods.csv", named).Warnings, nil)
	equal(t, read(t, "nodes.csv", devices, "pods.csv", named).Warnings, []string{
		`pods.csv:2: pod "a": asks for the resource nvidia.com/gpu, but the nodes' GPUs are devices; give the nodes that resource, in allocatable or as a column`,
	})
	equal(t, read(t, "nodes.csv", named, "pods.csv", devices).Warnings, []string{
		`pods.csv:2: pod "a": asks for devices, but the nodes' GPUs are the resource nvidia.com/gpu; ask for that, in requests or as a column`,
	})
}

func TestUnreadableInput(t *testing.T) {
	write(t, "docs/README.md", "")
	equal(t, readError(t, "gone.yaml"), "gone.yaml: there is no such file or folder; check the path")
	equal(t, strings.HasPrefix(readError(t, "docs"), "docs: the folder has no .yaml"), true)
	equal(t, strings.HasPrefix(readError(t, "-", "-"), "standard input can be read only once"), true)
	equal(t, strings.HasPrefix(readError(t), "there is nothing to read"), true)
	checkErrors(t, "f",
		"", "f: the input is empty",
		"---\n# only a comment\n---\n", "f: the input is empty",
		"\x1f\x8b\x08\x00\x00", "f: this is not a text file",
		"pods:\n- name: caf\xe9\n", "f:2: this is not UTF-8",
		"Dear reader", "f:1: this is not a file that berth reads",
		"{\"pods\": [\n{\"name\": \"a\"}\n", "f:2: the JSON stops in the middle",
		"pods:\n- name: a\n\tcpu: 1\n", "f:2: not valid YAML",
		"kind: Pod\nmetadata:\n  name: {{ .Release.Name }}\n", "f:3: a key must be plain text; if this is a Helm template",
	)
	checkErrors(t, "f.yaml",
		"{{- if .Values.on }}\nkind: Pod\n", "f.yaml:1: not valid YAML: did not find expected node content; if this is a Helm template",
		"pods:\n- name: a\n  labels: *x\n", "f.yaml:3: not valid YAML: unknown anchor 'x' referenced; define the anchor",
		"pods:\n- name: \x1b[32ma\n", "f.yaml:2: not valid YAML: control characters are not allowed; remove them",
		"NAME   STATUS\nn      Ready\n", `f.yaml:1: this is not a file that berth reads; write "nodes:" and "pods:", Kubernetes manifests (from kubectl, with -o yaml)`,
	)
	checkErrors(t, "f.json", "```json\n{}\n```", "f.json:1: not valid JSON: invalid character '`' at start of value; remove the ``` lines")
	checkErrors(t, "f.json", "{\"pods\": [\n{\"name\": \"a\"},\n]}", "f.json:3: not valid JSON: invalid character ']' at start of value; check the quotes and brackets, and remove comments and trailing commas")
}

func TestDuplicatesNameBothPlaces(t *testing.T) {
	equal(t, readError(t, write(t, "a.yaml", "nodes:\n- name: n\n  replicas: 2\n", "nodes.csv", "name\nn-1\n")...),
		`nodes.csv:2: node "n-1": is also at a.yaml:2; remove or rename one of the two`)
	equal(t, readError(t, write(t, "a.yaml", "pods:\n- name: p\n", "b.yaml", pod("p", ""))...),
		`b.yaml:2: pod "p": is also at a.yaml:2; remove or rename one of the two`)
	equal(t, podNames(read(t, "a.yaml", "pods: [{name: p}, {name: p, namespace: other}]")), "p p")
}

func TestLimits(t *testing.T) {
	bomb, mergeBomb := "x-0: &a0 [x, x]\n", "x-0: &a0 {k: v}\n"
	for i := range 60 {
		bomb += fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		mergeBomb += fmt.Sprintf("x-%d: &a%[1]d {<<: [*a%d, *a%[2]d]}\n", i+1, i)
	}
	for _, test := range [][2]string{
		{bomb, "aliases make the file more than 32 times its size"},
		{mergeBomb, "aliases make the file more than 32 times its size"},
		{"pods: &a [*a]", "nested more than 500 deep"},
		{"pods: &a {<<: *a}", "nested more than 500 deep"},
		{"pods: " + strings.Repeat("[", 600) + strings.Repeat("]", 600), "nested more than 500 deep"},
		{strings.Repeat("[", 1_000_000), "exceeded max depth"},
		{strings.Repeat(`{"kind":"List","items":[`, 20) + strings.Repeat("]}", 20), "lists are nested more than 8 deep"},
		{"nodes: [{name: n, replicas: 2000001}]", "more than 2000000 nodes"},
		{"pods: [{name: a, replicas: 6000000}, {name: b, replicas: 6000000}]", "more than 10000000 pods"},
		{workload("StatefulSet", "a", "replicas: 6000000,") + workload("Job", "b", "parallelism: 6000000,"), "more than 10000000 pods"},
		{"pods: [{name: a, replicas: 99999999999999999999}]", "out of range"},
		{"nodes: [{name: n, gpu: 1e9}]", "not a number from 0 to 1024"},
	} {
		if got := readError(t, write(t, "f.yaml", test[0])...); !strings.Contains(got, test[1]) {
			t.Errorf("reading %.60q: got %s, want %s", test[0], got, test[1])
		}
	}
}

func TestOversizedFileIsRefusedUnread(t *testing.T) {
	paths := write(t, "big.json", "")
	if err := os.Truncate(paths[0], 4<<30+1); err != nil {
		t.Fatal(err)
	}
	equal(t, readError(t, paths...), "big.json: a file may have at most 4 GiB; split it")

	paths = write(t, "big.yaml", "pods:\n"+strings.Repeat("- name: a\n", 100))
	if err := os.Truncate(paths[0], 256<<20+1); err != nil {
		t.Fatal(err)
	}
	equal(t, readError(t, paths...), "big.yaml: a YAML file may have at most 256 MiB; split it, or use JSON or CSV")
}

func TestMessagesAreBoundedAndPrintable(t *testing.T) {
	item := `- {name: "\e[2J\u202e", "` + strings.Repeat(`\e\n`, 200) + `": 1}` + "\n"
	lines := strings.Split(readError(t, write(t, "f.yaml", "pods:\n"+strings.Repeat(item, 100))...), "\n")
	equal(t, len(lines), intake.MaxErrors+1)

	var manifests strings.Builder
	for i := range 100 {
		manifests.WriteString(pod(fmt.Sprint("p", i), fmt.Sprintf(`"\e[%dm": 1,`, i)))
	}
	warnings := read(t, "f.yaml", manifests.String()+"---\nkind: \"\\e[2J\"\n").Warnings
	equal(t, len(warnings), intake.MaxWarnings+2)
	for _, line := range slices.Concat(lines, warnings) {
		if len(line) > 2000 || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Errorf("%q is not a short, printable line", line)
		}
	}
}

func TestProgress(t *testing.T) {
	table := "pod,cpu\n"
	for i := range 500 {
		table += fmt.Sprintf("p%d,1\n", i)
	}
	manifest := pod("a", "")
	var done []int64
	size := int64(len(table) + len(manifest))
	readPaths(t, files.Options{Progress: func(n, total int64) {
		done = append(done, n)
		equal(t, total, size)
	}}, write(t, "a.csv", table, "b.yaml", manifest)...)
	if len(done) < 50 || len(done) > 200 || !slices.IsSorted(done) || done[len(done)-1] != size {
		t.Errorf("progress went %v, of %d", done, size)
	}
}
