package table

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/short"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// A column is what a title means. The zero column is an unknown one.
type column struct {
	field string // no two columns of a table may give the same
	of    kind
	read  func(r *row, cell string) error
}

// marks reports whether the column shows its rows to be of a kind. Lists of machines often have a group
// or a queue, which means something else there.
func (c column) marks(k kind) bool { return c.of == k && c.field != "group" && c.field != "queue" }

// columns is keyed by folded title.
var columns = map[string]column{}

// plainTitles has the first title of each column, for suggestions.
var plainTitles []string

func define(field, titles string, of kind, read func(r *row, cell string) error) {
	plainTitles = append(plainTitles, strings.Fields(titles)[0])
	for title := range strings.FieldsSeq(titles) {
		columns[document.Fold(title)] = column{field, of, read}
	}
}

func init() {
	define("kind", "kind", either, nil)
	define("name", "name", either, nil)
	define("name", "sn hostname", nodes, nil)
	define("name", "pod pod_name", pods, nil)
	define("uid", "uid", either, text(func(r *row) *string { return &r.uid }))
	define("replicas", "replicas", either, whole(func(r *row) *string { return &r.forms.Replicas }))
	define("zone", "zone", either, text(func(r *row) *string { return &r.forms.Zone }))
	define("region", "region", either, text(func(r *row) *string { return &r.forms.Region }))
	define("os", "os", either, text(func(r *row) *string { return &r.os }))
	define("arch", "arch", either, text(func(r *row) *string { return &r.arch }))
	define("labels", "labels", either, pairs(func(r *row) *map[string]string { return &r.labels }))

	cpu := func(r *row) *string { return &r.forms.CPU }
	define("cpu", "cpu cpus cores cpu_cores vcpu vcpus", either, quantity(cpu, ""))
	define("cpu", "cpu_milli millicores", either, quantity(cpu, "m"))
	memory := func(r *row) *string { return &r.forms.Memory }
	define("memory", "memory mem ram", either, quantity(memory, ""))
	for _, unit := range []string{"Ki", "Mi", "Gi", "Ti", "k", "M", "G", "T"} {
		titles := fmt.Sprintf("memory_%[1]sb mem_%[1]sb ram_%[1]sb memory_%[1]s", strings.ToLower(unit))
		define("memory", titles, either, quantity(memory, unit))
	}
	gpuMemory := func(r *row) *string { return &r.forms.GPUMemory }
	define("gpu_memory", "gpu_memory gpu_mem vram", either, quantity(gpuMemory, ""))
	for _, unit := range []string{"Mi", "Gi", "M", "G"} {
		titles := fmt.Sprintf("gpu_memory_%[1]sb gpu_mem_%[1]sb vram_%[1]sb", strings.ToLower(unit))
		define("gpu_memory", titles, either, quantity(gpuMemory, unit))
	}
	define("gpu", "gpu gpus num_gpu gpu_count", either, quantity(func(r *row) *string { return &r.forms.GPU }, ""))
	define("gpu_model", "gpu_model gpu_type model", either, readGPUModels)
	define("gpu_model", "gpu_spec", pods, readGPUModels)
	define("gpu_milli", "gpu_milli", pods, whole(func(r *row) *string { return &r.gpuMilli }))

	defineNodeColumns()
	definePodColumns()
	defineGroupColumns()
	defineTimeColumns()
}

func defineNodeColumns() {
	define("pods", "pods max_pods", nodes, resource(model.Pods).read)
	define("taints", "taints", nodes, func(r *row, cell string) error { return list(cell, &r.node.Taints, short.ParseTaint) })
	define("unschedulable", "unschedulable", nodes, truth(func(r *row) *bool { return &r.node.Unschedulable }))
	define("heartbeats", "heartbeats", nodes, truth(func(r *row) *bool { return &r.node.Heartbeats }))
	define("addresses", "addresses", nodes, words(func(r *row) *[]string { return &r.node.Addresses }))
	define("port_range", "port_range", nodes, func(r *row, cell string) error {
		r.node.PortRange = &pb.PortRange{}
		return short.ParsePortRange(cell, r.node.PortRange)
	})
	define("volume_limits", "volume_limits", nodes, readVolumeLimits)
	define("available_until", "available_until", nodes, func(r *row, cell string) error {
		r.node.AvailableUntil = &timestamppb.Timestamp{}
		return short.ParseTime(cell, r.node.AvailableUntil)
	})
}

func definePodColumns() {
	define("namespace", "namespace", pods, text(func(r *row) *string { return &r.pod.Namespace }))
	define("node", "node", pods, text(func(r *row) *string { return &r.forms.Node }))
	define("node_name", "node_name", pods, text(func(r *row) *string { return &r.pod.NodeName }))
	define("profile", "profile", pods, text(func(r *row) *string { return &r.pod.Profile }))
	define("priority", "priority", pods, whole(func(r *row) *string { return &r.priority }))
	define("node_selector", "node_selector", pods, pairs(func(r *row) *map[string]string { return &r.pod.NodeSelector }))
	define("tolerations", "tolerations", pods, func(r *row, cell string) error { return list(cell, &r.pod.Tolerations, short.ParseToleration) })
	define("ports", "ports", pods, func(r *row, cell string) error { return list(cell, &r.pod.Ports, short.ParsePort) })
	define("volumes", "volumes", pods, func(r *row, cell string) error { return list(cell, &r.pod.Volumes, readVolume) })
	// Not "owner": that is common in lists of machines, which it would pass off as pods.
	define("owners", "owners", pods, words(func(r *row) *[]string { return &r.pod.Owners }))
	define("gates", "gates", pods, words(func(r *row) *[]string { return &r.pod.Gates }))
	define("replaces", "replaces", pods, text(func(r *row) *string { return &r.pod.Replaces }))
	define("preempt", "preempt", pods, truth(func(r *row) *bool {
		r.pod.Preempt = new(bool)
		return r.pod.Preempt
	}))
	define("do_not_evict", "do_not_evict", pods, truth(func(r *row) *bool { return &r.pod.DoNotEvict }))
	define("exclusive", "exclusive", pods, truth(func(r *row) *bool { return &r.pod.Exclusive }))
	define("grace_period", "grace_period", pods, duration(func(r *row) **durationpb.Duration { return &r.pod.GracePeriod }))
	define("wait_deadline", "wait_deadline", pods, duration(func(r *row) **durationpb.Duration { return &r.pod.WaitDeadline }))
	define("max_per_node", "max_per_node", pods, whole(func(r *row) *string { return &r.forms.MaxPerNode }))
	define("max_per_zone", "max_per_zone", pods, whole(func(r *row) *string { return &r.forms.MaxPerZone }))
	define("queue", "queue", pods, text(func(r *row) *string { return &r.pod.Queue }))
	define("expected_duration", "expected_duration", pods, duration(func(r *row) **durationpb.Duration { return &r.pod.ExpectedDuration }))
	define("cluster_requests", "cluster_requests", pods, pairs(func(r *row) *map[string]string { return &r.pod.ClusterRequests }))
}

func defineGroupColumns() {
	define("group", "group", pods, text(func(r *row) *string { return &r.group().Name }))
	define("group_min", "group_min", pods, count(func(r *row) *int32 { return &r.group().MinSize }))
	define("group_max", "group_max", pods, count(func(r *row) *int32 { return &r.group().MaxSize }))
	define("group_require", "group_require", pods, text(func(r *row) *string { return &r.group().RequiredTopology }))
	define("group_prefer", "group_prefer", pods, words(func(r *row) *[]string { return &r.group().PreferredTopology }))
	define("group_on_loss", "group_on_loss", pods, func(r *row, cell string) error { return short.ParseLossPolicy(cell, &r.group().OnLoss) })
}

// defineTimeColumns lets nodes have them too, and ignore them: lists of machines often say when each was created.
func defineTimeColumns() {
	define("creation_time", "creation_time", either, moment(func(r *row) *string { return &r.forms.Times.Creation }))
	define("scheduled_time", "scheduled_time", either, moment(func(r *row) *string { return &r.forms.Times.Scheduled }))
	define("deletion_time", "deletion_time", either, moment(func(r *row) *string { return &r.forms.Times.Deletion }))
	define("run_time", "run_time", either, moment(func(r *row) *string { return &r.forms.Times.Run }))
}

func columnTitled(title string) column {
	prefix, rest, _ := strings.Cut(title, ":")
	domain, _, qualified := strings.Cut(title, "/")
	switch prefix, rest = document.Fold(prefix), strings.TrimSpace(rest); {
	case prefix == "label" && rest != "":
		return label(rest)
	case prefix == "resource" && rest != "":
		return resource(rest)
	case prefix == "number" && rest != "":
		return number(rest)
	case qualified && strings.HasSuffix(domain, "kubernetes.io"):
		return label(title)
	case qualified && strings.Contains(domain, ".") && !strings.ContainsAny(title, " ,;\t|"), strings.HasPrefix(title, "hugepages-"):
		return resource(title)
	case prefix == "ephemeralstorage":
		return resource("ephemeral-storage")
	}
	return columns[document.Fold(title)]
}

// isTraceDetail is true for the columns of Alibaba's GPU traces that have no bearing on placement.
func isTraceDetail(title string) bool {
	return slices.Contains([]string{"qos", "podphase"}, document.Fold(title))
}

func label(key string) column {
	return column{"label " + key, either, func(r *row, cell string) error { return put(&r.labels, key, cell) }}
}

func resource(name string) column {
	return column{name, either, func(r *row, cell string) error {
		amount, err := r.quantity(cell, "")
		if err != nil {
			return err
		}
		if _, err := model.ParseAmount(name, amount); err != nil {
			return fmt.Errorf("%w; if the column is a label, title it label:%s", err, name)
		}
		return put(&r.resources, name, amount)
	}}
}

func number(name string) column {
	return column{"number " + name, nodes, func(r *row, cell string) error {
		digits, err := r.number(cell, false)
		if err != nil {
			return err
		}
		if r.node.Numbers == nil {
			r.node.Numbers = map[string]float64{}
		}
		r.node.Numbers[name], err = document.ParseFloat(digits)
		return err
	}}
}

func readVolume(id string, volume *pb.Volume) error {
	volume.Id = id
	return nil
}

func readVolumeLimits(r *row, cell string) error {
	var limits map[string]string
	if err := pairs(func(*row) *map[string]string { return &limits })(r, cell); err != nil {
		return err
	}
	r.node.VolumeLimits = map[string]int32{}
	for _, driver := range slices.Sorted(maps.Keys(limits)) {
		limit, err := document.ParseInt(limits[driver], 32)
		if err != nil {
			return err
		}
		r.node.VolumeLimits[driver] = int32(limit)
	}
	return nil
}

func readGPUModels(r *row, cell string) error {
	for name := range strings.FieldsFuncSeq(cell, isListSeparator) {
		if name = strings.TrimSpace(name); name != "" && !slices.Contains(r.forms.GPUModels, name) {
			r.forms.GPUModels = append(r.forms.GPUModels, name)
		}
		if len(r.forms.GPUModels) > maxListLength {
			return errLongList
		}
	}
	return nil
}
