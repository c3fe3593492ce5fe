package kube

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// A mount is one of a pod's volumes that bears on where the pod can go.
type mount struct {
	name string // in the pod
	// One of these is set.
	claimName string
	ephemeral *claim // made for each pod, and named after the pod and the mount
	ordinal   *claim // a StatefulSet's: made for each pod, and named after the mount and the pod
	inline    *pb.Volume
}

func (m mount) isPerPod() bool { return m.ephemeral != nil || m.ordinal != nil }

// placelessSources are the volumes that kube-scheduler takes any node to be able to give.
var placelessSources = strings.Fields(`configMap secret projected emptyDir hostPath downwardAPI csi image nfs
	cephfs fc flexVolume flocker gitRepo glusterfs photonPersistentDisk quobyte scaleIO storageos`)

// addMount reads one of the pod's volumes. It returns the unknown fields in it.
func (t *template) addMount(volume document.Value) (unknown []*document.Error, err *document.Error) {
	for source, settings := range volume.Members() {
		var m mount
		switch d, isDisk := migratedDisk(source, settings); {
		case source == "name", settings.Kind() == document.Null, slices.Contains(placelessSources, source):
			continue
		case source == "persistentVolumeClaim":
			if m.claimName = settings.Member("claimName").Text(); m.claimName == "" {
				return nil, settings.Errorf("is missing; name the claim").In("claimName").In(source)
			}
		case source == "ephemeral":
			var ephemeral struct{ VolumeClaimTemplate claimTemplate }
			others, err := settings.Bind(&ephemeral)
			if err != nil {
				return nil, err.In(source)
			}
			for _, other := range others {
				unknown = append(unknown, other.In(source))
			}
			m.ephemeral = &ephemeral.VolumeClaimTemplate.Spec
		case isDisk:
			m.inline = &pb.Volume{Driver: d.driver, Id: d.id, Access: inlineAccess(source, settings)}
		case source == "iscsi", source == "rbd":
			t.warn("volumes." + source + " is ignored: pods that write to the same one may share a node")
			continue
		default:
			known := slices.Concat(placelessSources, []string{"persistentVolumeClaim", "ephemeral"})
			unknown = append(unknown, settings.Unknown(source, known))
			continue
		}
		m.name = volume.Member("name").Text()
		t.mounts = append(t.mounts, m)
	}
	return unknown, nil
}

// inlineAccess follows kube-scheduler, which lets no two pods on a node write to one EBS or GCE disk.
func inlineAccess(source string, settings document.Value) pb.VolumeAccess {
	readOnly, _ := document.ParseBool(settings.Member("readOnly").Text())
	switch {
	case source == "azureFile", source == "gcePersistentDisk" && readOnly:
		return pb.VolumeAccess_VOLUME_ACCESS_SHARED
	case source == "awsElasticBlockStore", source == "gcePersistentDisk":
		return pb.VolumeAccess_VOLUME_ACCESS_SINGLE_POD
	}
	return pb.VolumeAccess_VOLUME_ACCESS_SINGLE_NODE
}

// withClaimTemplates returns a StatefulSet's template with the claims that each pod gets. They replace
// the pod's own volumes of the same names.
func (t *template) withClaimTemplates(templates []claimTemplate) *template {
	extended := *t
	extended.mounts = slices.Clone(t.mounts)
	for i := range templates {
		name := templates[i].Metadata.Name
		extended.mounts = slices.DeleteFunc(extended.mounts, func(m mount) bool { return m.name == name })
		extended.mounts = append(extended.mounts, mount{name: name, ordinal: &templates[i].Spec})
	}
	return &extended
}
