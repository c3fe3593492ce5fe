package cluster_test

import (
	"fmt"
	"net/netip"
	"reflect"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// An editor builds a spec in which every field at every depth is set, and makes one change to it.
type editor struct {
	t *testing.T
	// countdown is how many possible changes to pass over, and made is the one that came next.
	countdown int
	made      string
}

// fullSpec returns the spec with its n'th possible change, and where that is, or "" if it has no such change.
func fullSpec(t *testing.T, n int) (spec *model.PodSpec, change string) {
	e, spec := editor{t: t, countdown: n}, &model.PodSpec{}
	e.fill(reflect.ValueOf(spec).Elem(), "PodSpec")
	return spec, e.made
}

// either returns the usual value, unless it is this change's turn.
func either[T any](e *editor, change string, usual, other T) T {
	if e.countdown--; e.countdown != -1 {
		return usual
	}
	e.made = change
	return other
}

func (e *editor) fill(v reflect.Value, path string) {
	switch {
	case v.Type() == reflect.TypeFor[netip.Addr]():
		v.Set(reflect.ValueOf(netip.MustParseAddr(either(e, path, "127.0.0.1", "127.0.0.2"))))
	case strings.Count(path, ".Alternatives") > 1: // an alternative has none of its own
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			e.fill(value, path+"."+field.Name)
		}
	case v.Kind() == reflect.Pointer:
		if v.Set(reflect.New(v.Type().Elem())); either(e, path+" = nil", false, true) {
			v.SetZero()
		} else if !either(e, path+" = empty", false, true) {
			e.fill(v.Elem(), path)
		}
	case v.Kind() == reflect.Slice:
		length := either(e, path+" shortened", 2, 1)
		v.Set(reflect.MakeSlice(v.Type(), length, length))
		for i := range length {
			e.fill(v.Index(i), fmt.Sprintf("%s[%d]", path, i))
		}
	case v.Kind() == reflect.String:
		v.SetString(either(e, path, "a", "b"))
	case v.Kind() == reflect.Bool:
		v.SetBool(either(e, path, true, false))
	case v.CanInt():
		v.SetInt(either[int64](e, path, 1, 2))
	case v.CanUint():
		v.SetUint(either[uint64](e, path, 1, 2))
	default:
		e.t.Fatalf("%s is a %s; teach this test to fill one", path, v.Type())
	}
}

// A field that the class's key left out would have pods placed by another pod's spec.
func TestEveryChangeToASpecGivesAnotherClass(t *testing.T) {
	c := cluster.New(1 << 20)
	spec, _ := fullSpec(t, -1)
	original := c.UseClass("default", spec)
	if twin, _ := fullSpec(t, -1); c.UseClass("default", twin) != original || !c.Describes(original, twin) {
		t.Error("equal specs have different classes")
	}
	if c.UseClass("other", spec) == original {
		t.Error("two namespaces share a class")
	}

	classes := map[*cluster.Class]string{original: "no change"}
	for n := 0; ; n++ {
		changed, change := fullSpec(t, n)
		if change == "" {
			break
		}
		class := c.UseClass("default", changed)
		if other, taken := classes[class]; taken || c.Describes(original, changed) {
			t.Errorf("%s gives the same class as %s", change, other)
		}
		classes[class] = change
	}
	if fields := reflect.TypeFor[model.PodSpec]().NumField(); len(classes) <= fields {
		t.Errorf("only %d classes came of %d fields", len(classes), fields)
	}
}

func TestPartsOfASpecDoNotRunTogether(t *testing.T) {
	c := cluster.New(1 << 20)
	for _, pair := range [][2]*model.PodSpec{
		{{OS: "ab"}, {OS: "a", Arch: "b"}},
		{{Images: []string{"a", "b"}}, {Images: []string{"ab"}}},
		{{Requests: model.Resources{{Name: model.CPU}}}, {ScoringRequests: model.Resources{{Name: model.CPU}}}},
		{{Requests: model.Resources{{Name: model.CPU}}}, {}},
		{{DefaultSpread: &model.Selector{}}, {}},
	} {
		if c.UseClass("default", pair[0]) == c.UseClass("default", pair[1]) {
			t.Errorf("%+v and %+v share a class", pair[0], pair[1])
		}
	}
}
