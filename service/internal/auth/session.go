package auth

import (
	"context"
	"errors"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service/internal/rpc"
)

// A session is a call that can outlast its caller's right to make it.
type session struct {
	gate       *Gate
	method     string
	credential credential
	ctx        context.Context
	cancel     context.CancelFunc

	mu  sync.Mutex
	who identity
	// first is the message that opened the call. It names the cluster, and is judged again in a review.
	first   any
	cluster string
	cleared clearance
	ended   error
}

func (g *Gate) open(ctx context.Context, method string, a arrival) *session {
	s := &session{gate: g, method: method, credential: a.credential, who: a.who}
	s.ctx, s.cancel = context.WithCancel(ctx)
	g.sessions.Store(s, nil)
	return s
}

func (s *session) close() {
	s.gate.sessions.Delete(s)
	s.cancel()
}

// admit judges a message from the caller. One that is denied ends the call.
func (s *session) admit(message any) error {
	s.review()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended != nil {
		return s.ended
	}
	var err error
	if s.first == nil {
		s.first = message
		s.cluster, _ = rpc.Cluster(message)
		s.cleared, err = s.who.authorize(s.method, s.cluster, message)
	} else if named := namedCluster(message); named != "" && named != s.cluster {
		err = s.who.denied(s.method, named, errors.New("the stream was opened for another cluster; open one for each"))
	} else {
		_, err = s.who.authorize(s.method, s.cluster, message)
	}
	s.endIf(err)
	return err
}

func namedCluster(message any) string {
	switch m := message.(type) {
	case *pb.StreamStateRequest:
		return m.GetOpen().GetCluster()
	case interface{ GetCluster() string }:
		return m.GetCluster()
	}
	return ""
}

func (s *session) review() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended != nil {
		return
	}
	who, err := s.gate.identify(s.credential)
	// A reload makes new callers, so an equal identity has the same roles.
	if err == nil && who != s.who {
		if s.who = who; s.first != nil {
			// A check may narrow its request, which by now is the handler's.
			s.cleared, err = who.authorize(s.method, s.cluster, proto.Clone(s.first.(proto.Message)))
		}
	}
	s.endIf(err)
}

func (s *session) endIf(err error) {
	if err != nil {
		s.ended = err
		s.cancel()
	}
}

// censor readies a reply for the caller, or says why it may not have it.
func (s *session) censor(reply any, err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.ended != nil:
		return s.ended
	case s.first == nil:
		return s.who.denied(s.method, s.cluster, errors.New("no request has been allowed yet"))
	}
	return s.cleared.censorReply(reply, err)
}

// outcome prefers the reason that the session was ended to what its handler made of that.
func (s *session) outcome(err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended != nil {
		return s.ended
	}
	return err
}

type guardedStream struct {
	grpc.ServerStream
	session *session
}

func (g *guardedStream) Context() context.Context { return g.session.ctx }

// RecvMsg waits in another goroutine, because gRPC's own wait ends only with the call, and a silent
// caller could otherwise keep a handler after losing its credential.
func (g *guardedStream) RecvMsg(message any) error {
	if err := g.session.outcome(nil); err != nil {
		return err
	}
	received := make(chan error, 1)
	go func() { received <- g.ServerStream.RecvMsg(message) }()
	var err error
	select {
	case err = <-received:
	case <-g.session.ctx.Done():
		if ended := g.session.outcome(nil); ended != nil {
			return ended
		}
		err = <-received
	}
	if err != nil {
		return err
	}
	return g.session.admit(message)
}

func (g *guardedStream) SendMsg(reply any) error {
	if err := g.session.censor(reply, nil); err != nil {
		return err
	}
	return g.ServerStream.SendMsg(reply)
}
