// Package share keeps the books of who holds how much, and judges who is owed more.
//
// A pod is charged to its queue and every queue above it, to its namespace, and for its cluster
// requests to the pool. Any of those may have a limit.
//
// Queues are compared by one number: the dominant share that a queue has halfway through taking a pod,
// over its weight. The lowest goes next, reckoned with a pod of its usual size. A queue may evict a pod whose
// own has a higher one halfway through losing it. Going back would compare the same two numbers the other way
// round, so two pods never evict each other in turn. This is Webster's method of apportionment, which favours
// neither heavy queues nor light ones.
//
// All sums are exact, so they do not depend on the order in which pods came and went.
package share
