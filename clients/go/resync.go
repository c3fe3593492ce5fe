package berth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// chunkBytes is small, so that the server reads one chunk while the client encodes the next.
const chunkBytes = 256 << 10

// Resync makes the cluster agree with all that a source has, and returns the drift. It gets a revision
// and only then calls list, so the options need no since_revision, and may be nil. If the server is
// cut off it begins again, and calls list again.
//
// Unless it is a dry run, it ends any other stream of the source. A resync that was refused returns
// its result too, with a BatchError as the error.
func (c *Client) Resync(ctx context.Context, source string, options *pb.ResyncOptions, list func(context.Context) (*pb.Listing, error)) (*pb.ResyncResult, error) {
	result, err := retry(ctx, c.retries, func() (*pb.ResyncResult, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stream, revision, err := c.openStream(ctx, &pb.OpenStream{Source: source, ReadOnly: options.GetDryRun()})
		if err != nil {
			return nil, err
		}
		listing, err := list(ctx)
		if err != nil {
			return nil, err
		}
		options := shallowCopy(options)
		if options.SinceRevision == 0 {
			options.SinceRevision = revision
		}
		sent := make(chan error, 1)
		go func() {
			err := stream.sendListing(options, listing)
			if sent <- err; err != nil {
				cancel()
			}
		}()
		for {
			ack, err := stream.Recv()
			if err != nil || ack.GetResync() != nil {
				cancel()
				if unsent := <-sent; unsent != nil {
					err = unsent
				}
				return ack.GetResync(), err
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return result, ResultError(result)
}

// ResyncNodes makes the cluster agree with all that runs on some nodes, as their agent does when it
// starts. Each listed pod needs Running, and a RUNNING pod that is not listed is removed. The revision,
// retries and refusals are as in Resync. Its source is that of WithSource, or else "agents".
func (c *Client) ResyncNodes(ctx context.Context, nodes []string, options *pb.ResyncOptions, list func(context.Context) ([]*pb.PodSpec, error)) (*pb.ResyncResult, error) {
	response, err := retry(ctx, c.retries, func() (*pb.ResyncNodesResponse, error) {
		cluster, err := c.Clusters.GetCluster(ctx, &pb.GetClusterRequest{}, grpc.WaitForReady(false))
		if err != nil {
			return nil, err
		}
		pods, err := list(ctx)
		if err != nil {
			return nil, err
		}
		options := shallowCopy(options)
		options.SinceRevision = cmp.Or(options.SinceRevision, cluster.GetRevision())
		// With no source, an agent's sketches would replace the specs of the pods that have none either.
		return c.Sync.ResyncNodes(ctx, &pb.ResyncNodesRequest{Nodes: nodes, Pods: pods, Options: options, Source: cmp.Or(c.source, "agents")})
	})
	if err != nil {
		return nil, err
	}
	return response.GetResult(), ResultError(response.GetResult())
}

// A stateStream is a call of StreamState that numbers its messages.
type stateStream struct {
	pb.SyncService_StreamStateClient
	sequence int64 // of the next message
}

// openStream returns a stream, and the revision at which the server opened it.
func (c *Client) openStream(ctx context.Context, open *pb.OpenStream) (*stateStream, int64, error) {
	call, err := c.Sync.StreamState(ctx)
	if err != nil {
		return nil, 0, err
	}
	stream := &stateStream{SyncService_StreamStateClient: call}
	if err := stream.send(&pb.StreamStateRequest{Message: &pb.StreamStateRequest_Open{Open: open}}); err != nil {
		return nil, 0, err
	}
	ack, err := stream.Recv()
	return stream, ack.GetRevision(), err
}

// send fails only if the message is at fault. That the stream has ended, and why, is for Recv to say.
func (s *stateStream) send(message *pb.StreamStateRequest) error {
	message.Sequence = s.sequence
	s.sequence++
	if err := s.Send(message); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (s *stateStream) sendListing(options *pb.ResyncOptions, listing *pb.Listing) error {
	if err := s.send(&pb.StreamStateRequest{Message: &pb.StreamStateRequest_ResyncBegin{ResyncBegin: options}}); err != nil {
		return err
	}
	if err := sendChunks(s, "nodes", listing.GetNodes()); err != nil {
		return err
	}
	if err := sendChunks(s, "pods", listing.GetPods()); err != nil {
		return err
	}
	return s.send(&pb.StreamStateRequest{Message: &pb.StreamStateRequest_ResyncCommit{ResyncCommit: &pb.ResyncCommit{}}})
}

// sendChunks sends one field of a listing. To measure an object costs nearly as much as to encode it,
// so each is encoded here, once, and the chunks carry those bytes as they are.
func sendChunks[Object proto.Message](s *stateStream, field protoreflect.Name, objects []Object) (err error) {
	number := new(pb.Listing).ProtoReflect().Descriptor().Fields().ByName(field).Number()
	var one, all []byte
	for i, object := range objects {
		if one, err = (proto.MarshalOptions{}).MarshalAppend(one[:0], object); err != nil {
			return fmt.Errorf("%s[%d] of the listing cannot be encoded: %w", field, i, err)
		}
		all = protowire.AppendBytes(protowire.AppendTag(all, number, protowire.BytesType), one)
		if len(all) < chunkBytes && i < len(objects)-1 {
			continue
		}
		chunk := &pb.Listing{}
		chunk.ProtoReflect().SetUnknown(all)
		if err := s.send(&pb.StreamStateRequest{Message: &pb.StreamStateRequest_ResyncChunk{ResyncChunk: chunk}}); err != nil {
			return err
		}
		all = nil
	}
	return nil
}
