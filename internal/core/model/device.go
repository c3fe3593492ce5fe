package model

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
)

const (
	// WholeDevice is the share that takes all of a device. Shares are in thousandths.
	WholeDevice = 1000
	// GPU is the kind of a device that states none.
	GPU = "gpu"
	// DeviceMemory is the attribute of which a share may be asked for by the byte.
	DeviceMemory = "memory"
)

// Device is one piece of hardware on a node that is granted by id.
type Device struct {
	ID, Kind   string
	Attributes []Attribute // sorted by name
	Unhealthy  bool
}

// Attribute returns the device's attribute of that name, or nil.
func (d *Device) Attribute(name string) *Attribute {
	for i := range d.Attributes {
		if d.Attributes[i].Name == name {
			return &d.Attributes[i]
		}
	}
	return nil
}

// Memory returns the device's bytes of memory, or zero if it does not state them as a quantity.
func (d *Device) Memory() int64 {
	if a := d.Attribute(DeviceMemory); a != nil && a.Type == QuantityAttribute {
		if thousandths, _, err := parseQuantity(a.Value, 1000); err == nil {
			return thousandths / 1000
		}
	}
	return 0
}

// AttributeType decides how an attribute compares.
type AttributeType uint8

// The types of attribute.
const (
	TextAttribute AttributeType = iota
	QuantityAttribute
	VersionAttribute
)

// Attribute is a typed fact about a device.
type Attribute struct {
	Name  string
	Type  AttributeType
	Value string // as written
}

// Check returns an error if the value is not of the attribute's type.
func (a Attribute) Check() error {
	if a.Type == TextAttribute {
		return nil
	}
	_, err := a.Type.magnitude(a.Value)
	return err
}

// Normal returns a form that is equal to another's just if the two agree, as 1Gi and 1024Mi do.
func (a Attribute) Normal() Attribute {
	if a.Type != TextAttribute {
		if parts, err := a.Type.magnitude(a.Value); err == nil {
			a.Value = fmt.Sprint(parts)
		}
	}
	return a
}

// magnitude turns a quantity or a version into numbers that sort as it does.
func (t AttributeType) magnitude(text string) (parts [4]int64, err error) {
	if t == QuantityAttribute {
		parts[0], _, err = parseQuantity(text, 1000)
		return parts, err
	}
	rest, more := strings.TrimPrefix(text, "v"), true
	for i := 0; more; i++ {
		var part string
		part, rest, more = strings.Cut(rest, ".")
		n, err := strconv.ParseUint(part, 10, 63)
		if err != nil || i == len(parts) {
			return parts, fmt.Errorf("%q is not a version; write up to four dotted numbers, such as 8.6", text)
		}
		parts[i] = int64(n)
	}
	return parts, nil
}

func (a *Attribute) compare(other string) (order int, ok bool) {
	if a.Type == TextAttribute {
		return 0, false
	}
	mine, errMine := a.Type.magnitude(a.Value)
	theirs, errTheirs := a.Type.magnitude(other)
	return slices.Compare(mine[:], theirs[:]), errMine == nil && errTheirs == nil
}

func (a *Attribute) equals(other string) bool {
	if a.Value == other {
		return true
	}
	order, ok := a.compare(other)
	return ok && order == 0
}

// DeviceRequest asks for Count devices of a kind, and Share of each. Only one of the two may be
// other than a single whole device.
type DeviceRequest struct {
	Kind     string
	Count    int32
	Share    int32
	Selector []Requirement
	// Memory, if not zero, asks for that many bytes of one device. Share is then a whole device: the
	// most that it can come to.
	Memory int64
	// Same is sorted. It names the attributes in which its devices must agree with each other, and with
	// those of other requests that name them too.
	Same []string
	// Alternatives will do instead, in order of preference. They have none of their own.
	Alternatives []DeviceRequest
}

// Accepts reports whether the device is of the right kind and meets the selector.
func (r *DeviceRequest) Accepts(d *Device) bool {
	if d.Kind != r.Kind {
		return false
	}
	for i := range r.Selector {
		want := &r.Selector[i]
		var have Attribute
		at := slices.IndexFunc(d.Attributes, func(a Attribute) bool { return a.Name == want.Key })
		if at >= 0 {
			have = d.Attributes[at]
		}
		if !want.holds(at >= 0, have.equals, have.compare) {
			return false
		}
	}
	return true
}

// Options yields the request itself and then its alternatives, each with its rank from zero.
func (r *DeviceRequest) Options() iter.Seq2[int, *DeviceRequest] {
	return func(yield func(int, *DeviceRequest) bool) {
		for rank, option := 0, r; yield(rank, option) && rank < len(r.Alternatives); rank++ {
			option = &r.Alternatives[rank]
		}
	}
}

// ShareOfMemory returns the share that a request for Memory takes of a device that has so many bytes.
// That is more than a whole one if they are too few.
func (r *DeviceRequest) ShareOfMemory(bytes int64) int64 {
	if bytes < r.Memory {
		return WholeDevice + 1
	}
	return (r.Memory*WholeDevice + bytes - 1) / bytes
}

// Grant is a pod's hold on one device.
type Grant struct {
	ID    string
	Share int32
}
