package core

import (
	"fmt"
	"hash/fnv"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// checkRepeat refuses a submission unless it is of the pod as it is, or as it was before any update.
func (s *Scheduler) checkRepeat(p *pod, submitted *model.Pod) *Error {
	have, again := p.Record, *submitted
	if have.Original != 0 && have.Original == digestUpdatable(&again) {
		spec := *again.Spec
		spec.Labels, spec.Priority, spec.Requests, spec.ScoringRequests = have.Spec.Labels, have.Spec.Priority, have.Spec.Requests, have.Spec.ScoringRequests
		again.Spec, again.Gates, again.DoNotEvict = &spec, have.Gates, have.DoNotEvict
	}
	again.UID = have.UID
	if fields, _ := s.differences(p, &again); fields != "" {
		return refuse(PodExists, "pod %s exists, and differs in %s; release it first, or choose another name", have.Key, fields)
	}
	return nil
}

// digestUpdatable sums up all that UpdatePod can change. It is stored, so it must stay the same in later releases.
func digestUpdatable(record *model.Pod) uint64 {
	spec := record.Spec
	text := fmt.Appendf(nil, "%d %t %q", spec.Priority, record.DoNotEvict, record.Gates)
	for _, label := range spec.Labels {
		text = fmt.Appendf(text, " %q=%q", label.Key, label.Value)
	}
	for _, r := range spec.Requests {
		text = fmt.Appendf(text, " %q:%d", r.Name, r.Amount)
	}
	return digest(text)
}

func digest(text []byte) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write(text) // which never fails
	return hash.Sum64()
}

// sameTerms compares the parts of two submissions that are outside the spec, and that no update changes.
func sameTerms(a, b *model.Pod) bool {
	return slices.Equal(a.Annotations, b.Annotations) && slices.Equal(a.Owners, b.Owners) &&
		slices.Equal(a.PreferredNodes, b.PreferredNodes) && slices.Equal(a.AvoidNodes, b.AvoidNodes) &&
		a.Replaces == b.Replaces && a.GracePeriod == b.GracePeriod && a.WaitDeadline == b.WaitDeadline
}

// differences names the parts in which a listed pod differs from berth's record, and reports whether they
// could all be changed without placing it again. It first gives the listed pod what a listing cannot speak for.
func (s *Scheduler) differences(p *pod, listed *model.Pod) (fields string, inPlace bool) {
	have, spec := p.Record, *listed.Spec
	// These two have other defaults in Place.
	listed.Requeue, spec.NeverPreempts = have.Requeue, have.Spec.NeverPreempts
	if have.State != model.Pending {
		listed.Gates = nil
	}
	if have.Resize != nil && !hasNewSize(have, listed) {
		spec.Requests, spec.ScoringRequests = have.Spec.Requests, have.Spec.ScoringRequests
	}
	if s.cluster.Describes(p.Class, &spec) && sameTerms(have, listed) && have.DoNotEvict == listed.DoNotEvict && slices.Equal(have.Gates, listed.Gates) {
		listed.Spec = have.Spec
		return "", true
	}

	listed.Spec = new(spec)
	outer := *listed
	outer.Spec, outer.Source, outer.Status = have.Spec, have.Source, have.Status
	fields = strings.Trim(differingFields(have.Spec, listed.Spec)+", "+differingFields(have, &outer), ", ")
	spec.Labels, spec.Priority = have.Spec.Labels, have.Spec.Priority
	return fields, s.cluster.Describes(p.Class, &spec)
}

// hasNewSize reports whether a listed pod shows that its resize is done.
func hasNewSize(have, listed *model.Pod) bool {
	return have.Resize != nil && listed.State == model.Running && slices.Equal(listed.Spec.Requests, have.Resize.Requests)
}

// differingFields names, in words, the fields in which two structs differ.
func differingFields[T any](a, b *T) string {
	var names []string
	for field, value := range reflect.ValueOf(a).Elem().Fields() {
		if !reflect.DeepEqual(value.Interface(), reflect.ValueOf(b).Elem().FieldByIndex(field.Index).Interface()) {
			names = append(names, inWords(field.Name))
		}
	}
	return strings.Join(names, ", ")
}

// inWords writes NodeSelector as "node selector".
func inWords(name string) string {
	var words strings.Builder
	for i, letter := range name {
		if i > 0 && unicode.IsUpper(letter) && unicode.IsLower(rune(name[i-1])) {
			words.WriteByte(' ')
		}
		words.WriteRune(unicode.ToLower(letter))
	}
	return words.String()
}
