package rules

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/gauge"
)

// Round amounts land on the very points where a score is rounded, and others come close to them.
func randomAmount(r *rand.Rand, most int64) int64 {
	if r.IntN(2) == 0 {
		return most / 100 * r.Int64N(101)
	}
	return r.Int64N(most + 1)
}

func randomStock(r *rand.Rand) cluster.Stock {
	capacity := (1 + r.Int64N(96)) * []int64{1, 1000, 1 << 30, 1 << 45}[r.IntN(4)]
	if r.IntN(20) == 0 {
		capacity = 0
	}
	used := randomAmount(r, capacity+capacity/10)
	return cluster.Stock{Capacity: capacity, Used: used, Scored: []int64{used, randomAmount(r, 2*capacity)}[r.IntN(2)]}
}

func TestGaugesBoundTheScoreClosely(t *testing.T) {
	available := gauge.Vectored
	defer func() { gauge.Vectored = available }()
	for _, vectored := range []bool{false, available} {
		gauge.Vectored = vectored
		t.Run(fmt.Sprint("vectored=", vectored), func(t *testing.T) {
			var judged, exact int
			for seed := range uint64(3000) {
				r := rand.New(rand.NewPCG(seed, 0))
				var block gauge.Block
				var rooms [64]cluster.Room
				for i := range rooms {
					rooms[i] = cluster.Room{CPU: randomStock(r), Memory: randomStock(r), FreePods: r.Int64N(20)}
					block.Set(i, &rooms[i], evenness(&rooms[i], 0, 0))
				}
				s := size{pack: r.IntN(2) == 0, fitWeight: r.Int64N(101), balanceWeight: r.Int64N(101)}
				s.CPU, s.Memory = randomAmount(r, rooms[0].CPU.Capacity/2), randomAmount(r, rooms[0].Memory.Capacity/2)
				s.ScoredCPU, s.ScoredMemory = s.CPU+100*r.Int64N(2), s.Memory+200*r.Int64N(2)
				var probe gauge.Probe
				probe.Aim(&s.Need, s.pack, s.fitWeight, s.balanceWeight)
				roomy, bar := ^block.Lacking(s.CPU, s.Memory), r.Int64N(100*(s.fitWeight+s.balanceWeight)+1)
				reached := probe.Reaching(&block, roomy, bar)
				for i := range rooms {
					fits := s.misfit(&rooms[i], nil) == fitting
					if fits != (roomy>>i&1 == 1) {
						t.Fatalf("seed %d: %+v fits %+v: %t, but the gauge says otherwise", seed, s, rooms[i], fits)
					}
					score, bound := s.score(&rooms[i], nil), int64(probe.Bounds[i])
					if fits && bound < score || (fits && bound >= bar) != (reached>>i&1 == 1) {
						t.Fatalf("seed %d: %+v scores %d on %+v; the bound is %d, and %d is reached by %064b", seed, s, score, rooms[i], bound, bar, reached)
					}
					if fits {
						judged, exact = judged+1, exact+int(oneIf(bound == score))
					}
				}
			}
			if exact < judged*9/10 || judged < 10_000 {
				t.Errorf("the bound was the score for only %d of %d nodes", exact, judged)
			}
		})
	}
}
