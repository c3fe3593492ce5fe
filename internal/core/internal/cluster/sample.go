package cluster

import (
	"iter"
	"math/bits"
	"strings"
)

// MaxSampled is the most requests for devices that the sample holds.
const MaxSampled = 1024

// sample is a fair draw from the pods that ask for devices, whether they wait or are placed. It follows
// from which pods there are, not from how they came and went, so it need not be stored.
//
// A pod's sequence number gives it a level, and each level is half as likely as the one below. The sample
// is as many of the top levels as fit. The more pods there are, the more rarely it changes.
type sample struct {
	levels [65]struct {
		pods     map[*Class]int
		requests int
	}
	// above counts the levels that are not in the sample, all of which it is above.
	above   int
	version int
}

// IsCountedGPU reports whether a resource is GPUs that are counted and not granted by id, as
// Kubernetes' device plugins offer them.
func IsCountedGPU(resource string) bool { return strings.HasSuffix(resource, "/gpu") }

// Observe enters a pod in the draw for the sample (+1), or takes it out (-1). Its class and its sequence
// number must not change in between.
func (c *Cluster) Observe(class *Class, sequence uint64, sign int) {
	requests := len(class.Spec.Devices)
	for _, r := range class.Need.Others {
		if IsCountedGPU(r.Name) {
			requests++
		}
	}
	if requests == 0 {
		return
	}
	// Multiples of the golden ratio fall evenly, even on pods that come in a repeating pattern.
	s, at := &c.sample, bits.LeadingZeros64(sequence*0x9e3779b97f4a7c15)
	level := &s.levels[at]
	if level.pods == nil {
		level.pods = map[*Class]int{}
	}
	level.requests += sign * requests
	if level.pods[class] += sign; level.pods[class] == 0 {
		delete(level.pods, class)
	}

	above := len(s.levels)
	for room := MaxSampled; above > 0 && s.levels[above-1].requests <= room; above-- {
		room -= s.levels[above-1].requests
	}
	if at >= above || above != s.above {
		s.above, s.version = above, s.version+1
	}
}

// Sample yields the classes of the sampled pods, each with a number of pods. They come in no order, and
// a class may come more than once.
func (c *Cluster) Sample() iter.Seq2[*Class, int] {
	return func(yield func(*Class, int) bool) {
		for _, level := range c.sample.levels[c.sample.above:] {
			for class, pods := range level.pods {
				if !yield(class, pods) {
					return
				}
			}
		}
	}
}

// SampleVersion changes whenever the sample does.
func (c *Cluster) SampleVersion() int { return c.sample.version }
