package files_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// workload returns a manifest of two lines, whose pods are labelled app=web. The fields end in a comma.
func workload(kind, name, fields string) string {
	return fmt.Sprintf("---\n{kind: %s, metadata: {name: %s}, spec: {%s selector: {matchLabels: {app: web}}, "+
		"template: {metadata: {labels: {app: web}}, spec: {containers: [{image: v1}]}}}}\n", kind, name, fields)
}

func withStatus(manifest, status string) string {
	return strings.Replace(manifest, "spec:", "status: {"+status+"}, spec:", 1)
}

func TestExpansion(t *testing.T) {
	for _, test := range [][2]string{
		{workload("Deployment", "d", ""), "d-0"},
		{workload("Deployment", "d", "replicas: 0,"), ""},
		{workload("ReplicaSet", "r", "replicas: 2,"), "r-0 r-1"},
		{workload("StatefulSet", "s", "replicas: 2, ordinals: {start: 5},"), "s-5 s-6"},
		{workload("Job", "j", "completions: 9,"), "j-0"},
		{workload("Job", "j", "parallelism: 5, completions: 2,"), "j-0 j-1"},
		{workload("Job", "j", "suspend: true,"), ""},
		{withStatus(workload("Job", "j", "parallelism: 3, completions: 4,"), "succeeded: 3"), "j-0"},
		{withStatus(workload("Job", "j", "parallelism: 3,"), "succeeded: 1"), ""},
		{withStatus(workload("Job", "j", ""), `conditions: [{type: Failed, status: "True"}]`), ""},
		// Names that are fixed come first, wherever they stand.
		{workload("Deployment", "x", "replicas: 2,") + workload("StatefulSet", "x", "") + pod("x-2", "") + workload("Job", "x", ""), "x-1 x-3 x-0 x-2 x-4"},
		{strings.Repeat("---\n{kind: Pod, metadata: {generateName: g-}, spec: {containers: [{}]}}\n", 2), "g-0 g-1"},
	} {
		equal(t, podNames(read(t, "f.yaml", test[0])), test[1])
	}
}

func TestTemplateHashTellsVersionsApart(t *testing.T) {
	b := read(t, "f.yaml", workload("Deployment", "old", "replicas: 2,")+strings.Replace(workload("Deployment", "new", ""), "v1", "v2", 1),
		"same.json", `{"kind": "Deployment", "metadata": {"name": "same"}, "spec": {"template":
			{"spec": {"containers": [{"image": "v1"}]}, "metadata": {"labels": {"app": "web"}}}}}`)
	hash := func(i int) string { return b.Pods[i].Proto.Labels["pod-template-hash"] }
	if hash(0) == "" || hash(0) != hash(1) || hash(0) == hash(2) || hash(0) != hash(3) {
		t.Errorf("the hashes are %q, %q, %q and %q; only the third should differ", hash(0), hash(1), hash(2), hash(3))
	}
	equal(t, b.Pods[2].Proto.DefaultSpreadSelector.MatchLabels, map[string]string{"app": "web", "pod-template-hash": hash(2)})
}

func TestDefaultSpreading(t *testing.T) {
	const service = "---\n{kind: Service, metadata: {name: s, namespace: %s}, spec: {selector: {%s}}}\n"
	spreadOf := func(manifests string) map[string]string {
		return read(t, "f.yaml", manifests).Pods[0].Proto.GetDefaultSpreadSelector().GetMatchLabels()
	}
	web, job := map[string]string{"app": "web"}, workload("Job", "j", "")
	equal(t, spreadOf(workload("StatefulSet", "s", "")), web)
	equal(t, spreadOf(workload("ReplicaSet", "r", "")), web)
	equal(t, spreadOf(job), nil)
	equal(t, spreadOf(job+fmt.Sprintf(service, "default", "app: web")), web)
	equal(t, spreadOf(job+fmt.Sprintf(service, "other", "app: web")+fmt.Sprintf(service, "default", "app: web, tier: x")), nil)
	equal(t, spreadOf(job+fmt.Sprintf(service, "default", "app: web")+fmt.Sprintf(service, "default", "job-name: j")),
		map[string]string{"app": "web", "job-name": "j"})
	constrained := strings.Replace(workload("ReplicaSet", "r", ""), "containers:", "topologySpreadConstraints: [{topologyKey: z}], containers:", 1)
	equal(t, spreadOf(constrained), nil)
}

const dumpedReplicaSets = `
- kind: ReplicaSet
  metadata: {name: web-new, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, controller: true}]}
  spec:
    replicas: 3
    selector: {matchLabels: &new {app: web, pod-template-hash: new}}
    template: {metadata: {labels: *new}, spec: {containers: [{}]}}
- kind: ReplicaSet
  metadata: {name: web-old, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, controller: true}]}
  spec: {replicas: 0, template: {spec: {priorityClassName: gone, containers: [{}]}}}
`

// dump is what kubectl get all prints for a Deployment of three pods, one of which is not made yet, and
// a StatefulSet of two that has its second.
const dump = `
kind: List
items:
- kind: Pod
  metadata:
    name: web-new-a
    labels: &labels {app: web, pod-template-hash: new}
    ownerReferences: &owner [{apiVersion: apps/v1, kind: ReplicaSet, name: web-new, controller: true}]
  spec: {nodeName: n, containers: [{}]}
- kind: Pod
  metadata: {name: web-new-b, labels: *labels, ownerReferences: *owner}
  spec: {containers: [{}]}
- kind: Pod
  metadata: {name: web-new-evicted, labels: *labels, ownerReferences: *owner}
  status: {phase: Failed}
- kind: Pod
  metadata: {name: db-1, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, controller: true}]}
  spec: {nodeName: n, containers: [{}]}
- kind: StatefulSet
  metadata: {name: db}
  spec: {replicas: 2, template: {spec: {containers: [{}]}}}
- kind: Deployment
  metadata: {name: web}
  spec: {replicas: 3, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{}]}}}`

func TestDumpCountsEachPodOnce(t *testing.T) {
	for manifests, want := range map[string]string{
		dump + dumpedReplicaSets: "web-new-a web-new-b db-1 db-0 web-new-0",
		dump:                     "web-new-a web-new-b db-1 db-0 web-0",
	} {
		b := read(t, "f.yaml", manifests)
		equal(t, podNames(b), want)
		labels := map[string]string{"app": "web", "pod-template-hash": "new"}
		equal(t, b.Pods[1].Proto.DefaultSpreadSelector.MatchLabels, labels)
		equal(t, b.Pods[4].Proto.Labels, labels)
		equal(t, b.Pods[3].Proto.Labels["statefulset.kubernetes.io/pod-name"], "db-0")
	}
}

func TestDaemonSet(t *testing.T) {
	paths := write(t, "daemons.yaml",
		strings.Replace(workload("DaemonSet", "d", ""), "containers:", "nodeSelector: {logs: 'on'}, containers:", 1)+`---
kind: Pod
metadata: {name: d-x, ownerReferences: [{kind: DaemonSet, name: d, controller: true}]}
spec: {nodeName: served, containers: [{}]}
`, "nodes.yaml", `
x-on: &on {labels: {logs: "on"}}
nodes:
  - {<<: *on, name: plain}
  - {<<: *on, name: served}
  - {<<: *on, name: tainted, taints: "gpu:NoSchedule"}
  - {<<: *on, name: tainted-by-operator}
  - {<<: *on, name: ailing, unschedulable: true, taints: ["node.kubernetes.io/not-ready:NoExecute", "spot:PreferNoSchedule"]}
  - {name: unlabelled}
`)
	b := readPaths(t, files.Options{OtherNodes: func() ([]*pb.Node, error) {
		return []*pb.Node{
			{Spec: &pb.NodeSpec{Name: "plain"}},
			{Spec: &pb.NodeSpec{Name: "remote"}, Overrides: &pb.NodeOverrides{Labels: map[string]string{"logs": "on"}}},
			{Spec: &pb.NodeSpec{Name: "tainted-by-operator"}, Overrides: &pb.NodeOverrides{Taints: []*pb.Taint{{Key: "k", Effect: pb.TaintEffect_TAINT_EFFECT_NO_SCHEDULE}}}},
		}, nil
	}}, paths...)
	equal(t, podNames(b), "d-plain d-ailing d-remote d-x")
	equal(t, b.Pods[1].Model.Spec.NodeName, "ailing")
	equal(t, len(b.Pods[1].Model.Spec.Tolerations), 6)

	down := files.Options{OtherNodes: func() ([]*pb.Node, error) { return nil, errors.New("it is down") }}
	readPaths(t, down, "nodes.yaml") // without a DaemonSet, the server is not asked
	_, err := files.Read(paths, down)
	equal(t, fmt.Sprint(err), `daemons.yaml:2: DaemonSet "d": cannot list the server's nodes, to give each a pod: it is down`)
	equal(t, readPaths(t, files.Options{}, "daemons.yaml").Warnings, []string{`daemons.yaml:2: DaemonSet "d": no node is eligible, so it has no pods`})
}
