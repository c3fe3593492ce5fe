package store

import (
	"errors"
	"iter"
)

var (
	// ErrNotFound means that there is no such cluster, and ErrExists that there is one already.
	ErrNotFound = errors.New("there is no such cluster")
	ErrExists   = errors.New("there is such a cluster already")
	// ErrFenced is returned by a Log whose cluster has since been loaded again.
	ErrFenced = errors.New("the cluster has been loaded again since")
	// ErrDamaged is wrapped by errors about stored data that is missing or unreadable.
	ErrDamaged = errors.New("damaged")
)

// Store holds the logs of clusters.
type Store interface {
	// Load fences the cluster's earlier Logs, gives all that is stored of it to the reader, and
	// returns the Log that may add to it. It writes nothing. Of a new cluster nothing is read, and
	// its first write must be a checkpoint.
	Load(cluster string, into Reader) (Log, error)
}

// Reader receives a checkpoint's chunks and then the later records, each in order. The data is
// valid only during the call. An error means that the data is damaged.
type Reader interface {
	ReadChunk(data []byte) error
	ReadRecord(revision int64, data []byte) error
}

// Log is the right to write to one cluster. One Append and one Checkpoint may run at a time. A
// write that failed may have happened all the same, and only a new Load tells.
type Log interface {
	// ID tells this log from every other, those of the same cluster's earlier lives included.
	ID() uint64
	// Append stores the records of consecutive revisions, and returns once they are durable. The
	// first must follow the latest one stored.
	Append(first int64, records [][]byte) error
	// Checkpoint stores the whole state as of a revision that is durable and later than the last
	// checkpoint's, and trims the log up to it. An error from chunks abandons it.
	Checkpoint(revision int64, chunks iter.Seq2[[]byte, error]) error
}
