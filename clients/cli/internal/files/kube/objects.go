package kube

import (
	"cmp"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// These are the parts of Kubernetes' objects that bear on scheduling. See document.Bind for the tags.

// An object is what all kinds share. The rest is decoded once the kind is known.
type object struct {
	_          struct{} `ignore:"description allowVolumeExpansion mountOptions parameters reclaimPolicy volumeBindingMode"`
	APIVersion string   `key:"apiVersion"`
	Kind       string
	Metadata   document.Value
	Spec       document.Value
	Status     document.Value
	Items      document.Value // of a list

	Value, GlobalDefault, PreemptionPolicy document.Value // of a PriorityClass
	Provisioner, AllowedTopologies         document.Value // of a StorageClass
}

type metadata struct {
	_ struct{} `ignore:"creationTimestamp deletionGracePeriodSeconds finalizers generation"`
	_ struct{} `ignore:"managedFields resourceVersion selfLink"`

	Name, GenerateName string
	Namespace          string
	UID                string `key:"uid"`
	Labels             map[string]string
	Annotations        annotations
	DeletionTimestamp  string
	OwnerReferences    []struct {
		_          struct{} `ignore:"*"`
		APIVersion string   `key:"apiVersion"`
		Kind, Name string
		Controller bool
	}
}

// A reference names an object of a namespace.
type reference struct {
	kind string
	model.Key
}

func (m *metadata) key() model.Key {
	return model.Key{Namespace: cmp.Or(m.Namespace, model.DefaultNamespace), Name: m.Name}
}

// controller returns the object that controls this one, or the zero reference.
func (m *metadata) controller() reference {
	for _, owner := range m.OwnerReferences {
		if owner.Controller && isBuiltIn(owner.APIVersion, owner.Kind) {
			return reference{owner.Kind, model.Key{Namespace: m.key().Namespace, Name: owner.Name}}
		}
	}
	return reference{}
}

type podSpec struct {
	_ struct{} `ignore:"activeDeadlineSeconds automountServiceAccountToken dnsConfig dnsPolicy enableServiceLinks"`
	_ struct{} `ignore:"ephemeralContainers evictionResponders hostAliases hostIPC hostPID hostUsers hostname"`
	_ struct{} `ignore:"hostnameOverride imagePullSecrets readinessGates restartPolicy securityContext serviceAccount"`
	_ struct{} `ignore:"serviceAccountName setHostnameAsFQDN shareProcessNamespace subdomain"`

	Containers, InitContainers []container
	Resources                  requirements
	Overhead                   amounts
	HostNetwork                bool
	Volumes                    []document.Value

	NodeName                  string
	NodeSelector              map[string]string
	OS                        struct{ Name string } `key:"os"`
	Affinity                  affinity
	Tolerations               []toleration
	TopologySpreadConstraints []spreadConstraint

	Priority          *int32
	PriorityClassName string
	PreemptionPolicy  preemptionPolicy

	SchedulingGates               []struct{ Name string }
	TerminationGracePeriodSeconds *int64

	// These are only warned of.
	RuntimeClassName, SchedulerName string
	ResourceClaims                  []document.Value
	SchedulingGroup, WorkloadRef    document.Value
}

type container struct {
	_ struct{} `ignore:"args command env envFrom imagePullPolicy lifecycle livenessProbe readinessProbe resizePolicy"`
	_ struct{} `ignore:"restartPolicyRules securityContext startupProbe stdin stdinOnce terminationMessagePath"`
	_ struct{} `ignore:"terminationMessagePolicy tty volumeDevices volumeMounts workingDir"`

	Name, Image   string
	RestartPolicy string
	Resources     requirements
	Ports         []struct {
		ContainerPort, HostPort int32
		Name, HostIP            string
		Protocol                protocol
	}
}

// isSidecar reports whether an init container keeps running beside the others.
func (c *container) isSidecar() bool { return c.RestartPolicy == "Always" }

type requirements struct {
	_                struct{} `ignore:"claims"` // they name the pod's resourceClaims, which are warned of
	Requests, Limits amounts
}

type podStatus struct {
	_                                        struct{} `ignore:"*"`
	Phase, NominatedNodeName                 string
	StartTime                                document.Value
	Conditions                               []condition
	ContainerStatuses, InitContainerStatuses []containerStatus
	AllocatedResources                       amounts
	Resources                                requirements
}

type containerStatus struct {
	_                  struct{} `ignore:"*"`
	Name               string
	AllocatedResources amounts
	Resources          requirements
}

type condition struct {
	_            struct{} `ignore:"*"`
	Type, Reason string
	Status       conditionStatus
}

type nodeSpec struct {
	_             struct{} `ignore:"configSource externalID podCIDR podCIDRs podPreemptionPolicy providerID"`
	Unschedulable bool
	Taints        []struct {
		_          struct{} `ignore:"timeAdded"`
		Key, Value string
		Effect     effect
	}
}

type nodeStatus struct {
	_                     struct{} `ignore:"*"`
	Capacity, Allocatable document.Value
	Conditions            []condition
	Addresses             []struct{ Type, Address string }
	Images                []struct {
		Names     []string
		SizeBytes int64
	}
}

// workloadSpec serves Deployments, ReplicaSets, StatefulSets, DaemonSets and Jobs.
type workloadSpec struct {
	_ struct{} `ignore:"minReadySeconds paused progressDeadlineSeconds revisionHistoryLimit strategy updateStrategy"`
	_ struct{} `ignore:"persistentVolumeClaimRetentionPolicy podManagementPolicy serviceName activeDeadlineSeconds"`
	_ struct{} `ignore:"backoffLimit backoffLimitPerIndex completionMode failedPodsLimit managedBy maxFailedIndexes"`
	_ struct{} `ignore:"podFailurePolicy podReplacementPolicy successPolicy ttlSecondsAfterFinished"`

	Selector *labelSelector
	Template document.Value
	Replicas *count

	Ordinals             struct{ Start count }
	VolumeClaimTemplates []claimTemplate

	Parallelism, Completions *count
	Suspend, ManualSelector  bool
	Scheduling               document.Value
}

type workloadStatus struct {
	_              struct{} `ignore:"*"`
	UpdateRevision string
	Succeeded      count
	Conditions     []condition
}

// A count is a number of pods or volumes.
type count int

func (c *count) Unmarshal(v document.Value) *document.Error {
	if err := v.Expect(document.Scalar); err != nil {
		return err
	}
	n, err := document.ParseInt(v.Text(), 32)
	if err != nil {
		return v.Errorf("%v", err)
	} else if n < 0 {
		return v.Errorf("%d is negative; write zero or more", n)
	}
	*c = count(n)
	return nil
}

// or returns the count, or the fallback if it is not set.
func (c *count) or(fallback int) int {
	if c == nil {
		return fallback
	}
	return int(*c)
}
