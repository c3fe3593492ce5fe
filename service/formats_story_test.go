package service

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service/internal/watch"
)

// say makes a call that is written as text, and of which nothing may be refused.
func say[Request any, Pointer interface {
	*Request
	proto.Message
}, Reply proto.Message](r *rig, m method[Pointer, Reply], format string, args ...any) {
	r.t.Helper()
	request := Pointer(new(Request))
	check(r.t, prototext.Unmarshal(fmt.Appendf(nil, format, args...), request))
	if reply := prototext.Format(call(r, m, request)); strings.Contains(reply, "ERROR_REASON") {
		r.t.Fatalf("something was refused:\n%s", reply)
	}
}

// tellStory makes every kind of record, some in a checkpoint and some in the log after it. It returns
// a cursor into that log.
func (r *rig) tellStory() (cursor string) {
	r.tune = tuning{window: watch.Window{Changes: 1, Bytes: 1}, minLogBytes: 1}
	r.restart()
	r.tellOfSettings()
	r.tellOfNodes()
	r.tellOfSpecs()
	r.submit(pod("released", "1"))
	r.release("released")
	written := r.log.count("checkpoint written")
	r.eventually("a checkpoint had all that", func() bool {
		r.register(node("passing", "0"))
		r.remove("passing")
		return r.log.count("checkpoint written") > written+2 // those under way may be older
	})

	r.tune = tuning{}
	r.restart()
	snapshot, err := call(r, r.WatchPlacements, &pb.WatchPlacementsRequest{}).Recv()
	check(r.t, err)
	r.tellOfRemovals()
	r.tellOfLives()
	r.tellOfEvictions()
	r.tellOfAnotherCluster()
	return snapshot.GetCursor()
}

func (r *rig) tellOfSettings() {
	say(r, r.SetProfiles, `profiles {name: "cool" base: "pack" weights {key: "ImageLocality" value: 7} numbers {name: "heat" weight: 2 best: 20 worst: 90}}`)
	say(r, r.UpdateCluster, `settings {
		confirm_timeout {seconds: 7200} max_attempts: 7 max_unconfirmed: 50 heartbeat_timeout {seconds: 3000} silence_toleration {seconds: 4000}
		max_removal_percent: 40 max_nodes: 500 max_pods: 9000 max_items_per_second: 100000 max_streams: 300 starvation_timeout {seconds: 5000}
		overcommit {ratios {key: "memory" value: 1.5}} resources {amounts {key: "licence" value: "10"}}
		pod_ranges {ranges {cidr: "10.8.0.0/16" node_prefix_length: 24} ranges {cidr: "fd00::/48" node_prefix_length: 64}}}`)
	say(r, r.SetNamespaces, `namespaces {name: "shop" labels {key: "team" value: "sales"} quota {key: "cpu" value: "20"}} namespaces {name: "passing"}`)
	say(r, r.SetQueues, `
		queues {name: "research" guarantee {key: "cpu" value: "4"} limit {key: "cpu" value: "30"} weight: 3 min_run_time {seconds: 3600} reclaim: RECLAIM_NEVER}
		queues {name: "vision" parent: "research"} queues {name: "passing"}`)
	say(r, r.SetBudgets, `
		budgets {namespace: "shop" name: "web" selector {match_labels {key: "app" value: "web"}} min_available: "1"}
		budgets {name: "db" selector {match_expressions {key: "app" operator: OPERATOR_IN values: ["db"]}} max_unavailable: "25%%" expected_pods: 4}
		budgets {name: "passing" selector {match_labels {key: "app" value: "passing"}} min_available: "1"}`)
}

func (r *rig) tellOfNodes() {
	say(r, r.RegisterNodes, `source: "agent" nodes {
		name: "rich" uid: "uid-rich" os: "linux" arch: "arm64" heartbeats: true addresses: ["192.0.2.7"] available_until {seconds: 4102444800}
		labels {key: "topology.kubernetes.io/zone" value: "z1"} labels {key: "topology.kubernetes.io/region" value: "r1"} labels {key: "rack" value: "a"}
		allocatable {key: "cpu" value: "16"} allocatable {key: "memory" value: "64Gi"}
		taints {key: "spot" value: "yes" effect: TAINT_EFFECT_PREFER_NO_SCHEDULE}
		images {names: ["shop:1"] size_bytes: 500000000} numbers {key: "heat" value: 35.5}
		port_range {first: 30000 last: 30100} volume_limits {key: "disks" value: 8}
		devices {id: "gpu-0" kind: "gpu" attributes {key: "model" value {text: "t4"}} attributes {key: "memory" value {quantity: "16Gi"}}
			attributes {key: "driver" value {version: "1.2.3"}}}
		devices {id: "gpu-1" kind: "gpu" attributes {key: "model" value {text: "t4"}}}
		devices {id: "gpu-2" kind: "gpu" unhealthy: true}}`)
	say(r, r.RegisterNodes, `nodes {name: "closed" unschedulable: true taints {key: "repair" effect: TAINT_EFFECT_NO_EXECUTE}} nodes {name: "renewed" uid: "first"}`)
	say(r, r.UpdateNodes, `updates {node {name: "closed"} cordoned: true set_labels {key: "ticket" value: "42"} set_taints {key: "old" effect: TAINT_EFFECT_NO_SCHEDULE}}`)
	say(r, r.RegisterNodes, `nodes {name: "renewed" uid: "second"}`)
}

func (r *rig) tellOfSpecs() {
	const web = `topology_key: "rack" selector {match_labels {key: "app" value: "web"}}`
	const rack = `match_expressions {key: "rack" operator: OPERATOR_EXISTS}`
	say(r, r.PlacePods, `source: "agent" items {pod {
		namespace: "shop" name: "web" uid: "uid-web" priority: -5 profile: "cool" queue: "vision" os: "linux" arch: "arm64" images: ["shop:1"]
		labels {key: "app" value: "web"} annotations {key: "command" value: "serve"} owners: ["web-1", "web"] requeue: true do_not_evict: true
		requests {key: "cpu" value: "500m"} scoring_requests {key: "memory" value: "200Mi"} cluster_requests {key: "licence" value: "2"}
		grace_period {seconds: 90} wait_deadline {seconds: 7200} expected_duration {seconds: 86400}
		preferred_nodes: ["rich"] avoid_nodes: ["closed"] node_selector {key: "rack" value: "a"}
		ports {port: 53 protocol: PROTOCOL_UDP ip: "192.0.2.7" name: "dns"} ports {name: "http"}
		devices {kind: "gpu" memory: "4Gi" selector {key: "model" operator: OPERATOR_IN values: ["t4"]} alternatives {kind: "gpu" share_milli: 500}}
		devices {kind: "gpu" count: 1 same_attributes: ["model"]}
		volumes {id: "data" driver: "disks" access: VOLUME_ACCESS_SINGLE_POD zone: "z1"}
		volumes {id: "scratch" node: "rich"} volumes {id: "shared" node_affinity {%[2]s}}
		tolerations {key: "spot" value: "yes"} tolerations {key: "repair" any_value: true effect: TAINT_EFFECT_NO_EXECUTE period {seconds: 600}}
		node_affinity {required {%[2]s match_fields {key: "name" operator: OPERATOR_NOT_IN values: ["closed"]}} preferred {weight: 4 term {%[2]s}}}
		pod_affinity {required {%[1]s} preferred {weight: 5 term {%[1]s namespaces: ["default"] match_label_keys: ["release"]}}}
		pod_anti_affinity {required {%[1]s namespace_selector {match_labels {key: "team" value: "sales"}}} preferred {weight: 6 term {%[1]s mismatch_label_keys: ["tenant"]}}}
		spread {%[1]s max_skew: 2 min_domains: 2 match_label_keys: ["release"] ignore_node_affinity: true honor_node_taints: true}
		spread {%[1]s max_skew: 3 preferred: true}
		pod_limits {%[1]s max_pods: 9}}}`, web, rack)
	for _, member := range []string{"trainer-0", "trainer-1"} {
		say(r, r.SubmitPods, `pods {name: %q queue: "vision" requests {key: "cpu" value: "1"} default_spread_selector {match_labels {key: "job" value: "train"}}
			group {name: "train" min_size: 2 max_size: 4 required_topology: "topology.kubernetes.io/zone" preferred_topology: ["rack"] replace_timeout {seconds: 7200}}}`, member)
	}
	say(r, r.SubmitPods, `
		pods {name: "gated" gates: ["approval"] exclusive: true replaces: "assigned"}
		pods {name: "lonely" group {name: "short" min_size: 3 on_loss: LOSS_POLICY_STOP}}`)
	r.submit(pod("assigned", "1"), pod("oversized", "40"))
}

func (r *rig) tellOfRemovals() {
	say(r, r.RemoveNamespaces, `names: "passing"`)
	say(r, r.RemoveQueues, `names: "passing"`)
	say(r, r.RemoveBudgets, `budgets {name: "passing"}`)
	say(r, r.SubmitPods, `pods {name: "passing" group {name: "passing" min_size: 1}}`)
	r.release("passing", "trainer-1")
	call(r, r.PlacePods, toPlace(0, pod("unplaced", "1000")))
}

func (r *rig) tellOfLives() {
	r.submit(pod("relabelled", "100m"), pod("rejected", "100m"), adopted(pod("resized", "1"), "rich"))
	r.relabel("relabelled", labels{"app": "db"})
	say(r, r.UpdatePods, `updates {pod {name: "resized"} set_requests {key: "cpu" value: "500m"}}`)
	say(r, r.ReportPods, `reports {pod {name: "relabelled"} assignment_id: %d outcome: OUTCOME_RUNNING not_ready: true}`, r.placement("relabelled").GetAssignmentId())
	say(r, r.ReportPods, `reports {pod {name: "rejected"} assignment_id: %d outcome: OUTCOME_REJECTED rejection {cause: REJECTION_CAUSE_NODE_FAULT message: "no disk"}}`,
		r.placement("rejected").GetAssignmentId())

	say(r, r.RegisterNodes, `nodes {name: "gone" uid: "uid-gone"}`)
	r.submit(adopted(pod("lost", "1"), "gone"))
	for _, node := range []string{"gone", "rich"} {
		say(r, r.SubmitPods, `
			pods {name: "broken-on-%[1]s" node_name: %[1]q running {node: %[1]q} group {name: "broken" min_size: 2 replace_timeout {seconds: 7200}}}
			pods {name: "stopping-on-%[1]s" running {node: %[1]q} grace_period {nanos: 1000000} group {name: "stopping" min_size: 2 on_loss: LOSS_POLICY_STOP}}`, node)
	}
	r.remove("gone")
	r.eventually("an eviction was overdue", func() bool { return r.placement("stopping-on-rich").GetOverdue() })
}

func (r *rig) tellOfEvictions() {
	// Each has nodes of its own, which no other pod tolerates.
	const own = `grace_period {seconds: 3600} tolerations {key: %[1]q any_value: true} node_selector {key: "for" value: %[1]q} requests {key: "cpu" value: "1"}`
	for node, use := range map[string]string{"contested": "preemption", "from": "move", "to": "move", "drained": "drain", "pressed": "pressure"} {
		say(r, r.RegisterNodes, `nodes {name: %[2]q heartbeats: true labels {key: "for" value: %[1]q} taints {key: %[1]q effect: TAINT_EFFECT_NO_SCHEDULE}
			allocatable {key: "cpu" value: "1"} devices {id: "nic-0" kind: "nic"} port_range {first: 20000 last: 20010}}`, use, node)
	}
	say(r, r.SubmitPods, `pods {name: "victim" running {node: "contested"} `+own+`}`, "preemption")
	say(r, r.SubmitPods, `pods {name: "nominated" priority: 9 devices {kind: "nic" count: 1} ports {name: "http"} `+own+`}`, "preemption")
	r.awaitEviction("victim", pb.EvictionReason_EVICTION_REASON_PREEMPTED)

	say(r, r.SubmitPods, `pods {name: "moved" running {node: "from"} `+own+`}`, "move")
	wantOutcomes(r.t, r.move(r.moveOf("moved", "to")), "changed")

	say(r, r.SubmitPods, `pods {name: "spared" running {node: "drained"} `+own+`}`, "drain")
	say(r, r.DrainNodes, `nodes {name: "drained"} force: true`)
	spared := r.awaitEviction("spared", pb.EvictionReason_EVICTION_REASON_DRAINED)
	say(r, r.ReportPods, `reports {pod {name: "spared"} assignment_id: %d eviction_id: %d outcome: OUTCOME_REFUSED}`, spared.GetAssignmentId(), spared.GetEviction().GetId())

	say(r, r.Heartbeat, `heartbeats {node {name: "pressed"} pressures {kind: PRESSURE_KIND_DISK}}`)
}

func (r *rig) tellOfAnotherCluster() {
	say(r, r.CreateCluster, `cluster: "edge" settings {profile: "pack" auto_confirm: true heartbeat_timeout {seconds: 1} require_sync {sources: ["empty", "absent"]}}`)
	say(r, r.RegisterNodes, `cluster: "edge" source: "agent" nodes {name: "near"} nodes {name: "far"} nodes {name: "silent" heartbeats: true}`)
	say(r, r.SubmitPods, `cluster: "edge" source: "agent" pods {name: "twice" uid: "uid-twice" running {node: "near"}} pods {name: "unsynced"}`)
	revision := call(r, r.GetCluster, &pb.GetClusterRequest{Cluster: "edge"}).GetRevision()
	say(r, pb.NewSyncServiceClient(r.conn).ResyncNodes, `cluster: "edge" source: "agent" nodes: ["far"] options {since_revision: %d}
		pods {name: "twice" uid: "uid-other" running {node: "far"}}`, revision)
	stream := r.unopenedStream(r.conn)
	stream.do(&pb.OpenStream{Cluster: "edge", Source: "empty"})
	stream.resync(&pb.ResyncOptions{SinceRevision: revision})
	r.eventually("a node fell silent", func() bool {
		return call(r, r.GetCluster, &pb.GetClusterRequest{Cluster: "edge"}).GetCluster().GetCounts().GetSilentNodes() == 1
	})
	say(r, r.UpdateCluster, `cluster: "edge" settings {heartbeat_timeout {seconds: 3000} pause_placements: true pause_evictions: true}`)
}
