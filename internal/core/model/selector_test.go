package model_test

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/berth-scheduler/berth/internal/core/model"
)

func labelled(pairs ...string) model.Labels {
	m := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		m[pair[0]] = pair[1]
	}
	return model.NewLabels(m)
}

func requires(key string, operator model.Operator, values ...string) []model.Requirement {
	return []model.Requirement{{Key: key, Operator: operator, Values: values}}
}

func TestRequirementsAgreeWithKubernetes(t *testing.T) {
	objects := []model.Labels{nil, labelled("other", "8")}
	for _, value := range []string{"", "a", "b", "7", "8", "08", "10", "-9", "8.5", "99999999999999999999"} {
		objects = append(objects, labelled("k", value))
	}
	for _, c := range []struct {
		ours   model.Operator
		theirs selection.Operator
		values []string
		// Kubernetes lacks the inclusive comparisons, but of integers, >= 8 is > 7.
		theirValues []string
	}{
		{model.In, selection.In, []string{"a", "8"}, nil},
		{model.In, selection.In, []string{""}, nil},
		{model.NotIn, selection.NotIn, []string{"a", "8"}, nil},
		{model.NotIn, selection.NotIn, []string{""}, nil},
		{model.Exists, selection.Exists, nil, nil},
		{model.DoesNotExist, selection.DoesNotExist, nil, nil},
		{model.GreaterThan, selection.GreaterThan, []string{"8"}, nil},
		{model.LessThan, selection.LessThan, []string{"8"}, nil},
		{model.AtLeast, selection.GreaterThan, []string{"8"}, []string{"7"}},
		{model.AtMost, selection.LessThan, []string{"8"}, []string{"9"}},
	} {
		if c.theirValues == nil {
			c.theirValues = slices.Clone(c.values)
		}
		theirs, err := labels.NewRequirement("k", c.theirs, c.theirValues)
		if err != nil {
			t.Fatal(err)
		}
		ours := model.Requirement{Key: "k", Operator: c.ours, Values: c.values}
		for _, object := range objects {
			if got, want := ours.Matches(object), theirs.Matches(labels.Set(object.Map())); got != want {
				t.Errorf("%v on %v is %v, but %v is %v", ours, object, got, theirs, want)
			}
		}
	}
}

func TestSelectors(t *testing.T) {
	web := labelled("app", "web", "tier", "front")
	for name, c := range map[string]struct {
		selector *model.Selector
		want     bool
	}{
		"nil picks none":               {nil, false},
		"empty picks all":              {&model.Selector{}, true},
		"every part holds":             {&model.Selector{Labels: labelled("app", "web"), Requirements: requires("tier", model.Exists)}, true},
		"one label differs":            {&model.Selector{Labels: labelled("app", "web", "tier", "back")}, false},
		"a requirement fails":          {&model.Selector{Labels: web, Requirements: requires("tier", model.DoesNotExist)}, false},
		"an absent label is not empty": {&model.Selector{Labels: labelled("zone", "")}, false},
	} {
		if got := c.selector.Matches(web); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestSelectsNode(t *testing.T) {
	node := labelled("disk", "ssd", model.LabelOS, "linux", model.LabelArch, "arm64")
	anyOf := func(terms ...model.NodeTerm) model.PodSpec {
		return model.PodSpec{NodeAffinity: model.NodeAffinity{Required: terms}}
	}
	hasDisk, elsewhere := requires("disk", model.Exists), requires("name", model.NotIn, "n1")
	for name, c := range map[string]struct {
		pod  model.PodSpec
		want bool
	}{
		"no wishes":             {model.PodSpec{}, true},
		"all wishes met":        {model.PodSpec{NodeSelector: labelled("disk", "ssd"), OS: "linux", Arch: "arm64"}, true},
		"another label":         {model.PodSpec{NodeSelector: labelled("disk", "hdd")}, false},
		"another system":        {model.PodSpec{OS: "windows"}, false},
		"another architecture":  {model.PodSpec{Arch: "amd64"}, false},
		"one term is enough":    {anyOf(model.NodeTerm{Names: elsewhere}, model.NodeTerm{Labels: hasDisk}), true},
		"all of a term holds":   {anyOf(model.NodeTerm{Labels: hasDisk, Names: elsewhere}), false},
		"by name":               {anyOf(model.NodeTerm{Names: requires("name", model.In, "n1")}), true},
		"an empty term is none": {anyOf(model.NodeTerm{}), false},
	} {
		if got := c.pod.SelectsNode("n1", node); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestDeviceAttributesCompareByTheirType(t *testing.T) {
	device := &model.Device{Kind: model.GPU, Attributes: []model.Attribute{
		{Name: "driver", Type: model.VersionAttribute, Value: "550.10"},
		{Name: "memory", Type: model.QuantityAttribute, Value: "80Gi"},
		{Name: "model", Type: model.TextAttribute, Value: "100"},
	}}
	for _, c := range []struct {
		selector []model.Requirement
		want     bool
	}{
		{nil, true},
		{requires("memory", model.In, "81920Mi"), true},
		{requires("memory", model.GreaterThan, "80G"), true},
		{requires("memory", model.GreaterThan, "80Gi"), false},
		{requires("memory", model.AtLeast, "80Gi"), true},
		{requires("memory", model.AtLeast, "1.2.3"), false},
		{requires("driver", model.GreaterThan, "550.9"), true},
		{requires("driver", model.In, "v550.10.0"), true},
		{requires("driver", model.In, "550.1"), false},
		{requires("driver", model.LessThan, "550.10.1"), true},
		{requires("model", model.In, "100"), true},
		{requires("model", model.In, "0100"), false},
		{requires("model", model.AtLeast, "100"), false},
		{requires("vendor", model.NotIn, ""), true},
		{requires("vendor", model.AtMost, "1"), false},
	} {
		if got := (&model.DeviceRequest{Kind: model.GPU, Selector: c.selector}).Accepts(device); got != c.want {
			t.Errorf("%v: got %v", c.selector, got)
		}
	}
	if (&model.DeviceRequest{Kind: "fpga"}).Accepts(device) {
		t.Error("a GPU passed for an FPGA")
	}
}

func TestVersionsAreUpToFourNumbers(t *testing.T) {
	for text, valid := range map[string]bool{
		"8": true, "v1.2.3.4": true, "": false, "1.": false, "1.2.3.4.5": false, "1.-2": false, "9223372036854775808": false,
	} {
		if err := (model.Attribute{Type: model.VersionAttribute, Value: text}).Check(); (err == nil) != valid {
			t.Errorf("%q gave %v", text, err)
		}
	}
}
