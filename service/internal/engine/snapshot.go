package engine

import (
	"context"
	"fmt"
	"iter"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/service/internal/record"
	"github.com/berth-scheduler/berth/service/internal/store"
)

// Create stores a cluster, for Load to find. It is as store.Store's Create.
func Create(ctx context.Context, in store.Store, cluster string, from core.Snapshot, replace bool) error {
	return in.Create(ctx, cluster, from.Head.Revision, Encode(from), replace)
}

// Encode yields a snapshot as the chunks of a checkpoint.
func Encode(snapshot core.Snapshot) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		var encoder record.Encoder
		for chunk := range chunksOf(snapshot) {
			if !yield(encoder.Encode(chunk)) {
				return
			}
		}
	}
}

// Decode undoes Encode. It returns an error from chunks as it is, and its own wrap store.ErrDamaged.
func Decode(chunks iter.Seq2[[]byte, error]) (core.Snapshot, error) {
	state := newView()
	var decoder record.Decoder
	for data, err := range chunks {
		if err != nil {
			return core.Snapshot{}, err
		}
		if err := state.applyChunk(&decoder, data); err != nil {
			return core.Snapshot{}, fmt.Errorf("%w: %w", store.ErrDamaged, err)
		}
	}
	return state.Snapshot(), nil
}

func (v *View) applyChunk(decoder *record.Decoder, data []byte) error {
	changes, err := decoder.Decode(data, v)
	if err != nil {
		return err
	}
	if changes.ExpiredTombstones != 0 {
		return fmt.Errorf("it forgets %d released pods, as only a revision can", changes.ExpiredTombstones)
	}
	v.apply(changes)
	return nil
}
