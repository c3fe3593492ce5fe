package auth

import (
	"cmp"
	"context"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service/internal/token"
)

const (
	maxPageSize = 5000
	// maxPageBytes leaves room for one more item in the 4 MiB that a client accepts by default.
	maxPageBytes = 2 << 20
)

func listOwnQueues(ctx context.Context, s *scope, request any, list grpc.UnaryHandler) (any, error) {
	r, own := request.(*pb.ListQueuesRequest), new(pb.ListQueuesResponse)
	p := ownPage[*pb.Queue]{kind: token.QueuePage, name: func(q *pb.Queue) string { return q.GetSpec().GetName() }, owns: s.mayUseQueue}
	err := p.fill(r, func(size int32, from string) ([]*pb.Queue, string, error) {
		reply, err := list(ctx, &pb.ListQueuesRequest{Cluster: r.GetCluster(), PageSize: size, PageToken: from})
		page, _ := reply.(*pb.ListQueuesResponse)
		own.Revision = page.GetRevision()
		return page.GetQueues(), page.GetNextPageToken(), err
	})
	own.Queues, own.NextPageToken = p.items, p.next
	return own, err
}

func listOwnNamespaces(ctx context.Context, s *scope, request any, list grpc.UnaryHandler) (any, error) {
	r, own := request.(*pb.ListNamespacesRequest), new(pb.ListNamespacesResponse)
	p := ownPage[*pb.Namespace]{kind: token.NamespacePage, name: (*pb.Namespace).GetName, owns: s.owns}
	err := p.fill(r, func(size int32, from string) ([]*pb.Namespace, string, error) {
		reply, err := list(ctx, &pb.ListNamespacesRequest{Cluster: r.GetCluster(), PageSize: size, PageToken: from})
		page, _ := reply.(*pb.ListNamespacesResponse)
		own.Revision = page.GetRevision()
		return page.GetNamespaces(), page.GetNextPageToken(), err
	})
	own.Namespaces, own.NextPageToken = p.items, p.next
	return own, err
}

// An ownPage is a page of only what the caller owns. Thinning out the handler's would not do, since its
// token names the next item, whoever owns that.
type ownPage[Item proto.Message] struct {
	kind token.Kind
	name func(Item) string
	owns func(name string) bool

	items []Item
	next  string
}

type pageRequest interface {
	GetPageSize() int32
	GetPageToken() string
}

func (p *ownPage[Item]) fill(r pageRequest, fetch func(size int32, from string) (items []Item, next string, err error)) error {
	size, bytes := min(int(cmp.Or(r.GetPageSize(), defaultPageSize)), maxPageSize), 0
	for from := r.GetPageToken(); ; {
		items, next, err := fetch(cmp.Or(min(r.GetPageSize(), 0), maxPageSize), from) // it refuses a negative size
		if err != nil {
			return err
		}
		for _, item := range items {
			if !p.owns(p.name(item)) {
				continue
			}
			if len(p.items) == size || bytes > maxPageBytes {
				p.next = token.Encode(p.kind, []byte(p.name(item)))
				return nil
			}
			p.items, bytes = append(p.items, item), bytes+proto.Size(item)
		}
		if from = next; from == "" {
			return nil
		}
	}
}
