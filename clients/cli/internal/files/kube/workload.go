package kube

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/intake"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Labels that Kubernetes' controllers give their pods.
const (
	labelTemplateHash = "pod-template-hash"
	labelRevisionHash = "controller-revision-hash"
	labelPodName      = "statefulset.kubernetes.io/pod-name"
	labelPodIndex     = "apps.kubernetes.io/pod-index"
	labelJobName      = "batch.kubernetes.io/job-name"
	labelOldJobName   = "job-name"
)

// A workload is an object whose controller makes pods. It is expanded to those that the controller
// would still have to make, given the ones in the files.
type workload struct {
	reference
	origin   intake.Origin
	owner    reference
	deleted  bool
	spec     workloadSpec
	status   workloadStatus
	template *template
	labels   map[string]string // the template's
	hash     string            // of the template

	doNotEvict bool
	membership membership

	// These are its pods', and are set once all is read.
	owners []string
	group  *pb.GroupSpec
	queue  string
}

func (r *Reader) readWorkload(e *entry) *document.Error {
	e.meta.Name = cmp.Or(e.meta.Name, strings.TrimSuffix(e.meta.GenerateName, "-"))
	w := &workload{reference: reference{e.Kind, e.meta.key()}, owner: e.meta.controller(), deleted: e.meta.DeletionTimestamp != ""}
	if err := cmp.Or(e.bind("spec", e.Spec, &w.spec), e.bind("status", e.Status, &w.status)); err != nil {
		return err
	}
	w.origin = e.origin
	if other := r.workloads[w.reference]; other != nil {
		return intake.Repeats(other.origin.Place)
	}
	var parts struct {
		Metadata metadata
		Spec     document.Value
	}
	err := e.bind("spec.template", w.spec.Template, &parts)
	if err != nil {
		return err
	}
	if w.template, err = r.decoder.template(parts.Spec, nil); err != nil {
		return err.In("spec.template.spec")
	}
	w.origin.Locate = locator(parts.Spec, podPaths)
	sum := sha256.Sum256(w.spec.Template.Canonical())
	w.labels, w.hash = parts.Metadata.Labels, hex.EncodeToString(sum[:5])

	for _, warning := range w.template.warnings {
		r.out.Warn(w.origin, warning)
	}
	if field, remedy := w.misplacedCount(); field != "" {
		r.out.Warn(w.origin, "spec."+field+" is ignored: a "+w.kind+" has no such field; "+remedy)
	}
	if templates := w.spec.VolumeClaimTemplates; len(templates) > 0 && w.kind == "StatefulSet" {
		w.template = w.template.withClaimTemplates(templates)
	} else if len(templates) > 0 {
		r.out.Warn(w.origin, "spec.volumeClaimTemplates is ignored: a "+w.kind+" has no such field; use a StatefulSet, or an ephemeral volume")
	}
	if w.spec.Scheduling.Kind() != document.Null {
		r.out.Warn(w.origin, "scheduling"+noGroups)
	}
	if e.meta.Annotations.doNotEvict && !parts.Metadata.Annotations.doNotEvict {
		r.out.Warn(w.origin, "an annotation against eviction is ignored here; put it in spec.template.metadata")
	}
	w.doNotEvict = e.protects(parts.Metadata.Annotations)
	w.membership = parts.Metadata.membership()
	w.membership.queue = cmp.Or(w.membership.queue, e.meta.membership().queue) // Kueue labels the workload
	r.lineage.record(w.reference, e.owner())
	r.workloads[w.reference] = w
	r.workloadOrder = append(r.workloadOrder, w)
	r.out.Postpone(func() { r.expand(w) })
	return nil
}

// misplacedCount returns a field that sets the number of pods of another kind of workload, or "".
func (w *workload) misplacedCount() (field, remedy string) {
	switch {
	case w.spec.Replicas != nil && w.kind == "Job":
		return "replicas", "write parallelism"
	case w.spec.Replicas != nil && w.kind == "DaemonSet":
		return "replicas", "it gets a pod on each eligible node"
	case w.spec.Parallelism != nil && w.kind != "Job":
		return "parallelism", "remove it"
	}
	return "", ""
}

// wanted returns how many pods the workload's controller keeps going. It is not for DaemonSets.
func (w *workload) wanted() int {
	if w.kind != "Job" {
		return w.spec.Replicas.or(1)
	}
	ended := slices.ContainsFunc(w.status.Conditions, func(c condition) bool {
		return c.Status == "True" && slices.Contains([]string{"Complete", "Failed", "SuccessCriteriaMet", "FailureTarget"}, c.Type)
	})
	parallelism, succeeded := w.spec.Parallelism.or(1), int(w.status.Succeeded)
	switch {
	case ended || w.spec.Suspend:
		return 0
	case w.spec.Completions != nil:
		return max(0, min(parallelism, int(*w.spec.Completions)-succeeded))
	case succeeded > 0: // a work queue is done once any pod has found it empty
		return 0
	}
	return parallelism
}

// missing returns how many pods the workload lacks.
func (r *Reader) missing(w *workload) int {
	if w.deleted || w.kind == "DaemonSet" {
		return 0
	}
	return max(0, w.wanted()-r.ownedBy(w.reference).pods)
}

// newPod returns a pod of the workload, with the labels that its controller adds.
func (w *workload) newPod(name string, labels map[string]string) *pb.PodSpec {
	pod := w.template.newPod(model.Key{Namespace: w.Namespace, Name: name}, merged(w.labels, labels))
	pod.Owners, pod.DoNotEvict, pod.Group, pod.Queue = w.owners, w.doNotEvict, w.group, w.queue
	return pod
}

func (r *Reader) expand(w *workload) {
	w.owners = r.chain(w.reference, "")
	w.group, w.queue = r.enrol(w.origin, w.Namespace, w.membership)
	var labels map[string]string
	var selector *pb.LabelSelector
	switch {
	case w.deleted:
		return
	case w.kind == "DaemonSet":
		r.expandDaemonSet(w)
		return
	case w.kind == "StatefulSet":
		r.expandStatefulSet(w)
		return
	case w.kind == "Deployment":
		labels = map[string]string{labelTemplateHash: cmp.Or(r.ownedBy(w.reference).hash, w.hash)}
		selector = narrowed(w.spec.Selector.proto(), labels)
	case w.kind == "ReplicaSet":
		selector = w.spec.Selector.proto()
	case !w.spec.ManualSelector:
		labels = map[string]string{labelJobName: w.Name, labelOldJobName: w.Name}
	}
	// An old ReplicaSet makes no pods, and may name a class that is long gone.
	if pod, count := w.newPod(w.Name, labels), r.missing(w); count > 0 && r.admit(w.origin, pod, w.template, selector) {
		r.addReplicas(w.origin, pod, w.template, count)
	}
}

func (r *Reader) expandStatefulSet(w *workload) {
	selector := w.spec.Selector.proto()
	for i := range w.wanted() {
		index := strconv.Itoa(int(w.spec.Ordinals.Start) + i)
		name := w.Name + "-" + index
		if r.ownedBy(w.reference).names[name] {
			continue
		}
		pod := w.newPod(name, map[string]string{
			labelRevisionHash: cmp.Or(w.status.UpdateRevision, w.hash), labelPodName: name, labelPodIndex: index,
		})
		if !r.admit(w.origin, pod, w.template, selector) || !r.add(w.origin, pod, w.template) {
			return
		}
	}
}

// isOrdinal reports whether a StatefulSet gives this name to one of its pods. Those cannot give way.
func (r *Reader) isOrdinal(key model.Key) bool {
	dash := strings.LastIndexByte(key.Name, '-')
	w := r.workloads[reference{"StatefulSet", model.Key{Namespace: key.Namespace, Name: key.Name[:dash]}}]
	if w == nil {
		return false
	}
	index, err := strconv.Atoi(key.Name[dash+1:])
	index -= int(w.spec.Ordinals.Start)
	return err == nil && index >= 0 && index < w.wanted()
}
