package cluster

// Likeness sorts the nodes into lots that have the same resources and devices, and the same use of them.
// Whatever reads no more of a node than that can be worked out once for each lot.
type Likeness struct {
	view
	bySlot []*Lot
	byKey  map[string]*Lot
	spare  []int // the numbers of lots that have gone
	made   int
	bytes  int
}

// Lot is some nodes that are alike.
type Lot struct {
	// Number is small, and no other lot has it at present.
	Number int
	// Serial is never zero, and no other lot of the same Generation has had it.
	Serial int
	key    string
	nodes  int
}

// lotOverhead is about what a lot takes besides its key.
const lotOverhead = 96

// Likeness returns the view of which nodes are alike.
func (c *Cluster) Likeness() *Likeness {
	return Cached(c, c.Key("likeness"), func() *Likeness { return &Likeness{view: view{cluster: c, on: OnUsage}} })
}

// Lots returns each slot's lot, which must not be changed, and a bound on their numbers.
func (l *Likeness) Lots() (bySlot []*Lot, numbers int) {
	c := l.cluster
	if c.Touch(&l.Entry); l.bySlot == nil {
		l.bySlot, l.byKey = make([]*Lot, 64*c.Words()), map[string]*Lot{}
	}
	for slot, n := range l.reader.Changed(c, l.on) {
		if old := l.bySlot[slot]; old != nil {
			if old.nodes--; old.nodes == 0 {
				delete(l.byKey, old.key)
				l.spare = append(l.spare, old.Number)
				l.bytes -= lotOverhead + len(old.key)
			}
		}
		if l.bySlot[slot] = nil; n != nil {
			l.bySlot[slot] = l.join(n)
		}
	}
	return l.bySlot, len(l.byKey) + len(l.spare)
}

func (l *Likeness) join(n *Node) *Lot {
	room := &l.cluster.rooms[n.Slot]
	key := l.cluster.Key("lot").Number(min(room.FreePods, 2), int64(len(n.others)))
	for _, stock := range [...]Stock{room.CPU, room.Memory} {
		key.Number(stock.Capacity, stock.Used, stock.Scored)
	}
	for i := range n.others {
		key.Text(n.others[i].name).Number(n.others[i].capacity, n.others[i].used.amount())
	}
	for i := range n.Record.Devices {
		device := &n.Record.Devices[i]
		key.Text(device.Kind).Flag(device.Unhealthy).Number(n.DeviceShares[i], int64(len(device.Attributes)))
		for _, attribute := range device.Attributes {
			key.Text(attribute.Name).Number(int64(attribute.Type)).Text(attribute.Value)
		}
	}
	lot := l.byKey[string(key.bytes)]
	if lot == nil {
		l.made++
		lot = &Lot{Number: len(l.byKey), Serial: l.made, key: string(key.bytes)}
		if last := len(l.spare) - 1; last >= 0 {
			lot.Number, l.spare = l.spare[last], l.spare[:last]
		}
		l.byKey[lot.key] = lot
		l.bytes += lotOverhead + len(lot.key)
	}
	lot.nodes++
	return lot
}

// Bytes implements Cacheable.
func (l *Likeness) Bytes() int { return 8*len(l.bySlot) + l.bytes }

// Discard implements Cacheable.
func (l *Likeness) Discard() {
	l.bySlot, l.byKey, l.spare, l.bytes, l.reader = nil, nil, nil, 0, Reader{}
}
