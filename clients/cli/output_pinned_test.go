package cli

import (
	"bytes"
	"cmp"
	"encoding"
	"encoding/json"
	"log/slog"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/apply"
	"github.com/berth-scheduler/berth/clients/cli/internal/bench"
	"github.com/berth-scheduler/berth/clients/cli/internal/dump"
	"github.com/berth-scheduler/berth/clients/cli/internal/replay"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/bridge"
	"github.com/berth-scheduler/berth/internal/pinned"
	"github.com/berth-scheduler/berth/service"
)

// An output is what a command prints with -o json. Its type has every key, even those that a run leaves out.
type output struct {
	command, arguments string
	value              any
}

// keyed stands for an object with one key, which holds a list.
type keyed struct {
	key  string
	list any
}

func outputs(accessFile string) []output {
	const files = "-f ../../examples/cluster.yaml"
	_, podLine, _ := podEntry(nil)
	_, nodeLine, _ := nodeEntry(&pb.NodeEvent{Node: &pb.Node{Spec: &pb.NodeSpec{Name: "n"}}})
	return []output{
		{"apply", files, apply.Report{}},
		{"apply --prune", files, apply.PruneReport{}},
		{"bench", files, bench.Result{}},
		{"capacity", "default/web-0", view.Capacity{}},
		{"create cluster", "other", view.Cluster{}},
		{"demand", "", view.Demand{}},
		{"diff", files, apply.Drift{}},
		{"drain", "west --dry-run", keyed{"nodes", []view.NodeDrain{}}},
		{"dump", "", dump.Document{}},
		{"explain", "web-0", view.Explanation{}},
		{"get budgets", "", keyed{"budgets", []view.Budget{}}},
		{"get cluster", "", view.Cluster{}},
		{"get clusters", "", keyed{"clusters", []view.ClusterEntry{}}},
		{"get endpoints", "", keyed{"endpoints", []view.Endpoint{}}},
		{"get groups", "", keyed{"groups", []view.Group{}}},
		{"get namespaces", "", keyed{"namespaces", []view.Namespace{}}},
		{"get nodes", "", keyed{"nodes", []view.Node{}}},
		{"get pods", "", keyed{"pods", []view.Pod{}}},
		{"get profiles", "", keyed{"profiles", []view.Profile{}}},
		{"get queues", "", keyed{"queues", []view.Queue{}}},
		{"rebalance", "--consolidate", view.Rebalance{}},
		{"set", "--max-attempts 9", view.Cluster{}},
		{"simulate", files, simulateReport{}},
		{"simulate --replay", "-f ../../examples/trace", replay.Report{}},
		{"token list", "--access-file " + accessFile, keyed{"tokens", []bridge.Token{}}},
		{"version", "", version{}},
		{"watch", "--count 1", podLine},
		{"watch nodes", "--count 1", nodeLine},
		{"what-if", "--lose-node west", whatIfReport{}},
	}
}

func TestPinnedOutputKeys(t *testing.T) {
	server, err := service.Start(service.Config{Listen: "127.0.0.1:0", DataDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	t.Setenv("BERTH_SERVER", server.Addr())
	accessFile := filepath.Join(t.TempDir(), "access.yaml")
	if _, _, err := bridge.CreateToken(accessFile, "ops", &bridge.Role{Role: "admin", Clusters: []string{"*"}}, time.Time{}); err != nil {
		t.Fatal(err)
	}

	var lines []string
	unlisted := commandsWithOutput(new(app).rootCommand())
	for _, o := range outputs(accessFile) {
		delete(unlisted, "berth "+o.command)
		keys := map[string]string{}
		if object, ok := o.value.(keyed); ok {
			addKeys(keys, "."+object.key, reflect.TypeOf(object.list))
		} else {
			addFields(keys, "", reflect.TypeOf(o.value))
		}
		for path, kind := range keys {
			lines = append(lines, "berth "+o.command+": "+path+" "+kind)
		}
		for _, key := range o.printedKeys(t) {
			if keys["."+key] == "" {
				t.Errorf("berth %s prints the key %q, which its type in outputs lacks", o.command, key)
			}
		}
	}
	for command := range unlisted {
		t.Errorf("%s has -o; add it to outputs", command)
	}
	pinned.Check(t, "../../pinned/output.txt", lines)
}

func commandsWithOutput(cmd *cobra.Command) map[string]bool {
	paths := map[string]bool{}
	if cmd.Flags().Lookup("output") != nil {
		paths[cmd.CommandPath()] = true
	}
	for _, sub := range cmd.Commands() {
		maps.Copy(paths, commandsWithOutput(sub))
	}
	return paths
}

// printedKeys runs the command, and returns the outermost keys of all that it prints.
func (o output) printedKeys(t *testing.T) []string {
	var stdout, stderr bytes.Buffer
	run(t.Context(), strings.Fields(o.command+" "+o.arguments+" -o json"), nil, &stdout, &stderr)
	var object map[string]any
	for decoder := json.NewDecoder(&stdout); object == nil || decoder.More(); {
		if err := decoder.Decode(&object); err != nil {
			t.Errorf("berth %s prints no object: %v\n%s", o.command, err, &stderr)
			break
		}
	}
	return slices.Collect(maps.Keys(object))
}

// addKeys records the kind of JSON at a path, which is written as for jq, and at each path beneath it.
func addKeys(keys map[string]string, path string, of reflect.Type) {
	switch kind := of.Kind(); {
	case kind == reflect.Pointer:
		addKeys(keys, path, of.Elem())
	case of.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		keys[path] = "string"
	case kind == reflect.Struct:
		keys[path] = "object"
		addFields(keys, path, of)
	case kind == reflect.Slice:
		keys[path] = "list"
		addKeys(keys, path+"[]", of.Elem())
	case kind == reflect.Map:
		keys[path] = "map"
		addKeys(keys, path+"[]", of.Elem())
	case kind == reflect.String, kind == reflect.Bool:
		keys[path] = kind.String()
	default:
		keys[path] = "number"
	}
}

func addFields(keys map[string]string, path string, of reflect.Type) {
	if of.Kind() == reflect.Pointer {
		of = of.Elem()
	}
	for field := range of.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch key := path + "." + cmp.Or(name, field.Name); {
		case field.Anonymous && name == "":
			addFields(keys, path, field.Type)
		case name == "-" || !field.IsExported():
		case strings.Contains(options, "string"):
			keys[key] = "string"
		default:
			addKeys(keys, key, field.Type)
		}
	}
}
