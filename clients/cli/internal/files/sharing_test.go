package files_test

import (
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func TestGroupIsDescribedOnce(t *testing.T) {
	b := read(t, "f.yaml", `
pods:
  - {name: launcher, group: train}
  - {name: worker, replicas: 2, group: {name: train, prefer: [host, rack], require: zone}}
  - {name: other, namespace: ml, replicas: 3, group: {name: train, max: 2}}
  - {name: elastic, replicas: 3, group: {name: elastic, min: 1}}`,
		"pods.csv", "name,group\nlogger,train\n")
	const train = `name: "train" min_size: 4 required_topology: "topology.kubernetes.io/zone" preferred_topology: ["kubernetes.io/hostname", "rack"]`
	for i, want := range map[int]string{0: train, 2: train, 9: train, 3: `name: "train" min_size: 2 max_size: 2`, 6: `name: "elastic" min_size: 1`} {
		is(t, b.Pods[i].Proto.GetGroup(), want)
		equal(t, b.Pods[i].Model.Spec.Group.MinSize, b.Pods[i].Proto.GetGroup().GetMinSize())
	}
}

func TestSharingFaults(t *testing.T) {
	checkErrors(t, "f.yaml",
		"pods:\n- {name: a, group: {name: g, min: 1}}\n- {name: b, group: {name: g, min: 2}}", `f.yaml:3: pod "b": group: "g" is described otherwise at f.yaml:2`,
		"pods:\n- {name: a, group: g}\n- {name: b, group: g, queue: q}", `f.yaml:3: pod "b": queue: its group "g" is in the queue "default" at f.yaml:2`,
		"pods: [{name: a, group: {name: g, min: 3, max: 2}}]", `f.yaml:1: pod "a": group.min_size: 3 is more than`,
		"pods: [{name: a, group: {min: 3}}]", `f.yaml:1: pod "a": group.name: `,
		"pods: [{name: a, group: {name: g, min: 3, min_size: 3}}]", `f.yaml:1: pod "a": group.min_size: is given twice`,
		"pods: [{name: a, group: {name: g, prefers: rack}}]", `f.yaml:1: pod "a": group.prefers: unknown field; did you mean "prefer"?`,
		"pods: [{name: a, replicas: 20000, group: g}]", `f.yaml:1: pod "a": group: has 20000 members`,
		"pods: [{name: a, gpu: 2, gpu_memory: 10Gi}]", `f.yaml:1: pod "a": gpu_memory: asks for a share of one GPU`,
		"pods: [{name: a, gpu: 10GB}]", `f.yaml:1: pod "a": gpu: "10GB" is not a quantity`,
		"nodes: [{name: a, gpu: 80Gi}]", `f.yaml:1: node "a": gpu: "80Gi" is not a number of GPUs`,
		"nodes: [{name: a, gpu: 1, gpu_memory: 80}]", `f.yaml:1: node "a": gpu_memory: "80" is too little`,
		"queues: [{name: q, limit: {memory: 512}}]", `f.yaml:1: queue "q": limit.memory: "512" would be bytes`,
		"queues:\n- q\n- {name: q, weight: 2}", `f.yaml:3: queue "q": is also at f.yaml:2`,
		"namespaces: [{name: n, quota: {memory: 512}}]", `f.yaml:1: namespace "n": quota.memory: "512" would be bytes`,
	)
}

func TestMisspeltTopology(t *testing.T) {
	b := read(t, "f.yaml", "nodes: [{name: n, labels: {rack: a}}]\npods: [{name: p, group: {name: g, prefer: [host, Rack]}}]")
	equal(t, b.Warnings, []string{`f.yaml:2: pod "p": its group is kept together by the label "Rack", which no node in the files has`})
}

func TestSharingColumns(t *testing.T) {
	b := read(t,
		"nodes.csv", "node,gpu,GPU memory (GiB),available_until,group\nn,1,80,2030-01-31 09:00:00+0100,storage\nplain,,0,,\n",
		"pods.csv", `name,gpu,queue,group,group_min,group_max,group_prefer,group_on_loss,expected_duration,cluster_requests
p,10 GiB,q,g,2,4,host,stop,2h,licence=1
`)
	is(t, b.Nodes[0].Proto, `name: "n" devices {id: "gpu-0" attributes {key: "memory" value {quantity: "80Gi"}}} available_until {seconds: 1896076800}`)
	is(t, b.Nodes[1].Proto, `name: "plain"`)
	is(t, b.Pods[0].Proto, `name: "p" devices {memory: "10Gi"} queue: "q" expected_duration {seconds: 7200} cluster_requests {key: "licence" value: "1"}
		group {name: "g" min_size: 2 max_size: 4 preferred_topology: "kubernetes.io/hostname" on_loss: LOSS_POLICY_STOP}`)
	if len(b.Warnings) != 1 || !strings.Contains(b.Warnings[0], `unknown columns are ignored: "group";`) {
		t.Errorf("the nodes' group should be warned of, and no more: %q", b.Warnings)
	}
}

func TestResourceQuotas(t *testing.T) {
	b := read(t, "f.yaml", `
- {kind: ResourceQuota, apiVersion: v1, metadata: {name: a, namespace: ml}, spec: {hard: {cpu: 4, requests.cpu: 8, memory: 1Gi, count/pods: 9}}}
- {kind: ResourceQuota, apiVersion: v1, metadata: {name: b, namespace: ml}, spec: {hard: {requests.memory: 2Gi, pods: 0, requests.nvidia.com/gpu: 2}}}
- {kind: ResourceQuota, apiVersion: v1, metadata: {name: c, namespace: ml}, spec: {hard: {limits.cpu: 1, requests.storage: 1Gi}}}
- {kind: ResourceQuota, apiVersion: v1, metadata: {name: d, namespace: ml}, spec: {hard: {cpu: 1}, scopes: [BestEffort]}}
- {kind: Namespace, apiVersion: v1, metadata: {name: ml, labels: {team: ml}}}
- {kind: ResourceQuota, apiVersion: v1, metadata: {name: e}, spec: {hard: {pods: 1}}}`)
	equal(t, b.Namespaces[0].Proto, &pb.Namespace{
		Name: "ml", Labels: map[string]string{"team": "ml"}, Quota: map[string]string{"cpu": "4", "memory": "1Gi", "pods": "0", "nvidia.com/gpu": "2"},
	})
	equal(t, len(b.Namespaces[0].Model.Quota), 4)
	equal(t, b.QuotaOnly, map[string]bool{"default": true})
	equal(t, b.Warnings, []string{
		`f.yaml:4: ResourceQuota "c": a quota on limits.cpu, requests.storage is ignored: berth counts only pods and their requests`,
		`f.yaml:5: ResourceQuota "d": is left out: it has scopes, and berth's quotas cover all of a namespace's pods`,
	})
}

func TestPodGroupsAndQueueLabels(t *testing.T) {
	onServer := func() ([]*pb.Queue, error) { return []*pb.Queue{{Spec: &pb.QueueSpec{Name: "served"}}}, nil }
	b := readPaths(t, files.Options{OtherQueues: onServer}, write(t, "f.yaml", `
- kind: Job
  metadata: {name: job, labels: {kueue.x-k8s.io/queue-name: served}}
  spec: {parallelism: 2, template: {metadata: {labels: {scheduling.x-k8s.io/pod-group: co}}, spec: {containers: [{name: c}]}}}
- {kind: Pod, metadata: {name: v, annotations: {scheduling.k8s.io/group-name: vol}}, spec: {containers: [{name: c}]}}
- {kind: Pod, metadata: {name: x, labels: {scheduling.x-k8s.io/pod-group: absent, kai.scheduler/queue: absent}}, spec: {containers: [{name: c}]}}
- {kind: PodGroup, apiVersion: scheduling.x-k8s.io/v1alpha1, metadata: {name: co}, spec: {minMember: 2, scheduleTimeoutSeconds: 10}}
- {kind: PodGroup, apiVersion: scheduling.volcano.sh/v1beta1, metadata: {name: vol}, spec: {minMember: 3, queue: filed}}
---
queues: [filed]`)...)
	is(t, b.Pods[1].Proto.GetGroup(), `name: "co" min_size: 2`)
	is(t, b.Pods[2].Proto.GetGroup(), `name: "vol" min_size: 3`)
	equal(t, b.Pods[3].Proto.GetGroup(), nil)
	equal(t, []string{b.Pods[1].Model.Spec.Queue, b.Pods[2].Model.Spec.Queue, b.Pods[3].Model.Spec.Queue}, []string{"served", "filed", ""})
	equal(t, b.Warnings, []string{
		`f.yaml:6: pod "x": its PodGroup is not in the files, so each pod is placed alone`,
		`f.yaml:6: pod "x": there is no queue "absent", so the default one is used; add it in a document with "queues:"`,
	})
}
