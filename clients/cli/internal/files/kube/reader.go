// Package kube reads Kubernetes manifests as the API server, the controllers and kube-scheduler
// would see them together.
//
// A pod depends on objects that may come after it, or in another file: its PriorityClass, the Services
// that select it, its owners, its claims. So reading an object only records it, and pods are made once
// all is read.
package kube

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/intake"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/parallel"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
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

	decoder *decoder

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
	namedPods     []*pb.PodSpec
	podNames      map[model.Key]bool // of namedPods; nil until a replica needs a name
	twins         map[likeness]*wire.Template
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
		decoder:     &decoder{document.NewMemo[*template](), document.NewMemo[map[string]string]()},
		priorities:  priorities{},
		services:    services{},
		storage:     newStorage(),
		assumed:     map[[3]string]bool{},
		lineage:     lineage{},
		workloads:   map[reference]*workload{},
		owned:       map[reference]*owned{},
		twins:       map[likeness]*wire.Template{},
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

// Read takes documents, each an object, a List, or a plain list of objects.
func (r *Reader) Read(documents []document.Value) { r.read(slices.Values(documents), &object{}, 0) }

func (r *Reader) readItems(items document.Value, list *object, depth int) {
	if err := items.Expect(document.List); err != nil {
		r.out.FailField(intake.Origin{}, err.In("items"))
	} else if depth > maxListDepth {
		r.out.Failf(intake.Origin{Place: items.Place()}, "lists are nested more than %d deep; put the items in one list", maxListDepth)
		return
	}
	r.read(func(yield func(document.Value) bool) {
		for _, item := range items.Elements() {
			if item.Kind() != document.Null && !yield(item) {
				return
			}
		}
	}, list, depth+1)
}

func (r *Reader) read(objects iter.Seq[document.Value], list *object, depth int) {
	decode := func(v document.Value, e *entry) { r.decoder.decode(v, list, e) }
	for e := range parallel.Map(objects, intake.BatchSize, decode) {
		switch e.out = r.out; {
		case r.out.Stopped():
			return
		case depth == 0 && e.whole.Kind() == document.List:
			r.readItems(e.whole, list, depth)
		case e.broken != nil:
			r.out.FailField(e.origin, e.broken)
		case e.Kind == "":
			r.out.Failf(e.origin, `there is no kind; a Kubernetes object needs one, such as "kind: Pod", and berth's own items go under "nodes:" or "pods:"`)
		case e.isList():
			r.readItems(e.Items, &e.object, depth)
		case !isBuiltIn(e.APIVersion, e.Kind):
			r.skipKind(e.origin, &e.object)
			r.lineage.recordSkipped(e.Kind, e.Metadata)
		default:
			e.warnOfUnknown()
			if err := r.record(e); err != nil {
				r.out.FailField(e.origin, err)
			}
			e.unknown = e.stray
			e.warnOfUnknown()
		}
		r.out.Progress(e.whole.Progress())
	}
}

func (r *Reader) record(e *entry) *document.Error {
	if e.err != nil {
		return e.err
	}
	switch e.Kind {
	case "Namespace":
		labels := maps.Clone(e.meta.Labels)
		delete(labels, model.LabelNamespaceName) // berth adds it, as the API server does
		r.out.AddNamespace(e.origin, &pb.Namespace{Name: e.meta.Name, Labels: labels})
		return nil
	case "Node":
		recordNode(e)
		return nil
	case "CSINode":
		return r.readCSINode(e)
	case "Pod":
		return r.recordPod(e)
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
	r.decoder = nil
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
