package intake

import (
	"fmt"
	"strings"

	"github.com/berth-scheduler/berth/core/model"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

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
		if wanted := gpuResource(pod.Model.Spec.Requests); hasDevices && wanted != "" {
			c.Warn(originOf(pod), fmt.Sprintf("asks for the resource %s, but the nodes' GPUs are devices; give the nodes that resource, in allocatable or as a column", wanted))
		} else if !hasDevices && len(pod.Proto.GetDevices()) > 0 {
			c.Warn(originOf(pod), fmt.Sprintf("asks for devices, but the nodes' GPUs are the resource %s; ask for that, in requests or as a column", named))
		}
	}
}

func gpuResource(resources model.Resources) string {
	for _, resource := range resources {
		if strings.HasSuffix(resource.Name, "/gpu") && resource.Amount > 0 {
			return resource.Name
		}
	}
	return ""
}

func originOf(pod Item[pb.PodSpec, model.Pod]) Origin {
	return Origin{Place: pod.Place, Kind: "pod", Name: pod.Model.Name}
}
