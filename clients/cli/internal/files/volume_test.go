package files_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/clients/cli/internal/files"
)

// object returns a manifest of two lines.
func object(kind, metadata, fields string) string {
	return fmt.Sprintf("---\n{kind: %s, metadata: {name: %s}, %s}\n", kind, metadata, fields)
}

func claim(metadata, spec string) string {
	return object("PersistentVolumeClaim", metadata, "spec: {resources: {requests: {storage: 1Gi}}, "+spec+"}")
}

func volume(metadata, spec string) string {
	return object("PersistentVolume", metadata, "spec: {capacity: {storage: 1Gi}, "+spec+"}")
}

// withPodFields adds to the pod spec of a workload. The fields end in a comma.
func withPodFields(manifest, fields string) string {
	return strings.Replace(manifest, "containers:", fields+" containers:", 1)
}

const (
	mountsData = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}],"
	unbound    = "a PersistentVolumeClaim is not bound yet: its volume is taken to be new, and made wherever its StorageClass allows"
)

func TestWhatAClaimComesTo(t *testing.T) {
	const (
		once      = " access: VOLUME_ACCESS_SINGLE_NODE"
		shared    = " access: VOLUME_ACCESS_SHARED"
		onHost    = "nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: host, operator: In, values: [a]}]}]}}"
		isDefault = `, annotations: {storageclass.kubernetes.io/is-default-class: "true"}`
	)
	bound := claim("data", "accessModes: [ReadWriteOnce], volumeName: pv")
	classes := object("StorageClass", "usual"+isDefault, "provisioner: kubernetes.io/aws-ebs, volumeBindingMode: Immediate") +
		object("StorageClass", "fast", "provisioner: ssd, allowedTopologies: [{matchLabelExpressions: [{key: rack, values: [a, b]}]}]")
	for name, test := range map[string]struct{ objects, want, warning string }{
		"a CSI volume in a zone": {
			objects: bound + volume("pv, labels: {topology.kubernetes.io/zone: a}", "csi: {driver: d, volumeHandle: h}"),
			want:    `id: "h" driver: "d" zone: "a"` + once,
		},
		"labels narrow the node affinity": {
			objects: bound + volume("pv, labels: {failure-domain.beta.kubernetes.io/zone: a__b, topology.kubernetes.io/region: r}", "local: {path: /d}, "+onHost),
			want: `id: "pv" node_affinity {match_expressions [{key: "host" operator: OPERATOR_IN values: "a"},
				{key: "topology.kubernetes.io/zone" operator: OPERATOR_IN values: ["a", "b"]},
				{key: "topology.kubernetes.io/region" operator: OPERATOR_IN values: "r"}]}` + once,
		},
		"a source from before CSI": {
			objects: bound + volume("pv", `vsphereVolume: {volumePath: "[store] disk"}`),
			want:    `id: "[store]%20disk" driver: "csi.vsphere.vmware.com"` + once,
		},
		"the volume says how many nodes": {
			objects: bound + volume("pv", "accessModes: [ReadWriteOnce, ReadWriteMany], nfs: {}"),
			want:    `id: "pv"` + shared,
		},
		"the claim says how many pods": {
			objects: claim("data", "accessModes: [ReadWriteOncePod], volumeName: pv") + volume("pv", "accessModes: [ReadWriteMany]"),
			want:    `id: "pv" access: VOLUME_ACCESS_SINGLE_POD`,
		},
		"the volume names the claim": {
			objects: volume("pv", "accessModes: [ReadOnlyMany], claimRef: {name: data, uid: u}"),
			want:    `id: "pv"` + shared,
		},
		"the claim is in another namespace": {
			objects: claim("data, namespace: other", ""),
			want:    `id: "default/data"` + shared,
			warning: "a PersistentVolumeClaim is not in the files: its volume is taken to be shared, and within reach of every node",
		},
		"the volume is missing": {
			objects: bound + classes,
			want:    `id: "pv" driver: "ebs.csi.aws.com"` + once,
			warning: "a claim's PersistentVolume is not in the files: it is taken to be within reach of every node that its StorageClass allows",
		},
		"unbound, of a class": {
			objects: claim("data", "storageClassName: fast") + classes + classes,
			want:    `id: "default/data" driver: "ssd" node_affinity {match_expressions {key: "rack" operator: OPERATOR_IN values: ["a", "b"]}}` + once,
			warning: unbound,
		},
		"unbound, of no class, with a node chosen": {
			objects: claim("data, annotations: {volume.kubernetes.io/selected-node: n}", `storageClassName: ""`) + classes,
			want:    `id: "default/data" node: "n"` + once,
			warning: unbound,
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := read(t, "f.yaml", pod("p", mountsData)+test.objects)
			equal(t, len(b.Pods[0].Model.Spec.Volumes), 1)
			is(t, b.Pods[0].Proto.Volumes[0], test.want)
			equal(t, strings.TrimPrefix(strings.Join(b.Warnings, "\n"), `f.yaml:2: pod "p": `), test.warning)
		})
	}
}

func volumeIDs(b *files.Bundle) map[string]string {
	ids := map[string]string{}
	for _, p := range b.Pods {
		for _, v := range p.Model.Spec.Volumes {
			ids[p.Model.Name] = strings.TrimSpace(ids[p.Model.Name] + " " + v.ID)
		}
	}
	return ids
}

func TestWorkloadsShareClaimsOrHaveTheirOwn(t *testing.T) {
	const scratch = "volumes: [{name: tmp, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce]}}}}],"
	b := read(t, "f.yaml",
		withPodFields(workload("StatefulSet", "db", "replicas: 3, volumeClaimTemplates: [{metadata: {name: v}, spec: {}}],"), mountsData)+
			withPodFields(workload("Deployment", "web", "replicas: 2,"), mountsData)+
			withPodFields(workload("Job", "job", "parallelism: 2,"), scratch)+
			withPodFields(workload("DaemonSet", "logs", ""), scratch)+
			claim("v-db-1", "volumeName: one")+volume("one", "")+claim("data", "volumeName: two")+volume("two", "")+
			"---\nnodes: [{name: n}]\n")
	equal(t, volumeIDs(b), map[string]string{
		"db-0": "default/v-db-0", "db-1": "one", "db-2": "default/v-db-2", "web-0": "two", "web-1": "two",
		"job-0": "default/job-0-tmp", "job-1": "default/job-1-tmp", "logs-n": "default/logs-n-tmp",
	})
	equal(t, b.Warnings, []string{`f.yaml:2: StatefulSet "db" and 2 more: ` + unbound})
}

func TestInlineDisks(t *testing.T) {
	b := read(t, "f.yaml", pod("p", `volumes: [{name: a, awsElasticBlockStore: {volumeID: x}}, {name: b, awsElasticBlockStore: {volumeID: x}},
		{name: c, gcePersistentDisk: {pdName: y, readOnly: true}}, {name: d, configMap: {name: c}, persistentVolumeClaim: null}],`))
	equal(t, len(b.Pods[0].Proto.Volumes), 2)
	is(t, b.Pods[0].Proto.Volumes[0], `id: "x" driver: "ebs.csi.aws.com" access: VOLUME_ACCESS_SINGLE_POD`)
	is(t, b.Pods[0].Proto.Volumes[1], `id: "y" driver: "pd.csi.storage.gke.io" access: VOLUME_ACCESS_SHARED`)
}

func TestCSINodesLimitAttachments(t *testing.T) {
	const drivers = "spec: {drivers: [{name: d, nodeID: i, allocatable: {count: 25}}, {name: full, allocatable: {count: 0}}, {name: nfs}]}"
	b := read(t, "f.yaml", object("CSINode", "n", drivers)+object("CSINode", "gone", drivers)+object("Node", "n", "status: {capacity: {cpu: 1}}"))
	equal(t, b.Nodes[0].Proto.VolumeLimits, map[string]int32{"d": 25, "full": 0})
	equal(t, len(b.Nodes[0].Model.VolumeLimits), 2)
	equal(t, b.Warnings, []string{`f.yaml:4: CSINode "gone": its node is not in the files, so its limits on volumes are ignored`})
}

func TestVolumeErrors(t *testing.T) {
	checkErrors(t, "f.yaml",
		pod("p", "volumes: [{name: v, persistentVolumeClaim: {claimname: c}}],"), `f.yaml:2: pod "p": spec.volumes[0].persistentVolumeClaim.claimName: is missing`,
		claim("c", "accessModes: [RWO]"), `f.yaml:2: PersistentVolumeClaim "c": spec.accessModes[0]: "RWO" is not known; write one of ReadOnlyMany, `,
		claim("c", "volumeName: a")+claim("c", "volumeName: b"), `f.yaml:4: PersistentVolumeClaim "c": is also at f.yaml:2, where it differs`,
		object("CSINode", "n", "spec: {drivers: [{name: d, allocatable: {count: -1}}]}"), `f.yaml:2: CSINode "n": spec.drivers[0].allocatable.count: -1 is negative`,
	)
}
