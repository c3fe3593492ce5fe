package model

// Capacity is how many more of a pod or a group fit.
type Capacity struct {
	Copies int
	// ByNode is how many of the copies' pods each node got.
	ByNode map[string]int
	// Limit is why the next copy would wait. It is zero if counting stopped before one did.
	Limit     Wait
	Obstacles []Obstacle // commonest first
}
