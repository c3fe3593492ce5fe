package short

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/intake"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Forms holds the short forms of one node or pod, as they were written. Empty ones are not set.
type Forms struct {
	CPU, Memory    string
	GPU, GPUMemory string
	GPUModels      Choices
	Zone, Region   string
	Replicas       string

	// These are of a pod only.
	Node, Owner            string
	MaxPerNode, MaxPerZone string
	Times                  intake.Times
}

func (f *Forms) ofNode() []form {
	return []form{
		{"cpu", &f.CPU}, {"memory", &f.Memory}, {"gpu", &f.GPU}, {"gpu_model", &f.GPUModels}, {"gpu_memory", &f.GPUMemory},
		{"zone", &f.Zone}, {"region", &f.Region}, {"replicas", &f.Replicas},
	}
}

func (f *Forms) ofPod() []form {
	return append(f.ofNode(), form{"node", &f.Node}, form{"owner", &f.Owner}, form{"max_per_node", &f.MaxPerNode}, form{"max_per_zone", &f.MaxPerZone},
		form{"creation_time", &f.Times.Creation}, form{"scheduled_time", &f.Times.Scheduled}, form{"deletion_time", &f.Times.Deletion}, form{"run_time", &f.Times.Run})
}

// Choices is one value or a list of them.
type Choices []string

// Unmarshal implements document.Unmarshaler.
func (c *Choices) Unmarshal(v document.Value) *document.Error {
	if v.Kind() == document.Scalar {
		*c = Choices{v.Text()}
		return nil
	}
	_, err := v.Bind((*[]string)(c))
	return err
}

func faultf(field, format string, args ...any) *document.Error {
	return &document.Error{Path: field, Message: fmt.Sprintf(format, args...)}
}

// AddNode writes the forms into the node and records it, or its replicas.
func (f *Forms) AddNode(out *intake.Collector, origin intake.Origin, node *pb.NodeSpec) *document.Error {
	replicas, err := f.replicas()
	err = cmp.Or(err, f.setResources("allocatable", &node.Allocatable), f.setLocation("labels", &node.Labels), f.addGPUs(node))
	switch {
	case err != nil:
	case f.Replicas == "":
		out.AddNode(origin, node)
	default:
		out.AddNodeReplicas(origin, node, replicas)
	}
	return err
}

// AddPod writes the forms into the pod and records it, or its replicas.
func (f *Forms) AddPod(out *intake.Collector, origin intake.Origin, pod *pb.PodSpec) *document.Error {
	replicas, err := f.replicas()
	err = cmp.Or(err, f.setResources("requests", &pod.Requests), f.setLocation("node_selector", &pod.NodeSelector),
		f.requestGPUs(pod), f.setNode(pod), f.setOwner(pod), CheckSizes("scoring_requests", pod.ScoringRequests),
		addLimit("max_per_node", f.MaxPerNode, "", pod), addLimit("max_per_zone", f.MaxPerZone, model.LabelZone, pod))
	if err == nil && !spreadOwnKind(pod) {
		out.Warn(origin, "spread has no selector and the pod no labels, so no pods are counted; give it a label, such as app")
	}
	if err != nil {
		return err
	}
	if f.Times != (intake.Times{}) {
		origin.Times = new(f.Times)
	}
	if joinGroup(out, origin, pod); f.Replicas == "" {
		out.AddPod(origin, pod)
	} else {
		out.AddPodReplicas(origin, pod, replicas)
	}
	return nil
}

func (f *Forms) replicas() (int, *document.Error) {
	count, err := document.ParseInt(cmp.Or(f.Replicas, "1"), 32)
	if err != nil {
		return 0, faultf("replicas", "%v", err)
	} else if count < 0 {
		return 0, faultf("replicas", "%d is negative; write zero or more", count)
	}
	return int(count), nil
}

func (f *Forms) setResources(field string, resources *map[string]string) *document.Error {
	return cmp.Or(
		setEntry("cpu", f.CPU, field, resources, model.CPU),
		setEntry("memory", f.Memory, field, resources, model.Memory),
		CheckSizes(field, *resources),
	)
}

func (f *Forms) setLocation(field string, labels *map[string]string) *document.Error {
	return cmp.Or(
		setEntry("zone", f.Zone, field, labels, model.LabelZone),
		setEntry("region", f.Region, field, labels, model.LabelRegion),
	)
}

// setEntry puts the value of a form into the map that it is short for.
func setEntry(form, value, field string, entries *map[string]string, key string) *document.Error {
	if value == "" {
		return nil
	}
	if have, set := (*entries)[key]; set && have != value {
		return faultf(form, "is also given as %s.%s; keep one of the two", field, key)
	}
	if *entries == nil {
		*entries = map[string]string{}
	}
	(*entries)[key] = value
	return nil
}

func (f *Forms) setNode(pod *pb.PodSpec) *document.Error {
	switch {
	case f.Node == "":
	case pod.Running == nil:
		pod.Running = &pb.Running{Node: f.Node}
	case pod.Running.Node != "" && pod.Running.Node != f.Node:
		return faultf("node", "is also given as running.node; keep one of the two")
	default:
		pod.Running.Node = f.Node
	}
	return nil
}

func (f *Forms) setOwner(pod *pb.PodSpec) *document.Error {
	switch {
	case f.Owner == "":
	case len(pod.Owners) > 0:
		return faultf("owner", "cannot go with owners; list them all there, nearest first")
	default:
		pod.Owners = []string{f.Owner}
	}
	return nil
}

// spreadOwnKind has the constraints that lack a selector count the pods with this one's labels, where
// the API's would count none. It reports whether each then has a selector.
func spreadOwnKind(pod *pb.PodSpec) bool {
	for _, constraint := range pod.Spread {
		if constraint.Selector != nil {
			continue
		}
		if len(pod.Labels) == 0 {
			return false
		}
		constraint.Selector = &pb.LabelSelector{MatchLabels: pod.Labels}
	}
	return true
}

// addLimit caps the pods that have all of this one's labels in each domain of a topology key.
func addLimit(form, value, topologyKey string, pod *pb.PodSpec) *document.Error {
	if value == "" {
		return nil
	}
	switch most, err := document.ParseInt(value, 32); {
	case err != nil:
		return faultf(form, "%v", err)
	case most < 1:
		return faultf(form, "%d would allow no pod; write 1 or more, or leave it out for no limit", most)
	case len(pod.Labels) == 0:
		return faultf(form, "counts the pods with this one's labels, and it has none; give it one, such as app")
	default:
		pod.PodLimits = append(pod.PodLimits, &pb.PodLimit{TopologyKey: topologyKey, Selector: &pb.LabelSelector{MatchLabels: pod.Labels}, MaxPods: int32(most)})
		return nil
	}
}

// leastBareBytes is the smallest size that is believed without a unit. No workload runs in less, while
// sizes in Mi and Gi are all below it.
const leastBareBytes = 16 << 20

// CheckSizes refuses sizes that are valid quantities but cannot have been meant, such as 512 or 512m.
func CheckSizes(field string, resources map[string]string) *document.Error {
	for _, name := range []string{model.Memory, "ephemeral-storage"} {
		text := resources[name]
		number := strings.TrimSuffix(text, "m")
		if number == "" || strings.Trim(number, "+0123456789.") != "" {
			continue
		}
		if size, err := model.ParseAmount(name, text); err != nil || size == 0 || size >= leastBareBytes {
			continue
		}
		if number != text {
			return faultf(field+"."+name, "%q means thousandths of a byte; write %sMi", text, number)
		}
		return faultf(field+"."+name, "%q would be bytes; give its unit, as in %sMi or %sGi", text, number, number)
	}
	return nil
}
