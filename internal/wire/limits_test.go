package wire_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/wire"
)

// repeat writes an entry n times, with its number in place of each #.
func repeat(entry string, n int) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(strings.ReplaceAll(entry, "#", strconv.Itoa(i+1)) + " ")
	}
	return text.String()
}

// A limit is on a list or a map. Its entries go where outer has %s.
type limit struct {
	field, outer, entry string
	most                int
}

func holdsTo[P proto.Message, M any](t *testing.T, read func(P) (M, *core.Error), limits []limit) {
	t.Helper()
	for _, l := range limits {
		message := func(n int) P { return parse[P](t, `name: "x" `+fmt.Sprintf(l.outer, repeat(l.entry, n))) }
		if _, err := read(message(l.most)); err != nil {
			t.Errorf("%s at its limit: %v", l.field, err)
		}
		_, err := read(message(l.most + 1))
		wantRefusal(t, err, l.field, fmt.Sprintf("has %d entries; give at most %d", l.most+1, l.most))
	}
}

func TestListsAreTakenUpToTheirLimitsAndNoFurther(t *testing.T) {
	const (
		pair     = ` {key: "k#" value: "1"}`
		exists   = ` {key: "k#" operator: OPERATOR_EXISTS}`
		term     = `pod_affinity {required {topology_key: "z" %s}}`
		selector = `default_spread_selector {%s}`
	)
	holdsTo(t, readPod, []limit{
		{"labels", "%s", "labels" + pair, wire.MaxLabels},
		{"node_selector", "%s", "node_selector" + pair, wire.MaxLabels},
		{"annotations", "%s", "annotations" + pair, wire.MaxAnnotations},
		{"requests", "%s", "requests" + pair, wire.MaxResources},
		{"devices", "%s", `devices {}`, wire.MaxDeviceRequests},
		{"devices[0].selector", "devices {%s}", "selector" + exists, wire.MaxRequirements},
		{"devices[0].alternatives", "devices {%s}", `alternatives {}`, wire.MaxAlternatives},
		{"devices[0].same_attributes", "devices {%s}", `same_attributes: "a#"`, wire.MaxSameAttributes},
		{"group.preferred_topology", `group {name: "g" min_size: 1 %s}`, `preferred_topology: "k#"`, wire.MaxTopologyLevels},
		{"cluster_requests", "%s", "cluster_requests" + pair, wire.MaxResources},
		{"ports", "%s", `ports {port: #}`, wire.MaxPorts},
		{"images", "%s", `images: "i#"`, wire.MaxPodImages},
		{"preferred_nodes", "%s", `preferred_nodes: "n#"`, wire.MaxNodeHints},
		{"avoid_nodes", "%s", `avoid_nodes: "n#"`, wire.MaxNodeHints},
		{"tolerations", "%s", `tolerations {key: "k#"}`, wire.MaxTolerations},
		{"spread", "%s", `spread {topology_key: "k#"}`, wire.MaxSpread},
		{"gates", "%s", `gates: "g#"`, wire.MaxGates},
		{"owners", "%s", `owners: "o#"`, wire.MaxOwners},
		{"pod_limits", "%s", `pod_limits {selector {} max_pods: #}`, wire.MaxPodLimits},
		{"volumes", "%s", `volumes {id: "v#"}`, wire.MaxVolumes},
		{"running.devices", `running {node: "n" %s}`, `devices {id: "#"}`, wire.MaxDevices},
		{"node_affinity.required", "node_affinity {%s}", `required {}`, wire.MaxTerms},
		{"node_affinity.preferred", "node_affinity {%s}", `preferred {weight: 1}`, wire.MaxTerms},
		{"pod_affinity.required", "pod_affinity {%s}", `required {topology_key: "z"}`, wire.MaxTerms},
		{"pod_affinity.preferred", "pod_affinity {%s}", `preferred {weight: 1 term {topology_key: "z"}}`, wire.MaxTerms},
		{"pod_affinity.required[0].namespaces", term, `namespaces: "n#"`, wire.MaxNamespaces},
		{"pod_affinity.required[0].match_label_keys", term, `match_label_keys: "k#"`, wire.MaxLabelKeys},
		{"default_spread_selector.match_expressions", selector, "match_expressions" + exists, wire.MaxRequirements},
		{
			"default_spread_selector.match_expressions[0].values",
			fmt.Sprintf(selector, `match_expressions {key: "k" operator: OPERATOR_IN %s}`), `values: "v#"`, wire.MaxValues,
		},
	})
	holdsTo(t, wire.NodeSpecFromProto, []limit{
		{"labels", "%s", "labels" + pair, wire.MaxLabels},
		{"allocatable", "%s", "allocatable" + pair, wire.MaxResources},
		{"taints", "%s", `taints {key: "k#" effect: 1}`, wire.MaxTaints},
		{"images", "%s", `images {names: "i#"}`, wire.MaxNodeImages},
		{"numbers", "%s", `numbers {key: "k#"}`, wire.MaxNumbers},
		{"addresses", "%s", `addresses: "2001:db8::#"`, wire.MaxAddresses},
		{"volume_limits", "%s", `volume_limits {key: "k#"}`, wire.MaxVolumeDrivers},
		{"images[0].names", "images {%s}", `names: "i#"`, wire.MaxImageNames},
		{"devices", "%s", `devices {id: "#"}`, wire.MaxDevices},
		{"devices[0].attributes", `devices {id: "0" %s}`, `attributes {key: "k#" value {text: "v"}}`, wire.MaxAttributes},
	})
}

func TestTextsAreTakenUpToTheirLimitsAndNoFurther(t *testing.T) {
	for _, c := range []struct {
		field, outer string
		most         int
	}{
		{"name", `name: %q`, wire.MaxNameBytes},
		{"labels.k", `name: "p" labels {key: "k" value: %q}`, wire.MaxValueBytes},
		{"annotations.k", `name: "p" annotations {key: "k" value: %q}`, wire.MaxAnnotationBytes},
	} {
		longest := strings.Repeat("x", c.most)
		mustRead(t, readPod, parse[*pb.PodSpec](t, fmt.Sprintf(c.outer, longest)))
		_, err := readPod(parse[*pb.PodSpec](t, fmt.Sprintf(c.outer, longest+"x")))
		wantRefusal(t, err, c.field, fmt.Sprintf("has %d bytes; shorten it to %d", c.most+1, c.most))
	}
}

func TestItemsAreTakenUpToTheirSizesAndNoFurther(t *testing.T) {
	pod := &pb.PodSpec{Name: "p"}
	holdsToSize(t, readPod, pod, &pod.AvoidNodes, wire.MaxPodBytes)

	node := &pb.NodeSpec{Name: "n"}
	for range 16 {
		node.Images = append(node.Images, &pb.Image{Names: slices.Repeat([]string{strings.Repeat("x", 490)}, wire.MaxImageNames)})
	}
	node.Images = append(node.Images, &pb.Image{})
	holdsToSize(t, wire.NodeSpecFromProto, node, &node.Images[16].Names, wire.MaxNodeBytes)

	in := &pb.Requirement{Key: "k", Operator: pb.Operator_OPERATOR_IN}
	holdsToSize(t, wire.SelectorFromProto, &pb.LabelSelector{MatchExpressions: []*pb.Requirement{in}}, &in.Values, wire.MaxSelectorBytes)
}

// holdsToSize pads a list within an item until the item has exactly the most bytes, and then one more.
func holdsToSize[P proto.Message, M any](t *testing.T, read func(P) (M, *core.Error), item P, padding *[]string, most int) {
	t.Helper()
	for proto.Size(item) < most-400 {
		*padding = append(*padding, strings.Repeat("x", 400-3)) // 3 for its tag and length
	}
	for i := 0; proto.Size(item) < most; i++ {
		(*padding)[i%len(*padding)] += "x"
	}
	mustRead(t, read, item)
	(*padding)[0] += "x"
	_, err := read(item)
	wantRefusal(t, err, "", fmt.Sprintf("takes %d bytes", most+1))
}

// The core bounds what updates heap on an object. It must allow what one item may bring, and no more.
func TestTheCoreHasTheSameLimitsOnUpdates(t *testing.T) {
	s := core.New()
	s.Submit(mustRead(t, readPod, &pb.PodSpec{Name: "x"}))
	s.RegisterNode(mustRead(t, wire.NodeSpecFromProto, &pb.NodeSpec{Name: "x"}))
	updatePod := func(text string) *core.Error {
		return s.UpdatePod(mustRead(t, wire.PodUpdateFromProto, parse[*pb.PodUpdate](t, `pod {name: "x"} `+text))).Err
	}
	updateNode := func(text string) *core.Error {
		return s.UpdateNode(mustRead(t, wire.NodeUpdateFromProto, parse[*pb.NodeUpdate](t, `node {name: "x"} `+text))).Err
	}
	for _, c := range []struct {
		update       func(string) *core.Error
		field, entry string
		most         int
	}{
		{updatePod, "set_labels", `set_labels {key: "k#"}`, wire.MaxLabels},
		{updatePod, "add_gates", `add_gates: "g#"`, wire.MaxGates},
		{updatePod, "set_requests", `set_requests {key: "k#" value: "1"}`, wire.MaxResources},
		{updateNode, "set_labels", `set_labels {key: "k#"}`, wire.MaxLabels},
		{updateNode, "set_taints", `set_taints {key: "k#" effect: 1}`, wire.MaxTaints},
	} {
		if err := c.update(repeat(c.entry, c.most)); err != nil {
			t.Errorf("at the limit: %v", err)
		}
		wantRefusal(t, c.update(c.entry), c.field, strconv.Itoa(c.most))
	}
}

func TestBatchesFitACallAndKeepTheOrder(t *testing.T) {
	pods := func(count, bytes int) (pods []*pb.PodSpec) {
		name := strings.Repeat("x", bytes)
		for range count {
			pods = append(pods, &pb.PodSpec{Name: name})
		}
		return pods
	}
	for name, c := range map[string]struct {
		pods []*pb.PodSpec
		want []int
	}{
		"none":          {nil, nil},
		"one full call": {pods(wire.MaxBatchItems, 1), []int{wire.MaxBatchItems}},
		"too many":      {pods(2*wire.MaxBatchItems+1, 1), []int{wire.MaxBatchItems, wire.MaxBatchItems, 1}},
		"too large":     {pods(5, wire.MaxRequestBytes/4), []int{3, 2}},
		"a giant":       {slices.Concat(pods(2, 1), pods(1, wire.MaxRequestBytes), pods(2, 1)), []int{2, 1, 2}},
	} {
		var lengths []int
		var joined []*pb.PodSpec
		for batch := range wire.Batches(c.pods) {
			request := &pb.SubmitPodsRequest{Cluster: strings.Repeat("c", wire.MaxNameBytes), Pods: batch}
			if size := proto.Size(request); size > wire.MaxRequestBytes && len(batch) > 1 {
				t.Errorf("%s: a call takes %d bytes", name, size)
			}
			lengths, joined = append(lengths, len(batch)), append(joined, batch...)
		}
		if !slices.Equal(lengths, c.want) || !slices.Equal(joined, c.pods) {
			t.Errorf("%s: got batches of %v, want %v with every item in order", name, lengths, c.want)
		}
	}
}

func TestTheLatestTimeLeavesRoomForTheLongestDuration(t *testing.T) {
	pod := parse[*pb.PodSpec](t, `name: "p" running {node: "n"}`)
	pod.Running.StartTime = timestamppb.New(time.Date(wire.MaxYear+1, 1, 1, 0, 0, 0, -1, time.UTC))
	latest := mustRead(t, readPod, pod).StartedAt
	if later := latest.Add(max(wire.MaxConfirmTimeout, wire.MaxWait, wire.MaxPeriod)); latest <= 0 || later <= latest {
		t.Errorf("%d wraps round to %d", latest, later)
	}
}
