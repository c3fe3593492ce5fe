// Package short reads berth's own YAML and JSON: the API's messages, with short forms for what is
// written most often. The fields come from the protobuf descriptors, so a new one needs no code here.
package short

import (
	"cmp"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/intake"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

var sections = []string{"settings", "queues", "namespaces", "profiles", "budgets", "nodes", "pods"}

// Read takes one document.
func Read(out *intake.Collector, v document.Value) {
	if v.Kind() != document.Map {
		out.Failf(intake.Origin{Place: v.Place()}, `this is not a file that berth reads; write "nodes:" and "pods:", Kubernetes manifests (from kubectl, with -o yaml), or CSV under a header such as name,cpu,memory`)
		return
	}
	for key, section := range v.Members() {
		if strings.HasPrefix(key, "x-") { // a place for anchors, as in Compose files
			continue
		}
		origin := intake.Origin{Place: section.Place()}
		switch document.Fold(key) {
		case "settings":
			readSettings(out, section)
		case "queues":
			readItems(out, section, "queue", readQueue)
		case "namespaces":
			readItems(out, section, "namespace", readNamespace)
		case "profiles":
			readItems(out, section, "profile", readProfile)
		case "budgets":
			readItems(out, section, "budget", readBudget)
		case "nodes":
			readItems(out, section, "node", readNode)
		case "pods":
			readItems(out, section, "pod", readPod)
		default:
			if meant := document.Closest(key, sections); meant != "" {
				out.Failf(origin, "%.60q is not a section; did you mean %q?", key, meant)
				continue
			}
			out.Failf(origin, "%.60q is not a section; a file has %s, or is a Kubernetes object with a kind, as kubectl get -o yaml and helm template print", key, strings.Join(sections, ", "))
			return
		}
	}
}

type itemReader func(*intake.Collector, intake.Origin, document.Value) *document.Error

func readItems(out *intake.Collector, section document.Value, kind string, read itemReader) {
	if section.Kind() != document.List && section.Kind() != document.Null {
		out.Failf(intake.Origin{Place: section.Place()}, `%ss: write a list here, each item starting with "- name: ..."`, kind)
	}
	for _, item := range section.Elements() {
		if out.Stopped() {
			return
		}
		origin := intake.Origin{Place: item.Place(), Kind: kind, Name: item.Member("name").Text(), Locate: locator(item)}
		if err := read(out, origin, item); err != nil {
			out.FailField(origin, err)
		}
		out.Progress(item.Progress())
	}
}

func readSettings(out *intake.Collector, v document.Value) {
	origin := intake.Origin{Place: v.Place(), Kind: "settings", Locate: locator(v)}
	settings := &pb.ClusterSettings{}
	if err := decodeMessage(v, settings.ProtoReflect(), nil); err != nil {
		out.FailField(origin, err)
	} else if proto.Size(settings) > 0 {
		out.SetSettings(origin, settings)
	}
}

func readNamespace(out *intake.Collector, origin intake.Origin, v document.Value) *document.Error {
	namespace := &pb.Namespace{}
	if err := decodeMessage(v, namespace.ProtoReflect(), nil); err != nil {
		return err
	}
	if len(namespace.Used) > 0 {
		return faultf("used", "is only in replies; write the most that it may use as quota")
	}
	if err := CheckSizes("quota", namespace.Quota); err != nil {
		return err
	}
	out.AddNamespace(origin, namespace)
	return nil
}

func readQueue(out *intake.Collector, origin intake.Origin, v document.Value) *document.Error {
	queue := &pb.QueueSpec{}
	if err := decodeMessage(v, queue.ProtoReflect(), nil); err != nil {
		return err
	}
	if err := cmp.Or(CheckSizes("guarantee", queue.Guarantee), CheckSizes("limit", queue.Limit)); err != nil {
		return err
	}
	out.AddQueue(origin, queue)
	return nil
}

func readProfile(out *intake.Collector, origin intake.Origin, v document.Value) *document.Error {
	profile := &pb.Profile{}
	if err := decodeMessage(v, profile.ProtoReflect(), nil); err != nil {
		return err
	}
	out.AddProfile(origin, profile)
	return nil
}

func readBudget(out *intake.Collector, origin intake.Origin, v document.Value) *document.Error {
	budget := &pb.BudgetSpec{}
	if err := decodeMessage(v, budget.ProtoReflect(), nil); err != nil {
		return err
	}
	out.AddBudget(origin, budget, func(pods int32) {
		if pods == 0 {
			out.Failf(origin, "expected_pods: is missing, and the budget covers no pod in the files; write how many pods there should be")
		} else {
			out.Warn(origin, fmt.Sprintf("expected_pods is taken as %d, the pods that it covers in the files; set it if there are others", pods))
		}
	})
	return nil
}

func readNode(out *intake.Collector, origin intake.Origin, v document.Value) *document.Error {
	node, forms := &pb.NodeSpec{}, Forms{}
	if err := decodeMessage(v, node.ProtoReflect(), forms.ofNode()); err != nil {
		return err
	}
	return forms.AddNode(out, origin, node)
}

func readPod(out *intake.Collector, origin intake.Origin, v document.Value) *document.Error {
	pod, forms := &pb.PodSpec{}, Forms{}
	if err := decodeMessage(v, pod.ProtoReflect(), forms.ofPod()); err != nil {
		return err
	}
	return forms.AddPod(out, origin, pod)
}

// unwrapped leaves out of a path the fields that decodeShape does not need written.
var unwrapped = strings.NewReplacer("require_sync.sources", "require_sync", "overcommit.ratios", "overcommit", "pod_ranges.ranges", "pod_ranges",
	"resources.amounts", "resources")

// locator finds the line of a field that validation names by its path in the API.
func locator(item document.Value) func(path string) string {
	return func(path string) string {
		at, found := item.Find(path)
		if _, key, _ := strings.Cut(path, "."); !found && key != "" {
			if form, found := item.Find(key); found { // requests.memory was written as memory
				at = form
			} else if brief, _ := item.Find(unwrapped.Replace(path)); len(brief.JSON()) < len(at.JSON()) { // it got further in
				at = brief
			}
		}
		return at.Place()
	}
}
