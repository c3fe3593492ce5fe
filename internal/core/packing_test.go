package core_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// gpuJob returns a pod that asks for a share of a GPU, or for some whole ones.
func gpuJob(r *rand.Rand) model.PodSpec {
	spec := sized(500<<r.IntN(4), 1024<<r.IntN(4))
	request := model.DeviceRequest{Kind: model.GPU, Count: 1, Share: min(100+100*r.Int32N(14), model.WholeDevice)}
	if request.Share == model.WholeDevice && r.IntN(5) == 0 {
		request.Count = 2 << r.IntN(3)
	}
	spec.Devices, spec.Profile = []model.DeviceRequest{request}, model.ProfilePackGPU
	return spec
}

// TestPackingOutgrowsItsSample covers what TestChurn is too small for: more pods than the sample holds, and
// more node selectors than it tells apart.
func TestPackingOutgrowsItsSample(t *testing.T) {
	const nodes, seed = 100, 1
	h := &history{T: t, dice: dice{Rand: rand.New(rand.NewPCG(seed, 0))}, ledger: newLedger(), main: core.New(), other: core.New()}
	rack := func(i int) model.Labels { return model.Labels{{Key: "rack", Value: fmt.Sprint(i)}} }
	for i := range nodes {
		node := &model.NodeSpec{Name: fmt.Sprint("n", i), Labels: rack(i), Allocatable: sized(8000<<(i%3), 65536).Requests}
		for gpu := range 2 << (i % 4) {
			node.Devices = append(node.Devices, model.Device{ID: fmt.Sprint("gpu-", gpu), Kind: model.GPU})
		}
		h.both(func(s *core.Scheduler) any { return s.RegisterNode(node) })
	}
	key := func(i int) model.Key { return model.Key{Namespace: "default", Name: fmt.Sprint("p", i)} }
	submitted := 0
	for round := range 20 {
		for range 150 {
			spec := gpuJob(h.Rand)
			if h.chance(40) {
				spec.NodeSelector = rack(h.IntN(nodes))
			}
			h.both(func(s *core.Scheduler) any { return s.Submit(&model.Pod{Key: key(submitted), Spec: new(spec)}) })
			submitted++
		}
		// The last rounds shrink the workload, so that the sample takes in levels that it had dropped.
		for range 20 + 1000*(round/17) {
			ref := core.PodRef{Key: key(h.IntN(submitted))}
			h.both(func(s *core.Scheduler) any { return s.Release(ref) })
		}
		h.commit()
		var err error
		if h.other, err = core.Restore(h.ledger.snapshot()); err != nil {
			t.Fatal(err)
		}
		for range 10 {
			if !h.decide() {
				t.Fatalf("seed %d: nothing was placed in round %d", seed, round)
			}
		}
	}
}

// BenchmarkPackGPU times submitting and placing a pod on 5,000 nodes that are two thirds full, and
// releasing an older one.
func BenchmarkPackGPU(b *testing.B) {
	f := newFleet()
	var ring [6 * benchNodes]model.Key
	for i := range ring {
		ring[i] = f.submit(gpuJob(f.Rand)).Key
	}
	f.Schedule(len(ring))
	for i := 0; b.Loop(); i++ {
		oldest := &ring[i%len(ring)]
		f.Release(core.PodRef{Key: *oldest})
		*oldest = f.submit(gpuJob(f.Rand)).Key
		if f.Schedule(1); i%256 == 0 {
			f.Commit()
		}
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "pods/s")
}
