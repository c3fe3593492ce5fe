package storetest

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/service/internal/store"
)

// contents is a store.Reader that lists what it is given.
type contents []string

func (c *contents) ReadChunk(data []byte) error {
	*c = append(*c, string(data))
	return nil
}

func (c *contents) ReadRecord(revision int64, data []byte) error {
	*c = append(*c, fmt.Sprint(revision, "=", string(data)))
	return nil
}

// load checks what a cluster holds, and returns its log. A record is written as revision=data.
func load(t *testing.T, s store.Store, cluster string, want ...string) store.Log {
	t.Helper()
	var got contents
	l, err := s.Load(cluster, &got)
	check(t, err)
	if !slices.Equal(got, want) {
		t.Fatalf("cluster %s holds %q, want %q", cluster, abridged(got), abridged(want))
	}
	return l
}

func abridged(texts []string) (short []string) {
	for _, text := range texts {
		if len(text) > 40 {
			text = fmt.Sprintf("%d bytes, %.4x", len(text), sha256.Sum256([]byte(text)))
		}
		short = append(short, text)
	}
	return short
}

func records(texts ...string) (list [][]byte) {
	for _, text := range texts {
		list = append(list, []byte(text))
	}
	return list
}

// chunks yields the texts, and then the error if there is one.
func chunks(last error, texts ...string) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for _, data := range records(texts...) {
			if !yield(data, nil) {
				return
			}
		}
		if last != nil {
			yield(nil, last)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func wantFenced(t *testing.T, l store.Log) {
	t.Helper()
	wantError(t, l.Confirm(), store.ErrFenced)
	wantError(t, l.Append(4, records("stale")), store.ErrFenced)
	wantError(t, l.Checkpoint(3, chunks(nil, "stale")), store.ErrFenced)
}

func wantClusters(t *testing.T, s store.Store, want ...string) {
	t.Helper()
	got, err := s.Clusters(t.Context())
	check(t, err)
	if !slices.Equal(got, want) {
		t.Fatalf("the clusters are %q, want %q", got, want)
	}
}
