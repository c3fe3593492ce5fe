package model

import "time"

// DefaultQueue takes the pods that name no queue. A spec names it by the empty string.
const DefaultQueue = "default"

// DefaultMinRunTime is that of a queue that does not say.
const DefaultMinRunTime = time.Minute

// Queue is a part of the cluster that some pods share. In its amounts, a name stands for the resource,
// the kind of device and the cluster resource that are so called.
type Queue struct {
	Name, Parent     string // the parent is empty at the top
	Guarantee, Limit Resources
	Weight           int32 // from 1
	MinRunTime       time.Duration
	Reclaim          Reclaim
}

// Reclaim is how much a queue takes back by eviction.
type Reclaim uint8

// The choices, from the most to the least.
const (
	ReclaimFairShare Reclaim = iota
	ReclaimGuarantee
	ReclaimNever
)

// QueueStatus is how a queue stands, with its children.
type QueueStatus struct {
	*Queue
	Used, Backlog           []Total // sorted by name, without pods
	PlacedPods, PendingPods int
	DominantResource        string
	Share, FairShare        float64
}

// Total is how much many pods hold or ask for.
type Total struct {
	Name string
	// Amount is in the units of a Resource, and stops at the greatest int64.
	Amount int64
	// Thousandths is what shares of devices add to that.
	Thousandths int32
}

// Quantity writes the total as the API does.
func (t Total) Quantity() string {
	if t.Thousandths == 0 {
		return FormatAmount(t.Name, t.Amount)
	}
	return FormatAmount(CPU, min(t.Amount, MaxAmount/WholeDevice)*WholeDevice+int64(t.Thousandths))
}
