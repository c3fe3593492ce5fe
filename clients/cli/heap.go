package cli

import (
	"os"
	"runtime"
)

// minHeapBytes is how large the garbage collector takes the heap to be at least. A process that holds
// little but handles much, such as a replica that only forwards, would otherwise collect all the time.
const minHeapBytes = 96 << 20

// padHeap makes collections rarer until release is called. The padding is never touched, so it takes no memory itself.
// It would count against a limit, though, so whoever tunes the collector gets none.
func padHeap() (release func()) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	padding := make([]byte, minHeapBytes)
	return func() { runtime.KeepAlive(padding) }
}
