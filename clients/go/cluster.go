package berth

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// inCluster returns a connection that names a cluster in the requests that name none.
func inCluster(conn grpc.ClientConnInterface, cluster string) grpc.ClientConnInterface {
	if cluster == "" {
		return conn
	}
	return clusterConn{conn, cluster}
}

type clusterConn struct {
	conn    grpc.ClientConnInterface
	cluster string
}

func (c clusterConn) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	return c.conn.Invoke(ctx, method, addressed(request, c.cluster), reply, options...)
}

func (c clusterConn) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	stream, err := c.conn.NewStream(ctx, desc, method, options...)
	if err != nil {
		return nil, err
	}
	return clusterStream{stream, c.cluster}, nil
}

type clusterStream struct {
	grpc.ClientStream
	cluster string
}

func (s clusterStream) SendMsg(request any) error {
	return s.ClientStream.SendMsg(addressed(request, s.cluster))
}

func addressed(request any, cluster string) any {
	r, ok := request.(interface {
		proto.Message
		GetCluster() string
	})
	if !ok || r.GetCluster() != "" {
		return request
	}
	copied := shallowCopy[proto.Message](r).ProtoReflect()
	copied.Set(copied.Descriptor().Fields().ByName("cluster"), protoreflect.ValueOfString(cluster))
	return copied.Interface()
}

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
