package wire

import "time"

// Limits on a server.
const (
	MaxClusters = 256
	// DefaultMaxStreams is for each cluster that does not set its own.
	DefaultMaxStreams = 20_000
)

// Limits on a call.
const (
	MaxDrainNodes = 500
	// MaxWait is the longest that a caller of PlacePods may wait for room.
	MaxWait = 24 * time.Hour
)

// Limits on one encoded item. They keep any pod or node within one message of a watch or a list.
const (
	MaxPodBytes      = 256 << 10
	MaxNodeBytes     = 512 << 10
	MaxSelectorBytes = 64 << 10 // of a list or a watch, and a whole budget
)

// Limits on a string.
const (
	MaxNameBytes       = 512 // also uids, keys, resource names, device ids and images
	MaxValueBytes      = 512 // of a label, a taint or an attribute
	MaxAnnotationBytes = 128 << 10
	// MaxMessageBytes is how much of a rejection's message is kept.
	MaxMessageBytes = 1024
)

// Limits on the entries of a list or a map.
const (
	MaxLabels       = 512
	MaxAnnotations  = 256
	MaxResources    = 128
	MaxTaints       = 128
	MaxTolerations  = 128
	MaxRequirements = 64   // of a selector or a term
	MaxValues       = 5000 // of a requirement
	MaxTerms        = 64   // of each list in an affinity
	MaxLabelKeys    = 64   // to match or mismatch
	MaxNamespaces   = 256  // of a term
	MaxSpread       = 16
	MaxPorts        = 256
	MaxNodeHints    = 1024 // preferred nodes, and nodes to avoid
	MaxPodImages    = 128
	MaxNodeImages   = 2048
	MaxImageNames   = 64
	MaxGates        = 64
	MaxOwners       = 16
	MaxPodLimits    = 16
	MaxVolumes      = 256

	MaxTopologyLevels = 8 // that a group prefers

	MaxNumbers        = 64 // of a node or a heartbeat
	MaxAddresses      = 16
	MaxVolumeDrivers  = 64
	MaxPodUsages      = 5000 // of one pressure
	MaxProfileWeights = 32   // of rules, and of numbers
	MaxSources        = 64   // that must resync

	MaxDevices        = 1024 // on a node, in one request, or held by a pod
	MaxDeviceRequests = 32
	MaxAttributes     = 64
	MaxAlternatives   = 8 // of a device request
	MaxSameAttributes = 8
	MaxDeviceChoices  = 64 // ways to choose among all of a pod's alternatives
)

// Limits on a number.
const (
	MaxWeight      = 100
	MaxQueueWeight = 1_000_000
	MaxImageBytes  = 1 << 50

	MinConfirmTimeout = time.Second
	MaxConfirmTimeout = 30 * 24 * time.Hour
	MaxAttempts       = 100

	MinHeartbeatTimeout = time.Second
	MaxHeartbeatTimeout = 24 * time.Hour
	// MaxPeriod bounds the durations that have no other bound, such as a toleration or a grace period.
	MaxPeriod = 10 * 365 * 24 * time.Hour

	// MaxNumber bounds a named number on both sides of zero, so that differences are finite too.
	MaxNumber = 1e100

	MinOvercommit = 0.001
	MaxOvercommit = 1000

	// MaxYear leaves room to add any allowed duration to an instant in nanoseconds, which end in 2262.
	MaxYear = 2200
)
