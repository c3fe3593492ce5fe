package files_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/wire"
)

// podLines returns so many Pods, one to a line, with what each returns for their metadata and status.
func podLines(count int, each func(i int) (metadata, status string)) string {
	var text strings.Builder
	for i := range count {
		metadata, status := each(i)
		fmt.Fprintf(&text, `{"kind": "Pod", "metadata": {%s}, "spec": {"containers": [{"name": "c"}]}, "status": {%s}}`+"\n", metadata, status)
	}
	return text.String()
}

func TestOnlyTwinsShareASpec(t *testing.T) {
	differences := [][2]string{
		{``, ``},
		{`, "namespace": "other"`, ``},
		{`, "labels": {"app": "web"}`, ``},
		{`, "annotations": {"karpenter.sh/do-not-disrupt": "true"}`, ``},
		{`, "annotations": {"scheduling.volcano.sh/queue-name": "default"}`, ``},
		{`, "ownerReferences": [{"kind": "Thing", "name": "t"}]`, ``},
		{``, `"nominatedNodeName": "n"`},
	}
	const count = 7000
	b := read(t, "pods.jsonl", podLines(count, func(i int) (metadata, status string) {
		d := differences[i%len(differences)]
		return fmt.Sprintf(`"name": "p%d", "uid": "u%[1]d"%s`, i, d[0]), d[1]
	}))
	equal(t, len(b.Pods), count)
	for i, pod := range b.Pods {
		alone, _ := wire.PodFromProto(pod.Proto, true)
		equal(t, wire.PodSpecToProto(pod.Model).String(), wire.PodSpecToProto(alone).String())
		equal(t, pod.Place+" "+pod.Model.Name, fmt.Sprintf("pods.jsonl:%d p%d", i+1, i))
	}
	if last := count - len(differences); b.Pods[last].Model.Spec != b.Pods[last-len(differences)].Model.Spec {
		t.Error("twins have a spec each")
	}
}

func TestEachTwinIsFoundFaultWithInOrder(t *testing.T) {
	faults := map[int]string{300: `"name": "a/b"`, 600: `"name": "a b"`, 900: `"name": "c", "uid": "d e"`}
	got := readError(t, write(t, "pods.jsonl", podLines(1000, func(i int) (metadata, status string) {
		if faults[i] != "" {
			return faults[i], ""
		}
		return fmt.Sprintf(`"name": "p%d"`, i), ""
	}))...)
	equal(t, strings.Split(got, "\n"), []string{
		`pods.jsonl:301: pod "a/b": name: "a/b" has a slash, which separates a namespace from a name; write - in its place`,
		`pods.jsonl:601: pod "a b": name: "a b" has white space; remove it, or write - in its place`,
		`pods.jsonl:901: pod "c": uid: "d e" has white space; remove it, or write - in its place`,
	})
}
