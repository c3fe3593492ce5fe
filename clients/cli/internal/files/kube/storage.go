package kube

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// storage holds the objects that say what a pod's claims come to.
type storage struct {
	claims   map[model.Key]placed[claim]
	volumes  map[string]placed[persistentVolume]
	classes  map[string]placed[storageClass]
	reserved map[model.Key]string // the volume whose claimRef names each claim
	defaults []string             // the classes that are marked as the default
}

type placed[T any] struct {
	object *T
	place  string
}

func newStorage() storage {
	return storage{
		claims:   map[model.Key]placed[claim]{},
		volumes:  map[string]placed[persistentVolume]{},
		classes:  map[string]placed[storageClass]{},
		reserved: map[model.Key]string{},
	}
}

// keep records an object. Charts that share one each declare it, so an equal repeat is fine.
func keep[K comparable, T any](e *entry, objects map[K]placed[T], key K, object *T) *document.Error {
	if other, repeated := objects[key]; repeated && !reflect.DeepEqual(other.object, object) {
		return &document.Error{Message: "is also at " + other.place + ", where it differs; remove one of the two"}
	}
	objects[key] = placed[T]{object, e.origin.Place}
	return nil
}

// A claim is the spec of a PersistentVolumeClaim, or of a template for one.
type claim struct {
	_ struct{} `ignore:"dataSource dataSourceRef resources selector volumeAttributesClassName volumeMode"`

	AccessModes      accessModes
	StorageClassName *string // nil for the default class, and empty for none
	VolumeName       string

	selectedNode string
}

type claimTemplate struct {
	_        struct{} `ignore:"apiVersion kind status"`
	Metadata metadata
	Spec     claim
}

func (s *storage) readClaim(e *entry) *document.Error {
	var c claim
	if err := e.bind("spec", e.Spec, &c); err != nil {
		return err
	}
	c.selectedNode = e.meta.Annotations.selectedNode
	return keep(e, s.claims, e.meta.key(), &c)
}

type accessModes []accessMode

// access returns the loosest of the modes, or ReadWriteOnce if there are none.
func (m accessModes) access() pb.VolumeAccess {
	switch {
	case slices.Contains(m, manyNodes):
		return pb.VolumeAccess_VOLUME_ACCESS_SHARED
	case slices.Contains(m, onePod) && !slices.Contains(m, oneNode):
		return pb.VolumeAccess_VOLUME_ACCESS_SINGLE_POD
	}
	return pb.VolumeAccess_VOLUME_ACCESS_SINGLE_NODE
}

// A persistentVolume is a PersistentVolume as a pod would have it, but for the claim's say in its access.
type persistentVolume struct {
	disk
	modes accessModes
	zone  string
	terms []nodeTerm
}

func (s *storage) readVolume(e *entry) *document.Error {
	var spec struct {
		_ struct{} `ignore:"capacity mountOptions persistentVolumeReclaimPolicy storageClassName volumeAttributesClassName volumeMode"`
		_ struct{} `ignore:"awsElasticBlockStore azureDisk azureFile cephfs cinder csi fc flexVolume flocker gcePersistentDisk"`
		_ struct{} `ignore:"glusterfs hostPath iscsi local nfs photonPersistentDisk portworxVolume quobyte rbd scaleIO storageos vsphereVolume"`

		AccessModes  accessModes
		NodeAffinity struct {
			Required struct{ NodeSelectorTerms []nodeTerm }
		}
		ClaimRef struct {
			_               struct{} `ignore:"*"`
			Namespace, Name string
		}
	}
	if err := e.bind("spec", e.Spec, &spec); err != nil {
		return err
	}
	volume := &persistentVolume{disk: disk{id: e.meta.Name}, modes: spec.AccessModes, terms: spec.NodeAffinity.Required.NodeSelectorTerms}
	for source, settings := range e.Spec.Members() {
		if source == "csi" {
			volume.disk = disk{settings.Member("driver").Text(), cmp.Or(settings.Member("volumeHandle").Text(), e.meta.Name)}
		} else if d, ok := migratedDisk(source, settings); ok {
			volume.disk = d
		}
	}
	volume.confine(e.meta.Labels)
	if ref := spec.ClaimRef; ref.Name != "" {
		s.reserved[model.Key{Namespace: cmp.Or(ref.Namespace, model.DefaultNamespace), Name: ref.Name}] = e.meta.Name
	}
	return keep(e, s.volumes, e.meta.Name, volume)
}

type storageClass struct {
	driver string
	terms  []nodeTerm
}

func (s *storage) readClass(e *entry) *document.Error {
	var class storageClass
	var topologies []struct {
		MatchLabelExpressions []struct {
			Key    string
			Values []string
		}
	}
	if err := cmp.Or(e.bind("provisioner", e.Provisioner, &class.driver), e.bind("allowedTopologies", e.AllowedTopologies, &topologies)); err != nil {
		return err
	}
	class.driver = driverOfProvisioner(class.driver)
	for _, topology := range topologies {
		var term nodeTerm
		for _, label := range topology.MatchLabelExpressions {
			term.MatchExpressions = append(term.MatchExpressions, oneOf(label.Key, label.Values))
		}
		class.terms = append(class.terms, term)
	}
	if e.meta.Annotations.defaultClass && !slices.Contains(s.defaults, e.meta.Name) {
		s.defaults = append(s.defaults, e.meta.Name)
	}
	return keep(e, s.classes, e.meta.Name, &class)
}

// classOf returns the claim's class, or an empty one if the files do not tell which it is.
func (s *storage) classOf(c *claim) *storageClass {
	var class *storageClass
	if c.StorageClassName != nil {
		class = s.classes[*c.StorageClassName].object
	} else if len(s.defaults) == 1 {
		class = s.classes[s.defaults[0]].object
	}
	return cmp.Or(class, &storageClass{})
}
