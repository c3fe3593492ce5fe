package nodeset

import "slices"

// Cells divides a set into parts whose slots are alike in every value that it has been split by.
// Whatever depends only on those values is then worked out once for each cell, not for each node.
type Cells struct {
	// Whole is the set that is divided.
	Whole Set
	// Raw is, for each cell, the sum that Split has gathered since the last Bank.
	Raw []float64
	// Bonus is, for each cell, the sum of what has been banked.
	Bonus []int64

	words Sparse // all cells' words, one cell after another
	ends  []int
	next  *Cells // where Split builds its result

	byScore []Sparse // where SplitByScore sorts one cell
}

// Reset makes the whole of a set one cell.
func (c *Cells) Reset(whole Set) {
	c.Whole = whole
	c.clear()
	words, n := slices.Grow(c.words, len(whole))[:len(whole)], 0
	for i, word := range whole {
		words[n] = Word{i, word}
		if word != 0 {
			n++
		}
	}
	c.words = words[:n]
	c.close(0, 0)
}

// Cell returns the slots of the i'th cell.
func (c *Cells) Cell(i int) Sparse {
	if i == 0 {
		return c.words[:c.ends[0]]
	}
	return c.words[c.ends[i-1]:c.ends[i]]
}

// Split divides each cell by the values of its slots, and adds worth(value) to each part's Raw.
func (c *Cells) Split(values *Levels, worth func(value int64) float64) {
	c.SplitExcept(&Levels{}, values, worth)
}

// SplitExcept is Split, but adds nothing for the slots whose value in exempt is not zero.
func (c *Cells) SplitExcept(exempt, values *Levels, worth func(value int64) float64) {
	if len(exempt.levels)+len(values.levels) == 0 {
		for i := range c.Raw {
			c.Raw[i] += worth(0)
		}
		return
	}
	if c.next == nil {
		c.next = &Cells{}
	}
	out := c.next
	out.clear()
	for i := range c.ends {
		rest := c.Cell(i)
		for _, level := range exempt.levels {
			out.words, rest = sift(out.words, rest, level.Nodes)
			out.close(c.Raw[i], c.Bonus[i])
		}
		for j := 0; j < len(values.levels) && len(rest) > 0; j++ {
			out.words, rest = sift(out.words, rest, values.levels[j].Nodes)
			out.close(c.Raw[i]+worth(values.levels[j].Value), c.Bonus[i])
		}
		out.words = append(out.words, rest...)
		out.close(c.Raw[i]+worth(0), c.Bonus[i])
	}
	c.Raw, out.Raw = out.Raw, c.Raw
	c.Bonus, out.Bonus = out.Bonus, c.Bonus
	c.words, out.words = out.words, c.words
	c.ends, out.ends = out.ends, c.ends
}

// Bank adds weight times each cell's Raw to its Bonus, and starts Raw afresh.
func (c *Cells) Bank(weight int64) {
	for i, raw := range c.Raw {
		c.Bonus[i] += weight * int64(raw)
	}
	clear(c.Raw)
}

// sift moves the slots of cell that are in the set to the end of taken, and returns the rest too.
// It always writes and then decides whether to advance, which spares it unpredictable branches.
func sift(taken, cell Sparse, set Set) (_, rest Sparse) {
	in, out := len(taken), 0
	taken = slices.Grow(taken, len(cell))[:in+len(cell)]
	for _, word := range cell {
		inside := word.Bits & set[word.Index]
		taken[in], cell[out] = Word{word.Index, inside}, Word{word.Index, word.Bits ^ inside}
		in += oneIfAny(inside)
		out += oneIfAny(word.Bits ^ inside)
	}
	return taken[:in], cell[:out]
}

func oneIfAny(word uint64) int { return int((word | -word) >> 63) }

func (c *Cells) clear() {
	c.Raw, c.Bonus, c.words, c.ends = c.Raw[:0], c.Bonus[:0], c.words[:0], c.ends[:0]
}

// close makes a cell of the words added since the last one, if there are any.
func (c *Cells) close(raw float64, bonus int64) {
	if len(c.words) == 0 || len(c.ends) > 0 && c.ends[len(c.ends)-1] == len(c.words) {
		return
	}
	c.Raw, c.Bonus, c.ends = append(c.Raw, raw), append(c.Bonus, bonus), append(c.ends, len(c.words))
}
