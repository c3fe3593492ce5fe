package service

import "errors"

// ReplicaConfig makes a server one of several replicas, which keep their state in etcd.
type ReplicaConfig struct {
	// Etcd is the endpoints of its members. Without any, the state is in Config.DataDir.
	Etcd []string
}

func openReplica(Config, tuning, hostParts) (host, error) { return nil, errors.ErrUnsupported }
