package short

import (
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// decodeShape reads the maps and lists that stand for a message without naming its fields, and reports
// whether v is one.
func decodeShape(v document.Value, m protoreflect.Message) (known bool, err *document.Error) {
	switch message := m.Interface().(type) {
	case *pb.LabelSelector:
		if isPlainSelector(v) {
			return true, decodeMap(v, m, m.Descriptor().Fields().ByName("match_labels"))
		}
	case *pb.SourceList, *pb.Overcommit, *pb.PodRanges, *pb.ClusterResources:
		// These wrap one field only so that an update can tell an empty one from an absent one.
		if only := m.Descriptor().Fields().Get(0); !namesOnly(v, only) {
			return true, decodeField(v, m, only)
		}
	case *pb.PortRange:
		if v.Kind() == document.List {
			var ends []int32
			if _, err := v.Bind(&ends); err != nil || len(ends) != 2 {
				return true, v.Errorf("this is not a range of ports; write one such as 30000-32767")
			}
			message.First, message.Last = ends[0], ends[1]
			return true, nil
		}
	}
	return false, nil
}

// namesOnly reports whether v is a map with no other key than the field's.
func namesOnly(v document.Value, field protoreflect.FieldDescriptor) bool {
	for key := range v.Members() {
		if key != string(field.Name()) {
			return false
		}
	}
	return v.Kind() == document.Map
}

// isPlainSelector tells {app: web} from {match_labels: {app: web}}: a label's value is never a map or a list.
func isPlainSelector(v document.Value) bool {
	for key, member := range v.Members() {
		if member.Kind() > document.Scalar || fieldNamed((*pb.LabelSelector)(nil).ProtoReflect().Descriptor(), key) != nil {
			return false
		}
	}
	return v.Kind() == document.Map
}

// decodeKeyedList reads the lists that may be written as a map from each element's key, and reports
// whether v is one.
func decodeKeyedList(v document.Value, list protoreflect.List) (known bool, err *document.Error) {
	if v.Kind() != document.Map {
		return false, nil
	}
	var element protoreflect.ProtoMessage
	if m, ok := list.NewElement().Interface().(protoreflect.Message); ok {
		element = m.Interface()
	}
	var decode func(key string, member document.Value) (protoreflect.ProtoMessage, *document.Error)
	switch element.(type) {
	case *pb.Requirement:
		known, decode = v.Member("operator").Kind() == document.Null, decodeRequirement
	case *pb.NumberWeight:
		known, decode = v.Member("name").Kind() != document.Scalar, decodeNumberWeight
	}
	if !known {
		return false, nil
	}
	for key, member := range v.Members() {
		element, err := decode(key, member)
		if err != nil {
			return true, err.In(key)
		}
		list.Append(protoreflect.ValueOfMessage(element.ProtoReflect()))
	}
	return true, nil
}

func decodeRequirement(key string, v document.Value) (protoreflect.ProtoMessage, *document.Error) {
	var values Choices
	err := values.Unmarshal(v)
	return &pb.Requirement{Key: key, Operator: pb.Operator_OPERATOR_IN, Values: values}, err
}

func decodeNumberWeight(name string, v document.Value) (protoreflect.ProtoMessage, *document.Error) {
	weight := &pb.NumberWeight{Name: name}
	return weight, decodeMessage(v, weight.ProtoReflect(), nil)
}
