package core_test

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// diceMemory is the bytes of each way in which the dice write a device's memory.
var diceMemory = map[string]int64{"16Gi": 16 << 30, "16384Mi": 16 << 30, "80Gi": 80 << 30}

func (d dice) deviceKind() string { return pick(d, model.GPU, model.GPU, model.GPU, model.GPU, "nic") }

func (d dice) devices(count int) (devices []model.Device) {
	for i := range count {
		device := model.Device{ID: fmt.Sprint("d", i), Kind: d.deviceKind(), Unhealthy: d.chance(6)}
		for _, a := range []model.Attribute{
			{Name: "link", Value: pick(d, "a", "a", "b")},
			{Name: "memory", Type: model.QuantityAttribute, Value: pick(d, "16Gi", "16384Mi", "80Gi", "80Gi")},
			{Name: "numa", Value: pick(d, "0", "1")},
		} {
			if d.chance(92) {
				device.Attributes = append(device.Attributes, a)
			}
		}
		devices = append(devices, device)
	}
	return devices
}

func (d dice) withOtherHealth(node model.NodeSpec) *model.NodeSpec {
	node.Devices = slices.Clone(node.Devices)
	for i := range node.Devices {
		node.Devices[i].Unhealthy = d.chance(35)
	}
	return &node
}

func (d dice) deviceRequests() (requests []model.DeviceRequest) {
	// The API takes attributes that nest, or that are apart and for different kinds.
	nested := [][]string{nil, {"numa"}, {"numa"}, {"link", "numa"}}
	same := pick(d, nil, map[string][][]string{model.GPU: nested, "nic": nested},
		map[string][][]string{model.GPU: {nil, {"memory"}, {"link", "memory"}}, "nic": {nil, {"numa"}}})
	option := func() model.DeviceRequest {
		r := model.DeviceRequest{Kind: d.deviceKind(), Count: 1, Share: pick[int32](d, 250, 600, 1000, 1000, 1000)}
		if r.Share == model.WholeDevice && d.chance(30) {
			r.Memory = pick[int64](d, 1, 5<<30, 16<<30, 30<<30)
		} else if r.Share == model.WholeDevice {
			r.Count = pick[int32](d, 1, 2)
		}
		if d.chance(25) {
			r.Selector = []model.Requirement{{Key: "memory", Operator: model.AtLeast, Values: []string{"40Gi"}}}
		}
		if same != nil {
			r.Same = pick(d, same[r.Kind]...)
		}
		return r
	}
	for range pick(d, 1, 1, 1, 2, 2, 3) {
		r := option()
		for range pick(d, 0, 0, 1, 2) {
			r.Alternatives = append(r.Alternatives, option())
		}
		requests = append(requests, r)
	}
	return requests
}
