package intake

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// warnOfRespelling catches a value of a node label, such as a zone, that is written in two ways. Labels
// are compared exactly, so each way is a place of its own to spread over.
func (c *Collector) warnOfRespelling(label string) {
	seen, spellings := map[string]bool{}, map[string]string{}
	for _, node := range c.bundle.Nodes {
		value := node.Proto.GetLabels()[label]
		if value == "" || seen[value] {
			continue
		}
		seen[value] = true
		plain := strings.ToLower(strings.Trim(norm.NFKC.String(value), " ."))
		if first, respelt := spellings[plain]; respelt {
			c.Warn(Origin{Place: node.Place, Kind: "node", Name: node.Model.Name},
				fmt.Sprintf("%s is %+q here and %+q on another node, which count as two; write them alike if they are one", label, value, first))
		} else {
			spellings[plain] = value
		}
	}
}

// warnOfUnmatchedGPUs catches files that count GPUs in two ways: as berth's devices, and as a named
// resource such as nvidia.com/gpu. The pods would wait beside idle GPUs.
func (c *Collector) warnOfUnmatchedGPUs() {
	hasDevices, named := false, ""
	for _, node := range c.bundle.Nodes {
		hasDevices = hasDevices || len(node.Model.Devices) > 0
		if named == "" {
			named = gpuResource(node.Model.Allocatable)
		}
	}
	if hasDevices == (named != "") {
		return
	}
	for _, pod := range c.bundle.Pods {
		switch wanted := gpuResource(pod.Model.Spec.Requests); {
		case hasDevices && wanted == "gpu":
			c.Warn(originOf(pod), "asks for the resource gpu, but the nodes' GPUs are devices; write gpu beside the pod's name, not under requests")
		case hasDevices && wanted != "":
			c.Warn(originOf(pod), fmt.Sprintf("asks for the resource %s, but the nodes' GPUs are devices; give the nodes that resource, in allocatable or as a column", wanted))
		case !hasDevices && len(pod.Proto.GetDevices()) > 0:
			c.Warn(originOf(pod), fmt.Sprintf("asks for devices, but the nodes' GPUs are the resource %s; ask for that, in requests or as a column", named))
		}
	}
}

func gpuResource(resources model.Resources) string {
	for _, resource := range resources {
		if (resource.Name == "gpu" || strings.HasSuffix(resource.Name, "/gpu")) && resource.Amount > 0 {
			return resource.Name
		}
	}
	return ""
}

// warnOfMisspeltNumbers catches a profile that weighs a number which the nodes have under nearly the same
// name. One that no node has at all may be meant to come with heartbeats.
func (c *Collector) warnOfMisspeltNumbers() {
	if len(c.bundle.Profiles) == 0 {
		return
	}
	have := map[string]bool{}
	for _, node := range c.bundle.Nodes {
		for _, number := range node.Model.Numbers {
			have[number.Name] = true
		}
	}
	spellings := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(have)) {
		spellings[document.Fold(name)] = name
	}
	for _, profile := range c.bundle.Profiles {
		for _, number := range profile.Model.Numbers {
			if other := spellings[document.Fold(number.Name)]; other != "" && !have[number.Name] {
				c.Warn(Origin{Place: profile.Place, Kind: "profile", Name: profile.Model.Name},
					fmt.Sprintf("weighs the number %q, but the nodes have %q; write them alike", number.Name, other))
			}
		}
	}
}

func originOf(pod Item[pb.PodSpec, model.Pod]) Origin {
	return Origin{Place: pod.Place, Kind: "pod", Name: pod.Model.Name}
}
