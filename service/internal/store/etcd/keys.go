package etcd

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
)

const (
	format = "1"

	// ClustersFolder, within a store's Directory, has a key for each cluster. The key's value
	// changes when the cluster is replaced.
	ClustersFolder = "clusters/"
)

// Directory returns the prefix of the few keys that say what there is. Callers may add folders to it.
func (s *Store) Directory() string { return s.prefix + "directory/" }

func (s *Store) clusterKey(name string) string { return s.Directory() + ClustersFolder + name }
func (s *Store) draftKey(id string) string     { return s.prefix + "drafts/" + id }
func (s *Store) logKeys(id string) logKeys     { return logKeys(s.prefix + "logs/" + id + "/") }

// logKeys is the prefix of one log's keys.
type logKeys string

func (k logKeys) author() string        { return string(k) + "author" }
func (k logKeys) head() string          { return string(k) + "head" }
func (k logKeys) marker() string        { return string(k) + "marker" }
func (k logKeys) records() tape         { return tape(k + "records/") }
func (k logKeys) allChunks() string     { return string(k) + "chunks/" }
func (k logKeys) chunks(id string) tape { return tape(k.allChunks() + id + "/") }

// hex has a fixed width, so that keys sort by number.
func hex(number uint64) string { return fmt.Sprintf("%016x", number) }

func newID() string { return hex(rand.Uint64()) }

// A position is where, on the tape of records, a revision ends and the next begins.
type position struct {
	Revision int64 `json:"revision"`
	Offset   int64 `json:"offset"`
}

// A head makes records count. It names its author, who can thus tell its own write from another's.
type head struct {
	position
	Author string `json:"author"`
}

// A marker makes a checkpoint count.
type marker struct {
	Revision int64  `json:"revision"`
	Tape     string `json:"tape"`
	Bytes    int64  `json:"bytes"`
	// Records is where those that are kept begin: at the checkpoint's revision, or shortly before.
	Records position `json:"records"`
}

func encode[T head | marker](value T) string {
	data, _ := json.Marshal(value) // numbers and strings cannot fail
	return string(data)
}
