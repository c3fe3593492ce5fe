// Package core is the scheduler itself: a state machine that takes commands and the time, and gives
// back the changes that they caused and its next deadline.
//
// It has no clock, lock, goroutine or I/O. Its user drives it in rounds:
//
//	s.Advance(now)
//	s.Submit(pod) // any number of commands
//	s.Schedule(steps)
//	store(s.Commit())
//
// The same rounds give the same changes, whether or not the scheduler was rebuilt with Restore
// between any two of them: all that a decision reads is in a Snapshot, or is derived from one.
//
// Commands trust their input to be valid and in the normal form that package model describes.
package core
