package record

// A spec cache is emptied when it weighs maxCacheBytes. Each spec weighs its encoding and decodedSpecBytes.
const (
	maxCacheBytes    = 32 << 20
	decodedSpecBytes = 1 << 10
)

// A specCache saves converting a spec again for each record that has one of its twins. The zero value is empty.
type specCache[Key comparable, Value any] struct {
	entries map[Key]Value
	bytes   int
}

func (c *specCache[Key, Value]) add(key Key, value Value, encodedBytes int) {
	weight := decodedSpecBytes + encodedBytes
	if c.entries == nil || c.bytes+weight > maxCacheBytes {
		c.entries, c.bytes = map[Key]Value{}, 0
	}
	c.entries[key] = value
	c.bytes += weight
}
