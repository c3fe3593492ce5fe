package cluster

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/internal/share"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Cluster is the nodes, the pods that count on them, and the indexes over both.
type Cluster struct {
	byName         map[string]*Node
	bySlot         []*Node  // nil where a slot is free
	rooms          []Room   // by slot
	ladders        []Ladder // by slot, once any is wanted
	ladderVersions []int64  // by slot
	live           nodeset.Set
	// These are the most that any node has ever had.
	largestCPU, largestMemory int64
	// firstGap is a word of live below which no slot is free.
	firstGap int
	// imageHolders counts the nodes that hold each image.
	imageHolders map[string]int
	namespaces   map[string]model.Labels
	// otherChanges counts the changes that are in no journal, and can alter a verdict.
	otherChanges int
	policy       Policy

	classes classes
	terms   terms
	zones   zones
	budgets budgets
	volumes volumes
	sample  sample
	books   *share.Books
	// yielding counts the pods that have that role, and exclusives those that take a node for themselves.
	yielding   priorities
	exclusives int

	journals   [OnNumbers + 1]Journal // by Dependence
	cache      cache
	topologies map[Grouping]*Topology
	tallies    SelectorIndex[*Tally]
	key        Key
}

// New returns an empty cluster whose caches take about cacheBytes at most.
func New(cacheBytes int) *Cluster {
	return &Cluster{
		byName:       map[string]*Node{},
		imageHolders: map[string]int{},
		namespaces:   map[string]model.Labels{},
		classes:      newClasses(),
		terms:        terms{byKey: map[string]*Term{}},
		zones:        zones{topology: newTopology(byZone)},
		budgets:      budgets{byKey: map[model.Key]*Budget{}},
		volumes:      volumes{map[model.VolumeKey]*bag[VolumeHold]{}, map[model.VolumeKey]*bag[VolumeHold]{}},
		cache:        cache{budget: cacheBytes, entries: map[string]Cacheable{}},
		topologies:   map[Grouping]*Topology{},
		books:        share.NewBooks(),
	}
}

// Books returns the ledgers. The cluster keeps their capacity and accounts, but posts no pod to them.
func (c *Cluster) Books() *share.Books { return c.books }

// Size returns the number of nodes.
func (c *Cluster) Size() int { return len(c.byName) }

// Version grows with every change that could alter a verdict.
func (c *Cluster) Version() int64 { return int64(c.Changes(OnUsage) + c.otherChanges) }

// Node returns the named node, or nil.
func (c *Cluster) Node(name string) *Node { return c.byName[name] }

// At returns the node in a slot, or nil.
func (c *Cluster) At(slot int) *Node {
	if slot >= len(c.bySlot) {
		return nil
	}
	return c.bySlot[slot]
}

// Nodes yields every node, in the order of their slots.
func (c *Cluster) Nodes() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for _, n := range c.bySlot {
			if n != nil && !yield(n) {
				return
			}
		}
	}
}

// Live returns the set of all nodes. It must not be changed.
func (c *Cluster) Live() nodeset.Set { return c.live[:(len(c.bySlot)+63)/64] }

// Words returns the length that a cached set needs. Caches are emptied whenever it grows.
func (c *Cluster) Words() int { return len(c.live) }

// Rooms returns each slot's room. It must not be changed.
func (c *Cluster) Rooms() []Room { return c.rooms }

// Largest returns amounts that no node has more than.
func (c *Cluster) Largest() (cpu, memory int64) { return c.largestCPU, c.largestMemory }

// ImageHolders returns how many nodes hold an image.
func (c *Cluster) ImageHolders(image string) int { return c.imageHolders[image] }

// AnyExclusive reports whether any pod has taken a node for itself.
func (c *Cluster) AnyExclusive() bool { return c.exclusives > 0 }

// SetLiveNumbers gives a node the numbers of its latest heartbeat.
func (c *Cluster) SetLiveNumbers(n *Node, numbers model.Numbers) {
	if !slices.Equal(n.liveNumbers, numbers) {
		n.liveNumbers = numbers
		c.journals[OnNumbers].Record(n.Slot, len(c.bySlot))
	}
}

// FreeSlot returns the lowest slot that no node has.
func (c *Cluster) FreeSlot() int {
	for ; c.firstGap < len(c.live); c.firstGap++ {
		if free := ^c.live[c.firstGap]; free != 0 {
			return c.firstGap<<6 | bits.TrailingZeros64(free)
		}
	}
	return len(c.live) << 6
}

// PutNode adds a node, or changes one while keeping its pods. A new node's slot must be free.
func (c *Cluster) PutNode(record *model.Node) *Node {
	n := c.byName[record.Name]
	var before *Node
	if n == nil {
		n = &Node{Slot: int(record.Slot)}
		c.makeRoomFor(n.Slot)
		c.byName[record.Name], c.bySlot[n.Slot] = n, n
		c.live.Put(n.Slot, true)
	} else {
		c.index(n, -1)
		before = &Node{Name: n.Name, Slot: n.Slot, Zone: n.Zone, Labels: n.Labels}
	}
	n.describe(record, &c.policy)
	c.largestCPU, c.largestMemory = max(c.largestCPU, n.cpu.capacity), max(c.largestMemory, n.memory.capacity)
	c.changeDomains(before, n)
	c.factsChanged(n) // or the tallies would take their scopes to be up to date
	c.index(n, +1)
	c.usageChanged(n)
	return n
}

// RemoveNode removes a node that has no pods left.
func (c *Cluster) RemoveNode(n *Node) {
	c.index(n, -1)
	c.changeDomains(n, nil)
	c.factsChanged(n)
	c.usageChanged(n)
	delete(c.byName, n.Name)
	c.bySlot[n.Slot] = nil
	c.live.Put(n.Slot, false)
	c.firstGap = min(c.firstGap, n.Slot>>6)
}

// index enters a node and its pods in every index but the topologies (+1), or takes them out (-1).
func (c *Cluster) index(n *Node, sign int) {
	for _, p := range n.Pods {
		c.account(p, sign)
	}
	c.books.AddCapacity(n.capacity(), sign)
	for image := range n.Images {
		if c.imageHolders[image] += sign; c.imageHolders[image] == 0 {
			delete(c.imageHolders, image)
		}
	}
}

func (c *Cluster) factsChanged(n *Node) {
	c.journals[OnFacts].Record(n.Slot, len(c.bySlot))
	c.journals[OnNumbers].Record(n.Slot, len(c.bySlot))
}

// changeDomains follows a node's labels. Either may be nil. Most changes leave it where it was, and
// a move has to be told to every tally.
func (c *Cluster) changeDomains(before, after *Node) {
	if before != nil {
		c.putInZone(before, false)
	}
	if after != nil {
		c.putInZone(after, true)
	}
	for _, t := range c.topologies {
		if before != nil && after != nil && t.grouping.keepsTogether(before, after) {
			continue
		}
		if before != nil {
			t.put(before, false)
		}
		if after != nil {
			t.put(after, true)
		}
	}
}

func (c *Cluster) usageChanged(n *Node) {
	c.rooms[n.Slot] = n.room()
	c.spoilLadder(n.Slot)
	c.journals[OnUsage].Record(n.Slot, len(c.bySlot))
}

func (c *Cluster) makeRoomFor(slot int) {
	if extra := slot + 1 - len(c.bySlot); extra > 0 {
		c.bySlot = append(c.bySlot, make([]*Node, extra)...)
		c.rooms = append(c.rooms, make([]Room, extra)...)
		c.ladderVersions = append(c.ladderVersions, make([]int64, extra)...)
	}
	if words := slot>>6 + 1; words > len(c.live) {
		// Growing by a quarter keeps the rebuilding of caches rare.
		c.live = append(c.live, make(nodeset.Set, words+words/4-len(c.live))...)
		c.zones.grow(len(c.live))
		c.EmptyCaches()
	}
}

// SetNamespace gives a namespace its labels, which may be none.
func (c *Cluster) SetNamespace(name string, labels model.Labels) {
	if len(labels) == 0 {
		delete(c.namespaces, name)
	} else {
		c.namespaces[name] = labels.With(model.Label{Key: model.LabelNamespaceName, Value: name})
	}
	c.evictIf(func(entry Cacheable) bool {
		t, ok := entry.(*Tally)
		return ok && t.readsNamespaceLabels()
	})
	c.terms.version++
	c.otherChanges++
}

func (c *Cluster) namespaceMatches(name string, selector *model.Selector) bool {
	if labels, ok := c.namespaces[name]; ok {
		return selector.Matches(labels)
	}
	return selector.Matches(model.Labels{{Key: model.LabelNamespaceName, Value: name}})
}
