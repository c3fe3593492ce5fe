package nodeset

import "math/bits"

// SplitByScore is Split for values that are given by slot, and are worth just what they are. Its cost
// follows the number of slots, however many of the values are distinct.
func (c *Cells) SplitByScore(scores []uint8) {
	if c.next == nil {
		c.next = &Cells{}
	}
	out := c.next
	out.clear()
	for i := range c.ends {
		for _, word := range c.Cell(i) {
			for rest := word.Bits; rest != 0; rest &= rest - 1 {
				score := int(scores[word.Index<<6|bits.TrailingZeros64(rest)])
				for score >= len(c.byScore) {
					c.byScore = append(c.byScore, nil)
				}
				part := c.byScore[score]
				if len(part) == 0 || part[len(part)-1].Index != word.Index {
					part = append(part, Word{Index: word.Index})
					c.byScore[score] = part
				}
				part[len(part)-1].Bits |= rest & -rest
			}
		}
		for score, part := range c.byScore {
			if len(part) > 0 {
				out.words, c.byScore[score] = append(out.words, part...), part[:0]
				out.close(c.Raw[i]+float64(score), c.Bonus[i])
			}
		}
	}
	c.Raw, out.Raw = out.Raw, c.Raw
	c.Bonus, out.Bonus = out.Bonus, c.Bonus
	c.words, out.words = out.words, c.words
	c.ends, out.ends = out.ends, c.ends
}
