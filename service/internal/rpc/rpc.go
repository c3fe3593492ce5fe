// Package rpc holds what every layer of the server needs to know of a gRPC call: which cluster it is
// for, how to refuse it, and how to wrap it.
package rpc

import (
	"cmp"
	"strings"

	"google.golang.org/grpc"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// DefaultCluster is the cluster of a request that names none.
const DefaultCluster = "default"

// Cluster returns the cluster that a request, or a stream's first message, is for. It reports false for
// a call that is about no one cluster.
func Cluster(request any) (name string, ok bool) {
	switch r := request.(type) {
	case *pb.StreamStateRequest:
		return cmp.Or(r.GetOpen().GetCluster(), DefaultCluster), true
	case interface{ GetCluster() string }:
		return cmp.Or(r.GetCluster(), DefaultCluster), true
	}
	return "", false
}

// IsPlan reports whether a method, by its full name, is one of PlanService's.
func IsPlan(method string) bool {
	return strings.HasPrefix(method, "/"+pb.PlanService_ServiceDesc.ServiceName+"/")
}

// Middleware wraps every call. Either part may be nil.
type Middleware struct {
	Unary  grpc.UnaryServerInterceptor
	Stream grpc.StreamServerInterceptor
}

// Chain returns the options that apply some middleware, outermost first.
func Chain(layers ...Middleware) []grpc.ServerOption {
	var options []grpc.ServerOption
	for _, layer := range layers {
		if layer.Unary != nil {
			options = append(options, grpc.ChainUnaryInterceptor(layer.Unary))
		}
		if layer.Stream != nil {
			options = append(options, grpc.ChainStreamInterceptor(layer.Stream))
		}
	}
	return options
}
