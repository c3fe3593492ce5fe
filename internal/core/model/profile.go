package model

// The profiles that every cluster has.
const (
	ProfileSpread  = "spread"   // the emptiest node, exactly as kube-scheduler picks it
	ProfilePack    = "pack"     // the fullest node
	ProfilePackGPU = "pack-gpu" // the node and device that strand the least of any devices
)

// Profile is a way to score nodes.
type Profile struct {
	Name    string
	Base    string       // a built-in profile
	Weights []RuleWeight // those that replace the base's, sorted by rule
	Numbers []NumberWeight
}

// RuleWeight is how much one rule's score counts: from 0 to 100.
type RuleWeight struct {
	Rule   string
	Weight int32
}

// NumberWeight scores nodes by a named number: 100 at Best, 0 at Worst, and evenly in between.
type NumberWeight struct {
	Name        string
	Weight      int32   // from 1 to 100
	Best, Worst float64 // finite, and not equal
}

// Number is a finite measure of a node, such as its price.
type Number struct {
	Name  string
	Value float64
}

// Numbers is sorted by name, and holds each name once.
type Numbers []Number

// Get returns the named number, and whether there is one.
func (n Numbers) Get(name string) (float64, bool) {
	for _, number := range n {
		if number.Name == name {
			return number.Value, true
		}
	}
	return 0, false
}
