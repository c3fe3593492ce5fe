// Package watch holds what watchers share: a window of a cluster's latest changes, the filters
// that pick from it, and the cursors that point into it.
//
// The invariant is that the log holds every durable revision after its floor, in order, and nothing
// else. A watcher is therefore only a revision number. It reads on from there at its own pace, and
// has no queue that could grow or delay the writer. Once its number is below the floor it has missed
// something, is told so, and starts again from a snapshot.
//
// There may be a watcher for every node. So a revision wakes only the watchers of the nodes that it
// touched, and has an index by which each finds its own changes.
//
// Each change has the pod or node before and after, so the event that a filter sees depends on that
// change alone, and not on what the watcher was sent earlier. So a cursor is enough to resume.
package watch
