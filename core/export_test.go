package core

// RestoreWithCache is Restore with another bound on the caches, so that tests can force evictions.
var RestoreWithCache = restore

// CacheBytes returns about how much memory the caches take.
func (s *Scheduler) CacheBytes() int { return s.cluster.CacheBytes() }
