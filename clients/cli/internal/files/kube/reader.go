// Package kube reads Kubernetes manifests as the API server, the controllers and kube-scheduler
// would see them together.
//
// A pod depends on objects that may come after it, or in another file: its PriorityClass, the Services
// that select it, its owners, its claims. So reading an object only records it, and pods are made once
// all is read.
package kube

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/intake"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

const (
	maxListDepth    = 8
	maxSkippedKinds = 12 // the rest are counted together
)

// groups has the API groups of each kind that is read. Operators reuse these names in their own.
var groups = map[string][]string{
	"Namespace": {""}, "Node": {""}, "Pod": {""}, "Service": {""},
	"Deployment": {"apps", "extensions"}, "ReplicaSet": {"apps", "extensions"}, "DaemonSet": {"apps", "extensions"},
	"StatefulSet": {"apps"}, "Job": {"batch"}, "PriorityClass": {"scheduling.k8s.io"}, "PodDisruptionBudget": {"policy"},
	"PersistentVolume": {""}, "PersistentVolumeClaim": {""}, "StorageClass": {"storage.k8s.io"}, "CSINode": {"storage.k8s.io"},
	"ResourceQuota": {""}, "PodGroup": {"scheduling.x-k8s.io", "scheduling.sigs.k8s.io", "scheduling.volcano.sh"},
}

func isBuiltIn(apiVersion, kind string) bool {
	group, _, named := strings.Cut(apiVersion, "/")
	if !named {
		return groups[kind] != nil
	}
	return slices.Contains(groups[kind], group)
}

// Server lists what the files need not hold. Either field may be nil, and each is called only if needed.
type Server struct {
	// Nodes are those that DaemonSets get pods on too.
	Nodes func() ([]*pb.Node, error)
	// Queues are those that pods' labels may name too.
	Queues func() ([]*pb.Queue, error)
}

// Reader reads manifests into a collector.
type Reader struct {
	out         *intake.Collector
	server      Server
	otherQueues []*pb.Queue

	templates   map[string]*template // by the text of the spec
	cachedBytes int

	priorities    priorities
	services      services
	podGroups     map[model.Key]podGroup
	storage       storage
	assumed       map[[3]string]bool // the place, name and warning of each object whose volumes had one
	csiNodes      []csiNode
	lineage       lineage
	workloads     map[reference]*workload
	workloadOrder []*workload
	owned         map[reference]*owned
	podNames      map[model.Key]bool
	nextNumbers   map[model.Key]int // of the replicas with each name
	fleet         []fleetNode       // nil until a DaemonSet needs it
	skipped       map[string]int
}

// NewReader returns a reader.
func NewReader(out *intake.Collector, server Server) *Reader {
	return &Reader{
		out:         out,
		server:      server,
		podGroups:   map[model.Key]podGroup{},
		templates:   map[string]*template{},
		priorities:  priorities{},
		services:    services{},
		storage:     newStorage(),
		assumed:     map[[3]string]bool{},
		lineage:     lineage{},
		workloads:   map[reference]*workload{},
		owned:       map[reference]*owned{},
		podNames:    map[model.Key]bool{},
		nextNumbers: map[model.Key]int{},
		skipped:     map[string]int{},
	}
}

// IsManifest reports whether a document is Kubernetes' rather than berth's own.
func IsManifest(v document.Value) bool {
	for key := range v.Members() {
		if key == "apiVersion" || key == "kind" {
			return true
		}
	}
	return v.Kind() == document.List
}

// Read takes one document: an object, a List, or a plain list of objects.
func (r *Reader) Read(v document.Value) {
	if v.Kind() == document.List {
		r.readItems(v, &object{}, 0)
	} else {
		r.read(v, &object{}, 0)
	}
}

func (r *Reader) readItems(items document.Value, list *object, depth int) {
	if err := items.Expect(document.List); err != nil {
		r.out.FailField(intake.Origin{}, err.In("items"))
	} else if depth > maxListDepth {
		r.out.Failf(intake.Origin{Place: items.Place()}, "lists are nested more than %d deep; put the items in one list", maxListDepth)
		return
	}
	for _, item := range items.Elements() {
		if r.out.Stopped() {
			return
		}
		if item.Kind() != document.Null {
			r.read(item, list, depth+1)
		}
	}
}

func (r *Reader) read(v document.Value, list *object, depth int) {
	var o object
	origin := intake.Origin{Place: v.Place()}
	unknown, err := v.Bind(&o)
	if err != nil {
		r.out.FailField(origin, err)
		return
	}
	if o.Kind == "" { // the items of a PodList are Pods
		o.Kind, o.APIVersion = strings.TrimSuffix(list.Kind, "List"), list.APIVersion
	}
	switch {
	case o.Kind == "":
		r.out.Failf(origin, `there is no kind; a Kubernetes object needs one, such as "kind: Pod", and berth's own items go under "nodes:" or "pods:"`)
	case o.Kind == "List" || strings.HasSuffix(o.Kind, "List") && o.Items.Kind() == document.List:
		r.readItems(o.Items, &o, depth)
	case !isBuiltIn(o.APIVersion, o.Kind):
		r.skipKind(origin, &o)
		r.lineage.recordSkipped(o.Kind, o.Metadata)
	default:
		origin.Kind = o.Kind
		e := entry{object: &o, whole: v, origin: origin, out: r.out}
		if err := r.readEntry(&e); err != nil {
			r.out.FailField(e.origin, err)
		}
		e.warnOfUnknown(unknown)
	}
	r.out.Progress(v.Progress())
}

// An entry is an object of a kind that berth reads.
type entry struct {
	*object
	whole  document.Value
	meta   metadata
	origin intake.Origin
	out    *intake.Collector
}

// bind decodes one of the object's fields, and warns of the unknown ones in it.
func (e *entry) bind(field string, v document.Value, target any) *document.Error {
	unknown, err := v.Bind(target)
	e.origin.Name = cmp.Or(e.meta.Name, e.meta.GenerateName)
	for i, u := range unknown {
		unknown[i] = u.In(field)
	}
	e.warnOfUnknown(unknown)
	return err.In(field)
}

func (e *entry) warnOfUnknown(fields []*document.Error) {
	for _, field := range fields {
		e.out.Warn(e.origin.At(field.At), field.Error())
	}
}

func (r *Reader) readEntry(e *entry) *document.Error {
	if e.Kind == "Pod" || e.Kind == "Node" || e.Kind == "Namespace" {
		e.origin.Kind = strings.ToLower(e.Kind) // berth has these too, and writes them so
	}
	if err := e.bind("metadata", e.Metadata, &e.meta); err != nil {
		return err
	}
	if e.meta.Name == "" && e.meta.GenerateName == "" {
		return e.Metadata.Errorf("is missing; every object needs a name").In("metadata.name")
	}
	switch e.Kind {
	case "Namespace":
		delete(e.meta.Labels, model.LabelNamespaceName) // berth adds it, as the API server does
		r.out.AddNamespace(e.origin, &pb.Namespace{Name: e.meta.Name, Labels: e.meta.Labels})
		return nil
	case "Node":
		return readNode(e)
	case "CSINode":
		return r.readCSINode(e)
	case "Pod":
		return r.readPod(e)
	case "Service":
		return r.services.read(e)
	case "PriorityClass":
		return r.priorities.read(e)
	case "PodDisruptionBudget":
		return readBudget(e)
	case "ResourceQuota":
		return readQuota(e)
	case "PodGroup":
		return r.readPodGroup(e)
	case "PersistentVolumeClaim":
		return r.storage.readClaim(e)
	case "PersistentVolume":
		return r.storage.readVolume(e)
	case "StorageClass":
		return r.storage.readClass(e)
	}
	return r.readWorkload(e)
}

func (r *Reader) skipKind(origin intake.Origin, o *object) {
	kind := o.Kind
	if groups[kind] != nil {
		kind += " of " + o.APIVersion
	}
	if r.skipped[kind] == 0 && groups[o.Kind] == nil {
		meant := document.Closest(o.Kind, slices.Sorted(maps.Keys(groups)))
		if o.Items.Kind() == document.List {
			meant = "List"
		}
		if meant == "List" || isBuiltIn(o.APIVersion, meant) {
			r.out.Warn(origin, fmt.Sprintf("kind %.60q is skipped; did you mean %q?", o.Kind, meant))
		}
	}
	r.skip(fmt.Sprintf("%.60s", kind))
}

func (r *Reader) skip(what string) {
	if r.skipped[what] == 0 && len(r.skipped) >= maxSkippedKinds {
		what = "of other kinds"
	}
	r.skipped[what]++
}

// Close is called after the last document, and before the collector finishes.
func (r *Reader) Close() {
	r.templates = nil
	var counts []string
	for _, what := range slices.Sorted(maps.Keys(r.skipped)) {
		counts = append(counts, fmt.Sprint(r.skipped[what], " ", what))
	}
	if len(counts) > 0 {
		r.out.Note("skipped " + strings.Join(counts, ", "))
	}
	r.limitVolumes()
	r.settleOwners()
}
