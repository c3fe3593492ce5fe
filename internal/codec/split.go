package codec

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Split decodes a message but for one list of messages, whose items it hands over as they are encoded.
func Split(data []byte, into generated, list protoreflect.Name, take func(item []byte) error) error {
	wanted := into.ProtoReflect().Descriptor().Fields().ByName(list).Number()
	for len(data) > 0 {
		number, kind, length := protowire.ConsumeField(data)
		err := protowire.ParseError(length)
		if err == nil && number == wanted && kind == protowire.BytesType {
			err = take(Contents(data))
		} else if err == nil {
			err = into.UnmarshalVT(data[:length])
		}
		if err != nil {
			return err
		}
		data = data[length:]
	}
	return nil
}

// Contents returns what the first field holds, which must be whole and of a kind that has a length.
func Contents(fields []byte) []byte {
	_, _, tag := protowire.ConsumeTag(fields)
	contents, _ := protowire.ConsumeBytes(fields[tag:])
	return contents
}
