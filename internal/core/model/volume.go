package model

// VolumeKey is a volume's identity, in the whole cluster.
type VolumeKey struct{ Driver, ID string }

// Access is who may hold a volume at once.
type Access uint8

// The kinds of access.
const (
	SingleNode Access = iota
	SinglePod
	Shared
)

// Volume is storage that a pod needs attached to its node. A pod lists each one once.
type Volume struct {
	VolumeKey
	Access Access
	// These say which nodes can reach it. Each may be empty.
	Zone, Node   string
	NodeAffinity []NodeTerm // one must match
}
