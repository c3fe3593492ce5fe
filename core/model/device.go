package model

import (
	"fmt"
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

// Options returns the request itself and then its alternatives.
func (r *DeviceRequest) Options() []*DeviceRequest {
	options := []*DeviceRequest{r}
	for i := range r.Alternatives {
		options = append(options, &r.Alternatives[i])
	}
	return options
}

// ShareOf returns the share that the request takes of a device. That is more than a whole one if the
// device has too little memory, or does not say how much.
func (r *DeviceRequest) ShareOf(d *Device) int64 {
	if r.Memory == 0 {
		return int64(r.Share)
	}
	for _, a := range d.Attributes {
		if a.Name == DeviceMemory && a.Type == QuantityAttribute {
			if has, _, err := parseQuantity(a.Value, 1); err == nil && has >= r.Memory {
				return (r.Memory*WholeDevice + has - 1) / has
			}
		}
	}
	return WholeDevice + 1
}

// Grant is a pod's hold on one device.
type Grant struct {
	ID    string
	Share int32
}
