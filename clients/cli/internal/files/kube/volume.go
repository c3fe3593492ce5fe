package kube

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/intake"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// A disk is what a driver attaches.
type disk struct{ driver, id string }

// migrated has the volume sources from before CSI that Kubernetes hands to a CSI driver, and so counts
// against that driver's limit.
var migrated = map[string]struct{ provisioner, driver, idField string }{
	"awsElasticBlockStore": {"aws-ebs", "ebs.csi.aws.com", "volumeID"},
	"azureDisk":            {"azure-disk", "disk.csi.azure.com", "diskURI"},
	"azureFile":            {"azure-file", "file.csi.azure.com", "shareName"},
	"cinder":               {"cinder", "cinder.csi.openstack.org", "volumeID"},
	"gcePersistentDisk":    {"gce-pd", "pd.csi.storage.gke.io", "pdName"},
	"portworxVolume":       {"portworx-volume", "pxd.portworx.com", "volumeID"},
	"vsphereVolume":        {"vsphere-volume", "csi.vsphere.vmware.com", "volumePath"},
}

func migratedDisk(source string, settings document.Value) (disk, bool) {
	m, known := migrated[source]
	if !known || settings.Kind() == document.Null {
		return disk{}, false
	}
	// A vSphere path has spaces, which an id may not.
	return disk{m.driver, strings.ReplaceAll(settings.Member(m.idField).Text(), " ", "%20")}, true
}

func driverOfProvisioner(provisioner string) string {
	name, builtIn := strings.CutPrefix(provisioner, "kubernetes.io/")
	if !builtIn {
		return provisioner
	}
	for _, m := range migrated {
		if m.provisioner == name {
			return m.driver
		}
	}
	return ""
}

func oneOf(key string, values []string) requirement {
	return requirement{Key: key, Operator: operator(pb.Operator_OPERATOR_IN), Values: values}
}

// confine ties the volume to the zones and regions that its labels name. Several are joined by "__".
func (v *persistentVolume) confine(labels map[string]string) {
	const older = "failure-domain.beta.kubernetes.io/"
	require := func(key, values string) {
		if len(v.terms) == 0 {
			v.terms = []nodeTerm{{}}
		}
		for i := range v.terms {
			v.terms[i].MatchExpressions = append(v.terms[i].MatchExpressions, oneOf(key, strings.Split(values, "__")))
		}
	}
	if zones := cmp.Or(labels[model.LabelZone], labels[older+"zone"]); strings.Contains(zones, "__") {
		require(model.LabelZone, zones)
	} else {
		v.zone = zones
	}
	if regions := cmp.Or(labels[model.LabelRegion], labels[older+"region"]); regions != "" {
		require(model.LabelRegion, regions)
	}
}

// What is assumed of a claim whose volume the files do not show.
const (
	claimMissing  = "a PersistentVolumeClaim is not in the files: its volume is taken to be shared, and within reach of every node"
	claimUnbound  = "a PersistentVolumeClaim is not bound yet: its volume is taken to be new, and made wherever its StorageClass allows"
	volumeMissing = "a claim's PersistentVolume is not in the files: it is taken to be within reach of every node that its StorageClass allows"
)

// attach gives a pod, which has its name by now, the volumes that its mounts come to.
func (r *Reader) attach(origin intake.Origin, pod *pb.PodSpec, mounts []mount) {
	pod.Volumes = nil
	for _, m := range mounts {
		volume, assumption := r.storage.resolve(pod, m)
		if key := [3]string{origin.Place, origin.Name, assumption}; assumption != "" && !r.assumed[key] {
			r.assumed[key] = true
			r.out.Warn(origin, assumption)
		}
		if !slices.ContainsFunc(pod.Volumes, func(v *pb.Volume) bool { return v.Driver == volume.Driver && v.Id == volume.Id }) {
			pod.Volumes = append(pod.Volumes, volume)
		}
	}
}

// resolve returns a mount's volume, and what had to be assumed of it, if anything.
func (s *storage) resolve(pod *pb.PodSpec, m mount) (volume *pb.Volume, assumption string) {
	key := model.Key{Namespace: pod.Namespace, Name: m.claimName}
	switch {
	case m.inline != nil:
		return m.inline, ""
	case m.ephemeral != nil:
		key.Name = pod.Name + "-" + m.name
	case m.ordinal != nil:
		key.Name = m.name + "-" + pod.Name
	}
	c := cmp.Or(s.claims[key].object, m.ephemeral, m.ordinal)
	name := s.reserved[key]
	if c != nil {
		name = cmp.Or(c.VolumeName, name)
	}
	if pv := s.volumes[name].object; pv != nil {
		return pv.claimedBy(c), ""
	} else if c == nil {
		return &pb.Volume{Id: key.String(), Access: pb.VolumeAccess_VOLUME_ACCESS_SHARED}, claimMissing
	}
	class := s.classOf(c)
	volume = &pb.Volume{Id: name, Driver: class.driver, Access: c.AccessModes.access(), NodeAffinity: convert(class.terms, (*nodeTerm).proto)}
	if name != "" {
		return volume, volumeMissing
	}
	volume.Id, volume.Node = key.String(), c.selectedNode
	return volume, claimUnbound
}

// claimedBy returns the volume as a pod has it through a claim, which may be nil. The volume's modes say
// whether several nodes can attach it; the claim's, whether several pods may.
func (v *persistentVolume) claimedBy(c *claim) *pb.Volume {
	modes := v.modes
	if c != nil && (len(modes) == 0 || slices.Contains(c.AccessModes, onePod)) {
		modes = c.AccessModes
	}
	return &pb.Volume{Id: v.id, Driver: v.driver, Access: modes.access(), Zone: v.zone, NodeAffinity: convert(v.terms, (*nodeTerm).proto)}
}
