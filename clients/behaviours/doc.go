// Package behaviours holds the one list of behaviours that every client library must show. It is all
// tests; README.md has the protocol by which they drive a library.
package behaviours
