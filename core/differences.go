package core

import (
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/berth-scheduler/berth/core/model"
)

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
