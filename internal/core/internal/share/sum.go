package share

import (
	"iter"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// amount is in thousandths of a Resource's units, so that shares of devices and whole things add up.
// It has 128 bits, because adopted pods are counted however many and however large they are.
type amount struct{ high, low uint64 }

const perUnit = model.WholeDevice

func units(n int64) amount {
	high, low := bits.Mul64(uint64(n), perUnit)
	return amount{high, low}
}

func (a amount) plus(b amount) amount {
	low, carry := bits.Add64(a.low, b.low, 0)
	return amount{a.high + b.high + carry, low}
}

func (a amount) times(sign int) amount {
	if sign < 0 {
		return amount{^a.high, ^a.low}.plus(amount{low: 1})
	}
	return a
}

func (a amount) exceeds(b amount) bool { return a.high > b.high || a.high == b.high && a.low > b.low }

func (a amount) float() float64 { return float64(a.high)*0x1p64 + float64(a.low) }

func (a amount) total(name string) model.Total {
	if a.high >= perUnit/2 {
		return model.Total{Name: name, Amount: math.MaxInt64}
	}
	whole, rest := bits.Div64(a.high, a.low, perUnit)
	return model.Total{Name: name, Amount: int64(whole), Thousandths: int32(rest)}
}

// Charge is what one pod or a few count for. It holds each name once, and no zeros.
type Charge []item

type item struct {
	name string
	amount
	index int // in usual, or -1
}

// usual is the resources that nearly every pod is charged for, and that sums therefore keep out of their maps.
var usual = [...]string{model.CPU, model.Memory, model.Pods}

func itemOf(name string, a amount) item { return item{name, a, slices.Index(usual[:], name)} }

// With adds some of a resource. Like append, it may reuse the charge's memory.
func (c Charge) With(name string, n int64) Charge { return c.with(name, units(n)) }

// WithShares adds thousandths of devices, by kind.
func (c Charge) WithShares(shares model.Resources) Charge {
	for _, s := range shares {
		c = c.with(s.Name, amount{low: uint64(s.Amount)})
	}
	return c
}

// Plus adds all of another charge.
func (c Charge) Plus(other Charge) Charge {
	for _, it := range other {
		c = c.with(it.name, it.amount)
	}
	return c
}

// Minus returns a new charge that lacks a part of this one.
func (c Charge) Minus(part Charge) (rest Charge) {
	for _, it := range c {
		rest = rest.with(it.name, it.plus(part.get(it.name).times(-1)))
	}
	return rest
}

func (c Charge) with(name string, a amount) Charge {
	if a == (amount{}) {
		return c
	}
	for i := range c {
		if c[i].name == name {
			c[i].amount = c[i].plus(a)
			return c
		}
	}
	return append(c, itemOf(name, a))
}

// AppendNames appends those of its resources to a key, each after a zero.
func (c Charge) AppendNames(key []byte) []byte {
	for i := range c {
		key = append(append(key, 0), c[i].name...)
	}
	return key
}

// LowerTo makes each amount no more than that in another charge, which has the same names in the same order.
func (c Charge) LowerTo(other Charge) {
	for i := range c {
		if c[i].exceeds(other[i].amount) {
			c[i].amount = other[i].amount
		}
	}
}

// Includes reports whether it has at least as much of everything as another charge.
func (c Charge) Includes(other Charge) bool {
	return !slices.ContainsFunc(other, func(it item) bool { return it.exceeds(c.get(it.name)) })
}

// Has reports whether there is any of a resource in it.
func (c Charge) Has(name string) bool { return c.get(name) != amount{} }

func (c Charge) get(name string) amount {
	for i := range c {
		if c[i].name == name {
			return c[i].amount
		}
	}
	return amount{}
}

// sum is many charges added up.
type sum struct {
	usual  [len(usual)]amount
	others map[string]amount
}

func (s *sum) add(c Charge, sign int) {
	for i := range c {
		if it := &c[i]; it.index >= 0 {
			s.usual[it.index] = s.usual[it.index].plus(it.times(sign))
		} else {
			s.shiftOther(it.name, it.times(sign))
		}
	}
}

func (s *sum) addSum(other *sum, sign int) {
	for i, a := range other.usual {
		s.usual[i] = s.usual[i].plus(a.times(sign))
	}
	for name, a := range other.others {
		s.shiftOther(name, a.times(sign))
	}
}

func (s *sum) shiftOther(name string, by amount) {
	if s.others == nil {
		s.others = map[string]amount{}
	}
	if a := s.others[name].plus(by); a == (amount{}) {
		delete(s.others, name)
	} else {
		s.others[name] = a
	}
}

func (s *sum) get(name string) amount {
	if i := slices.Index(usual[:], name); i >= 0 {
		return s.usual[i]
	}
	return s.others[name]
}

// all yields the amounts in no order. Some may be zero.
func (s *sum) all() iter.Seq2[string, amount] {
	return func(yield func(string, amount) bool) {
		for i, name := range usual {
			if !yield(name, s.usual[i]) {
				return
			}
		}
		for name, a := range s.others {
			if !yield(name, a) {
				return
			}
		}
	}
}

// maxTotals bounds a report, since pods may ask for any number of names between them.
const maxTotals = 128

// totals leaves out the count of pods.
func (s *sum) totals() (totals []model.Total) {
	for name, a := range s.all() {
		if name != model.Pods && a != (amount{}) {
			totals = append(totals, a.total(name))
		}
	}
	slices.SortFunc(totals, func(a, b model.Total) int { return strings.Compare(a.Name, b.Name) })
	return totals[:min(len(totals), maxTotals)]
}

func (s *sum) countPods() int { return int(s.get(model.Pods).total(model.Pods).Amount) }
