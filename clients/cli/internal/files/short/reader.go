// Package short reads berth's own YAML and JSON: the API's messages, with short forms for what is
// written most often. The fields come from the protobuf descriptors, so a new one needs no code here.
package short

import (
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/intake"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

var sections = []string{"settings", "namespaces", "nodes", "pods"}

// Read takes one document.
func Read(out *intake.Collector, v document.Value) {
	if v.Kind() != document.Map {
		out.Failf(intake.Origin{Place: v.Place()}, `this is not a file that berth reads; write "nodes:" and "pods:", Kubernetes manifests, or CSV under a header such as name,cpu,memory`)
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
		case "namespaces":
			readItems(out, section, "namespace", readNamespace)
		case "nodes":
			readItems(out, section, "node", readNode)
		case "pods":
			readItems(out, section, "pod", readPod)
		default:
			if meant := document.Closest(key, sections); meant != "" {
				out.Failf(origin, "%.60q is not a section; did you mean %q?", key, meant)
				continue
			}
			out.Failf(origin, "%.60q is not a section; a file has %s, or is a Kubernetes object with a kind", key, strings.Join(sections, ", "))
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
	out.AddNamespace(origin, namespace)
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

// locator finds the line of a field that validation names by its path in the API, such as
// spread[0].max_skew. It goes as far down as the file follows that path.
func locator(item document.Value) func(path string) string {
	return func(path string) string {
		steps := strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(".[]", r) })
		at := item
		for _, step := range steps {
			if next, found := child(at, step); found {
				at = next
			} else if form, found := child(item, steps[len(steps)-1]); found && len(steps) == 2 {
				return form.Place() // requests.memory was written as memory
			} else {
				break
			}
		}
		return at.Place()
	}
}

func child(parent document.Value, step string) (document.Value, bool) {
	for key, member := range parent.Members() {
		if document.Fold(key) == document.Fold(step) {
			return member, true
		}
	}
	for i, element := range parent.Elements() {
		if strconv.Itoa(i) == step {
			return element, true
		}
	}
	return document.Value{}, false
}
