// Package engine runs one cluster: it feeds commands to the scheduler, stores the results, and only
// then lets anyone see them.
//
// The invariant is that nothing is visible before it is durable. Two goroutines keep it:
//
//	callers -> writer -> committer -> view, watch log, answers
//
// The writer alone touches the scheduler. It applies the calls that are waiting, schedules for a
// while, closes the revision, and passes the batch on. The committer stores all the batches that
// are waiting with one sync, publishes them, and answers their calls. The writer is ahead of the
// disk by then, so even a read or a refusal travels with a batch: what it saw may not be stored yet.
//
// If a write fails or the scheduler panics, memory can no longer be trusted to match the disk.
// Everything in memory belongs to a term, so the term ends, its callers get ErrUnavailable, and a
// new term is loaded from the store.
package engine
