// Package etcd keeps the logs of clusters in etcd, within its default limits.
//
// The invariant is that a write counts only if nothing has happened since its author last looked.
// Every transaction compares the log's author, and the head or marker that it builds on. So one
// that lands late, or twice, changes nothing, and a request that got no answer can be sent again.
//
// Under the prefix:
//
//	format                        the version of this layout
//	directory/clusters/NAME       the id of the cluster's log
//	drafts/ID                     the log is being written, and belongs to no cluster yet
//	logs/ID/author                a token of whoever loaded it last
//	logs/ID/head                  where its records end
//	logs/ID/marker                the checkpoint that counts, and where its records begin
//	logs/ID/records/OFFSET        a piece of the tape of records
//	logs/ID/chunks/TAPE/OFFSET    a piece of a checkpoint's tape
//
// A tape is a run of length-prefixed frames, cut into pieces that each fit a request. Pieces count
// only once the head or the marker covers them, which makes a write of any size atomic. They never
// change after that, so a reader needs no old revision of etcd, and compaction cannot disturb it.
// And since they are named by offset, a range of keys is a bounded number of bytes.
package etcd
