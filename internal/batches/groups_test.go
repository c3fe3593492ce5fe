package batches

import (
	"slices"
	"testing"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func TestOnlyAGroupThatFitsNoCallIsSplit(t *testing.T) {
	group := func(namespace string, size int) []*pb.PodSpec {
		return slices.Repeat([]*pb.PodSpec{{Namespace: namespace, Group: &pb.GroupSpec{Name: "job"}}}, size)
	}
	for name, c := range map[string]struct {
		pods  []*pb.PodSpec
		calls []int
	}{
		"no pods":      {nil, nil},
		"no groups":    {make([]*pb.PodSpec, 5001), []int{5000, 1}},
		"side by side": {slices.Concat(group("a", 3000), group("b", 2001)), []int{3000, 2001}},
		"interleaved":  {slices.Repeat(slices.Concat(group("a", 2), group("b", 1)), 2000), []int{4000, 2000}},
		"too large":    {slices.Concat(group("a", 1), group("b", 5001)), []int{1, 5000, 1}},
	} {
		var calls, sent []int
		for indexes := range OfPods(c.pods) {
			if !slices.IsSorted(indexes) {
				t.Errorf("%s: a call's pods are out of order", name)
			}
			calls, sent = append(calls, len(indexes)), append(sent, indexes...)
		}
		if slices.Sort(sent); !slices.Equal(calls, c.calls) || len(slices.Compact(sent)) != len(c.pods) {
			t.Errorf("%s: got calls of %v pods, want %v with each pod once", name, calls, c.calls)
		}
	}
}
