package wire

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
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
	return sorted(r, field, m, MaxResources, func(r *reader, name, quantity string) model.Resource {
		return model.Resource{Name: name, Amount: r.amount("", name, quantity)}
	})
}

func (r *reader) amount(field, resource, quantity string) int64 {
	r.bytes += len(quantity)
	amount, err := model.ParseAmount(resource, quantity)
	if err != nil {
		r.fail(field, "%v", err)
	}
	return amount
}

// sorted converts a map's entries, in the order of their keys.
func sorted[P, M any](r *reader, field string, m map[string]P, limit int, convert func(r *reader, key string, value P) M) []M {
	if !r.hasEntries(field, len(m), limit) {
		return nil
	}
	keys := make([]string, 0, 8) // most maps are small enough for the stack
	for key := range m {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	converted := make([]M, len(keys))
	for i, key := range keys {
		converted[i] = entry(r, field, key, m[key], func(r *reader, value P) M { return convert(r, key, value) })
	}
	return converted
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
	return toMap(resources, func(r model.Resource) (string, string) { return r.Name, model.FormatAmount(r.Name, r.Amount) })
}

// toMap converts a list of the model's to a map of the API's.
func toMap[M, P any](entries []M, convert func(M) (string, P)) map[string]P {
	if len(entries) == 0 {
		return nil
	}
	m := make(map[string]P, len(entries))
	for _, entry := range entries {
		key, value := convert(entry)
		m[key] = value
	}
	return m
}
