package backup

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash"
	"hash/crc32"
	"io"
	"iter"
	"strconv"
	"strings"
)

// Read yields a file's chunks, each valid until the next. The file is whole only if it yields no error.
// One from the reader is passed on as it is.
func Read(from io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		r := reader{in: bufio.NewReader(from), sum: crc32.New(castagnoli)}
		err := r.header()
		for err == nil {
			var chunk []byte
			if chunk, err = r.chunk(); err == nil && (chunk == nil || !yield(chunk, nil)) {
				return
			}
		}
		yield(nil, err)
	}
}

type reader struct {
	in     *bufio.Reader
	sum    hash.Hash32
	buffer bytes.Buffer
	total  int64
}

func (r *reader) header() error {
	line, err := r.in.ReadSlice('\n')
	switch {
	case errors.Is(err, io.EOF) && len(line) > 0 && strings.HasPrefix(formatPrefix+strconv.Itoa(format), string(line)):
		return ErrCutShort
	case errors.Is(err, io.EOF), errors.Is(err, bufio.ErrBufferFull):
		return ErrNotABackup
	case err != nil:
		return err
	}
	r.sum.Write(line)
	number, ours := strings.CutPrefix(string(line[:len(line)-1]), formatPrefix)
	switch found, err := strconv.Atoi(number); {
	case !ours || err != nil || found < 1:
		return ErrNotABackup
	case found > format:
		return ErrNewer
	}
	return nil
}

// chunk returns nil at the end.
func (r *reader) chunk() ([]byte, error) {
	data, err := r.summed(4)
	if err != nil {
		return nil, err
	}
	length := int64(binary.BigEndian.Uint32(data))
	if r.total += length; r.total > MaxBytes || length > maxChunkBytes {
		return nil, ErrTooLarge
	} else if length > 0 {
		return r.summed(length)
	}
	if _, err = r.in.ReadByte(); err == nil {
		return nil, ErrDamaged
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return nil, nil
}

// summed reads data and its sum. It takes memory as they arrive, whatever the length claims.
func (r *reader) summed(length int64) ([]byte, error) {
	r.buffer.Reset()
	if _, err := io.CopyN(&r.buffer, r.in, length+crc32.Size); errors.Is(err, io.EOF) {
		return nil, ErrCutShort
	} else if err != nil {
		return nil, err
	}
	data := r.buffer.Next(int(length))
	if r.sum.Write(data); r.sum.Sum32() != binary.BigEndian.Uint32(r.buffer.Bytes()) {
		return nil, ErrDamaged
	}
	return data, nil
}
