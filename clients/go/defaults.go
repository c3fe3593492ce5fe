package berth

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// defaults are for the requests that name no cluster, or no source.
type defaults struct{ cluster, source string }

// on returns a connection that fills them in.
func (d defaults) on(conn grpc.ClientConnInterface) grpc.ClientConnInterface {
	if d == (defaults{}) {
		return conn
	}
	return fillingConn{conn, d}
}

func (d defaults) fill(request any) any {
	if r, ok := request.(*pb.StreamStateRequest); ok && r.GetOpen() != nil {
		open := d.fill(r.GetOpen()).(*pb.OpenStream)
		return &pb.StreamStateRequest{Sequence: r.GetSequence(), Message: &pb.StreamStateRequest_Open{Open: open}}
	}
	if r, ok := request.(proto.Message); ok {
		return orElse(orElse(r, "cluster", d.cluster), "source", d.source)
	}
	return request
}

// orElse returns the message or, if it leaves such a field empty, a copy with the value there.
func orElse(message proto.Message, name protoreflect.Name, value string) proto.Message {
	field := message.ProtoReflect().Descriptor().Fields().ByName(name)
	if value == "" || field == nil || message.ProtoReflect().Has(field) {
		return message
	}
	message = shallowCopy(message)
	message.ProtoReflect().Set(field, protoreflect.ValueOfString(value))
	return message
}

type fillingConn struct {
	conn grpc.ClientConnInterface
	defaults
}

func (c fillingConn) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	return c.conn.Invoke(ctx, method, c.fill(request), reply, options...)
}

func (c fillingConn) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	stream, err := c.conn.NewStream(ctx, desc, method, options...)
	if err != nil {
		return nil, err
	}
	return fillingStream{stream, c.defaults}, nil
}

type fillingStream struct {
	grpc.ClientStream
	defaults
}

func (s fillingStream) SendMsg(request any) error { return s.ClientStream.SendMsg(s.fill(request)) }

// shallowCopy returns a message that shares its lists, maps and inner messages with the original.
func shallowCopy[M proto.Message](original M) M {
	from := original.ProtoReflect()
	to := from.New()
	from.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		to.Set(field, value)
		return true
	})
	to.SetUnknown(from.GetUnknown())
	return to.Interface().(M)
}
