package cli

import (
	"reflect"
	"strings"
	"testing"
	"unicode"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

// A selector, from the command line through the API to the core, picks what kubectl's would.
func FuzzSelector(f *testing.F) {
	for _, text := range []string{
		"", " ", "app=web", "app==web,tier!=a", "tier in (a,b),!canary", "tier notin (a,)", "app", "app=", "app!=", "tier in ()",
		"example.com/n>1", "app=web,app=db", "in in (in)", "app=web,", "\x00app", "app=web\x00,tier=b", "app=web \x00,tier=b",
	} {
		f.Add(text, "app=web,tier=a")
	}
	f.Fuzz(func(t *testing.T, text, pairs string) {
		parsed, err := parseSelector(text)
		if err != nil {
			if strings.ContainsFunc(err.Error(), unicode.IsControl) {
				t.Errorf("a terminal would obey the error %q", err)
			}
			return
		}
		if parsed == nil {
			if strings.TrimSpace(text) != "" {
				t.Errorf("%q picks everything", text)
			}
			return
		}
		selector, refusal := wire.SelectorFromProto(parsed)
		if refusal != nil {
			if len(text) < 64 { // a longer one may be over a limit
				t.Errorf("the server refuses %q: %v", text, refusal)
			}
			return
		}
		stored, refusal := wire.SelectorFromProto(wire.BudgetSpecToProto(&model.Budget{Selector: selector}).GetSelector())
		if !reflect.DeepEqual(stored, selector) {
			t.Errorf("%+v comes back as %+v, %v", selector, stored, refusal)
		}
		want, err := labels.Parse(text)
		if err != nil {
			t.Fatalf("Kubernetes refuses %q: %v", text, err)
		}
		// A selector's own words are the labels most likely to match it.
		for _, set := range []labels.Set{nil, labelsIn(pairs), labelsIn(strings.NewReplacer("!", "", "==", "=").Replace(text))} {
			if got := selector.Matches(model.NewLabels(set)); got != want.Matches(set) {
				t.Errorf("%q matches %q: %v, but not so in Kubernetes", text, set, got)
			}
		}
	})
}

func labelsIn(pairs string) labels.Set {
	set := labels.Set{}
	for pair := range strings.SplitSeq(pairs, ",") {
		key, value, _ := strings.Cut(pair, "=")
		set[key] = value
	}
	return set
}
