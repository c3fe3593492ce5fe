// Package cidr cuts blocks of addresses into one part for each node.
package cidr

import (
	"iter"
	"maps"
	"net/netip"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Ledger knows which parts are held. Holders are counted, since a node's lost pods keep its part.
type Ledger struct {
	holders map[netip.Prefix]int
	// firstGap is, for a block, a part below which none is free.
	firstGap map[model.PodRange]netip.Addr
}

// NewLedger returns a ledger in which all is free.
func NewLedger() *Ledger {
	return &Ledger{holders: map[netip.Prefix]int{}, firstGap: map[model.PodRange]netip.Addr{}}
}

// Hold adds a holder to each part (+1), or takes one away (-1).
func (l *Ledger) Hold(parts []netip.Prefix, sign int) {
	for _, part := range parts {
		if l.holders[part] += sign; l.holders[part] > 0 {
			continue
		}
		delete(l.holders, part)
		for block, gap := range l.firstGap {
			if block.Holds(part) && (!gap.IsValid() || part.Addr().Less(gap)) {
				l.firstGap[block] = part.Addr()
			}
		}
	}
}

// Held yields the parts that are held, in no order.
func (l *Ledger) Held() iter.Seq[netip.Prefix] { return maps.Keys(l.holders) }

// Free returns the lowest part of a block that is not held, or false if all are.
func (l *Ledger) Free(block model.PodRange) (netip.Prefix, bool) {
	at, known := l.firstGap[block]
	if !known {
		// Hints for blocks that have been replaced go with the next new one.
		maps.DeleteFunc(l.firstGap, func(old model.PodRange, _ netip.Addr) bool {
			return old.Prefix.Addr().Is4() == block.Prefix.Addr().Is4()
		})
		at = block.Prefix.Addr()
	}
	part := netip.PrefixFrom(at, int(block.NodeBits))
	for block.Holds(part) && l.holders[part] > 0 {
		part = next(part)
	}
	l.firstGap[block] = part.Addr()
	return part, block.Holds(part)
}

// Capacity returns how many parts a block has, or some number beyond any cluster's size.
func Capacity(block model.PodRange) int { return 1 << min(int(block.NodeBits)-block.Prefix.Bits(), 30) }

// next returns the part after this one, or the zero value at the end of all addresses.
func next(part netip.Prefix) netip.Prefix {
	address := part.Addr().AsSlice()
	for bit := part.Bits() - 1; bit >= 0; bit-- {
		mask := byte(0x80) >> (bit % 8)
		if address[bit/8] ^= mask; address[bit/8]&mask != 0 {
			following, _ := netip.AddrFromSlice(address)
			return netip.PrefixFrom(following, part.Bits())
		}
	}
	return netip.Prefix{}
}
