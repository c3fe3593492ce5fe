package core_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// mixed follows the referee's workload of that name: 1,000 apps of varied size and rules, on five sizes of node.
type mixed struct {
	*fleet
	apps       []*model.PodSpec
	popularity *rand.Zipf
	nodes      []*model.NodeSpec
	// These are in millicores.
	capacity, used int64
	running        []*model.Pod
	placed         int
	// now, if not zero, is a clock that runs, so that a review which has spent its effort waits to go on.
	now time.Duration
	// longest is the most that one call of Schedule has taken, by the stopwatch.
	longest   time.Duration
	stopwatch func() time.Duration
	review    core.Review
}

func newMixed(nodes int) *mixed {
	m := &mixed{fleet: emptyFleet(), stopwatch: func() time.Duration { return 0 }}
	m.popularity = rand.NewZipf(m.Rand, 1.1, 10, 999)
	for i := range 1000 {
		m.apps = append(m.apps, m.app(fmt.Sprint("app-", i)))
	}
	for i := range nodes {
		m.nodes = append(m.nodes, m.node(i))
		m.capacity += m.nodes[i].Allocatable[0].Amount
		m.RegisterNode(m.nodes[i])
	}
	return m
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (m *mixed) node(i int) *model.NodeSpec {
	name, size := fmt.Sprint("n", i), oneOf(m.Rand, [2]int64{8, 32}, [2]int64{16, 128}, [2]int64{32, 128}, [2]int64{64, 256}, [2]int64{96, 768})
	node := &model.NodeSpec{
		Name:        name,
		Allocatable: append(andDisk(sized(size[0]*1000, size[1]<<10), size[0]<<32), model.Resource{Name: model.Pods, Amount: 110}),
		Labels: model.NewLabels(map[string]string{
			model.LabelHostname: name, model.LabelZone: fmt.Sprint("zone-", i%3),
			"rack": fmt.Sprint("rack-", i%3, "-", i/120), "disk": oneOf(m.Rand, "ssd", "ssd", "hdd"),
		}),
	}
	switch m.IntN(10) {
	case 0:
		node.Taints = []model.Taint{{Key: "dedicated", Effect: model.NoSchedule}}
	case 1:
		node.Taints = []model.Taint{{Key: "spot", Effect: model.PreferNoSchedule}}
	}
	return node
}

func (m *mixed) app(name string) *model.PodSpec {
	spec := sized(oneOf[int64](m.Rand, 100, 250, 500, 1000, 2000, 4000), 256<<m.IntN(6))
	spec.Labels = model.Labels{{Key: "app", Value: name}}
	own := &model.Selector{Labels: spec.Labels}
	spread := func(key string, skew int32, preferred bool) {
		spec.Spread = append(spec.Spread, model.SpreadConstraint{TopologyKey: key, MaxSkew: skew, Preferred: preferred, Selector: own})
	}
	prefer := func(key string) []model.PreferredPodTerm {
		return []model.PreferredPodTerm{{Weight: 1, Term: model.PodTerm{TopologyKey: key, Selector: own}}}
	}
	switch m.IntN(10) {
	case 0:
		spread(model.LabelZone, 1, false)
	case 1:
		spread(model.LabelZone, 5, true)
		spread(model.LabelHostname, 3, true)
	case 2:
		spread("rack", 2, true)
	case 3:
		spec.PodAntiAffinity.Required = []model.PodTerm{{TopologyKey: model.LabelHostname, Selector: own}}
	case 4:
		spec.PodAntiAffinity.Preferred = prefer(model.LabelHostname)
	case 5:
		spec.PodAffinity.Preferred = prefer(model.LabelZone)
	}
	if m.IntN(4) == 0 {
		spec.NodeSelector = model.Labels{{Key: "disk", Value: "ssd"}}
	}
	if m.IntN(5) == 0 {
		spec.Tolerations = model.Tolerations{{Key: "dedicated", AnyValue: true}}
	}
	return &spec
}

// Why a pod fits nowhere.
const (
	tooLarge = iota
	noSuchPool
	noGPUs
	noPartner
	tooLargeForNow
	reasons
)

// misfit returns a pod that is like no other, and fits nowhere.
func (m *mixed) misfit(i, reason int) *model.PodSpec {
	spec := sized(100+m.Int64N(2000), 128+m.Int64N(4096))
	spec.Labels, spec.Priority = model.Labels{{Key: "job", Value: fmt.Sprint(i)}}, m.Int32N(3)
	switch reason {
	case tooLarge:
		spec.Requests[m.IntN(2)].Amount *= 10_000
	case tooLargeForNow:
		spec.Requests[0].Amount, spec.Priority = 80_000+m.Int64N(16_000), 0
	case noSuchPool:
		spec.NodeSelector = model.Labels{{Key: "pool", Value: fmt.Sprint(m.IntN(1000))}}
	case noGPUs:
		spec.Devices = []model.DeviceRequest{{Kind: model.GPU, Count: 1 << m.IntN(4), Share: model.WholeDevice}}
	case noPartner:
		partner := &model.Selector{Labels: model.Labels{{Key: "app", Value: fmt.Sprint("absent-", m.IntN(1000))}}}
		spec.PodAffinity.Required = []model.PodTerm{{TopologyKey: model.LabelZone, Selector: partner}}
	}
	return &spec
}

// unlike returns a pod that is like no other, and would mostly fit in the room that another such leaves.
func (m *mixed) unlike() model.PodSpec { return sized(2000+m.Int64N(6000), 4096+m.Int64N(16384)) }

// place submits some pods, and decides all that can be. Victims stop at once.
func (m *mixed) place(pods int) {
	for range pods {
		m.submitShared(m.apps[m.popularity.Uint64()])
	}
	for evicted := true; evicted; {
		for more := true; more; m.tick(1) {
			began := m.stopwatch()
			more = m.Schedule(1024)
			m.longest = max(m.longest, m.stopwatch()-began)
		}
		evicted = m.commit()
	}
}

func (m *mixed) tick(by time.Duration) {
	if m.now != 0 {
		m.now += by
		m.Advance(model.Time(m.now))
	}
}

func (m *mixed) commit() (evicted bool) {
	changes := m.Commit()
	if changes == nil {
		return false
	}
	m.review = changes.Head.Review
	for _, change := range changes.Pods {
		switch pod := change.After; {
		case change.Removal != 0:
		case pod.State == model.Evicting:
			m.Release(core.PodRef{Key: pod.Key})
			evicted = true
		case pod.State == model.Running && (change.Before == nil || change.Before.State == model.Pending):
			m.running, m.used, m.placed = append(m.running, pod), m.used+pod.Spec.Requests[0].Amount, m.placed+1
		}
	}
	return evicted
}

func (m *mixed) isFull() bool { return m.used >= m.capacity*9/10 }

func (m *mixed) releaseOne() {
	at, last := m.IntN(len(m.running)), len(m.running)-1
	pod := m.running[at]
	m.Release(core.PodRef{Key: pod.Key})
	m.running[at], m.running, m.used = m.running[last], m.running[:last], m.used-pod.Spec.Requests[0].Amount
}

// changeNode has a node report another label, or cordons one and frees the one before it.
func (m *mixed) changeNode(turn int) {
	if turn%2 == 0 {
		node := *m.nodes[m.IntN(len(m.nodes))]
		node.Labels = node.Labels.With(model.Label{Key: "kernel", Value: fmt.Sprint(turn)})
		m.RegisterNode(&node)
		return
	}
	m.UpdateNode(core.NodeUpdate{NodeRef: core.NodeRef{Name: m.nodes[turn/2%len(m.nodes)].Name}, Cordoned: new(false)})
	m.UpdateNode(core.NodeUpdate{NodeRef: core.NodeRef{Name: m.nodes[(turn/2+1)%len(m.nodes)].Name}, Cordoned: new(true)})
}

// BenchmarkChurn compares filling an empty cluster with keeping one 90% full, by cpu. There, each revision releases
// about 100 pods at random, places as many and changes a node or two. The clock runs, and most of the pods that fit nowhere
// have waited long enough for reviews to try to set room aside. Each b.N is a revision.
func BenchmarkChurn(b *testing.B) {
	const batch = 100
	b.Run("filling", func(b *testing.B) {
		placed, m := 0, newMixed(benchNodes)
		for b.Loop() {
			if m.placed >= 10*benchNodes {
				b.StopTimer()
				m = newMixed(benchNodes)
				b.StartTimer()
			}
			placed -= m.placed
			m.place(batch)
			placed += m.placed
		}
		b.ReportMetric(float64(placed)/b.Elapsed().Seconds(), "pods/s")
	})
	for _, misfits := range []int{0, 100_000} {
		b.Run(fmt.Sprint("full/waiting=", misfits), func(b *testing.B) {
			m := newMixed(benchNodes)
			for !m.isFull() {
				m.place(batch)
			}
			for i := range misfits {
				reason := reasons * i / misfits
				if reason == tooLargeForNow { // in time room would be set aside for these, and they would not wait
					m.Advance(model.Time(2 * time.Hour))
				}
				m.submitShared(m.misfit(i, reason))
			}
			m.place(1)
			before, turn := m.placed, 0
			for b.Loop() {
				m.Advance(model.Time(2*time.Hour + b.Elapsed()))
				for m.isFull() {
					m.releaseOne()
				}
				m.changeNode(turn)
				m.place(batch)
				turn++
			}
			b.ReportMetric(float64(m.placed-before)/b.Elapsed().Seconds(), "pods/s")
			b.ReportMetric(float64(m.Counts().Pending), "waiting")
		})
	}
}

// BenchmarkBacklog keeps a cluster full from 100,000 waiting pods, of which no two are alike and most would fit
// in the room that one pod leaves. Each b.N is a revision that releases some pods, and submits as many.
func BenchmarkBacklog(b *testing.B) {
	for _, shape := range []struct {
		name  string
		batch int
		vary  func(*mixed, *model.PodSpec)
	}{
		{"sizes", 100, nil},
		{"sizes", 1, nil},
		{"disks", 1, func(m *mixed, spec *model.PodSpec) { spec.Requests = andDisk(*spec, 1+m.Int64N(20<<30)) }},
		{"volumes", 1, func(m *mixed, spec *model.PodSpec) { spec.Volumes = []model.Volume{diskNamed(m.made)} }},
		{"opposed", 1, func(_ *mixed, spec *model.PodSpec) {
			spec.Requests[1].Amount = (28_000 - 3*spec.Requests[0].Amount) << 20
		}},
		{"priorities", 1, func(m *mixed, spec *model.PodSpec) { spec.Priority, spec.NeverPreempts = m.Int32(), true }},
		{"deadlines", 1, func(m *mixed, spec *model.PodSpec) { spec.Priority = -int32(m.made) }},
	} {
		b.Run(fmt.Sprint(shape.name, "/batch=", shape.batch), func(b *testing.B) {
			m := newMixed(benchNodes)
			submit := func(pods int) {
				for range pods {
					spec := m.unlike()
					if shape.vary != nil {
						shape.vary(m, &spec)
					}
					m.submit(spec)
				}
				m.place(0)
			}
			for m.Counts().Pending < 100_000 {
				submit(10_000)
			}
			before := m.placed
			for b.Loop() {
				for range shape.batch {
					m.releaseOne()
				}
				submit(shape.batch)
			}
			b.ReportMetric(float64(m.placed-before)/b.Elapsed().Seconds(), "pods/s")
		})
	}
}
