package wire

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/core/model"
)

// Maps are sorted before they are checked, so that the same input always gets the same error.

func (r *reader) labels(field string, m map[string]string) model.Labels {
	return r.pairs(field, m, MaxLabels, readValue)
}

func (r *reader) annotations(field string, m map[string]string) model.Labels {
	return r.pairs(field, m, MaxAnnotations, func(r *reader, text string) string {
		r.text("", text, MaxAnnotationBytes)
		return text
	})
}

func (r *reader) pairs(field string, m map[string]string, limit int, check func(*reader, string) string) model.Labels {
	if !r.hasEntries(field, len(m), limit) {
		return nil
	}
	pairs := model.NewLabels(m)
	for _, pair := range pairs {
		entry(r, field, pair.Key, pair.Value, check)
	}
	return pairs
}

func (r *reader) resources(field string, m map[string]string) model.Resources {
	if !r.hasEntries(field, len(m), MaxResources) {
		return nil
	}
	resources := make(model.Resources, 0, len(m))
	for name := range m {
		resources = append(resources, model.Resource{Name: name})
	}
	slices.SortFunc(resources, func(a, b model.Resource) int { return strings.Compare(a.Name, b.Name) })
	for i := range resources {
		name := resources[i].Name
		resources[i].Amount = entry(r, field, name, m[name], func(r *reader, quantity string) int64 {
			r.bytes += len(quantity)
			amount, err := model.ParseAmount(name, quantity)
			if err != nil {
				r.fail("", "%v", err)
			}
			return amount
		})
	}
	return resources
}

// entry checks the key of one entry of a map, and converts its value.
func entry[P, M any](r *reader, field, key string, value P, convert func(*reader, P) M) (converted M) {
	if r.err != nil {
		return converted
	}
	if r.name(field, key); r.err != nil {
		r.err.Message = "the key " + r.err.Message
		return converted
	}
	if converted = nested(r, key, value, convert); r.err != nil {
		r.err.Field = join(field, r.err.Field)
	}
	return converted
}

// checkImplied refuses a label that contradicts the field which sets it.
func (r *reader) checkImplied(field, value string, labels model.Labels, key string) {
	if label, ok := labels.Get(key); ok && value != "" && label != value {
		r.fail(field, "is %s, but the label %s is %s; make them agree, or remove the label", quote(value), key, quote(label))
	}
}

func resourcesToProto(resources model.Resources) map[string]string {
	if len(resources) == 0 {
		return nil
	}
	m := make(map[string]string, len(resources))
	for _, resource := range resources {
		m[resource.Name] = model.FormatAmount(resource.Name, resource.Amount)
	}
	return m
}
