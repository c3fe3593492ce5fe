// Package replica makes a server one of several that share the clusters in an etcd.
//
// The invariant is that only the holder of a cluster's leader key can commit to it, or answer from
// it. etcd keeps that, and no clock does: the key's revision is a condition of every write and of
// every confirmed read. All else here may act on stale knowledge, at the cost of a retry.
//
// Beside the store's list of clusters, the directory holds keys that last as long as a replica's lease:
//
//	members/ID       a replica's name, peer address and certificate, and whether it is leaving
//	leaders/NAME     who leads the cluster
//	heirs/NAME       who is reading the cluster in order to lead it next, and whether it is ready
//
// There is no coordinator. Each replica derives the same plan from the directory, and does its own
// part. A cluster without a leader is claimed. One that has to move is read by its heir while the
// leader goes on serving; the leader then holds new calls, finishes those under way, and passes the
// key on, and the heir reads what is left.
package replica
