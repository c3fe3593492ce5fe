// Package backup is the file that holds a cluster: a line of text, and then a checkpoint's chunks.
//
//	"berth backup, format 1\n"
//	length sum chunk sum    for each chunk
//	0 sum                   the end
//
// Lengths and sums take four bytes, big-endian. A sum is the CRC-32C of all that came before, other
// sums apart, so nothing is believed before it is checked and no chunk can be dropped or moved.
package backup

import (
	"errors"
	"hash/crc32"
)

const (
	// MaxBytes bounds the chunks of a file together, and maxChunkBytes each.
	MaxBytes      = 1 << 30
	maxChunkBytes = 256 << 20

	// format is raised whenever an earlier release would misread a file, or drop part of it.
	format       = 1
	formatPrefix = "berth backup, format "
)

// The ways in which a file can be unfit. Each says what to do.
var (
	ErrNotABackup = errors.New("this is not a berth backup; give a file that 'berth backup' wrote, uncompressed")
	ErrNewer      = errors.New("the backup is from a newer release of berth; restore it on a server of that release")
	ErrCutShort   = errors.New("the backup is cut short; copy it again, or use another")
	ErrDamaged    = errors.New("the backup is damaged; copy it again, or use another")
	ErrTooLarge   = errors.New("the backup is over the limit of 1 GiB; divide the cluster's pods among several clusters")
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)
