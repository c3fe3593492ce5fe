package service

import (
	"iter"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc"

	"github.com/berth-scheduler/berth/service/internal/api"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/rpc"
)

// A host keeps a server's clusters: all of them in a folder, or its share of those in etcd.
type host interface {
	api.Host
	// Forwarding passes a call on to the replica that leads its cluster, unless that is this one.
	Forwarding() rpc.Middleware
	// Led yields the clusters that this process leads.
	Led() iter.Seq2[string, *engine.Engine]
	// Ready reports whether calls can be served just now.
	Ready() bool
	// HandOver gives the clusters to other replicas, if there are any. It comes before the server stops serving.
	HandOver()
	// Failed is closed once the host has failed for good, and Err then says why.
	Failed() <-chan struct{}
	Err() error
	Close() error
}

// hostParts is what a host needs of its server.
type hostParts struct {
	// engineConfig returns all of a cluster's engine.Config but the Store.
	engineConfig func(cluster string) engine.Config
	// peerServer returns a server for the calls that other replicas have authorized, and forward to the host.
	peerServer func(host api.Host, options ...grpc.ServerOption) *grpc.Server
	// peerDialOptions are for the connections that forward calls, and carry their traces.
	peerDialOptions []grpc.DialOption
	// metrics takes the host's own collectors.
	metrics prometheus.Registerer
}
