package cluster

import "github.com/berth-scheduler/berth/internal/core/internal/nodeset"

type view struct {
	Entry
	cluster *Cluster
	on      Dependence
	reader  Reader
}

// SetView is the nodes that pass a test.
type SetView struct {
	view
	// Admits is the test itself.
	Admits func(*Node) bool
	nodes  nodeset.Set
	size   int
}

// Where returns the view of the nodes that pass a test. The key must hold all that the test reads
// besides the node.
func (c *Cluster) Where(key *Key, on Dependence, test func(*Node) bool) *SetView {
	return Cached(c, key, func() *SetView { return &SetView{view: view{cluster: c, on: on}, Admits: test} })
}

// Nodes returns the set, as long as Live. It must not be changed.
func (v *SetView) Nodes() nodeset.Set {
	c := v.cluster
	if c.Touch(&v.Entry); v.nodes == nil {
		v.nodes = make(nodeset.Set, c.Words())
		c.Grew(v.Bytes())
	}
	if !v.reader.isCurrent(c, v.on) {
		for slot, n := range v.reader.Changed(c, v.on) {
			if member := n != nil && v.Admits(n); member && !v.nodes.Has(slot) {
				v.nodes.Put(slot, true)
				v.size++
			} else if !member && v.nodes.Has(slot) {
				v.nodes.Put(slot, false)
				v.size--
			}
		}
	}
	return v.nodes[:len(c.Live())]
}

// Has is Admits, but spares the node a look if the set is up to date.
func (v *SetView) Has(n *Node) bool {
	if v.reader.isCurrent(v.cluster, v.on) {
		return v.nodes.Has(n.Slot)
	}
	return v.Admits(n)
}

// Narrow removes from a Meet the nodes that fail the test. Only facts change seldom enough to be steady.
func (v *SetView) Narrow(nodes *nodeset.Meet) {
	if set := v.Nodes(); v.size < v.cluster.Size() && v.on == OnFacts {
		nodes.KeepSteady(set)
	} else if v.size < v.cluster.Size() {
		nodes.Keep(set)
	}
}

// Bytes implements Cacheable.
func (v *SetView) Bytes() int { return 8 * len(v.nodes) }

// Discard implements Cacheable.
func (v *SetView) Discard() { v.nodes, v.size, v.reader = nil, 0, Reader{} }

// LevelView is a number for each node, of which few are distinct.
type LevelView struct {
	view
	// Of works out one node's number.
	Of     func(*Node) int64
	levels *nodeset.Levels
}

// Measure returns the view of a number for each node. The key must hold all that the function reads
// besides the node.
func (c *Cluster) Measure(key *Key, on Dependence, of func(*Node) int64) *LevelView {
	return Cached(c, key, func() *LevelView { return &LevelView{view: view{cluster: c, on: on}, Of: of} })
}

// Values returns every node's number.
func (v *LevelView) Values() *nodeset.Levels {
	c := v.cluster
	if c.Touch(&v.Entry); v.levels == nil {
		v.levels = nodeset.NewLevels(c.Words(), v.on == OnFacts)
		c.Grew(2 * v.Bytes()) // it will have at least one level
	}
	if v.reader.isCurrent(c, v.on) {
		return v.levels
	}
	for slot, n := range v.reader.Changed(c, v.on) {
		var value int64
		if n != nil {
			value = v.Of(n)
		}
		v.levels.Move(nodeset.Sparse{nodeset.WordOf(slot)}, 0, v.levels.Get(slot, 0), value)
	}
	return v.levels
}

// Bytes implements Cacheable.
func (v *LevelView) Bytes() int { return v.levels.Bytes() }

// Discard implements Cacheable.
func (v *LevelView) Discard() { v.levels, v.reader = nil, Reader{} }
