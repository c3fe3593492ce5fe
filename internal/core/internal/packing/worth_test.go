package packing

import (
	"math/rand/v2"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
)

func TestUsableByOneEqualsTryingEachAsk(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		asks := make([]Ask, 1+r.IntN(100))
		for i := range asks {
			asks[i] = Ask{
				Kind: model.GPU, Count: 1, Share: 100 + 100*r.Int64N(10), Pods: 1 + r.IntN(10), Reach: 1 << r.IntN(4) >> 1,
				Needs: model.Resources{{Name: model.CPU, Amount: r.Int64N(8)}, {Name: model.Memory, Amount: r.Int64N(8)}},
			}
			if asks[i].Share == model.WholeDevice {
				asks[i].Count += r.Int64N(4)
			}
		}
		resources, reaches := []int64{r.Int64N(10), r.Int64N(10)}, r.Uint64N(8)
		free := Free{Whole: r.Int64N(4), Parts: []int64{50 + 50*r.Int64N(19), 50 + 50*r.Int64N(19)}}

		var usable, pods int64
		for _, ask := range asks {
			pods += int64(ask.Pods)
			if ask.Reach&^reaches != 0 || ask.Needs[0].Amount > resources[0] || ask.Needs[1].Amount > resources[1] {
				continue
			}
			if ask.Count <= free.Whole {
				usable += int64(ask.Pods) * free.Whole * model.WholeDevice
			}
			for _, part := range free.Parts {
				if ask.Share <= part {
					usable += int64(ask.Pods) * part
				}
			}
		}
		w := Learn(asks)
		fitting := w.Fitting(new(w.Audience(reaches)), resources)
		if got, want := w.demands[0].usableByOne(&fitting.asks, &free), perShare*usable/pods; got != want {
			t.Fatalf("seed %d: got %d, want %d", seed, got, want)
		}
	}
}

func TestUsableByManyFollowsTheScarcestResource(t *testing.T) {
	needs := model.Resources{{Name: model.CPU, Amount: 8000}, {Name: model.Memory, Amount: 1000}}
	d := &Learn([]Ask{{Kind: model.GPU, Count: 1, Share: model.WholeDevice, Needs: needs, Pods: 3}}).demands[0]
	for _, c := range []struct{ cpu, memory, want int64 }{
		{0, 8000, 0}, {16000, 8000, 1750}, {32000, 8000, 3000}, {64000, 8000, 4000}, {model.MaxAmount, 8000, 4000}, {64000, 4000, 3000},
	} {
		if got := d.usableByMany([]int64{c.cpu, c.memory}, &Free{Whole: 4}); got != perShare*c.want {
			t.Errorf("cpu %d and memory %d: %d thousandths are usable, want %d", c.cpu, c.memory, got/perShare, c.want)
		}
	}
}

func TestFillingsAverageOverWhatFits(t *testing.T) {
	table := fillings(map[int64]*takers{400: {1, [maxResources]int64{10}}, 700: {3, [maxResources]int64{60}}}, 1)
	// An empty device gets 700 three times in four, and otherwise 400 twice.
	for free, want := range map[int][2]float64{399: {0, 0}, 699: {400, 10}, 700: {625, 17.5}, 1000: {725, 20}} {
		if got := [2]float64{table[free].used, table[free].needs[0]}; got != want {
			t.Errorf("with %d free, use and need are %v, want %v", free, got, want)
		}
	}
}
