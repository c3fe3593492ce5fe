package model_test

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
)

func TestEditingLabelsKeepsThemSortedAndSparesTheOriginal(t *testing.T) {
	original := slices.Grow(labelled("b", "1", "d", "1", "f", "1"), 8)
	got := original.With(labelled("a", "2", "d", "2", "e", "2")...).Without("f", "z")
	if want := labelled("a", "2", "b", "1", "d", "2", "e", "2"); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if rest := original.Without("b", "d", "f"); rest != nil {
		t.Errorf("no labels are %#v, and must be nil for twins to be equal", rest)
	}
	if !slices.Equal(original, model.Labels{{Key: "b", Value: "1"}, {Key: "d", Value: "1"}, {Key: "f", Value: "1"}}) {
		t.Errorf("the original became %v", original)
	}
}

func TestOperatorsWinOverWhatANodeReports(t *testing.T) {
	own := []model.Taint{{Key: "k", Value: "own", Effect: model.NoSchedule}, {Key: "k", Value: "own", Effect: model.NoExecute}}
	set := model.Taint{Key: "k", Value: "set", Effect: model.NoSchedule}
	node := model.Node{
		NodeSpec:  model.NodeSpec{Name: "n1", OS: "linux", Arch: "arm64", Labels: labelled("disk", "hdd", "rack", "r1"), Taints: slices.Clone(own)},
		Overrides: model.NodeOverrides{Labels: labelled("disk", "ssd", model.LabelArch, "amd64"), Taints: []model.Taint{set}},
	}
	want := labelled("disk", "ssd", "rack", "r1", model.LabelHostname, "n1", model.LabelOS, "linux", model.LabelArch, "amd64")
	if got := node.AllLabels(); !slices.Equal(got, want) {
		t.Errorf("got the labels %v, want %v", got, want)
	}
	if got := node.AllTaints(); !slices.Equal(got, []model.Taint{own[1], set}) || !slices.Equal(node.Taints, own) {
		t.Errorf("got the taints %v, and the node's own are now %v", got, node.Taints)
	}
}

func TestANodeMayStateItsHostname(t *testing.T) {
	node := model.Node{NodeSpec: model.NodeSpec{Name: "n1", Labels: labelled(model.LabelHostname, "host")}}
	if got := node.AllLabels(); !slices.Equal(got, node.Labels) {
		t.Errorf("got %v", got)
	}
}

func TestPortConflicts(t *testing.T) {
	everywhere := model.HostPort{Port: 80}
	here := model.HostPort{Port: 80, IP: netip.MustParseAddr("192.0.2.1")}
	for _, c := range []struct {
		a, b model.HostPort
		want bool
	}{
		{everywhere, everywhere, true},
		{everywhere, here, true},
		{here, here, true},
		{here, model.HostPort{Port: 80, IP: netip.MustParseAddr("192.0.2.2")}, false},
		{everywhere, model.HostPort{Port: 81}, false},
		{everywhere, model.HostPort{Port: 80, Protocol: model.UDP}, false},
	} {
		if c.a.Conflicts(c.b) != c.want || c.b.Conflicts(c.a) != c.want {
			t.Errorf("%v and %v conflict: want %v both ways", c.a, c.b, c.want)
		}
	}
}
