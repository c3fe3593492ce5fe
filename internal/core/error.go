package core

import "fmt"

// Reason is why a command was refused.
type Reason uint8

// The reasons.
const (
	InvalidField Reason = iota + 1
	NodeNotFound
	PodNotFound
	PodExists
	PodReleased
	NodeReplaced
	UIDMismatch
	VersionMismatch
	StaleAssignment
	WrongState
	NoNodeFits
	AttemptsExhausted
	LimitReached
	NoRoom
	InUse
	RevisionTooOld
	TooManyRemovals
	GroupNotFound
)

// Error is a refusal. Its message gives the cause and the way out.
type Error struct {
	Reason  Reason
	Field   string // for InvalidField, the path of the field
	Message string
}

// Error returns the message, after the field if there is one.
func (e *Error) Error() string {
	if e.Field != "" {
		return e.Field + ": " + e.Message
	}
	return e.Message
}

func refuse(reason Reason, format string, args ...any) *Error {
	return &Error{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func invalid(field, format string, args ...any) *Error {
	return &Error{Reason: InvalidField, Field: field, Message: fmt.Sprintf(format, args...)}
}
