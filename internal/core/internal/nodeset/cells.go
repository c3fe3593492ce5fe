package nodeset

// Cells divides a set into parts whose slots are alike in every value that it has been split by.
// Whatever depends only on those values is then worked out once for each cell, not for each node.
// A cell is the levels that it lies within, and is never listed: it is enough to know that it has a slot.
type Cells struct {
	// Whole is the set that is divided.
	Whole *Meet
	// Raw is, for each cell, the sum that Split has gathered.
	Raw []float64

	parts []part // all cells' parts, one cell after another
	ends  []int
	next  *Cells // where Split builds its result
}

// Reset makes the whole of a set, which must not be empty, one cell.
func (c *Cells) Reset(whole *Meet) {
	c.Whole, c.Raw, c.parts, c.ends = whole, append(c.Raw[:0], 0), c.parts[:0], append(c.ends[:0], 0)
}

func (c *Cells) cell(i int) []part {
	if i == 0 {
		return c.parts[:c.ends[0]]
	}
	return c.parts[c.ends[i-1]:c.ends[i]]
}

// Enter narrows Whole to the i'th cell.
func (c *Cells) Enter(i int) {
	for _, p := range c.cell(i) {
		c.Whole.keepPart(p)
	}
}

var allZero Levels

// Split divides each cell by the values of its slots, and adds worth(value) to each part's Raw.
func (c *Cells) Split(values *Levels, worth func(value int64) float64) {
	c.SplitExcept(&allZero, values, worth)
}

// SplitExcept is Split, but adds nothing for the slots whose value in exempt is not zero.
func (c *Cells) SplitExcept(exempt, values *Levels, worth func(value int64) float64) {
	if exempt.AllZero() && values.AllZero() {
		for i := range c.Raw {
			c.Raw[i] += worth(0)
		}
		return
	}
	if c.next == nil {
		c.next = &Cells{}
	}
	out, whole := c.next, c.Whole.Mark()
	out.Raw, out.parts, out.ends = out.Raw[:0], out.parts[:0], out.ends[:0]
	for i, raw := range c.Raw {
		c.Enter(i)
		if !exempt.AllZero() {
			if p := (part{level: &exempt.nonZero}); c.Whole.meets(p) {
				out.add(c.cell(i), p, raw)
			}
			c.Whole.keepPart(part{&exempt.nonZero, true})
		}
		first := len(out.ends)
		divide := func(p part, value int64) {
			if !c.Whole.meets(p) {
				return
			}
			if !exempt.AllZero() {
				out.parts = append(out.parts, part{&exempt.nonZero, true})
			}
			out.add(c.cell(i), p, raw+worth(value))
		}
		for _, v := range values.levels {
			divide(part{level: v}, v.value)
		}
		divide(part{&values.nonZero, true}, 0)
		if len(out.ends) == first+1 { // nothing was divided, so the last part says nothing
			out.parts = out.parts[:len(out.parts)-1]
			out.ends[first]--
		}
		c.Whole.Rewind(whole)
	}
	c.Raw, out.Raw = out.Raw, c.Raw
	c.parts, out.parts = out.parts, c.parts
	c.ends, out.ends = out.ends, c.ends
}

func (c *Cells) add(cell []part, p part, raw float64) {
	c.parts = append(append(c.parts, cell...), p)
	c.Raw, c.ends = append(c.Raw, raw), append(c.ends, len(c.parts))
}
