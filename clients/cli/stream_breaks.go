package cli

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// streamBreaks tells when a watch loses its server and finds it again, which the client mends in
// silence. It is for one stream at a time.
type streamBreaks struct {
	lost, back func()
	away       bool
}

func (b *streamBreaks) intercept(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string,
	open grpc.Streamer, options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	stream, err := open(ctx, desc, conn, method, options...)
	if err != nil {
		b.note(err)
		return nil, err
	}
	return notedStream{stream, b}, nil
}

func (b *streamBreaks) note(err error) {
	switch broke := status.Code(err) == codes.Unavailable || errors.Is(err, io.EOF); {
	case broke && !b.away:
		b.away = true
		b.lost()
	case err == nil && b.away:
		b.away = false
		b.back()
	}
}

type notedStream struct {
	grpc.ClientStream
	breaks *streamBreaks
}

func (s notedStream) RecvMsg(message any) error {
	err := s.ClientStream.RecvMsg(message)
	s.breaks.note(err)
	return err
}
