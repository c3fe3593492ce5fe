// Package cluster knows what runs where, and keeps the indexes over it.
//
// The truth is the nodes and the pods counted on them. All else here is derived from that, may be
// thrown away at any time, and comes back the same; so no decision depends on what is cached.
//
// Indexes are kept current in one of two ways. A view depends on one node at a time, and catches up
// from a journal of changed nodes when it is next read, so an idle one costs nothing. A tally counts
// pods, and is updated as they come and go; it is found by the pod's labels, so only those that the
// pod can affect are touched.
package cluster
