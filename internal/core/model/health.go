package model

// Health is what berth has concluded about a node.
type Health struct {
	// SilentSince is when its heartbeats were missed, and UnreachableSince when its turn then came and
	// its pods' tolerations began to run.
	SilentSince, UnreachableSince Time
	Pressures                     []PressureKind // sorted
	SetAsideUntil                 Time
	// Faults is how many pods in a row it has rejected through its own fault.
	Faults      int32
	LastFault   string
	LastFaultAt Time
}

// PressureKind is something that a node can run short of.
type PressureKind uint8

// The kinds of pressure.
const (
	MemoryPressure PressureKind = iota + 1
	DiskPressure
	PIDPressure
)

// String returns what is short.
func (k PressureKind) String() string { return [...]string{"", "memory", "disk", "pid"}[k] }

// Taint returns what keeps new pods off a node that is under this pressure.
func (k PressureKind) Taint() Taint {
	return Taint{Key: "node.kubernetes.io/" + k.String() + "-pressure", Effect: NoSchedule}
}
