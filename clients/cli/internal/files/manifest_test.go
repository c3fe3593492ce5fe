package files_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// pod returns a manifest of two lines. The spec's fields end in a comma, and containers may be left out.
func pod(name, spec string) string {
	if !strings.Contains(spec, " containers:") && !strings.HasPrefix(spec, "containers:") {
		spec += " containers: [{name: c}]"
	}
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {%s}}\n", name, spec)
}

// needs returns a container's resources field.
func needs(requests string) string { return "resources: {requests: {" + requests + "}}" }

type quantities = map[string]string

func TestScenario7SidecarRunsBesideLaterInitContainer(t *testing.T) {
	b := read(t, "f.yaml", pod("p",
		"initContainers: [{restartPolicy: Always, "+needs("cpu: 1")+"}, {"+needs("cpu: 2")+"}], containers: [{"+needs("cpu: 500m")+"}]"))
	equal(t, b.Pods[0].Model.Spec.Requests, model.Resources{{Name: model.CPU, Amount: 3000}})
}

func TestRequestsAreFolded(t *testing.T) {
	for name, test := range map[string]struct {
		spec              string
		requests, scoring quantities
	}{
		"a sidecar after the init container": {
			spec:     "initContainers: [{" + needs("cpu: 2, memory: 1Gi") + "}, {restartPolicy: Always, " + needs("cpu: 1, memory: 1Gi") + "}], containers: [{" + needs("cpu: 500m, memory: 1Gi") + "}]",
			requests: quantities{"cpu": "2", "memory": "2Gi"},
		},
		"limits stand in for absent requests only": {
			spec:     "initContainers: [{resources: {limits: {memory: 3Gi}}}], containers: [{resources: {requests: {cpu: 0}, limits: {cpu: 4, memory: 1Gi, nvidia.com/gpu: 2}}}]",
			requests: quantities{"cpu": "0", "memory": "3Gi", "nvidia.com/gpu": "2"},
			scoring:  quantities{"cpu": "100m"},
		},
		"one container with nothing needs no scoring requests": {spec: "containers: [{}]"},
		"each container with nothing is scored": {
			spec:     "containers: [{}, {}, {" + needs("cpu: 1") + "}]",
			requests: quantities{"cpu": "1"},
			scoring:  quantities{"cpu": "1200m", "memory": "600Mi"},
		},
		"overhead": {
			spec:     "overhead: {cpu: 250m, memory: 120Mi}, containers: [{" + needs("cpu: 1") + "}]",
			requests: quantities{"cpu": "1250m", "memory": "120Mi"},
			scoring:  quantities{"memory": "320Mi"},
		},
		"pod-level requests replace the containers'": {
			spec:     needs("cpu: 4") + ", overhead: {cpu: 1}, containers: [{}, {" + needs("cpu: 1, memory: 1Gi, example.com/a: 1") + "}]",
			requests: quantities{"cpu": "5", "memory": "1Gi", "example.com/a": "1"},
		},
		"pod-level limits count where no container asks": {
			spec:     "resources: {limits: {cpu: 4, memory: 8Gi}}, containers: [{" + needs("cpu: 1") + "}]",
			requests: quantities{"cpu": "1", "memory": "8Gi"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := read(t, "f.yaml", pod("p", test.spec)).Pods[0].Proto
			equal(t, got.Requests, test.requests)
			equal(t, got.ScoringRequests, test.scoring)
		})
	}
}

func TestResizingPodHoldsTheLargerSize(t *testing.T) {
	resizing := func(name, conditions string) string {
		return "---\n{kind: Pod, metadata: {name: " + name + "}, spec: {nodeName: n, containers: [{name: c, " + needs("cpu: 1, memory: 9Gi") + "}]}," +
			"status: {conditions: [" + conditions + "], containerStatuses: [{name: c, allocatedResources: {cpu: 2, memory: 1Gi}, " + needs("cpu: 3, memory: 1Gi") + "}]}}\n"
	}
	b := read(t, "f.yaml", resizing("a", "")+resizing("b", "{type: PodResizePending, reason: Infeasible}"))
	equal(t, b.Pods[0].Proto.Requests, quantities{"cpu": "3", "memory": "9Gi"})
	equal(t, b.Pods[1].Proto.Requests, quantities{"cpu": "3", "memory": "1Gi"})
}

func TestPodFields(t *testing.T) {
	b := read(t, "f.yaml", `
apiVersion: v1
kind: Pod
metadata: {name: p, namespace: ml, uid: u, labels: {rev: 1, rev: 2}, annotations: {a: b}}
spec:
  nodeName: n
  hostNetwork: true
  os: {name: linux}
  nodeSelector: {disk: ssd}
  volumes: [{name: v, image: {reference: weights}}, {name: w, emptyDir: {}}]
  initContainers:
    - {image: app, ports: [{containerPort: 1}], resources: &some {requests: {cpu: 0, memory: 0}}}
    - {image: proxy, restartPolicy: Always, ports: [{containerPort: 2, protocol: UDP}], resources: *some}
  containers:
    - {image: app, command: [x], ports: [{containerPort: 3, hostIP: 127.0.0.1}], resources: *some}
  tolerations: [{operator: Exists}, {key: k, value: v, effect: NoExecute}]
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: []}
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 5, preference: {matchFields: [{key: metadata.name, operator: NotIn, values: [n]}]}}
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - {topologyKey: z, labelSelector: {}, namespaceSelector: {}, namespaces: [a], mismatchLabelKeys: [rev]}
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 7, podAffinityTerm: {topologyKey: z}}
  topologySpreadConstraints:
    - {topologyKey: z, maxSkew: 2, minDomains: 3, whenUnsatisfiable: DoNotSchedule, nodeTaintsPolicy: Honor}
    - topologyKey: h
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      nodeAffinityPolicy: Ignore
      matchLabelKeys: [rev, app]
      labelSelector: {matchExpressions: [{key: rev, operator: In, values: ["1"]}]}
status: {phase: Running, startTime: "1970-01-01T00:01:00Z"}
`)
	equal(t, b.Warnings, nil)
	is(t, b.Pods[0].Proto, `namespace: "ml" name: "p" uid: "u" labels {key: "rev" value: "2"} os: "linux"
		requests [{key: "cpu" value: "0"}, {key: "memory" value: "0"}]
		running {node: "n" start_time {seconds: 60}} node_selector {key: "disk" value: "ssd"}
		images: ["app", "proxy", "app", "weights"] ports [{port: 2 protocol: PROTOCOL_UDP}, {port: 3 ip: "127.0.0.1"}]
		tolerations [{any_value: true}, {key: "k" value: "v" effect: TAINT_EFFECT_NO_EXECUTE}]
		node_affinity {required {} preferred {weight: 5 term {match_fields {key: "name" operator: OPERATOR_NOT_IN values: "n"}}}}
		pod_affinity {required {topology_key: "z" selector {} namespace_selector {} namespaces: "a" mismatch_label_keys: "rev"}}
		pod_anti_affinity {preferred {weight: 7 term {topology_key: "z"}}}
		spread {topology_key: "z" max_skew: 2 min_domains: 3 honor_node_taints: true}
		spread {topology_key: "h" max_skew: 1 preferred: true ignore_node_affinity: true match_label_keys: "app"
			selector {match_expressions {key: "rev" operator: OPERATOR_IN values: "1"}}}`)
	equal(t, b.Pods[0].Model.Spec.SelectsNode("n", model.NewLabels(map[string]string{"disk": "ssd", model.LabelOS: "linux"})), false)
}

func TestListsAndStreams(t *testing.T) {
	b := read(t, "f.json", `{"items": [
{"metadata": {"name": "n", "uid": "u"}, "spec": {"unschedulable": true, "taints": [{"key": "k", "effect": "NoSchedule"}]},
 "status": {"capacity": {"cpu": 2}, "images": [{"names": ["a"], "sizeBytes": 5}, {"names": null}]}},
{"metadata": {"name": "m"}, "status": {"capacity": {"cpu": "2", "pods": "9"}, "allocatable": {"cpu": "1900m"}}}
], "kind": "NodeList", "apiVersion": "v1"}
{"kind": "List", "items": [{"kind": "Namespace", "metadata": {"name": "ml", "labels": {"env": "dev"}}},
 {"kind": "PodList", "items": [{"metadata": {"name": "p"}, "spec": {"containers": [{}]}}]}]}{"kind": "List", "items": []}`)
	is(t, b.Nodes[0].Proto, `name: "n" uid: "u" unschedulable: true taints {key: "k" effect: TAINT_EFFECT_NO_SCHEDULE}
		allocatable {key: "cpu" value: "2"} images {names: "a" size_bytes: 5}`)
	is(t, b.Nodes[1].Proto, `name: "m" allocatable {key: "cpu" value: "1900m"}`)
	is(t, b.Namespaces[0].Proto, `name: "ml" labels {key: "env" value: "dev"}`)
	equal(t, []string{b.Nodes[1].Place, b.Pods[0].Place}, []string{"f.json:4", "f.json:7"})
}

func TestPriorities(t *testing.T) {
	b := read(t,
		"pods.yaml", pod("a", "priorityClassName: high,")+pod("b", "")+pod("c", "priorityClassName: system-node-critical,")+
			pod("d", "priorityClassName: elsewhere, priority: 3,"),
		"classes.yaml", "{kind: PriorityClass, metadata: {name: high}, value: 1e+06}\n---\n"+
			"{kind: PriorityClass, metadata: {name: usual}, value: 10, globalDefault: true}\n")
	var got []int32
	for _, p := range b.Pods {
		got = append(got, p.Model.Spec.Priority)
	}
	equal(t, got, []int32{1_000_000, 10, 2_000_001_000, 3})
}

func TestNothingIsDroppedSilently(t *testing.T) {
	manifests := "---\n# Source: empty.yaml\n"
	for i := range 1000 {
		manifests += pod(fmt.Sprint("p", i), "schedulingGroup: {podGroupName: g},")
	}
	manifests += pod("q", `resourceClaims: [{name: c}], runtimeClassName: kata, schedulerName: other, nodeselector: {a: b},
		volumes: [{name: v, iscsi: {iqn: c}}], containers: [{resources: {request: {cpu: 1}}}],
		tolerations: [{key: k, operator: Gt, value: "1"}, {operator: Exists, effect: NoExecute, tolerationSeconds: 5}]`) + `---
{kind: Pod, metadata: {name: done}, status: {phase: Succeeded}}
---
{kind: Pod, metadata: {name: going, deletionTimestamp: "2026-01-01T00:00:00Z"}, spec: {nodeName: n, containers: [{}]}}
---
{kind: List, items: [{kind: ConfigMap}, {kind: ConfigMap}, {kind: Ingress}, {apiVersion: batch.volcano.sh/v1alpha1, kind: Job},
  {apiVersion: apps/v1, kind: Deploymnet}, {apiVersion: rbac.authorization.k8s.io/v1, kind: Role}]}
`
	b := read(t, "f.yaml", manifests)
	equal(t, len(b.Pods), 1002)
	equal(t, len(b.Pods[1000].Proto.Tolerations), 1)
	equal(t, b.Warnings, []string{
		`f.yaml:4: pod "p0" and 999 more: schedulingGroup is ignored: each pod is placed alone, unless it names a coscheduling or Volcano PodGroup`,
		`f.yaml:2004: pod "q": resourceClaims is ignored: the pod is placed without the claimed devices`,
		`f.yaml:2004: pod "q": runtimeClassName is ignored: the class's overhead, node selector and tolerations are not added`,
		`f.yaml:2004: pod "q": schedulerName is ignored: the pod is placed by kube-scheduler's rules`,
		`f.yaml:2004: pod "q": a toleration with operator Gt or Lt is ignored: it tolerates nothing`,
		`f.yaml:2004: pod "q": volumes.iscsi is ignored: pods that write to the same one may share a node`,
		`f.yaml:2004: pod "q": spec.nodeselector: unknown field, ignored; did you mean "nodeSelector"?`,
		`f.yaml:2004: pod "q": spec.containers[0].resources.request: unknown field, ignored; did you mean "requests"?`,
		`f.yaml:2010: pod "going": deletionTimestamp is ignored: the pod counts as running, though not ready, and in spread too`,
		`f.yaml:2013: kind "Deploymnet" is skipped; did you mean "Deployment"?`,
		`skipped 2 ConfigMap, 1 Deploymnet, 1 Ingress, 1 Job of batch.volcano.sh/v1alpha1, 1 Role, 1 finished Pod`,
	})
}

func TestMisplacedFieldsAreNamed(t *testing.T) {
	for _, test := range [][2]string{
		{"kind: Pod\nmetadata: {generateName: p-}\nspec: {containers: [{}]}\nnodeSelector: {a: b}\n",
			`f.yaml:4: pod "p-": nodeSelector: unknown field, ignored; check its spelling and indentation`},
		{workload("Job", "j", "replicas: 4,"), `f.yaml:2: Job "j": spec.replicas is ignored: a Job has no such field; write parallelism`},
		{workload("Deployment", "d", "parallelism: 4,"), `f.yaml:2: Deployment "d": spec.parallelism is ignored: a Deployment has no such field; remove it`},
		{pod("p", "volumes: [{name: a, secret: {}}, {name: b, persistentvolumeclaim: {claimName: c}}],"),
			`f.yaml:2: pod "p": spec.volumes[1].persistentvolumeclaim: unknown field, ignored; did you mean "persistentVolumeClaim"?`},
		{"{kind: PriorityClass, metadata: {name: c}, description: d}", `f.yaml:1: PriorityClass "c": has no value, so its pods have priority 0`},
	} {
		equal(t, read(t, "f.yaml", test[0]).Warnings, []string{test[1]})
	}
}

func TestMisspeltListIsNamed(t *testing.T) {
	equal(t, read(t, "f.yaml", "{kind: list, items: [{kind: Pod}]}").Warnings, []string{`f.yaml:1: kind "list" is skipped; did you mean "List"?`, "skipped 1 list"})
}

func TestInvalidFieldsAreFoundInManifests(t *testing.T) {
	const start = "kind: Pod\nmetadata: {name: p}\nspec:\n  containers: [{}]\n"
	checkErrors(t, "f.yaml",
		start+"  topologySpreadConstraints:\n  - topologyKey: z\n    maxSkew: -1\n", `f.yaml:7: pod "p": spread[0].max_skew: `,
		start+"  affinity:\n    nodeAffinity:\n      preferredDuringSchedulingIgnoredDuringExecution:\n      - weight: 1\n      - weight: 101\n",
		`f.yaml:9: pod "p": node_affinity.preferred[1].weight: `,
		"kind: Job\nmetadata: {name: j}\nspec:\n  template:\n    spec:\n      containers: [{}]\n      tolerations:\n      - key: a b\n",
		`f.yaml:8: Job "j": tolerations[0].key: `,
		"kind: Node\nmetadata: {name: n}\nspec:\n  taints:\n  - {key: a, effect: NoSchedule}\n  - {key: b}\n", `f.yaml:6: node "n": taints[1].effect: `,
	)
}

func TestManifestErrors(t *testing.T) {
	huge := strings.Repeat("{"+needs("memory: 64Pi")+"},", 256) // 2^64 in all
	checkErrors(t, "f.yaml",
		"kind: Pod\nmetadata:\n  name: web\nspec:\n  containers:\n  - resources:\n      requests:\n        memory: 2GB\n",
		`f.yaml:8: pod "web": spec.containers[0].resources.requests.memory: "2GB" is not a quantity; write 2G or 2Gi`,
		pod("p", "overhead: {cpu: 1e999999999},"), `f.yaml:2: pod "p": spec.overhead.cpu: "1e999999999" is too large`,
		pod("p", "containers: ["+huge+"]"), `f.yaml:2: pod "p": requests.memory: `,
		pod("p", "priorityClassName: gold,"), `f.yaml:2: pod "p": priorityClassName: there is no PriorityClass "gold" in the files`,
		pod("p", "tolerations: [{effect: noschedule}],"), `f.yaml:2: pod "p": spec.tolerations[0].effect: "noschedule" is not known; write one of NoExecute, NoSchedule, PreferNoSchedule`,
		pod("p", "containers: {name: c}"), `f.yaml:2: pod "p": spec.containers: write a list here, not a map`,
		pod("p", "containers: []"), `f.yaml:2: pod "p": spec.containers: there are none`,
		"kind: Pod\nspec: {}\n", `f.yaml:1: pod: metadata.name: is missing`,
		"kind: Node\nmetadata: {name: a}\nkind: Node\nmetadata: {name: b}\n", `f.yaml:3: kind: is given twice; remove one, or put --- between two documents`,
		"- name: a\n", `f.yaml:1: there is no kind`,
		workload("Deployment", "d", "replicas: -1,"), `f.yaml:2: Deployment "d": spec.replicas: -1 is negative`,
		workload("Job", "j", "")+workload("Job", "j", ""), `f.yaml:4: Job "j": is also at f.yaml:2`,
	)
	checkErrors(t, "f.json", `{"kind": "List",`+strings.Repeat(" ", 1000)+`"items": [{}]}`, "f.json:1:1027: there is no kind")
}
