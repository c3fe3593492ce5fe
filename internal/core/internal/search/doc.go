// Package search finds the best node for a pod, in two ways that must always agree.
//
// Scan is the definition. It asks every rule about every node, and serves explanations.
//
// Best is the one that decisions use. Each filter narrows the feasible nodes by its index, but the
// intersection is worked out only where it is looked at. The scores that are scaled across the feasible
// nodes take few distinct raw values, so each divides them into cells of equal values and scales the cells
// instead of the nodes. What remains is the resource scores. Best takes the greatest of those within each
// combination of cells, most promising first, until none can win; a tree for each zone finds it in a few
// steps. Every node is still accounted for: nothing is sampled.
package search
