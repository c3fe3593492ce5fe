package files_test

import (
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
)

func TestSettingsWithOrWithoutTheirWrappers(t *testing.T) {
	const want = `require_sync {sources: ["a", "b"]} overcommit {ratios {key: "cpu" value: 4}}
		pod_ranges {ranges [{cidr: "10.244.0.0/16"}, {cidr: "fd00::/48" node_prefix_length: 56}]}`
	const ranges = `[10.244.0.0/16, {cidr: "fd00::/48", node_prefix_length: 56}]`
	for _, test := range [][2]string{
		{"require_sync: [a, b], overcommit: {cpu: 4}, pod_ranges: " + ranges, want},
		{"requireSync: {sources: [a, b]}, overcommit: {ratios: {cpu: 4}}, podRanges: {ranges: " + ranges + "}", want},
		{"require_sync: a, pod_ranges: 10.0.0.0/8", `require_sync {sources: "a"} pod_ranges {ranges {cidr: "10.0.0.0/8"}}`},
		{"require_sync: [], overcommit: {}, pod_ranges: []", "require_sync {} overcommit {} pod_ranges {}"},
		{"require_sync: {}, pod_ranges: {}", "require_sync {} pod_ranges {}"},
		{"pause_evictions: no, heartbeat_timeout: 30s, max_unconfirmed: 0", "pause_evictions: false heartbeat_timeout {seconds: 30} max_unconfirmed: 0"},
	} {
		is(t, read(t, "f.yaml", "settings: {"+test[0]+"}").Settings, test[1])
	}
}

func TestProfiles(t *testing.T) {
	const start = "profiles: [{name: p, base: pack, weights: {ImageLocality: 0}, numbers: "
	b := read(t, "map.yaml", start+"{price: {weight: 5, best: 0, worst: 2.5}}}]", "list.yaml", start+"[{name: price, weight: 5, worst: 2.5}]}]")
	equal(t, len(b.Profiles), 1)
	is(t, b.Profiles[0].Proto, `name: "p" base: "pack" weights {key: "ImageLocality"} numbers {name: "price" weight: 5 worst: 2.5}`)
	equal(t, b.Profiles[0].Model.Numbers, []model.NumberWeight{{Name: "price", Weight: 5, Worst: 2.5}})
}

func TestNumbersSpeltInTwoWays(t *testing.T) {
	b := read(t, "nodes.csv", "NAME,NUMBER:PRICE,NUMBER:watts\nn,1,2\n", "f.yaml",
		"profiles: [{name: p, numbers: {price: &w {weight: 1, worst: 1}, watts: *w, load: *w}}]")
	equal(t, b.Warnings, []string{`f.yaml:1: profile "p": weighs the number "price", but the nodes have "PRICE"; write them alike`})
}

func TestFleetFieldsInTheShortFormAndCSV(t *testing.T) {
	for name, content := range map[string]string{
		"f.yaml": `
nodes:
  - {name: n, heartbeats: yes, numbers: {price: 0.25}, addresses: [192.0.2.1, "2001:db8::1"], port_range: 30000-32767, volume_limits: {disk: 2}}
pods:
  - {name: p, labels: {app: web}, preempt: no, do_not_evict: true, exclusive: true, grace_period: 30s, wait_deadline: 1h, gates: [a, b],
     owner: Job/j, replaces: old, volumes: data, ports: [dynamic/UDP, http=dynamic, ssh=22], tolerations: "k:NoExecute:5m",
     max_per_node: 1, max_per_zone: 3}
`,
		"f.csv": `kind;name;heartbeats;number:price;addresses;port_range;volume_limits;labels;preempt;do_not_evict;exclusive;` +
			`grace_period;wait_deadline;gates;owners;replaces;volumes;ports;tolerations;max_per_node;max_per_zone
node;n;TRUE;0,25;192.0.2.1|2001:db8::1;30000 – 32767;disk=2;;;;;;;;;;;;;;
pod;p;;;;;;app=web;no;yes;1;30s;1h;a|b;Job/j;old;data;dynamic/UDP|http=dynamic|ssh=22;k:NoExecute:5m;1;3
`,
	} {
		b := read(t, name, content)
		equal(t, b.Warnings, nil)
		is(t, b.Nodes[0].Proto, `name: "n" heartbeats: true numbers {key: "price" value: 0.25} addresses: ["192.0.2.1", "2001:db8::1"]
			port_range {first: 30000 last: 32767} volume_limits {key: "disk" value: 2}`)
		is(t, b.Pods[0].Proto, `name: "p" labels {key: "app" value: "web"} preempt: false do_not_evict: true exclusive: true
			grace_period {seconds: 30} wait_deadline {seconds: 3600} gates: ["a", "b"] owners: "Job/j" replaces: "old" volumes {id: "data"}
			ports [{protocol: PROTOCOL_UDP}, {name: "http"}, {name: "ssh" port: 22}]
			tolerations {key: "k" any_value: true effect: TAINT_EFFECT_NO_EXECUTE period {seconds: 300}}
			pod_limits {selector {match_labels {key: "app" value: "web"}} max_pods: 1}
			pod_limits {topology_key: "topology.kubernetes.io/zone" selector {match_labels {key: "app" value: "web"}} max_pods: 3}`)
	}
}

func TestOtherWaysToWriteFleetFields(t *testing.T) {
	b := read(t, "f.yaml", `
nodes: [{name: a, port_range: [1, 9]}, {name: b, port_range: 8080}, {name: c, port_range: {first: 1, last: 2}}]
pods:
  - name: p
    ports: [0, {name: a}, {name: b, port: dynamic}]
    volumes: [{id: v, access: ReadWriteMany}, {id: w, access: SinglePod}]
    pod_limits: {topology_key: rack, selector: {app: db}, max_pods: 2}
  - {name: new, replicas: 2, replaces: old}
`)
	for i, want := range []string{"first: 1 last: 9", "first: 8080 last: 8080", "first: 1 last: 2"} {
		is(t, b.Nodes[i].Proto.PortRange, want)
	}
	is(t, b.Pods[0].Proto, `name: "p" ports [{}, {name: "a"}, {name: "b"}]
		volumes [{id: "v" access: VOLUME_ACCESS_SHARED}, {id: "w" access: VOLUME_ACCESS_SINGLE_POD}]
		pod_limits {topology_key: "rack" selector {match_labels {key: "app" value: "db"}} max_pods: 2}`)
	equal(t, []string{b.Pods[1].Model.Replaces, b.Pods[2].Proto.Replaces}, []string{"old-0", "old-1"})
}

func TestSpreadCountsThePodsOwnKindByDefault(t *testing.T) {
	b := read(t, "f.yaml", `
pods:
  - {name: p, labels: {app: web}, spread: [{topology_key: rack}, {topology_key: row, selector: {}}]}
  - {name: q, spread: {topology_key: rack}}
`)
	is(t, b.Pods[0].Proto.Spread[0].Selector, `match_labels {key: "app" value: "web"}`)
	is(t, b.Pods[0].Proto.Spread[1].Selector, "")
	equal(t, b.Warnings, []string{`f.yaml:4: pod "q": spread has no selector and the pod no labels, so no pods are counted; give it a label, such as app`})
}

func TestGPUUnderRequestsIsNoDevice(t *testing.T) {
	const pods = "pods: [{name: p, requests: {gpu: 1}}]\n"
	equal(t, read(t, "f.yaml", pods+"nodes: [{name: n, gpu: 1}]").Warnings, []string{
		`f.yaml:1: pod "p": asks for the resource gpu, but the nodes' GPUs are devices; write gpu beside the pod's name, not under requests`,
	})
	equal(t, read(t, "f.yaml", pods+"nodes: [{name: n, allocatable: {gpu: 1}}]").Warnings, nil)
}

func TestFleetFieldErrors(t *testing.T) {
	checkErrors(t, "f.yaml",
		"settings: {overcommit: {cpu: 400%}}", `f.yaml:1: settings: overcommit.cpu: "400%" is not a number`,
		"settings: {overcommit: 4}", `f.yaml:1: settings: overcommit: write a map here`,
		"settings:\n  pod_ranges:\n  - 10.0.0.0/8\n  - fd00\n", `f.yaml:4: settings: pod_ranges.ranges[1].cidr: `,
		"nodes: [{name: n, port_range: 1..9}]", `f.yaml:1: node "n": port_range: "1..9" is not a range of ports`,
		"nodes: [{name: n, port_range: [1, 2, 3]}]", `f.yaml:1: node "n": port_range: this is not a range of ports`,
		"nodes: [{name: n, numbers: {price: NaN}}]", `f.yaml:1: node "n": numbers.price: "NaN" is not a number`,
		"pods: [{name: p, grace_period: 30}]", `f.yaml:1: pod "p": grace_period: "30" is not a duration`,
		"pods: [{name: p, ports: [http]}]", `f.yaml:1: pod "p": ports[0]: "http" is not a port`,
		"pods: [{name: p, owner: a, owners: [b]}]", `f.yaml:1: pod "p": owner: cannot go with owners`,
		"pods: [{name: p, max_per_node: 1}]", `f.yaml:1: pod "p": max_per_node: counts the pods with this one's labels, and it has none`,
		"pods: [{name: p, max_per_zone: 0}]", `f.yaml:1: pod "p": max_per_zone: 0 would allow no pod`,
		"pods: [{name: p, limits: {cpu: 2}}]", `f.yaml:1: pod "p": limits: berth has no limits on resources`,
		"profiles: [{name: p}, {name: p, base: pack}]", `f.yaml:1: profile "p": is also at f.yaml:1, where it differs`,
		"profiles: [{name: p, numbers: {weight: 1, worst: 1}}]", `f.yaml:1: profile "p": numbers.weight: write a map here`,
	)
	checkErrors(t, "nodes.csv",
		"name,number:price\nn,$5\n", `nodes.csv:2: node "n": number:price: "$5" is not a number`,
		"name,volume_limits\nn,25\n", `nodes.csv:2: node "n": volume_limits: "25" has no value`,
	)
}
