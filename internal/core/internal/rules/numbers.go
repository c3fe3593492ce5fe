package rules

import (
	"math"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// addNumbers scores all of a profile's numbers as one weighted mean. As one score of at most 101
// values they split the search into few cells, however many of them there are.
func addNumbers(p *Plan) {
	numbers, total := p.profile.numbers, float64(p.weight(NodeNumbers))
	if len(numbers) == 0 {
		return
	}
	key := p.cluster.Key("numbers")
	for _, w := range numbers {
		key.Text(w.Name).Number(int64(w.Weight), int64(math.Float64bits(w.Best)), int64(math.Float64bits(w.Worst)))
	}
	p.score(numberScorer{factScorer{p.cluster.Measure(key, cluster.OnNumbers, func(n *cluster.Node) int64 {
		var sum float64
		for i := range numbers {
			// The conversion forbids a fused multiply-add, whose rounding differs between processors.
			sum += float64(float64(numbers[i].Weight) * goodness(&numbers[i], n))
		}
		return int64(math.Round(maxScore * sum / total))
	})}})
}

// goodness is how far a node's number is from the worst towards the best: from 0 to 1.
func goodness(w *model.NumberWeight, n *cluster.Node) float64 {
	value, ok := n.Number(w.Name)
	// Halves keep the differences finite.
	share := (float64(value/2) - float64(w.Worst/2)) / (float64(w.Best/2) - float64(w.Worst/2))
	if !ok || math.IsNaN(share) {
		return 0
	}
	return min(max(share, 0), 1)
}

type numberScorer struct{ factScorer }

func (numberScorer) Rule() string { return NodeNumbers }

// Normalize has nothing to do: the profile fixes the scale, so that a small difference stays small.
func (numberScorer) Normalize([]float64) {}
