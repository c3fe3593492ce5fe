package plan_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/plan"
)

// marketRules are constraints for the pods labelled app=%[1]s.
var marketRules = []string{
	``, ``, ``,
	`,"priority":5`,
	`,"exclusive":true`,
	`,"ports":[{"port":80}]`,
	`,"gates":["later"]`,
	`,"namespace":"capped"`,
	`,"queue":"limited"`,
	`,"devices":[{"count":1}]`,
	`,"devices":[{"share_milli":400}]`,
	`,"node_selector":{"topology.kubernetes.io/zone":"b"}`,
	`,"spread":[{"topology_key":"topology.kubernetes.io/zone","max_skew":1,"selector":{"match_labels":{"app":"%[1]s"}}}]`,
	`,"pod_anti_affinity":{"required":[{"topology_key":"kubernetes.io/hostname","selector":{"match_labels":{"app":"%[1]s"}}}]}`,
	`,"pod_affinity":{"required":[{"topology_key":"topology.kubernetes.io/zone","selector":{"match_labels":{"app":"app0"}}}]}`,
	`,"group":{"name":"%[1]s","min_size":3}`,
	`,"group":{"name":"%[1]s","min_size":4,"max_size":6,"required_topology":"topology.kubernetes.io/zone"}`,
	`,"group":{"name":"%[1]s","min_size":2,"preferred_topology":["kubernetes.io/hostname"]}`,
}

func randomMarket(t testing.TB, dice *rand.Rand) *market {
	m := newMarket(t, []string{model.ProfileSpread, model.ProfilePack, "pack-gpu"}[dice.IntN(3)])
	m.limit(10 + dice.IntN(10))
	machine := func(name, more string) *pb.NodeSpec {
		cpu := 4 << dice.IntN(3)
		if dice.IntN(3) == 0 {
			more += `,"devices":[{"id":"0"},{"id":"1"}]`
		}
		return m.nodeSpec(name, cpu, cpu<<dice.IntN(3), more)
	}
	zones := []string{"a", "b", "c"}
	for i := range dice.IntN(8) {
		m.register(machine(fmt.Sprint("old-", i), fmt.Sprintf(`"labels":{%q:%q}`, model.LabelZone, zones[dice.IntN(3)])))
	}
	for i := range 1 + dice.IntN(3) {
		kind := m.sell(machine(fmt.Sprint("type-", i), `"os":"linux"`), float64(1+dice.IntN(9)), zones[dice.IntN(3):]...)
		if dice.IntN(3) == 0 {
			kind.MaxCount = new(dice.Int32N(6))
		}
		if dice.IntN(4) == 0 {
			m.request.Coming = append(m.request.Coming, &pb.ComingNode{Name: fmt.Sprint("old-", 5+i), Type: kind.Template.Name, Location: "c"})
		}
	}
	if dice.IntN(2) == 0 {
		m.request.Daemons = []*pb.PodSpec{m.podSpec("agent", 1, 1, ``)}
	}
	for i := range 1 + dice.IntN(7) {
		name := fmt.Sprint("app", i)
		m.submit(1+dice.IntN(8), m.podSpec(name, 1+dice.IntN(5), 1+dice.IntN(9), fmt.Sprintf(`"labels":{"app":"%[1]s"}`+marketRules[dice.IntN(len(marketRules))], name)))
		if dice.IntN(3) == 0 {
			m.settle()
		}
	}
	return m
}

func TestRegisteringThePurchasesPlacesThePodsTheyWereFor(t *testing.T) {
	causes := map[pb.UnmetCause]int{}
	for seed := range uint64(150) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := randomMarket(t, rand.New(rand.NewPCG(seed, 0)))
			reply := m.ask()
			for _, kind := range m.request.NodeTypes {
				var count int32
				for _, purchase := range reply.Purchases {
					if purchase.Type == kind.Template.Name {
						count += purchase.Count
					}
				}
				if kind.MaxCount != nil && count > *kind.MaxCount {
					t.Fatalf("%d of %v", count, kind)
				}
			}
			for _, shape := range reply.Unmet {
				if causes[shape.Cause]++; shape.Reason == "" || shape.Cause == 0 {
					t.Fatalf("no reason: %v", shape)
				}
			}
			m.buy(reply)
		})
	}
	t.Log(causes)
}

func TestTheEmptiableNodesCanAllBeDrainedOnceTheIdleAreGone(t *testing.T) {
	emptied := 0
	for seed := range uint64(150) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			dice := rand.New(rand.NewPCG(seed, 1))
			m := randomMarket(t, dice)
			m.buy(m.ask())
			m.request = &pb.GetDemandRequest{}
			for _, state := range []model.State{model.Pending, model.Evicting, model.Running} {
				for _, pod := range m.PodsInState(state) {
					if state != model.Running || dice.IntN(2) == 0 {
						m.must(m.Release(core.PodRef{Key: pod.Key}).Err)
					}
				}
			}
			reply := m.ask()
			for _, idle := range reply.Idle {
				m.must(m.RetireNode(core.NodeRemoval{NodeRef: core.NodeRef{Name: idle.Node.Name}, IfEmpty: true}).Err)
			}
			for _, n := range reply.Emptiable {
				m.must(m.Drain(core.NodeRef{Name: n.Node.Name}, false).Err)
			}
			m.settle()
			for _, n := range reply.Emptiable {
				emptied++
				for _, pod := range m.PodsPlacedOn(n.Node.Name) {
					if pod.State != model.Evicting && !pod.Spec.BelongsToNode() {
						t.Fatalf("%s stays on %s, after: %v", pod.Key, pod.Node, reply)
					}
				}
			}
		})
	}
	if emptied < 50 {
		t.Errorf("only %d nodes were emptied", emptied)
	}
}

type cpuAndMemory [2]int

// cheapestPacking tries every way of sharing pods out among nodes.
func cheapestPacking(pods, types []cpuAndMemory, prices []float64) float64 {
	alone, best := make([]float64, 1<<len(pods)), make([]float64, 1<<len(pods))
	for set := 1; set < len(best); set++ {
		var sum cpuAndMemory
		for i, pod := range pods {
			sum[0], sum[1] = sum[0]+pod[0]*(set>>i&1), sum[1]+pod[1]*(set>>i&1)
		}
		alone[set], best[set] = math.Inf(1), math.Inf(1)
		for i, size := range types {
			if sum[0] <= size[0] && sum[1] <= size[1] {
				alone[set] = min(alone[set], prices[i])
			}
		}
		for part := set; part > 0; part = (part - 1) & set {
			best[set] = min(best[set], alone[part]+best[set^part])
		}
	}
	return best[len(best)-1]
}

// A smallCase is few enough pods and types to try every basket of nodes.
type smallCase struct {
	profile     string
	pods, types []cpuAndMemory
	prices      []float64
}

func randomSmallCase(dice *rand.Rand, profile string) smallCase {
	c := smallCase{profile: profile, types: []cpuAndMemory{{16, 32}}}
	for range 2 + dice.IntN(3) {
		cpu := 2 << dice.IntN(4)
		c.types = append(c.types, cpuAndMemory{cpu, cpu << (1 + dice.IntN(3))})
	}
	for _, size := range c.types {
		c.prices = append(c.prices, float64(4*size[0]+size[1])*(0.8+0.4*dice.Float64()))
	}
	for range 4 + dice.IntN(7) {
		c.pods = append(c.pods, cpuAndMemory{1 + dice.IntN(8), 1 + dice.IntN(24)})
	}
	return c
}

func (size cpuAndMemory) resources() model.Resources {
	return model.Resources{{Name: model.CPU, Amount: int64(size[0]) * 1000}, {Name: model.Memory, Amount: int64(size[1]) << 30}}
}

// placesAll asks the real scheduler.
func (c smallCase) placesAll(t testing.TB, nodes []cpuAndMemory) bool {
	m := newMarket(t, c.profile)
	for i, size := range nodes {
		m.must(m.RegisterNode(&model.NodeSpec{Name: fmt.Sprint(i), Allocatable: size.resources()}).Err)
	}
	for i, size := range c.pods {
		m.must(m.Submit(&model.Pod{Key: model.Key{Namespace: model.DefaultNamespace, Name: fmt.Sprint(i)}, Spec: &model.PodSpec{Requests: size.resources()}}).Err)
	}
	for m.Schedule(1024) {
	}
	return m.Counts().Pending == 0
}

// cheapestBasket tries every set of nodes whose cost is between two bounds, and returns the upper if none will do.
func (c smallCase) cheapestBasket(t testing.TB, least, best float64) float64 {
	var grow func(nodes []cpuAndMemory, from int, cost float64)
	grow = func(nodes []cpuAndMemory, from int, cost float64) {
		if cost >= best-1e-9 || len(nodes) > len(c.pods) {
			return
		}
		if cost > least-1e-9 && c.placesAll(t, nodes) {
			best = cost
		}
		for i := from; i < len(c.types); i++ {
			grow(append(nodes, c.types[i]), i, cost+c.prices[i])
		}
	}
	grow(nil, 0, 0)
	return best
}

// The optimum is the cheapest set of nodes on which the scheduler places every pod. A perfect packer, who
// may also choose each pod's node, bounds it from below.
func TestPurchasesCostAtMostATenthMoreThanTheOptimum(t *testing.T) {
	const cases = 100
	for _, profile := range []string{model.ProfileSpread, model.ProfilePack} {
		var mean, worst, overPacker float64
		for seed := range uint64(cases) {
			c, m := randomSmallCase(rand.New(rand.NewPCG(seed, 2)), profile), newMarket(t, profile)
			for i, size := range c.types {
				m.sell(m.nodeSpec(fmt.Sprint("type-", i), size[0], size[1], ``), c.prices[i])
			}
			for i, size := range c.pods {
				m.submit(1, m.podSpec(fmt.Sprint("pod", i), size[0], size[1], ``))
			}
			reply, packed := m.ask(), cheapestPacking(c.pods, c.types, c.prices)
			if m.buy(reply); len(reply.Unmet) > 0 || reply.Cost < packed-1e-9 {
				t.Fatalf("%s, seed %d: %v", profile, seed, reply)
			}
			excess := 100 * (reply.Cost/c.cheapestBasket(t, packed, reply.Cost) - 1)
			mean, worst, overPacker = mean+excess/cases, max(worst, excess), overPacker+100*(reply.Cost/packed-1)/cases
		}
		t.Logf("%s: %.1f%% above the optimum on average, %.1f%% at worst, and %.1f%% above a perfect packer", profile, mean, worst, overPacker)
		if mean > 10 {
			t.Errorf("%s: that is more than 10%%", profile)
		}
	}
}

// crowdedMarket has 5,000 full nodes, 36 types in three zones, and 100,000 pods that wait.
func crowdedMarket(b *testing.B, profile string, apps int, rules []string) *market {
	m, dice, zones := newMarket(b, profile), rand.New(rand.NewPCG(1, 3)), []string{"a", "b", "c"}
	for i := range 5000 {
		name := fmt.Sprint("old-", i)
		m.register(m.nodeSpec(name, 30, 120, fmt.Sprintf(`"labels":{%q:%q}`, model.LabelZone, zones[i%3])))
		m.submit(10, m.podSpec(name, 3, 4, fmt.Sprintf(`"running":{"node":%q}`, name)))
	}
	for i := range 36 {
		cpu := 4 << (i % 6)
		memory := cpu << (1 + i/6%3)
		m.sell(m.nodeSpec(fmt.Sprint("type-", i), cpu, memory, ``), float64(4*cpu+memory)*(0.9+0.2*dice.Float64()), zones...)
	}
	m.request.Daemons = []*pb.PodSpec{m.podSpec("agent", 1, 1, ``)}
	for i := range apps {
		name := fmt.Sprint("app", i)
		m.submit(100_000/apps, m.podSpec(name, 1+dice.IntN(8), 1+dice.IntN(24), fmt.Sprintf(`"labels":{"app":"%[1]s"}`+rules[i%len(rules)], name)))
	}
	m.settle()
	return m
}

func BenchmarkDemand(b *testing.B) {
	mixed := []string{``, ``, ``, marketRules[12], marketRules[13], `,"group":{"name":"%[1]s","min_size":50,"required_topology":"topology.kubernetes.io/zone"}`}
	for _, c := range []struct {
		name, profile string
		apps          int
		rules         []string
	}{
		{"spread", model.ProfileSpread, 200, []string{``}},
		{"pack", model.ProfilePack, 200, []string{``}},
		{"constrained", model.ProfileSpread, 2000, mixed},
	} {
		b.Run(c.name, func(b *testing.B) {
			m := crowdedMarket(b, c.profile, c.apps, c.rules)
			for b.Loop() {
				reply, err := plan.GetDemand(context.Background(), m.restored(), m.request)
				if err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(float64(reply.PlacedPods), "placed")
				b.ReportMetric(reply.Cost, "cost")
			}
		})
	}
}
