package backup

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
)

// Write writes a file of chunks, none of which may be empty. It refuses what Read would.
func Write(to io.Writer, chunks iter.Seq2[[]byte, error]) error {
	out, sum := bufio.NewWriter(to), crc32.New(castagnoli)
	// out keeps its first error, so the last write speaks for all.
	summed := func(data []byte) error {
		_, _ = io.MultiWriter(out, sum).Write(data)
		_, err := out.Write(sum.Sum(nil))
		return err
	}
	_, _ = fmt.Fprintf(io.MultiWriter(out, sum), "%s%d\n", formatPrefix, format)
	total := 0
	for chunk, err := range chunks {
		if err != nil {
			return err
		}
		if total += len(chunk); total > MaxBytes || len(chunk) > maxChunkBytes {
			return ErrTooLarge
		}
		_ = summed(binary.BigEndian.AppendUint32(nil, uint32(len(chunk))))
		if err := summed(chunk); err != nil {
			return err
		}
	}
	_ = summed(make([]byte, 4))
	return out.Flush()
}
