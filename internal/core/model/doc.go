// Package model holds the plain data that the scheduler works on: nodes, pods, quantities and
// selectors.
//
// Values are never changed once they have been handed to or committed by the scheduler. They may
// therefore share memory, and be read from any goroutine.
package model
