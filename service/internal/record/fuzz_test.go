package record_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/proto"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/record"
)

// Whatever decodes is stored again without loss, and is refused or safe as the state of a cluster.
func FuzzRecord(f *testing.F) {
	var everyField core.Changes
	new(filler).fill(reflect.ValueOf(&everyField).Elem())
	f.Add(encode(f, &everyField))
	f.Add(busyCluster(f))
	f.Add(bytes.ReplaceAll(busyCluster(f), []byte("old"), []byte("\xffld")))
	f.Add(bytes.ReplaceAll(busyCluster(f), []byte("gone"), []byte("\xffone")))
	f.Add(bytes.ReplaceAll(busyCluster(f), []byte("web"), []byte("\xffeb")))
	f.Add(bytes.ReplaceAll(busyCluster(f), []byte("pod "), []byte("\xffod ")))
	f.Fuzz(func(t *testing.T, data []byte) {
		changes, err := new(record.Decoder).Decode(data, state{})
		if err != nil {
			return
		}
		keepAdditions(changes)
		again := decode(t, encode(t, changes))
		keepAdditions(again)
		if !reflect.DeepEqual(changes, again) { // which is quick, but trips over NaN
			if diff := cmp.Diff(changes, again, cmpopts.EquateNaNs(), cmpopts.EquateEmpty(), cmpopts.EquateComparable(netip.Addr{}, netip.Prefix{})); diff != "" {
				t.Fatalf("-read +read again:\n%s", diff)
			}
		}
		snapshot := snapshotOf(changes)
		if s := restore(snapshot); s != nil {
			useUp(t, s, snapshot)
		}
	})
}

// Few changes to bytes leave a record that decodes, so this one changes values. An edit takes three
// bytes: two choose a value in a busy cluster, and one what becomes of it. Those that would have the
// cluster refused are undone, so that the rest add up to an odd state that is accepted.
func FuzzRestore(f *testing.F) {
	const maxEdits = 32
	busy := busyCluster(f)
	f.Add([]byte{})
	for seed := range byte(32) {
		edits := make([]byte, 3*maxEdits)
		_, _ = rand.NewChaCha8([32]byte{seed}).Read(edits)
		f.Add(edits)
	}
	f.Fuzz(func(t *testing.T, edits []byte) {
		changes := decode(t, busy)
		values := valuesIn(nil, reflect.ValueOf(changes).Elem())
		for edit := range slices.Chunk(edits[:min(len(edits)/3, maxEdits)*3], 3) {
			v := values[int(binary.BigEndian.Uint16(edit))%len(values)]
			was := v.Interface()
			if alter(v, values, int(edit[2])); !reflect.DeepEqual(was, v.Interface()) && restore(snapshotOf(changes)) == nil {
				v.Set(reflect.ValueOf(was))
			}
		}
		snapshot := snapshotOf(changes)
		s := restore(snapshot)
		if s == nil {
			t.Fatal("the cluster is refused, though no edit was")
		}
		useUp(t, s, snapshot)
	})
}

func encode(t testing.TB, changes *core.Changes) []byte {
	t.Helper()
	data, err := new(record.Encoder).Encode(changes)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func decode(t testing.TB, data []byte) *core.Changes {
	t.Helper()
	changes, err := new(record.Decoder).Decode(data, state{})
	if err != nil {
		t.Fatal(err)
	}
	return changes
}

// keepAdditions drops earlier states, which are not stored, and removals, which are stored by those.
func keepAdditions(c *core.Changes) {
	c.Namespaces, c.Budgets, c.Nodes = added(c.Namespaces), added(c.Budgets), added(c.Nodes)
	c.Queues, c.Groups = added(c.Queues), added(c.Groups)
}

func added[T any](changes []core.Change[T]) (kept []core.Change[T]) {
	for _, object := range afters(changes) {
		kept = append(kept, core.Change[T]{After: object})
	}
	return kept
}

func afters[T any](changes []core.Change[T]) (objects []*T) {
	for _, change := range changes {
		if change.After != nil {
			objects = append(objects, change.After)
		}
	}
	return objects
}

// valuesIn lists all that can be set in a value, however deep.
func valuesIn(values []reflect.Value, v reflect.Value) []reflect.Value {
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && field.Name != "Before" {
				values = valuesIn(values, value)
			}
		}
	case reflect.Slice:
		for i := range v.Len() {
			values = valuesIn(values, v.Index(i))
		}
	case reflect.Pointer:
		if !v.IsNil() {
			values = valuesIn(values, v.Elem())
		}
	}
	return append(values, v)
}

var edgeNumbers = []int64{0, 1, 2, 3, 4, 5, 8, -1, 100, 1000, math.MaxUint16, math.MaxInt32, math.MinInt32, model.MaxAmount, math.MaxInt64, math.MinInt64}

// alter gives a value an extreme, or else what another of its type has, which is more likely to be accepted.
func alter(v reflect.Value, values []reflect.Value, how int) {
	switch number := edgeNumbers[how/2%len(edgeNumbers)]; {
	case how%2 == 1:
		peers := slices.DeleteFunc(slices.Clone(values), func(peer reflect.Value) bool { return peer.Type() != v.Type() || peer.IsZero() })
		if len(peers) > 0 {
			v.Set(peers[how/2%len(peers)])
		}
	case v.CanInt():
		v.SetInt(number)
	case v.CanUint():
		v.SetUint(uint64(number))
	case v.CanFloat():
		v.SetFloat(1 / float64(number))
	case v.Kind() == reflect.String && number < 0:
		v.SetString("\xff")
	case v.Kind() == reflect.Bool:
		v.SetBool(!v.Bool())
	case v.Kind() == reflect.Slice && v.Len() > 0 && number%2 != 0:
		v.Set(reflect.Append(v, v.Index(0)))
	default:
		v.SetZero()
	}
}

func snapshotOf(changes *core.Changes) core.Snapshot {
	snapshot := core.Snapshot{
		Head: changes.Head, Tombstones: changes.Tombstones,
		Namespaces: afters(changes.Namespaces), Budgets: afters(changes.Budgets), Nodes: afters(changes.Nodes),
		Queues: afters(changes.Queues), Groups: afters(changes.Groups),
	}
	if changes.Settings != nil {
		snapshot.Settings = *changes.Settings
	}
	for _, change := range changes.Pods {
		if pod := change.After; pod != nil && pod.Spec != nil { // as every decoded one has
			snapshot.Pods = append(snapshot.Pods, pod)
		}
	}
	return snapshot
}

// restore returns a scheduler for a state that RestoreCluster would accept, unless its slots make it slow.
func restore(snapshot core.Snapshot) *core.Scheduler {
	slow := slices.ContainsFunc(snapshot.Nodes, func(node *model.Node) bool { return node.Slot > 1<<10 && node.Slot < 1<<22 })
	if slow || wire.CheckSnapshot(&snapshot) != nil {
		return nil
	}
	s, _ := core.Restore(snapshot)
	return s
}

// useUp takes a cluster through the rest of its life, at whose end nothing may be left.
func useUp(t *testing.T, s *core.Scheduler, snapshot core.Snapshot) {
	now := start
	settle := func(after time.Duration) {
		now = now.Add(after)
		s.Advance(now)
		for rounds := 0; s.Schedule(100) || s.Deadline() != 0 && s.Deadline() <= now; rounds++ {
			if rounds > 1000 {
				t.Fatal("the scheduler never comes to rest")
			}
		}
		if changes := s.Commit(); changes != nil {
			encode(t, changes)
		}
	}
	send := func(message proto.Message) {
		if _, err := proto.Marshal(message); err != nil {
			t.Fatalf("no caller can be sent %v: %v", message, err)
		}
	}
	settle(time.Second)
	for _, node := range snapshot.Nodes {
		send(wire.NodeToProto(node, new(s.Usage(node.Name))))
		s.Heartbeat(core.Heartbeat{NodeRef: core.NodeRef{Name: node.Name}})
	}
	for i, pod := range snapshot.Pods {
		ref := core.PodRef{Key: pod.Key}
		send(wire.PodToProto(pod, s.WhyPending(pod.Key)))
		_, _ = s.Explain(ref)
		s.Report(core.Report{PodRef: ref, Assignment: pod.Assignment, Outcome: core.Started + core.Outcome(i%3)})
	}
	settle(time.Minute)
	for _, node := range snapshot.Nodes {
		s.PlanDrains([]core.NodeRef{{Name: node.Name}}, true)
		s.RemoveNode(core.NodeRef{Name: node.Name})
		s.RegisterNode(&node.NodeSpec)
	}
	settle(time.Hour)
	for _, pod := range snapshot.Pods {
		s.Release(core.PodRef{Key: pod.Key})
	}
	for _, node := range snapshot.Nodes {
		if usage := s.Usage(node.Name); usage.Pods != 0 || slices.ContainsFunc(usage.Requested, func(r model.Resource) bool { return r.Amount != 0 }) {
			t.Errorf("with every pod gone, node %q has in use %+v", node.Name, usage)
		}
		s.RemoveNode(core.NodeRef{Name: node.Name})
	}
	settle(time.Hour)
	if counts := s.Counts(); counts != (core.Counts{}) {
		t.Errorf("with everything gone, the cluster counts %+v", counts)
	}
}
