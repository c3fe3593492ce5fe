package model

// Resources with a meaning of their own. Any other name is counted in whole units.
const (
	CPU    = "cpu"    // in thousandths of a core
	Memory = "memory" // in bytes
	Pods   = "pods"   // every pod takes one; unlimited on a node that does not list it

	// EphemeralStorage, in bytes, is what a pod's use of disk is compared with.
	EphemeralStorage = "ephemeral-storage"
)

// Resource is an amount, from zero to MaxAmount, of something that a node has.
type Resource struct {
	Name   string
	Amount int64
}

// Resources is sorted by name, and holds each name once. An amount of zero is not the same as none.
type Resources []Resource

// Get returns the amount of the named resource, and whether it is listed.
func (r Resources) Get(name string) (int64, bool) {
	for i := range r {
		if r[i].Name == name {
			return r[i].Amount, true
		}
	}
	return 0, false
}
