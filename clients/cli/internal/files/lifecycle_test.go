package files_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

// podsThat returns the names of the pods that pass a test.
func podsThat(b *files.Bundle, passes func(*model.Pod) bool) string {
	var names []string
	for _, p := range b.Pods {
		if passes(p.Model) {
			names = append(names, p.Model.Name)
		}
	}
	return strings.Join(names, " ")
}

func ownedBy(kind, name string) string {
	return fmt.Sprintf(", ownerReferences: [{kind: %s, name: %s, controller: true}]", kind, name)
}

func TestPreemptionPolicies(t *testing.T) {
	b := read(t, "f.yaml",
		pod("never", "priority: 1, preemptionPolicy: Never,")+
			pod("of-class", "priorityClassName: polite,")+
			pod("of-class-and-live", "priorityClassName: polite, priority: 5,")+
			pod("of-default", "")+
			pod("own-wins", "priorityClassName: polite, preemptionPolicy: PreemptLowerPriority,")+
			pod("live", "priority: 1,")+
			pod("system", "priorityClassName: system-node-critical,")+
			object("PriorityClass", "polite", "value: 5, globalDefault: true, preemptionPolicy: Never"))
	equal(t, podsThat(b, func(p *model.Pod) bool { return p.Spec.NeverPreempts }), "never of-class of-class-and-live of-default")
	equal(t, b.Warnings, nil)
	checkErrors(t, "f.yaml", pod("p", "preemptionPolicy: never,"), `f.yaml:2: pod "p": spec.preemptionPolicy: "never" is not known`)
}

func TestGatesPeriodsAndPortNames(t *testing.T) {
	b := read(t, "f.yaml", pod("p", `schedulingGates: [{name: quota}], terminationGracePeriodSeconds: 90,
		tolerations: [{key: a, effect: NoExecute, tolerationSeconds: 5}, {key: b, tolerationSeconds: -1}, {key: c, effect: NoSchedule, tolerationSeconds: 5}],
		 containers: [{ports: [{name: http, hostPort: 80}, {name: inner, containerPort: 1}]}, {ports: [{name: http, hostPort: 81}]}]`)+
		pod("extremes", "terminationGracePeriodSeconds: 0, tolerations: [{key: a, tolerationSeconds: 9223372036854775807}],"))
	equal(t, b.Warnings, nil)
	got := b.Pods[0].Proto
	got.ScoringRequests = nil
	is(t, got, `namespace: "default" name: "p" gates: "quota" grace_period {seconds: 90} ports [{name: "http" port: 80}, {port: 81}]
		tolerations [{key: "a" effect: TAINT_EFFECT_NO_EXECUTE period {seconds: 5}}, {key: "b" period {}}, {key: "c" effect: TAINT_EFFECT_NO_SCHEDULE}]`)
	is(t, b.Pods[1].Proto.GracePeriod, "seconds: 1")
	equal(t, b.Pods[1].Model.Spec.Tolerations[0].Period, wire.MaxPeriod)
}

func TestReadiness(t *testing.T) {
	running := func(metadata, status string) string { return withStatus(pod(metadata, "nodeName: n,"), status) }
	b := read(t, "f.yaml",
		running("ready", "phase: Running, conditions: [{type: Ready, status: True}, {type: DisruptionTarget, status: 'False'}]")+
			running("failing", "phase: Running, conditions: [{type: Ready, status: 'False'}]")+
			running("unsaid", "phase: Running")+
			running("starting", "phase: Pending")+
			running("stopping, deletionTimestamp: 2026-01-01T00:00:00Z", ""))
	equal(t, podsThat(b, func(p *model.Pod) bool { return p.NotReady }), "failing starting stopping")
}

func TestDoNotEvictAnnotations(t *testing.T) {
	b := read(t, "f.yaml",
		pod(`unsafe, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}`, "")+
			pod(`safe, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "true", karpenter.sh/do-not-disrupt: "false"}`, "")+
			pod("timed, annotations: {karpenter.sh/do-not-disrupt: 30m}", "")+
			strings.Replace(workload("Job", "job", ""), "{metadata: {", "{metadata: {annotations: {karpenter.sh/do-not-disrupt: true}, ", 1)+
			workload("Job", "misplaced, annotations: {karpenter.sh/do-not-disrupt: true}", ""))
	equal(t, podsThat(b, func(p *model.Pod) bool { return p.DoNotEvict }), "unsafe timed job-0")
	equal(t, b.Warnings, []string{
		`f.yaml:6: pod "timed": the duration in karpenter.sh/do-not-disrupt is ignored: the pod is kept from eviction for ever`,
		`f.yaml:10: Job "misplaced": an annotation against eviction is ignored here; put it in spec.template.metadata`,
	})
}

func TestOwnersAreAChain(t *testing.T) {
	b := read(t, "dump.yaml", dump+dumpedReplicaSets, "f.yaml",
		workload("Job", "run"+ownedBy("CronJob", "nightly"), "")+
			object("CronJob", "nightly"+ownedBy("Backup", "b"), "spec: {}")+
			pod("inferred, labels: {pod-template-hash: h}"+ownedBy("ReplicaSet", "api-h"), "nodeName: n,")+
			pod("sole, ownerReferences: [{kind: Task, name: t}]", "")+
			pod("several, ownerReferences: [{kind: Task, name: t}, {kind: Task, name: u}]", "")+
			pod("circle"+ownedBy("Ring", "a"), "")+object("Ring", "a"+ownedBy("Ring", "b"), "")+object("Ring", "b"+ownedBy("Ring", "a"), ""))
	got := map[string]string{}
	for _, p := range b.Pods {
		got[p.Model.Name] = strings.Join(p.Model.Owners, " ")
	}
	const web = "ReplicaSet/web-new Deployment/web"
	equal(t, got, map[string]string{
		"web-new-a": web, "web-new-b": web, "web-new-0": web, "db-0": "StatefulSet/db", "db-1": "StatefulSet/db",
		"run-0": "Job/run CronJob/nightly Backup/b", "inferred": "ReplicaSet/api-h Deployment/api",
		"sole": "Task/t", "several": "", "circle": "Ring/a Ring/b",
	})
	equal(t, b.Warnings[0], `f.yaml:10: pod "several": ownerReferences is ignored: none of them is a controller with a kind and a name`)
}

func TestDaemonsAndStaticPodsBelongToTheirNodes(t *testing.T) {
	const pinned = `affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
		{nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [b]}]}]}}},`
	const impatient = "tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 5}],"
	b := read(t, "f.yaml", withPodFields(workload("DaemonSet", "d", ""), impatient)+
		pod("running"+ownedBy("DaemonSet", "d"), "nodeName: a,")+
		pod("pending"+ownedBy("DaemonSet", "d"), pinned)+
		pod("static"+ownedBy("Node", "a"), "nodeName: a,")+
		pod("plain", "nodeName: a,")+
		"---\nnodes: [{name: a}, {name: b}, {name: c}]\n")
	equal(t, podsThat(b, func(p *model.Pod) bool { return p.Spec.BelongsToNode() }), "d-c running pending static")
	equal(t, len(b.Pods[0].Model.Spec.Tolerations), 6)
	equal(t, b.Pods[0].Model.Spec.Tolerations[0], model.Toleration{Key: model.TaintUnreachable, AnyValue: true, Effect: model.NoExecute})
	equal(t, b.Pods[0].Model.Owners, []string{"DaemonSet/d"})
}

func TestNodeConditionsAndAddresses(t *testing.T) {
	b := read(t, "f.yaml", `
kind: Node
metadata: {name: n}
spec: {taints: [{key: node.kubernetes.io/disk-pressure, effect: NoSchedule}]}
status:
  capacity: {cpu: 1}
  addresses: [{type: InternalIP, address: 192.0.2.1}, {type: InternalDNS, address: n}, {type: Hostname, address: n}]
  conditions:
    - {type: MemoryPressure, status: "True", message: low}
    - {type: DiskPressure, status: "True"}
    - {type: PIDPressure, status: "False"}
    - {type: Ready, status: Unknown}
`)
	equal(t, b.Nodes[0].Model.Addresses, []string{"192.0.2.1", "n"})
	equal(t, fmt.Sprint(b.Nodes[0].Model.Taints),
		"[node.kubernetes.io/disk-pressure:NoSchedule node.kubernetes.io/memory-pressure:NoSchedule node.kubernetes.io/unreachable:NoSchedule]")
}
