package wire_test

import (
	"fmt"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// visit calls f for every field that is set in a message, at any depth, with its path as errors write it.
func visit(m protoreflect.Message, prefix string, f func(path string, in protoreflect.Message, field protoreflect.FieldDescriptor)) {
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		if !m.Has(field) {
			continue
		}
		path := prefix + string(field.Name())
		f(path, m, field)
		switch value := m.Get(field); {
		case innerMessage(field) == nil:
		case field.IsMap():
			value.Map().Range(func(key protoreflect.MapKey, value protoreflect.Value) bool {
				visit(value.Message(), path+"."+key.String()+".", f)
				return true
			})
		case field.IsList():
			for i := range value.List().Len() {
				visit(value.List().Get(i).Message(), fmt.Sprintf("%s[%d].", path, i), f)
			}
		default:
			visit(value.Message(), path+".", f)
		}
	}
}

// innerMessage returns the type of a field's messages, if it is one of berth's.
func innerMessage(field protoreflect.FieldDescriptor) protoreflect.MessageDescriptor {
	if field.IsMap() {
		field = field.MapValue()
	}
	if inner := field.Message(); inner != nil && inner.ParentFile().Package() == "berth.v1" {
		return inner
	}
	return nil
}

// coverage is the fields that a test has seen at work.
type coverage map[protoreflect.FullName]bool

func (c coverage) add(m proto.Message) {
	visit(m.ProtoReflect(), "", func(_ string, _ protoreflect.Message, field protoreflect.FieldDescriptor) { c[field.FullName()] = true })
}

// wantAll fails the test for each field of a message, at any depth, that it has not seen.
func (c coverage) wantAll(t *testing.T, message protoreflect.MessageDescriptor, complaint string) {
	t.Helper()
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		if !c[field.FullName()] {
			t.Errorf("%s %s", field.FullName(), complaint)
		}
		if inner := innerMessage(field); inner != nil && inner != message {
			c.wantAll(t, inner, complaint)
		}
	}
}

func descriptor(m proto.Message) protoreflect.MessageDescriptor { return m.ProtoReflect().Descriptor() }
