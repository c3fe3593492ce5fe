package record_test

import (
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/service/internal/record"
)

// A filler sets every field that it can reach, each to a value of its own, so that one which is
// dropped or swapped shows. Booleans cannot all differ, so it sets only the one numbered flag.
type filler struct {
	values, flags, flag int
	within              []reflect.Type // the lists that are being filled
}

func (f *filler) fill(v reflect.Value) {
	f.values++
	switch {
	case v.Type() == reflect.TypeFor[netip.Addr]():
		v.Set(reflect.ValueOf(netip.AddrFrom4([4]byte{10, 0, byte(f.values >> 8), byte(f.values)})))
	case v.Type() == reflect.TypeFor[netip.Prefix]():
		v.Set(reflect.ValueOf(netip.PrefixFrom(netip.AddrFrom4([4]byte{10, byte(f.values >> 8), byte(f.values), 0}), 24)))
	case v.CanInt():
		v.SetInt(int64(f.values) | 1<<(v.Type().Bits()-2))
	case v.CanUint():
		v.SetUint(uint64(f.values) | 1<<(v.Type().Bits()-1))
	case v.CanFloat():
		v.SetFloat(float64(f.values) + 0.5)
	case v.Kind() == reflect.Bool:
		v.SetBool(f.flags == f.flag)
		f.flags++
	case v.Kind() == reflect.String:
		v.SetString(fmt.Sprint("text-", f.values))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(v.Elem())
	case v.Kind() == reflect.Slice:
		// A type that holds its own kind, as a device request does, is filled two deep.
		if first := slices.Index(f.within, v.Type()); first >= 0 && slices.Contains(f.within[first+1:], v.Type()) {
			return
		}
		f.within = append(f.within, v.Type())
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		f.fill(v.Index(0))
		f.within = f.within[:len(f.within)-1]
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			// An object's earlier state is not stored.
			if v.Type().Field(i).Name != "Before" {
				f.fill(v.Field(i))
			}
		}
	default:
		panic("the filler needs a case for " + v.Type().String())
	}
}

// state is a record.State that holds at most one object of each kind.
type state struct {
	namespace *model.Namespace
	budget    *model.Budget
	queue     *model.Queue
	group     *model.Group
	node      *model.Node
	pod       *model.Pod
}

func (s state) Namespace(string) *model.Namespace { return s.namespace }
func (s state) Budget(model.Key) *model.Budget    { return s.budget }
func (s state) Queue(string) *model.Queue         { return s.queue }
func (s state) Group(model.Key) *model.Group      { return s.group }
func (s state) Node(string) *model.Node           { return s.node }
func (s state) Pod(model.Key) *model.Pod          { return s.pod }

func roundTrip(t *testing.T, decoder *record.Decoder, changes *core.Changes, before state) *core.Changes {
	t.Helper()
	data, err := new(record.Encoder).Encode(changes)
	if err != nil {
		t.Fatal(err)
	}
	got, err := decoder.Decode(data, before)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(changes, got, cmpopts.EquateComparable(netip.Addr{}, netip.Prefix{})); diff != "" {
		t.Fatalf("not all is stored (-written +read):\n%s", diff)
	}
	return got
}

// A new field of the model fails here until record.proto and this package store it.
func TestEveryFieldIsStored(t *testing.T) {
	for flag, flags := 0, 1; flag < flags; flag++ {
		var changes core.Changes
		f := filler{flag: flag}
		f.fill(reflect.ValueOf(&changes).Elem())
		roundTrip(t, new(record.Decoder), &changes, state{})
		flags = f.flags
	}
}

// A pod's record leaves out what did not change, so a change to any one field must be noticed.
func TestAChangeToAnyFieldOfAPodIsStored(t *testing.T) {
	before := &model.Pod{Spec: &model.PodSpec{}}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[model.Pod]()) {
		if _, inKey := reflect.TypeFor[model.Key]().FieldByName(field.Name); inKey || field.Anonymous {
			continue
		}
		t.Run(field.Name, func(t *testing.T) {
			after := *before
			new(filler).fill(reflect.ValueOf(&after).Elem().FieldByIndex(field.Index))
			roundTrip(t, new(record.Decoder), &core.Changes{Pods: []core.PodChange{{Before: before, After: &after}}}, state{pod: before})
		})
	}
}

func TestEmptyIsToldFromAbsent(t *testing.T) {
	spec := &model.PodSpec{
		DefaultSpread: &model.Selector{},
		Spread:        []model.SpreadConstraint{{}, {Selector: &model.Selector{}}},
		NodeAffinity:  model.NodeAffinity{Required: []model.NodeTerm{{}}},
		Ports:         []model.HostPort{{Port: 80}},
		Requests:      model.Resources{{Name: model.CPU}},
		Priority:      -1,
	}
	roundTrip(t, new(record.Decoder), &core.Changes{
		Settings:   &model.Settings{},
		Namespaces: []core.Change[model.Namespace]{{After: &model.Namespace{}}},
		Nodes:      []core.Change[model.Node]{{After: &model.Node{}}},
		Pods:       []core.PodChange{{After: &model.Pod{Spec: spec}}},
	}, state{})
}

func TestChangesToOneObjectInOneRevisionFollowEachOther(t *testing.T) {
	namespace := &model.Namespace{Name: "ns"}
	budget, namesake := &model.Budget{Key: model.Key{Namespace: "a", Name: "b"}}, &model.Budget{Key: model.Key{Namespace: "z", Name: "b"}}
	queue, group := &model.Queue{Name: "q"}, &model.Group{Key: budget.Key}
	old, added := &model.Node{NodeSpec: model.NodeSpec{Name: "n"}}, &model.Node{NodeSpec: model.NodeSpec{Name: "n", UID: "new"}}
	roundTrip(t, new(record.Decoder), &core.Changes{
		Namespaces: []core.Change[model.Namespace]{{After: namespace}, {Before: namespace}},
		Budgets:    []core.Change[model.Budget]{{After: budget}, {After: namesake}, {Before: budget}},
		Queues:     []core.Change[model.Queue]{{Before: queue}, {After: queue}},
		Groups:     []core.Change[model.Group]{{Before: group}, {After: group}},
		Nodes:      []core.Change[model.Node]{{Before: old}, {After: added}, {Before: added}},
	}, state{node: old, queue: queue, group: group})
}

func TestTwinsShareOneSpecAcrossRecords(t *testing.T) {
	var decoder record.Decoder
	read := func(name string) *model.PodSpec {
		pod := &model.Pod{Key: model.Key{Name: name}, Spec: &model.PodSpec{Priority: 7}}
		return roundTrip(t, &decoder, &core.Changes{Pods: []core.PodChange{{After: pod}}}, state{}).Pods[0].After.Spec
	}
	if read("a") != read("b") {
		t.Error("the twins have a spec each")
	}
}

func TestARecordThatMakesNoSenseIsAnError(t *testing.T) {
	pod := &model.Pod{Spec: &model.PodSpec{}}
	data, err := new(record.Encoder).Encode(&core.Changes{Pods: []core.PodChange{{Before: pod, After: pod}}})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := new(record.Decoder).Decode(data, state{}); err == nil {
		t.Error("a change to a pod that was never added is accepted")
	}
	if _, err := new(record.Decoder).Decode(data[:len(data)-1], state{pod: pod}); err == nil {
		t.Error("a record that is cut short is accepted")
	}
}

func TestASpecThatIsNestedWithoutEndIsRefused(t *testing.T) {
	var devices []model.DeviceRequest
	for range 12_000 {
		devices = []model.DeviceRequest{{Alternatives: devices}}
	}
	data, err := new(record.Encoder).Encode(&core.Changes{Pods: []core.PodChange{{After: &model.Pod{Spec: &model.PodSpec{Devices: devices}}}}})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := new(record.Decoder).Decode(data, state{}); err == nil {
		t.Error("it was read")
	}
}
