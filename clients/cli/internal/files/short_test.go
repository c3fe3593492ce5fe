package files_test

import (
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
)

func TestShortNode(t *testing.T) {
	b := read(t, "f.yaml", `
settings: {profile: pack, autoConfirm: yes, confirm_timeout: 2m}
namespaces: [plain, {name: ml, labels: {tier: 1}}]
nodes:
  - name: 007
    cpu: 2.5
    memory: 17179869184
    allocatable: {pods: 10}
    labels: {version: 1.10, spot: true, country: no, empty: }
    zone: a
    region: r
    gpu: 2
    gpuModel: 4090
    taints: ["k=v:NoSchedule", "j:no_execute", {key: i, effect: TAINT_EFFECT_PREFER_NO_SCHEDULE}]
    images: [{names: web, sizeBytes: 5}]
    devices:
      - id: f
        kind: fpga
        attributes: {model: 1080Ti, memory: 80Gi, lanes: 16, driver: 550.54.15, ratio: {quantity: 1.5}}
`)
	is(t, b.Settings, `profile: "pack" auto_confirm: true confirm_timeout {seconds: 120}`)
	is(t, b.Namespaces[0].Proto, `name: "plain"`)
	is(t, b.Namespaces[1].Proto, `name: "ml" labels {key: "tier" value: "1"}`)
	equal(t, b.Nodes[0].Place, "f.yaml:5")
	equal(t, b.Nodes[0].Model.Labels.Map(), map[string]string{
		"version": "1.10", "spot": "true", "country": "no", "empty": "", model.LabelZone: "a", model.LabelRegion: "r",
	})
	node := b.Nodes[0].Model
	equal(t, node.Name, "007")
	equal(t, node.Allocatable, model.Resources{{Name: "cpu", Amount: 2500}, {Name: "memory", Amount: 16 << 30}, {Name: "pods", Amount: 10}})
	is(t, b.Nodes[0].Proto.Taints[0], `key: "k" value: "v" effect: TAINT_EFFECT_NO_SCHEDULE`)
	is(t, b.Nodes[0].Proto.Taints[1], `key: "j" effect: TAINT_EFFECT_NO_EXECUTE`)
	is(t, b.Nodes[0].Proto.Taints[2], `key: "i" effect: TAINT_EFFECT_PREFER_NO_SCHEDULE`)
	is(t, b.Nodes[0].Proto.Images[0], `names: "web" size_bytes: 5`)
	is(t, b.Nodes[0].Proto.Devices[0], `id: "f" kind: "fpga"
		attributes {key: "model" value {text: "1080Ti"}} attributes {key: "memory" value {quantity: "80Gi"}}
		attributes {key: "lanes" value {quantity: "16"}} attributes {key: "driver" value {version: "550.54.15"}}
		attributes {key: "ratio" value {quantity: "1.5"}}`)
	is(t, b.Nodes[0].Proto.Devices[2], `id: "gpu-1" attributes {key: "model" value {text: "4090"}}`)
}

func TestShortPod(t *testing.T) {
	b := read(t, "f.yaml", `
pods:
  - name: p
    cpu: 2
    gpu: 0.25
    gpu_model: [A100, H100]
    zone: a
    requeue: false
    ports: [80, 53/udp, "127.0.0.1:81/SCTP", "[::1]:82"]
    tolerations: ["k=v:NoSchedule", k=, "j:NoExecute", "*"]
    devices: [{kind: nic, count: 2, selector: {speed: [100G, 200G]}}]
    nodeAffinity:
      required: [{matchExpressions: [{key: gen, operator: Gt, values: 4}]}]
    spread:
      - {topology_key: rack, selector: {app: web}}
      - {topology_key: row, selector: {match_expressions: [{key: app, operator: NotIn, values: [db]}]}}
  - name: q
    gpu: 8
    node: n
    running: {start_time: 1970-01-01T00:01:00Z}
`)
	is(t, b.Pods[0].Proto, `name: "p" requests {key: "cpu" value: "2"} requeue: false
		node_selector {key: "topology.kubernetes.io/zone" value: "a"}
		ports [{port: 80}, {port: 53 protocol: PROTOCOL_UDP}, {ip: "127.0.0.1" port: 81 protocol: PROTOCOL_SCTP}, {ip: "::1" port: 82}]
		tolerations [{key: "k" value: "v" effect: TAINT_EFFECT_NO_SCHEDULE}, {key: "k"},
			{key: "j" any_value: true effect: TAINT_EFFECT_NO_EXECUTE}, {any_value: true}]
		devices {kind: "nic" count: 2 selector {key: "speed" operator: OPERATOR_IN values: ["100G", "200G"]}}
		devices {share_milli: 250 selector {key: "model" operator: OPERATOR_IN values: ["A100", "H100"]}}
		node_affinity {required {match_expressions {key: "gen" operator: OPERATOR_GT values: "4"}}}
		spread {topology_key: "rack" selector {match_labels {key: "app" value: "web"}}}
		spread {topology_key: "row" selector {match_expressions {key: "app" operator: OPERATOR_NOT_IN values: "db"}}}`)
	is(t, b.Pods[1].Proto, `name: "q" devices {count: 8} running {node: "n" start_time {seconds: 60}}`)
	equal(t, b.Pods[1].Model.State, model.Running)
}

func TestShortAliases(t *testing.T) {
	b := read(t, "f.yaml", `
x-small: &small {cpu: 1, memory: 1Gi}
x-urgent: &urgent {priority: 9, cpu: 5}
pods:
  - {name: a, <<: [*small, *urgent], memory: 2Gi}
  - {name: b, requests: *small}
`)
	equal(t, b.Pods[0].Proto.Requests, map[string]string{"cpu": "1", "memory": "2Gi"})
	equal(t, b.Pods[0].Proto.Priority, 9)
	equal(t, b.Pods[1].Proto.Requests, map[string]string{"cpu": "1", "memory": "1Gi"})
	equal(t, b.Pods[1].Place, "f.yaml:6")
}

func TestReplicasShareOnlyTheirSpec(t *testing.T) {
	b := read(t, "f.yaml", "pods: [{name: a, uid: u, replicas: 2, cpu: 1}, {name: none, replicas: 0}, {name: z}]\nnodes: [{name: n, replicas: 2}]")
	equal(t, podNames(b), "a-0 a-1 z")
	is(t, b.Pods[1].Proto, `name: "a-1" uid: "u-1" requests {key: "cpu" value: "1"}`)
	equal(t, b.Pods[1].Model.UID, "u-1")
	if first, second := b.Pods[0], b.Pods[1]; first.Model.Spec != second.Model.Spec || first.Model == second.Model || first.Proto == second.Proto {
		t.Error("replicas should have one spec, and pods of their own")
	}
	equal(t, []string{b.Nodes[0].Proto.Name, b.Nodes[1].Model.Name}, []string{"n-0", "n-1"})
}

func TestShortErrors(t *testing.T) {
	const web, node = "pods:\n- name: web\n  ", "nodes:\n- name: n\n  "
	checkErrors(t, "f.yaml",
		web+"memory: 2GB", `f.yaml:3: pod "web": requests.memory: "2GB" is not a quantity; write 2G or 2Gi`,
		web+"requests:\n    cpu: 1\n    memory: 512", `f.yaml:5: pod "web": requests.memory: "512" would be bytes; give its unit, as in 512Mi or 512Gi`,
		web+"memory: 512m", `f.yaml:3: pod "web": requests.memory: "512m" means thousandths of a byte; write 512Mi`,
		web+"cpu: 1e999999999", `f.yaml:3: pod "web": requests.cpu: "1e999999999" is too large`,
		web+"memroy: 1Gi", `f.yaml:3: pod "web": memroy: unknown field; did you mean "memory"?`,
		web+"spread:\n  - topology_key: z\n    maxskew: 1", `f.yaml:5: pod "web": spread[0].maxskew: unknown field; did you mean "max_skew"?`,
		web+"spread:\n  - topology_key: z\n    maxSkew: -1", `f.yaml:5: pod "web": spread[0].max_skew: `,
		web+"tolerations: [{operator: Exists}]", `f.yaml:3: pod "web": tolerations[0].operator: unknown field; the fields here are any_value, effect, key, period, value`,
		web+"name: db", `f.yaml:3: pod "web": name: is given twice`,
		web+"labels: {a: b, a: c}", `f.yaml:3: pod "web": labels.a: is given twice`,
		web+"labels: [a]", `f.yaml:3: pod "web": labels: write a map here, not a list`,
		web+"cpu: 1\n  requests: {cpu: 2}", `f.yaml:3: pod "web": cpu: is also given as requests.cpu`,
		web+"devices: [{count: 1, share_milli: 5}]", `f.yaml:3: pod "web": devices[0].share_milli: cannot go with count`,
		web+"gpu: 1.5", `f.yaml:3: pod "web": gpu: "1.5" is neither whole GPUs nor a share of one`,
		web+"gpu_model: T4", `f.yaml:3: pod "web": gpu_model: has no count beside it`,
		web+"priority: 3000000000", `f.yaml:3: pod "web": priority: "3000000000" is out of range`,
		web+"priority: 3e+09", `f.yaml:3: pod "web": priority: "3e+09" is out of range`,
		web+"priority: 1e-400", `f.yaml:3: pod "web": priority: "1e-400" is not a whole number`,
		web+"ports: http", `f.yaml:3: pod "web": ports: "http" is not a port`,
		web+"replicas: -1", `f.yaml:3: pod "web": replicas: -1 is negative`,
		node+"gpu: 0.5", `f.yaml:3: node "n": gpu: "0.5" is not a whole number`,
		node+"taints: [a=b]", `f.yaml:3: node "n": taints[0]: "a=b" has no effect; write one such as a=b:NoSchedule`,
		node+"taints: ['a:Never']", `f.yaml:3: node "n": taints[0]: "Never" is not known; write one of NoSchedule, PreferNoSchedule, NoExecute`,
		"node:\n- name: n", `f.yaml:1: "node" is not a section; did you mean "nodes"?`,
		"pods: {name: a}", `f.yaml:1: pods: write a list here`,
		"settings: {profile: pack}\n---\nsettings: {profile: spread}", `f.yaml:3: settings: differ from those at f.yaml:1`,
		web+"cpu: x\n- name: db\n  cpu: y", "f.yaml:3: pod \"web\": requests.cpu: \"x\" is not a quantity; write one such as 2, 0.5, 500m or 4Gi\nf.yaml:5: pod \"db\"",
	)
}
