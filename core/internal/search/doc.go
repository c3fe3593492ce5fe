// Package search finds the best node for a pod, in two ways that must always agree.
//
// Scan is the definition. It asks every rule about every node, and serves explanations.
//
// Best is the one that decisions use. It narrows a bitset of all nodes by each filter's index. The
// scores that are scaled across the feasible nodes take few distinct raw values, so it splits that set
// into cells of equal values and scales the cells instead of the nodes. What remains is the resource
// scores, of which it takes the best within each cell, most promising cell first, until none can win.
// Every node is still accounted for: nothing is sampled.
package search
