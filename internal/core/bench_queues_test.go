package core_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// BenchmarkGroup times placing 1,024 members that prefer one rack, on 5,000 nodes in racks of 40.
// Submitting and releasing them is not timed.
func BenchmarkGroup(b *testing.B) {
	const members, rackSize = 1024, 40
	withGPU := sized(2000, 4096)
	withGPU.Devices = []model.DeviceRequest{{Kind: model.GPU, Count: 1, Share: model.WholeDevice}}
	for _, c := range []struct {
		name  string
		spec  model.PodSpec
		racks int
	}{
		{"one-rack", sized(1000, 2048), 1},
		{"several-racks", withGPU, 4},
	} {
		b.Run(c.name, func(b *testing.B) {
			f, rackOf := newFleet(), map[string]string{}
			for i := range benchNodes {
				name := fmt.Sprint("n", i)
				rackOf[name] = fmt.Sprint("rack-", i/rackSize)
				f.UpdateNode(core.NodeUpdate{NodeRef: core.NodeRef{Name: name}, SetLabels: model.Labels{{Key: "rack", Value: rackOf[name]}}})
			}
			c.spec.Group = &model.GroupSpec{Name: "job", MinSize: members, PreferredTopology: []string{"rack"}}
			for b.Loop() {
				b.StopTimer()
				for range members {
					f.submit(c.spec)
				}
				f.Commit()
				b.StartTimer()
				f.Schedule(members)
				placed, racks := f.Commit().Pods, map[string]bool{}
				b.StopTimer()
				for _, change := range placed {
					racks[rackOf[change.After.Node]] = true
					f.Release(core.PodRef{Key: change.After.Key})
				}
				if len(placed) != members || len(racks) != c.racks {
					b.Fatalf("%d members were placed, in %d racks", len(placed), len(racks))
				}
				f.Schedule(0)
				b.StartTimer()
			}
		})
	}
}

// BenchmarkReclaim times the whole of it, on 5,000 nodes that another queue has filled: pods arrive, their
// victims are chosen and asked to stop, those are released, and the pods are placed. Run it with
// -benchtime=20x, so that the cluster does not run out of victims.
func BenchmarkReclaim(b *testing.B) {
	for _, batch := range []int{1, 1000} {
		b.Run(fmt.Sprint(batch, "-at-a-time"), func(b *testing.B) {
			f, claim := newFleet(), sized(3000, 4096)
			f.fill(func() model.PodSpec { return sized(1000, 2048) })
			claim.Queue = "owner"
			if _, err := f.SetQueues([]*model.Queue{{Name: claim.Queue, Weight: 1, Guarantee: model.Resources{{Name: model.CPU, Amount: 1 << 40}}}}); err != nil {
				b.Fatal(err)
			}
			f.Advance(model.Time(24 * time.Hour))
			for b.Loop() {
				for range batch {
					f.submit(claim)
				}
				for f.Counts().Pending > 0 {
					f.Schedule(batch)
					changes := f.Commit()
					if changes == nil {
						b.Fatalf("%d pods were not placed", f.Counts().Pending)
					}
					for _, change := range changes.Pods {
						if change.After.State == model.Evicting {
							f.Release(core.PodRef{Key: change.After.Key})
						}
					}
				}
			}
			b.ReportMetric(float64(b.N*batch)/b.Elapsed().Seconds(), "pods/s")
		})
	}
}
