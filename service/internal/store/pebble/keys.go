package pebble

import (
	"bytes"
	"encoding/binary"
	"errors"
)

// keys is the prefix of one cluster's keys. Numbers are big-endian, so that they sort:
//
//	cluster 0 'c' revision index   a chunk of the checkpoint at that revision
//	cluster 0 'm'                  the marker, which names the checkpoint that counts
//	cluster 0 'r' revision         a record
type keys string

func keysOf(cluster string) keys { return keys(cluster + "\x00") }

func clusterOf(key []byte) string {
	name, _, _ := bytes.Cut(key, []byte{0})
	return string(name)
}

// start and end enclose all of the cluster's keys.
func (k keys) start() []byte { return k.of(0) }
func (k keys) end() []byte   { return k.of(0xff) }

func (k keys) chunk(revision, index int64) []byte { return k.of('c', revision, index) }
func (k keys) marker() []byte                     { return k.of('m') }
func (k keys) record(revision int64) []byte       { return k.of('r', revision) }

func (k keys) of(kind byte, numbers ...int64) []byte {
	key := append(append(make([]byte, 0, len(k)+1+8*len(numbers)), k...), kind)
	for _, n := range numbers {
		key = binary.BigEndian.AppendUint64(key, uint64(n))
	}
	return key
}

// lastNumber returns a chunk's index, or a record's revision.
func lastNumber(key []byte) int64 { return int64(binary.BigEndian.Uint64(key[len(key)-8:])) }

// A marker makes a checkpoint count.
type marker struct {
	logID            uint64
	revision, chunks int64
}

func (m marker) encode() []byte {
	data := binary.BigEndian.AppendUint64(nil, m.logID)
	data = binary.BigEndian.AppendUint64(data, uint64(m.revision))
	return binary.BigEndian.AppendUint64(data, uint64(m.chunks))
}

func decodeMarker(data []byte) (marker, error) {
	if len(data) != 3*8 {
		return marker{}, errors.New("the checkpoint's marker is unreadable")
	}
	return marker{
		logID:    binary.BigEndian.Uint64(data),
		revision: int64(binary.BigEndian.Uint64(data[8:])),
		chunks:   int64(binary.BigEndian.Uint64(data[16:])),
	}, nil
}
