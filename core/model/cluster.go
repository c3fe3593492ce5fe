package model

import "time"

// The profiles that every cluster has.
const (
	ProfileSpread = "spread" // the emptiest node, exactly as kube-scheduler picks it
	ProfilePack   = "pack"   // the fullest node
)

// Settings is how a cluster behaves.
type Settings struct {
	Profile        string
	AutoConfirm    bool
	ConfirmTimeout time.Duration
	MaxAttempts    int32
	Version        int64
}

// DefaultSettings returns the settings of a new cluster.
func DefaultSettings() Settings {
	return Settings{Profile: ProfileSpread, ConfirmTimeout: 5 * time.Minute, MaxAttempts: 5}
}

// Namespace is a group of pod names, with labels for affinity terms to select it by.
type Namespace struct {
	Name   string
	Labels Labels
}

// Zone is where a node is. Either part may be empty.
type Zone struct{ Region, Name string }
