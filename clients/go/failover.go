package berth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"
	"google.golang.org/grpc/status"
)

const defaultAddress = "127.0.0.1:7420"

// failover is a connection to one of several servers. Its calls fail with an *Error.
//
// gRPC passes over an address that does not answer, but stays with one that answers UNAVAILABLE, as a
// replica does that has lost etcd. So there is a channel for each address, which tries that one first
// and then the others, and UNAVAILABLE moves the client to the next channel. None connects until used.
type failover struct {
	channels []*grpc.ClientConn
	turn     atomic.Uint64
}

func (c *config) connect(list string) (*failover, error) {
	addresses, err := splitAddresses(cmp.Or(list, defaultAddress))
	if err != nil {
		return nil, err
	}
	f := &failover{}
	for i, address := range addresses {
		target, options := address, slices.Clip(c.dial)
		if len(addresses) > 1 {
			target = "berth:///" + address
			options = append(options, inOrder(slices.Concat(addresses[i:], addresses[:i])))
		}
		channel, err := newChannel(target, addresses, c.token, options)
		if err != nil {
			return nil, errors.Join(err, f.close())
		}
		f.channels = append(f.channels, channel)
	}
	return f, nil
}

func splitAddresses(list string) ([]string, error) {
	addresses := strings.Split(list, ",")
	for i := range addresses {
		addresses[i] = strings.TrimSpace(addresses[i])
		if _, port, _ := net.SplitHostPort(addresses[i]); port == "" && len(addresses) > 1 {
			return nil, fmt.Errorf("%q in the list %q is not a server's address; write HOST:PORT, such as %s", addresses[i], list, defaultAddress)
		}
	}
	return addresses, nil
}

// inOrder resolves a channel to some addresses. Each server's certificate must have its own name.
func inOrder(addresses []string) grpc.DialOption {
	var state resolver.State
	for _, address := range addresses {
		state.Addresses = append(state.Addresses, resolver.Address{Addr: address, ServerName: address})
	}
	fixed := manual.NewBuilderWithScheme("berth")
	fixed.InitialState(state)
	return grpc.WithResolvers(fixed)
}

// pick returns the channel to use, and a function through which to pass the errors of a call on it.
// Calls that fail together move the client on only once.
func (f *failover) pick() (*grpc.ClientConn, func(error) error) {
	turn := f.turn.Load()
	return f.channels[turn%uint64(len(f.channels))], func(err error) error {
		if status.Code(err) == codes.Unavailable {
			f.turn.CompareAndSwap(turn, turn+1)
		}
		return fromStatus(err)
	}
}

func (f *failover) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	channel, observe := f.pick()
	return observe(channel.Invoke(ctx, method, request, reply, options...))
}

func (f *failover) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	channel, observe := f.pick()
	stream, err := channel.NewStream(ctx, desc, method, options...)
	if err != nil {
		return nil, observe(err)
	}
	return observedStream{stream, observe}, nil
}

func (f *failover) close() (err error) {
	for _, channel := range f.channels {
		err = cmp.Or(err, channel.Close())
	}
	return err
}

type observedStream struct {
	grpc.ClientStream
	observe func(error) error
}

func (s observedStream) SendMsg(message any) error { return s.observe(s.ClientStream.SendMsg(message)) }
func (s observedStream) RecvMsg(message any) error { return s.observe(s.ClientStream.RecvMsg(message)) }
