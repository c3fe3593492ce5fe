package cluster

import (
	"maps"
	"slices"
)

// Cacheable is an index that can be thrown away. It embeds an Entry.
type Cacheable interface {
	// Bytes returns about how much memory it takes.
	Bytes() int
	// Discard lets go of that memory.
	Discard()
	entry() *Entry
}

// Entry is the cache's own part of a Cacheable.
type Entry struct {
	key      string
	lastUsed int
}

func (e *Entry) entry() *Entry { return e }

// entryOverhead is about what an entry takes before it is built.
const entryOverhead = 512

// idleSearches is for how many searches an entry may go unused before it is dropped, however much room there
// is. Otherwise the indexes of pods that are long gone would fill all of it.
const idleSearches = 1 << 17

type cache struct {
	budget  int
	entries map[string]Cacheable
	// generation changes with every eviction.
	generation int
	clock      int
	// added estimates the bytes taken since the last audit, which was at the time audited.
	added, audited int
}

// Cached returns the entry with the given key, creating it if there is none. It may be used for as
// long as Generation stays the same.
func Cached[T Cacheable](c *Cluster, key *Key, create func() T) T {
	if found, ok := c.cache.entries[string(key.bytes)]; ok {
		return found.(T)
	}
	name := string(key.bytes)
	created := create()
	*created.entry() = Entry{key: name, lastUsed: c.cache.clock}
	c.cache.entries[name] = created
	c.cache.added += entryOverhead + len(name)
	return created
}

// Touch marks an entry as in use, which keeps it from eviction.
func (c *Cluster) Touch(e *Entry) { e.lastUsed = c.cache.clock }

// Grew tells the cache that an entry has taken more memory, so that it is measured in time.
func (c *Cluster) Grew(bytes int) { c.cache.added += bytes }

// Generation changes whenever entries are evicted. Those got before then must be got again.
func (c *Cluster) Generation() int { return c.cache.generation }

// TrimCaches evicts the entries that are idle, and those used longest ago if there are too many. It is
// called between searches. It measures only now and then, since that walks every entry.
func (c *Cluster) TrimCaches() {
	k := &c.cache
	if k.clock++; k.clock%idleSearches == 0 {
		c.evictIf(func(entry Cacheable) bool { return entry.entry().lastUsed < k.clock-idleSearches })
	}
	if k.added < c.cacheBudget()/8 && k.clock-k.audited < 16*(64+len(k.entries)) {
		return
	}
	k.added, k.audited = 0, k.clock
	for c.CacheBytes() > c.cacheBudget() && len(k.entries)+len(c.topologies) > 0 {
		ages := []int{0}
		for _, entry := range k.entries {
			ages = append(ages, entry.entry().lastUsed)
		}
		slices.Sort(ages)
		median := ages[len(ages)/2]
		c.evictIf(func(entry Cacheable) bool { return entry.entry().lastUsed <= median })
	}
}

// cacheBudget grows with a large cluster, as every index does.
func (c *Cluster) cacheBudget() int {
	const nodesPerBudget = 200_000
	return c.cache.budget * max(c.Size(), nodesPerBudget) / nodesPerBudget
}

// CacheBytes returns about how much memory the caches take.
func (c *Cluster) CacheBytes() (total int) {
	for key, entry := range c.cache.entries {
		total += entryOverhead + len(key) + entry.Bytes()
	}
	for _, t := range c.topologies {
		total += t.bytes()
	}
	return total
}

// EmptyCaches evicts everything.
func (c *Cluster) EmptyCaches() { c.evictIf(func(Cacheable) bool { return true }) }

func (c *Cluster) evictIf(doomed func(Cacheable) bool) {
	for key, entry := range c.cache.entries {
		if doomed(entry) {
			c.evict(key, entry)
		}
	}
	maps.DeleteFunc(c.topologies, func(_ Grouping, t *Topology) bool { return len(t.tallies.items) == 0 })
	c.cache.generation++
}

func (c *Cluster) evict(key string, entry Cacheable) {
	entry.Discard()
	delete(c.cache.entries, key)
}
