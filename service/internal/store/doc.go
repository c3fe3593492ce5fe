// Package store says what an engine needs of durable storage: for each cluster, one checkpoint and
// the records of all the revisions after it, as opaque bytes.
//
// The invariant is that the log has no gap and one author. A revision is appended only on top of
// its predecessor, and loading a cluster fences whoever loaded it before, so a writer whose memory
// may differ from the disk can never add to it.
//
// A checkpoint is written in chunks, and counts only once a last marker is stored. That same write
// drops the checkpoint before it and the records that it covers, so a crash at any moment leaves
// one whole checkpoint with all of its log.
package store
