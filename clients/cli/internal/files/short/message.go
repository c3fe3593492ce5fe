package short

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
)

// A form is a key that an item has besides its message's fields.
type form struct {
	name   string
	target any // for document.Bind
}

// decodeMessage fills a message from a map of its fields and the given forms, or from its notation.
func decodeMessage(v document.Value, m protoreflect.Message, forms []form) *document.Error {
	if v.Kind() == document.Scalar {
		if known, err := parseNotation(v.Text(), m.Interface()); err != nil {
			return v.Errorf("%v", err)
		} else if known {
			return nil
		}
	}
	if known, err := decodeShape(v, m); known {
		return err
	}
	var seen []string
	for key, member := range v.Members() {
		field := fieldNamed(m.Descriptor(), key)
		i := slices.IndexFunc(forms, func(f form) bool { return field == nil && (f.name == key || f.name == snakeCase(key)) })
		var name string
		var err *document.Error
		switch {
		case field != nil:
			name, err = string(field.Name()), decodeField(member, m, field)
		case i >= 0:
			name = forms[i].name
			_, err = member.Bind(forms[i].target)
		default:
			err = unknownField(key, member, m.Descriptor(), forms)
		}
		if slices.Contains(seen, name) {
			err = member.Errorf(`is given twice; remove one, or start the next item with "- "`)
		}
		if err != nil {
			return err.In(key)
		}
		seen = append(seen, name)
	}
	return v.Expect(document.Map)
}

// briefNames has other names for some messages' fields.
var briefNames = map[protoreflect.Name]map[string]protoreflect.Name{
	"GroupSpec":     {"min": "min_size", "max": "max_size", "require": "required_topology", "prefer": "preferred_topology"},
	"DeviceRequest": {"same": "same_attributes"},
}

func fieldNamed(message protoreflect.MessageDescriptor, key string) protoreflect.FieldDescriptor {
	if field := message.Fields().ByName(protoreflect.Name(key)); field != nil {
		return field
	}
	if name, brief := briefNames[message.Name()][key]; brief {
		return message.Fields().ByName(name)
	}
	return message.Fields().ByJSONName(key)
}

func snakeCase(camelCase string) string {
	var snake []byte
	for _, c := range []byte(camelCase) {
		if 'A' <= c && c <= 'Z' {
			snake, c = append(snake, '_'), c-'A'+'a'
		}
		snake = append(snake, c)
	}
	return string(snake)
}

func unknownField(key string, at document.Value, message protoreflect.MessageDescriptor, forms []form) *document.Error {
	if message.Name() == "PodSpec" && key == "limits" {
		return at.Errorf("berth has no limits on resources, so write what the pod needs as cpu and memory")
	}
	names := slices.Sorted(maps.Keys(briefNames[message.Name()]))
	for _, f := range forms {
		names = append(names, f.name)
	}
	for i := range message.Fields().Len() {
		names = append(names, string(message.Fields().Get(i).Name()))
	}
	if meant := document.Closest(key, names); meant != "" {
		return at.Errorf("unknown field; did you mean %q?", meant)
	}
	slices.Sort(names)
	return at.Errorf("unknown field; the fields here are %s", strings.Join(names, ", "))
}

func decodeField(v document.Value, m protoreflect.Message, field protoreflect.FieldDescriptor) *document.Error {
	switch oneof := field.ContainingOneof(); {
	case v.Kind() == document.Null:
		return nil
	case oneof != nil && m.WhichOneof(oneof) != nil:
		return v.Errorf("cannot go with %s; keep one of the two", m.WhichOneof(oneof).Name())
	case field.IsMap():
		return decodeMap(v, m, field)
	case field.IsList():
		return decodeList(v, m.Mutable(field).List(), field)
	}
	value, err := decodeValue(v, field, m.NewField(field))
	if err == nil {
		m.Set(field, value)
	}
	return err
}

func decodeMap(v document.Value, m protoreflect.Message, field protoreflect.FieldDescriptor) *document.Error {
	entries := m.Mutable(field).Map()
	for name, member := range v.Members() {
		key := protoreflect.ValueOfString(name).MapKey() // all of the API's maps have text keys
		if entries.Has(key) {
			return member.Errorf("is given twice; remove one").In(name)
		}
		value, err := decodeValue(member, field.MapValue(), entries.NewValue())
		if err != nil {
			return err.In(name)
		}
		entries.Set(key, value)
	}
	return v.Expect(document.Map)
}

// decodeList also takes a lone element for a list of one.
func decodeList(v document.Value, list protoreflect.List, field protoreflect.FieldDescriptor) *document.Error {
	add := func(element document.Value) *document.Error {
		if element.Kind() == document.Null {
			return element.Errorf("is empty; fill it in or remove it")
		}
		value, err := decodeValue(element, field, list.NewElement())
		if err == nil {
			list.Append(value)
		}
		return err
	}
	if known, err := decodeKeyedList(v, list); known {
		return err
	}
	if v.Kind() != document.List {
		return add(v)
	}
	for i, element := range v.Elements() {
		if err := add(element); err != nil {
			return err.InElement(i)
		}
	}
	return nil
}

// decodeValue reads one value of the field's type. A message is read into blank.
func decodeValue(v document.Value, field protoreflect.FieldDescriptor, blank protoreflect.Value) (protoreflect.Value, *document.Error) {
	if field.Message() != nil {
		return blank, decodeMessage(v, blank.Message(), nil)
	}
	if err := v.Expect(document.Scalar); err != nil {
		return blank, err
	}
	value, err := parseScalar(v.Text(), field)
	if err != nil {
		return blank, v.Errorf("%v", err)
	}
	return value, nil
}

func parseScalar(text string, field protoreflect.FieldDescriptor) (protoreflect.Value, error) {
	if field.FullName() == "berth.v1.HostPort.port" && isDynamic(text) {
		text = "0"
	}
	switch field.Kind() {
	case protoreflect.StringKind:
		return protoreflect.ValueOfString(text), nil
	case protoreflect.BytesKind:
		return protoreflect.ValueOfBytes([]byte(text)), nil
	case protoreflect.BoolKind:
		truth, err := document.ParseBool(text)
		return protoreflect.ValueOfBool(truth), err
	case protoreflect.EnumKind:
		number, err := parseEnum(text, field.Enum())
		return protoreflect.ValueOfEnum(number), err
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		n, err := document.ParseInt(text, 32)
		return protoreflect.ValueOfInt32(int32(n)), err
	case protoreflect.Int64Kind, protoreflect.Sint64Kind, protoreflect.Sfixed64Kind:
		n, err := document.ParseInt(text, 64)
		return protoreflect.ValueOfInt64(n), err
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		n, err := strconv.ParseUint(text, 10, 32)
		return protoreflect.ValueOfUint32(uint32(n)), err
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		n, err := strconv.ParseUint(text, 10, 64)
		return protoreflect.ValueOfUint64(n), err
	case protoreflect.FloatKind:
		x, err := document.ParseFloat(text)
		return protoreflect.ValueOfFloat32(float32(x)), err
	default:
		x, err := document.ParseFloat(text)
		return protoreflect.ValueOfFloat64(x), err
	}
}
