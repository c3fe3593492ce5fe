package core_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// deviceOptions reads a node's gpus=(2, numa=0), nics=1 and unhealthy=(gpu-0, gpu-1).
func (s *story) deviceOptions(n *model.NodeSpec) scriptOptions {
	types := map[string]model.AttributeType{"memory": model.QuantityAttribute, "driver": model.VersionAttribute}
	options := scriptOptions{"unhealthy": func(ids []string) {
		for _, id := range ids {
			at := slices.IndexFunc(n.Devices, func(d model.Device) bool { return d.ID == id })
			if at < 0 {
				s.fail("the node has no device %q", id)
			}
			n.Devices[at].Unhealthy = true
		}
	}}
	for _, kind := range []string{model.GPU, "nic"} {
		next := 0
		options[kind+"s"] = func(v []string) {
			for range s.number(v[0]) {
				device := model.Device{ID: fmt.Sprint(kind, "-", next), Kind: kind}
				for _, a := range s.labels(v[1:]) {
					device.Attributes = append(device.Attributes, model.Attribute{Name: a.Key, Type: types[a.Key], Value: a.Value})
				}
				n.Devices, next = append(n.Devices, device), next+1
			}
		}
	}
	return options
}

// deviceRequestOptions reads a pod's gpu= and nic=. An or-gpu= or or-nic= is an alternative to the one before.
func (s *story) deviceRequestOptions(spec *model.PodSpec) scriptOptions {
	options := scriptOptions{}
	for _, kind := range []string{model.GPU, "nic"} {
		options[kind] = func(v []string) { spec.Devices = append(spec.Devices, s.deviceRequest(kind, v)) }
		options["or-"+kind] = func(v []string) {
			first := &spec.Devices[len(spec.Devices)-1]
			first.Alternatives = append(first.Alternatives, s.deviceRequest(kind, v))
		}
	}
	return options
}

// deviceRequest reads 2, 500m or 10Gi, and then any of model=t4, memory>=40Gi and same=numa.
func (s *story) deviceRequest(kind string, values []string) model.DeviceRequest {
	r := model.DeviceRequest{Kind: kind, Count: 1, Share: model.WholeDevice}
	if share, ok := strings.CutSuffix(values[0], "m"); ok {
		r.Share = s.number(share)
	} else if strings.HasSuffix(values[0], "i") {
		r.Memory = s.amount(model.Memory, values[0])
	} else {
		r.Count = s.number(values[0])
	}
	for _, value := range values[1:] {
		if attribute, ok := strings.CutPrefix(value, "same="); ok {
			r.Same = append(r.Same, attribute)
		} else {
			r.Selector = append(r.Selector, s.requirements([]string{value})...)
		}
	}
	slices.Sort(r.Same)
	return r
}
