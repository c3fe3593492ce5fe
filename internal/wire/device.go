package wire

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func (r *reader) devices(entries []*pb.Device) []model.Device {
	devices := list(r, "devices", entries, MaxDevices, readDevice)
	distinct(r, "devices", "id", devices, func(d model.Device) string { return d.ID })
	return devices
}

func readDevice(r *reader, d *pb.Device) model.Device {
	return model.Device{ID: r.name("id", d.GetId()), Kind: r.kind(d.GetKind()), Attributes: r.attributes(d.GetAttributes()), Unhealthy: d.GetUnhealthy()}
}

func (r *reader) kind(kind string) string { return cmp.Or(r.optionalName("kind", kind), model.GPU) }

func (r *reader) attributes(m map[string]*pb.Attribute) []model.Attribute {
	if !r.hasEntries("attributes", len(m), MaxAttributes) {
		return nil
	}
	attributes := make([]model.Attribute, len(m))
	for i, name := range slices.Sorted(maps.Keys(m)) {
		attributes[i] = entry(r, "attributes", name, m[name], readAttribute)
		attributes[i].Name = name
	}
	return attributes
}

func readAttribute(r *reader, a *pb.Attribute) model.Attribute {
	var attribute model.Attribute
	switch value := a.GetValue().(type) {
	case *pb.Attribute_Text:
		attribute = model.Attribute{Type: model.TextAttribute, Value: value.Text}
	case *pb.Attribute_Quantity:
		attribute = model.Attribute{Type: model.QuantityAttribute, Value: value.Quantity}
	case *pb.Attribute_Version:
		attribute = model.Attribute{Type: model.VersionAttribute, Value: value.Version}
	default:
		r.fail("", "has no value; give a text, a quantity or a version")
	}
	r.value("", attribute.Value)
	if err := attribute.Check(); err != nil {
		r.fail("", "%v", err)
	}
	return attribute
}

// deviceRequests keeps to the two limits that make the search for a pod's devices both exact and short.
func (r *reader) deviceRequests(entries []*pb.DeviceRequest) []model.DeviceRequest {
	requests, choices := list(r, "devices", entries, MaxDeviceRequests, readDeviceRequest), 1
	for i := 0; i < len(requests) && r.err == nil; i++ {
		if choices *= 1 + len(requests[i].Alternatives); choices > MaxDeviceChoices {
			r.fail(fmt.Sprintf("devices[%d].alternatives", i), "make %d ways to choose the pod's devices; give fewer, for at most %d", choices, MaxDeviceChoices)
		}
		for rank, option := range requests[i].Options() {
			rival := slices.IndexFunc(requests[:i], func(earlier model.DeviceRequest) bool { return crosses(option, &earlier) })
			if rival < 0 {
				continue
			}
			field := fmt.Sprintf("devices[%d]", i)
			if rank > 0 {
				field += fmt.Sprintf(".alternatives[%d]", rank-1)
			}
			r.fail(field+".same_attributes", "cross those of devices[%d], which shares a kind or an attribute with it; let one of the two name all that the other does", rival)
		}
	}
	return requests
}

// crosses reports whether an option shares a kind or an attribute with any of a request's, while each of
// the two names an attribute that the other does not.
func crosses(a, request *model.DeviceRequest) bool {
	for _, b := range request.Options() {
		shared := 0
		for _, attribute := range a.Same {
			if slices.Contains(b.Same, attribute) {
				shared++
			}
		}
		if (shared > 0 || a.Kind == b.Kind) && shared < min(len(a.Same), len(b.Same)) {
			return true
		}
	}
	return false
}

func readDeviceRequest(r *reader, d *pb.DeviceRequest) model.DeviceRequest {
	request := readDeviceOption(r, d)
	request.Alternatives = list(r, "alternatives", d.GetAlternatives(), MaxAlternatives, readAlternative)
	return request
}

func readAlternative(r *reader, d *pb.DeviceRequest) model.DeviceRequest {
	if len(d.GetAlternatives()) > 0 {
		r.fail("alternatives", "are those of an alternative; list them all under the first choice")
	}
	return readDeviceOption(r, d)
}

func readDeviceOption(r *reader, d *pb.DeviceRequest) model.DeviceRequest {
	request := model.DeviceRequest{
		Kind:     r.kind(d.GetKind()),
		Count:    1,
		Share:    model.WholeDevice,
		Selector: list(r, "selector", d.GetSelector(), MaxRequirements, readAttributeRequirement),
		Same:     r.nameSet("same_attributes", d.GetSameAttributes(), MaxSameAttributes),
	}
	switch amount := d.GetAmount().(type) {
	case *pb.DeviceRequest_Count:
		request.Count = between(r, "count", amount.Count, 1, MaxDevices)
	case *pb.DeviceRequest_ShareMilli:
		request.Share = between(r, "share_milli", amount.ShareMilli, 1, model.WholeDevice)
	case *pb.DeviceRequest_Memory:
		if request.Memory = r.amount("memory", model.Memory, amount.Memory); request.Memory == 0 {
			r.fail("memory", "is zero; give how much of a device's memory the pod needs, such as 10Gi")
		}
	}
	return request
}

func (r *reader) grants(entries []*pb.DeviceGrant) []model.Grant {
	grants := list(r, "devices", entries, MaxDevices, readGrant)
	distinct(r, "devices", "id", grants, func(g model.Grant) string { return g.ID })
	return grants
}

func readGrant(r *reader, g *pb.DeviceGrant) model.Grant {
	return model.Grant{
		ID:    r.name("id", g.GetId()),
		Share: between(r, "share_milli", cmp.Or(g.GetShareMilli(), model.WholeDevice), 1, model.WholeDevice),
	}
}

func deviceToProto(d model.Device) *pb.Device {
	device := &pb.Device{Id: d.ID, Kind: d.Kind, Unhealthy: d.Unhealthy}
	if len(d.Attributes) > 0 {
		device.Attributes = make(map[string]*pb.Attribute, len(d.Attributes))
	}
	for _, a := range d.Attributes {
		device.Attributes[a.Name] = attributeToProto(a)
	}
	return device
}

func attributeToProto(a model.Attribute) *pb.Attribute {
	switch a.Type {
	case model.QuantityAttribute:
		return &pb.Attribute{Value: &pb.Attribute_Quantity{Quantity: a.Value}}
	case model.VersionAttribute:
		return &pb.Attribute{Value: &pb.Attribute_Version{Version: a.Value}}
	default:
		return &pb.Attribute{Value: &pb.Attribute_Text{Text: a.Value}}
	}
}

func deviceRequestToProto(d model.DeviceRequest) *pb.DeviceRequest {
	request := &pb.DeviceRequest{
		Kind:           d.Kind,
		Selector:       each(d.Selector, requirementToProto),
		SameAttributes: slices.Clone(d.Same),
		Alternatives:   each(d.Alternatives, deviceRequestToProto),
	}
	switch {
	case d.Memory != 0:
		request.Amount = &pb.DeviceRequest_Memory{Memory: model.FormatAmount(model.Memory, d.Memory)}
	case d.Share < model.WholeDevice:
		request.Amount = &pb.DeviceRequest_ShareMilli{ShareMilli: d.Share}
	default:
		request.Amount = &pb.DeviceRequest_Count{Count: d.Count}
	}
	return request
}

func grantToProto(g model.Grant) *pb.DeviceGrant {
	return &pb.DeviceGrant{Id: g.ID, ShareMilli: g.Share}
}
