// Package auth decides who a caller is, what it may ask, and what it may be told.
//
// A call is denied unless its entry in the table of rules allows it. The decision rests on the
// request and the access file alone, never on what a cluster holds, so a denial reveals nothing,
// not even whether the cluster exists. Handlers know nothing of callers: what a role may not see is
// taken out of their replies here.
package auth
