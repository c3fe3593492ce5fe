package api

import (
	"context"
	"maps"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/codec"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/rpc"
)

// Admission refuses the calls that a cluster has no room or rate for. All the servers of a host must
// share one.
func Admission(host Host) rpc.Middleware {
	a := &admission{host: host, gates: map[string]*gate{}}
	return rpc.Middleware{Unary: a.unary, Stream: a.stream}
}

type admission struct {
	host Host
	// absent is shared by the calls for clusters that are not here, CreateCluster's among them.
	absent gate

	mu    sync.Mutex
	gates map[string]*gate
}

func (a *admission) gateOf(cluster string) (*gate, model.Settings) {
	e, err := a.host.Engine(cluster)
	if err != nil {
		return &a.absent, model.Settings{}
	}
	settings := e.Settings()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.gates[cluster] == nil {
		maps.DeleteFunc(a.gates, func(other string, _ *gate) bool {
			_, err := a.host.Engine(other)
			return err != nil
		})
		a.gates[cluster] = &gate{}
	}
	return a.gates[cluster], settings
}

func (a *admission) unary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	cluster, ok := rpc.Cluster(request)
	if !ok {
		return handle(ctx, request)
	}
	message := request.(proto.Message)
	// A call with too many items is about to be refused, and should cost no more than a full one.
	call := load{calls: 1, items: min(max(1, itemsIn(message)), wire.MaxBatchItems), bytes: codec.Size(message)}
	g, settings := a.gateOf(cluster)
	lane := laneOf(request)
	if rpc.IsPlan(info.FullMethod) {
		lane = planLane
	}
	leave, err := g.enter(lane, call, &settings)
	if err != nil {
		return nil, err
	}
	defer func() {
		if ctx.Err() == nil {
			leave()
		} else {
			go a.afterWriter(context.WithoutCancel(ctx), cluster, leave)
		}
	}()
	return handle(ctx, request)
}

// afterWriter is for a call that gave up. Its work may still be queued, and keeps its room until the
// writer is past it, or callers with short deadlines could queue without bound.
func (a *admission) afterWriter(ctx context.Context, cluster string, leave func()) {
	defer leave()
	if e, err := a.host.Engine(cluster); err == nil {
		_, _ = e.Do(ctx, engine.Work{}) // if it fails, the queue is gone
	}
}

func laneOf(request any) lane {
	switch r := request.(type) {
	case *pb.GetClusterRequest, *pb.UpdateClusterRequest, *pb.CreateClusterRequest, *pb.DeleteClusterRequest:
		return controlLane
	case *pb.HeartbeatRequest:
		return heartbeatLane
	case *pb.BackupClusterRequest, *pb.RestoreClusterRequest:
		return backupLane
	case *pb.WatchPlacementsRequest, *pb.WatchNodesRequest, *pb.StreamStateRequest:
		return streamLane
	case *pb.PlacePodsRequest:
		if r.GetWait().AsDuration() > 0 {
			return waitingLane
		}
	}
	return workLane
}

// itemsIn counts what a message lists, other than the choices of a filter.
func itemsIn(message proto.Message) (items int) {
	for field, value := range message.ProtoReflect().Range {
		if field.IsList() && field.Kind() != protoreflect.EnumKind {
			items += value.List().Len()
		}
	}
	return items
}

func (a *admission) stream(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	ctx, end := context.WithCancel(stream.Context())
	defer end()
	return handle(server, &admittedStream{ServerStream: stream, admission: a, ctx: ctx})
}

// An admittedStream enters its cluster's gate with its first message, and is slowed to the cluster's
// rate from then on.
type admittedStream struct {
	grpc.ServerStream
	admission *admission
	ctx       context.Context // ends with the handler, which a RecvMsg may outlive
	cluster   string
}

func (s *admittedStream) RecvMsg(message any) error {
	if err := s.ServerStream.RecvMsg(message); err != nil {
		return err
	}
	if s.cluster != "" {
		return s.pace(streamedItems(message))
	}
	cluster, ok := rpc.Cluster(message)
	if !ok {
		return nil
	}
	s.cluster = cluster
	g, settings := s.admission.gateOf(cluster)
	leave, err := g.enter(laneOf(message), load{calls: 1, items: 1}, &settings)
	if err == nil {
		context.AfterFunc(s.ctx, leave)
	}
	return err
}

// pace holds a message until the rate allows it. Nothing more is read meanwhile, so flow control slows the sender.
func (s *admittedStream) pace(items int) error {
	for items > 0 {
		g, settings := s.admission.gateOf(s.cluster)
		delay := g.spend(items, settings.MaxItemsPerSecond)
		if delay == 0 {
			break
		}
		select {
		case <-time.After(min(delay, longestDelay)):
		case <-s.ctx.Done():
			return unanswered(context.Cause(s.ctx))
		}
	}
	return nil
}

func streamedItems(message any) (items int) {
	r, _ := message.(*pb.StreamStateRequest)
	for _, item := range r.GetItems().GetItems() {
		if item.GetHeartbeat() == nil {
			items++
		}
	}
	return min(items, wire.MaxBatchItems) + itemsIn(r.GetResyncChunk())
}
