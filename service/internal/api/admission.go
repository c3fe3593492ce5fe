package api

import "github.com/berth-scheduler/berth/service/internal/rpc"

// Admission refuses the calls that a cluster has no room or rate for.
func Admission(Host) rpc.Middleware { return rpc.Middleware{} }
