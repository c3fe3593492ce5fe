package behaviours

import (
	"context"
	"iter"
	"strings"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

const busy = pb.RejectionCause_REJECTION_CAUSE_NODE_BUSY

// goOperations is the Go driver's table.
var goOperations = map[string]func(context.Context, *request) (any, error){
	"connect": goConnect,
	"register_nodes": func(ctx context.Context, r *request) (any, error) {
		return asItems(r.client.RegisterNodes(ctx, r.nodes()...))
	},
	"remove_nodes": func(ctx context.Context, r *request) (any, error) {
		return asItems(r.client.RemoveNodes(ctx, each(r.Names, func(name string) *pb.NodeRef { return &pb.NodeRef{Name: name} })...))
	},
	"place": func(ctx context.Context, r *request) (any, error) {
		return asMessage(r.client.Place(ctx, r.Wait.duration(), r.Pod.Spec()))
	},
	"place_all": func(ctx context.Context, r *request) (any, error) {
		return asItems(r.client.PlaceAll(ctx, r.Wait.duration(), r.pods()...))
	},
	"place_group": func(ctx context.Context, r *request) (any, error) {
		placed, err := r.client.PlaceGroup(ctx, r.Wait.duration(), r.named(r.Name), r.pods()...)
		return each(placed, func(p *pb.Placement) placement { return placement{p} }), err
	},
	"place_again": func(ctx context.Context, r *request) (any, error) {
		return asMessage(r.client.PlaceAgain(ctx, r.Wait.duration(), r.Pod.Spec(), r.Placement.m, busy, r.Message))
	},
	"submit": func(ctx context.Context, r *request) (any, error) {
		return asItems(r.client.Submit(ctx, r.pods()...))
	},
	"confirm": func(ctx context.Context, r *request) (any, error) {
		return asItems(r.client.Confirm(ctx, r.placements()...))
	},
	"stopped": func(ctx context.Context, r *request) (any, error) {
		return asItems(r.client.Stopped(ctx, r.placements()...))
	},
	"refuse": func(ctx context.Context, r *request) (any, error) {
		return asItems(r.client.Refuse(ctx, r.placements()...))
	},
	"resized": func(ctx context.Context, r *request) (any, error) {
		return asItems(r.client.Resized(ctx, r.placements()...))
	},
	"reject": func(ctx context.Context, r *request) (any, error) {
		return asItems(r.client.Reject(ctx, busy, r.Message, r.placements()...))
	},
	"release": func(ctx context.Context, r *request) (any, error) {
		return asItems(r.client.Release(ctx, each(r.Placements, func(p placement) *pb.PodRef { return berth.Ref(p.m) })...))
	},
	"release_names": func(ctx context.Context, r *request) (any, error) {
		return asItems(r.client.Release(ctx, each(r.Names, func(name string) *pb.PodRef { return &pb.PodRef{Name: name} })...))
	},
	"explain": func(ctx context.Context, r *request) (any, error) {
		return asMessage(r.client.Explain(ctx, "", r.Name))
	},
	"get_pod": func(ctx context.Context, r *request) (any, error) {
		return asMessage(r.client.GetPod(ctx, "", r.Name))
	},
	"get_node": func(ctx context.Context, r *request) (any, error) {
		return asMessage(r.client.GetNode(ctx, r.Name))
	},
	"list_pods": func(ctx context.Context, r *request) (any, error) {
		return asList(r.client.ListPods(ctx, &pb.PodFilter{Group: r.Group, Queue: r.Queue}), func(p *pb.Pod) string { return p.GetSpec().GetName() })
	},
	"list_nodes": func(ctx context.Context, r *request) (any, error) {
		return asList(r.client.ListNodes(ctx, nil), func(n *pb.Node) string { return n.GetSpec().GetName() })
	},
	"explain_group": func(ctx context.Context, r *request) (any, error) {
		return asMessage(r.client.ExplainGroup(ctx, "", r.Name))
	},
	"list_groups": func(ctx context.Context, r *request) (any, error) {
		return asList(r.client.ListGroups(ctx, ""), func(g *pb.Group) any { return message[*pb.Group]{g} })
	},
	"list_queues": func(ctx context.Context, r *request) (any, error) {
		return asList(r.client.ListQueues(ctx), func(q *pb.Queue) any { return message[*pb.Queue]{q} })
	},
	"set_queues": func(ctx context.Context, r *request) (any, error) {
		return r.client.SetQueues(ctx, each(r.Queues, berth.Queue.Spec)...)
	},
	"remove_queues": func(ctx context.Context, r *request) (any, error) {
		return r.client.RemoveQueues(ctx, r.Names...)
	},
	"get_cluster": func(ctx context.Context, r *request) (any, error) {
		return asMessage(r.client.Clusters.GetCluster(ctx, &pb.GetClusterRequest{}))
	},
	"watch":  goWatch,
	"mirror": goMirror,
	"mirror_wait": func(ctx context.Context, r *request) (any, error) {
		err := r.mirror.Wait(ctx, func() bool { return r.mirror.Get("", r.Name) != nil })
		return each(r.mirror.Placements(), func(p *pb.Placement) placement { return placement{p} }), err
	},
	"source": goSource,
	"source_list": func(_ context.Context, r *request) (any, error) {
		r.listing.Store(&pb.Listing{Nodes: r.nodes(), Pods: r.pods()})
		return nil, nil
	},
	"source_send": func(ctx context.Context, r *request) (any, error) {
		if err := r.source.RegisterNodes(ctx, r.nodes()...); err != nil {
			return nil, err
		}
		if err := r.source.Submit(ctx, r.pods()...); err != nil {
			return nil, err
		}
		return nil, r.source.Flush(ctx)
	},
	"heartbeats": func(ctx context.Context, r *request) (any, error) {
		return r.follow(ctx, func() error {
			return r.client.RunHeartbeats(ctx, berth.HeartbeatConfig{Nodes: r.nodes(), Interval: r.Interval.duration()})
		})
	},
}

func goConnect(_ context.Context, r *request) (_ any, err error) {
	options := []berth.Option{berth.WithCluster(r.Cluster), berth.WithSource(r.Source), berth.WithToken(r.Token)}
	if r.RetryTime != nil {
		options = append(options, berth.WithRetryTime(r.RetryTime.duration()))
	}
	if r.OnRetry {
		options = append(options, berth.WithOnRetry(func(err error) { r.emit(args{"failure": asFailure(err)}) }))
	}
	if r.TLS != nil {
		config, err := berth.LoadTLS(r.TLS.CA, r.TLS.Cert, r.TLS.Key)
		if err != nil {
			return nil, err
		}
		options = append(options, berth.WithTLS(config))
	}
	r.client, err = berth.Dial(strings.Join(r.Addresses, ","), options...)
	r.closers = append(r.closers, func() { r.client.Close() })
	return nil, err
}

func goWatch(ctx context.Context, r *request) (any, error) {
	return r.follow(ctx, func() error {
		for update, err := range r.client.Watch(ctx, &pb.PodFilter{Node: r.Node}, r.Cursor) {
			if err != nil {
				return err
			}
			r.emit(args{
				"events":   each(update.Events, func(e *pb.PlacementEvent) any { return message[*pb.PlacementEvent]{e} }),
				"snapshot": update.Snapshot, "reset": bare(update.Reset.String(), "RESET_REASON_"), "cursor": update.Cursor,
			})
		}
		return nil
	})
}

func goMirror(ctx context.Context, r *request) (_ any, err error) {
	if r.mirror, err = r.client.StartMirror(ctx, &pb.PodFilter{Node: r.Node}); err != nil {
		return nil, err
	}
	return r.follow(ctx, func() error {
		for changes, err := range r.mirror.Changes(ctx) {
			if err != nil {
				return err
			}
			for _, change := range changes {
				if change.After == nil {
					r.emit(args{"name": change.Before.GetName(), "gone": true})
				} else {
					r.emit(args{"name": change.After.GetName()})
				}
			}
		}
		return nil
	})
}

func goSource(ctx context.Context, r *request) (_ any, err error) {
	r.listing = &atomic.Pointer[pb.Listing]{}
	r.listing.Store(&pb.Listing{Nodes: r.nodes(), Pods: r.pods()})
	r.source, err = r.client.StartSource(ctx, berth.SourceConfig{
		Name: r.Name,
		List: func(context.Context) (*pb.Listing, error) { return r.listing.Load(), nil },
		OnResync: func(drift *pb.ResyncResult, err error) {
			if err != nil {
				r.emit(args{"failure": asFailure(err)})
			} else {
				r.emit(args{"resync": message[*pb.ResyncResult]{drift}})
			}
		},
		OnFailure: func(_ *pb.StateItem, err *berth.Error) { r.emit(args{"failure": asFailure(err)}) },
	})
	if err != nil {
		return nil, err
	}
	return r.follow(ctx, func() error {
		<-r.source.Done()
		return r.source.Err()
	})
}

func (r *request) pods() []*pb.PodSpec   { return each(r.Pods, plainPod.Spec) }
func (r *request) nodes() []*pb.NodeSpec { return each(r.Nodes, plainNode.Spec) }

func (r *request) placements() []*pb.Placement {
	return each(r.Placements, func(p placement) *pb.Placement { return p.m })
}

func asMessage[M proto.Message](m M, err error) (any, error) { return message[M]{m}, err }

func asList[Object, Entry any](all iter.Seq2[Object, error], entry func(Object) Entry) (any, error) {
	var entries []Entry
	for object, err := range all {
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry(object))
	}
	return entries, nil
}
