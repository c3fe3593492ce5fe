package model

import (
	"net/netip"
	"slices"
	"time"
)

// Settings is how a cluster behaves.
type Settings struct {
	Profile        string
	AutoConfirm    bool
	ConfirmTimeout time.Duration
	MaxAttempts    int32
	MaxUnconfirmed int32 // for each node; zero for no limit

	// These are zero for the defaults. The last two are the service's to enforce.
	MaxNodes, MaxPods, MaxItemsPerSecond, MaxStreams int32

	PausePlacements, PauseEvictions bool

	HeartbeatTimeout  time.Duration
	SilenceToleration time.Duration
	StarvationTimeout time.Duration // zero for never

	// RequireSync is sorted, and Synced is those of its sources that have resynced.
	RequireSync, Synced []string
	MaxRemovalPercent   int32

	// Overcommit is, in thousandths, what nodes' allocatable is multiplied by.
	Overcommit Resources
	// Resources is what the cluster has that is on no node.
	Resources Resources
	PodRanges []PodRange // IPv4 first
	Profiles  []Profile  // the cluster's own, sorted by name
	Version   int64
}

// DefaultSettings returns the settings of a new cluster.
func DefaultSettings() Settings {
	return Settings{
		Profile: ProfileSpread, ConfirmTimeout: 5 * time.Minute, MaxAttempts: 5,
		HeartbeatTimeout: 50 * time.Second, SilenceToleration: 300 * time.Second, MaxRemovalPercent: 25,
		StarvationTimeout: 5 * time.Minute,
	}
}

// AwaitedSources returns the sources that must resync before anything is placed.
func (s *Settings) AwaitedSources() (awaited []string) {
	for _, source := range s.RequireSync {
		if !slices.Contains(s.Synced, source) {
			awaited = append(awaited, source)
		}
	}
	return awaited
}

// PodRange is a block of addresses that is cut into one part for each node.
type PodRange struct {
	Prefix   netip.Prefix // with no bits set beyond its length
	NodeBits int32        // the length of a part's prefix, which is at least the block's
}

// Holds reports whether the prefix is one of the block's parts.
func (r PodRange) Holds(part netip.Prefix) bool {
	return part.Bits() == int(r.NodeBits) && r.Prefix.Contains(part.Addr())
}

// Namespace is a group of pod names, with labels for affinity terms to select it by.
type Namespace struct {
	Name   string
	Labels Labels
	// Quota is the most that its placed pods may hold, named as in a Queue.
	Quota Resources
}

// Zone is where a node is. Either part may be empty.
type Zone struct{ Region, Name string }
