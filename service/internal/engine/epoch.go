package engine

import "time"

// An epoch is the high bits of an assignment id: a count of milliseconds, which lasts until 2089. The
// counter in the low bits may run over into it, but never as fast as the clock.
const (
	epochShift = 22
	epochTick  = time.Millisecond
)

var epochZero = time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)

// nextEpoch returns the epoch of a new term. The store may be an old copy, and cannot know what was
// handed out since it was made, so the clock keeps ids growing and tells the two histories apart.
func nextEpoch(stored int64) int64 {
	time.Sleep(epochTick) // so that no earlier term can have begun in the same tick
	return max(stored+1, int64(time.Since(epochZero)/epochTick))
}
