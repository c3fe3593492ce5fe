package core_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

const benchNodes = 5000

// fleet is a cluster of nodes of five sizes, in three zones, with eight GPUs each.
type fleet struct {
	*core.Scheduler
	*rand.Rand
	made int
}

func emptyFleet() *fleet {
	f := &fleet{Scheduler: core.New(), Rand: rand.New(rand.NewPCG(1, 2))}
	f.Advance(model.Time(time.Hour))
	if err := f.UpdateSettings(core.SettingsUpdate{AutoConfirm: new(true)}); err != nil {
		panic(err)
	}
	return f
}

func newFleet() *fleet {
	f := emptyFleet()
	for i := range benchNodes {
		cores := int64(16 + 8*(i%5))
		node := &model.NodeSpec{
			Name: fmt.Sprint("n", i), Labels: model.Labels{{Key: model.LabelZone, Value: fmt.Sprint("zone-", i%3)}},
			Allocatable: model.Resources{{Name: model.CPU, Amount: cores * 1000}, {Name: model.Memory, Amount: cores << 32}},
		}
		for gpu := range 8 {
			node.Devices = append(node.Devices, model.Device{ID: fmt.Sprint("gpu-", gpu), Kind: model.GPU})
		}
		f.RegisterNode(node)
	}
	return f
}

func (f *fleet) submit(spec model.PodSpec) *model.Pod { return f.submitShared(&spec) }

func (f *fleet) submitShared(spec *model.PodSpec) *model.Pod {
	f.made++
	return f.Submit(&model.Pod{Key: model.Key{Namespace: "default", Name: fmt.Sprint("p", f.made)}, Spec: spec}).Object
}

func sized(milliCPU, mebibytes int64) model.PodSpec {
	return model.PodSpec{Requests: model.Resources{{Name: model.CPU, Amount: milliCPU}, {Name: model.Memory, Amount: mebibytes << 20}}}
}

func andDisk(plain model.PodSpec, bytes int64) model.Resources {
	return slices.Insert(plain.Requests, 1, model.Resource{Name: model.EphemeralStorage, Amount: bytes})
}

func diskNamed(id int) model.Volume {
	return model.Volume{VolumeKey: model.VolumeKey{Driver: "disk", ID: fmt.Sprint(id)}}
}

// fill places pods of three priorities, started at different times, until a thousand are left waiting.
func (f *fleet) fill(spec func() model.PodSpec) {
	for now := time.Hour; f.Counts().Pending < 1000; now += time.Second {
		f.Advance(model.Time(now))
		for range 100 {
			filler := spec()
			filler.Priority, filler.NeverPreempts = f.Int32N(3), true
			filler.Labels = model.Labels{{Key: "app", Value: fmt.Sprint("app-", f.IntN(100))}}
			f.submit(filler)
		}
		f.Schedule(100)
	}
	for _, change := range f.Commit().Pods {
		if change.After.State == model.Pending {
			f.Release(core.PodRef{Key: change.After.Key})
		}
	}
	f.Commit()
}

// BenchmarkPreemption times the whole of it, on 5,000 full nodes: a pod arrives, its victims are chosen
// and asked to stop, they are released, and it is placed. Run it with -benchtime=5000x, so that the
// cluster does not run out of victims.
func BenchmarkPreemption(b *testing.B) {
	gpus := func(count int32) model.PodSpec {
		spec := sized(1000, 1024)
		spec.Devices = []model.DeviceRequest{{Kind: model.GPU, Count: count, Share: model.WholeDevice}}
		return spec
	}
	variedFiller := func(f *fleet) model.PodSpec { return sized(500<<f.IntN(4), 1024<<f.IntN(4)) }
	variedUrgent := func(f *fleet) model.PodSpec { return sized(2000+f.Int64N(4000), 2048+f.Int64N(8192)) }
	for _, c := range []struct {
		name           string
		filler, urgent func(*fleet) model.PodSpec
		budgets        int
	}{
		{"uniform", func(*fleet) model.PodSpec { return sized(1000, 2048) }, func(*fleet) model.PodSpec { return sized(3000, 4096) }, 0},
		{"varied", variedFiller, variedUrgent, 0},
		{"budgets", variedFiller, variedUrgent, 100},
		{"gpus", func(f *fleet) model.PodSpec { return gpus(1 + f.Int32N(2)) }, func(f *fleet) model.PodSpec { return gpus(2 + f.Int32N(3)) }, 0},
	} {
		b.Run(c.name, func(b *testing.B) {
			f := newFleet()
			f.fill(func() model.PodSpec { return c.filler(f) })
			for i := range c.budgets {
				app := model.Labels{{Key: "app", Value: fmt.Sprint("app-", i)}}
				f.SetBudget(&model.Budget{Key: model.Key{Namespace: "default", Name: app[0].Value}, Selector: &model.Selector{Labels: app}, Limit: 500})
			}
			preemptors, victims := 0, 0
			for b.Loop() {
				// A pod that fits in what earlier ones left over has preempted nothing, and is not counted.
				for before := victims; victims == before; {
					spec := c.urgent(f)
					spec.Priority = 100
					victims += f.placeUrgently(b, spec)
				}
				preemptors++
			}
			b.ReportMetric(float64(preemptors)/b.Elapsed().Seconds(), "pods/s")
			b.ReportMetric(float64(victims)/float64(preemptors), "victims/pod")
		})
	}
}

func (f *fleet) placeUrgently(b *testing.B, spec model.PodSpec) (victims int) {
	key := f.submit(spec).Key
	f.Schedule(1)
	for _, change := range f.Commit().Pods {
		if change.After.State == model.Evicting {
			f.Release(core.PodRef{Key: change.After.Key})
			victims++
		}
	}
	f.Schedule(1)
	if f.Commit(); f.Pod(key).State != model.Running {
		b.Fatalf("%s was not placed: %s", key, f.WhyPending(key).Reason)
	}
	return victims
}

// BenchmarkPlacement times submitting and placing a pod on 5,000 nodes, and releasing an older one.
func BenchmarkPlacement(b *testing.B) {
	for _, c := range []struct {
		name string
		spec func(*fleet) model.PodSpec
	}{
		{"twins", func(*fleet) model.PodSpec { return sized(1000, 2048) }},
		{"unique", func(f *fleet) model.PodSpec { return sized(100+f.Int64N(2000), 128+f.Int64N(8192)) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			f := newFleet()
			var ring [10 * benchNodes]model.Key
			for i := 0; b.Loop(); i++ {
				oldest := &ring[i%len(ring)]
				f.Release(core.PodRef{Key: *oldest})
				*oldest = f.submit(c.spec(f)).Key
				if f.Schedule(1); i%256 == 0 {
					f.Commit()
				}
			}
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "pods/s")
		})
	}
}
