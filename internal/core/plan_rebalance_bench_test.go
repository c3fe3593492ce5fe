package core_test

import (
	"fmt"
	"testing"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// BenchmarkRebalance times the copy and a plan of up to 1,000 moves, on 5,000 nodes with 150,000 pods of
// 1,500 workloads. Each has a budget and spread constraints, and was adopted where chance put it.
func BenchmarkRebalance(b *testing.B) {
	f, store := newFleet(), newLedger()
	for app := range 1500 {
		spec := sized(250<<f.IntN(3), 512<<f.IntN(4))
		spec.Labels = model.Labels{{Key: "app", Value: fmt.Sprint("app-", app)}}
		own := &model.Selector{Labels: spec.Labels}
		spec.Spread = []model.SpreadConstraint{
			{TopologyKey: model.LabelZone, MaxSkew: 2, Selector: own, Preferred: app%4 > 0},
			{TopologyKey: model.LabelHostname, MaxSkew: 1, Selector: own, Preferred: true},
		}
		f.SetBudget(&model.Budget{Key: model.Key{Namespace: "default", Name: spec.Labels[0].Value}, Selector: own, Limit: 95})
		for replica := range 100 {
			f.Submit(&model.Pod{
				Key: model.Key{Namespace: "default", Name: fmt.Sprint("p", app, "-", replica)}, Spec: &spec,
				Status: model.Status{State: model.Running, Node: fmt.Sprint("n", f.IntN(benchNodes))},
			})
		}
	}
	store.apply(b, f.Commit())
	snapshot, all := store.snapshot(), f.NodesWhere(func(model.Labels) bool { return true })
	for _, c := range []struct {
		goal string
		plan func(*core.Scheduler) (*model.Rebalance, *core.Error)
	}{
		{"empty", func(s *core.Scheduler) (*model.Rebalance, *core.Error) {
			return s.PlanEmptying(all[:50], false, 1000, neverCancelled)
		}},
		{"consolidate", func(s *core.Scheduler) (*model.Rebalance, *core.Error) {
			return s.PlanEmptying(all, true, 1000, neverCancelled)
		}},
		{"spread", func(s *core.Scheduler) (*model.Rebalance, *core.Error) {
			return s.PlanSpreading(func(string, model.Labels) bool { return true }, 1000, neverCancelled), nil
		}},
		{"room", func(s *core.Scheduler) (*model.Rebalance, *core.Error) {
			return s.PlanRoomForNew(&model.Pod{Key: model.Key{Namespace: "default", Name: "big"}, Spec: new(sized(47_000, 1024))}, 1000, neverCancelled)
		}},
	} {
		b.Run(c.goal, func(b *testing.B) {
			for b.Loop() {
				s, err := core.Restore(snapshot)
				if err != nil {
					b.Fatal(err)
				}
				plan, refusal := c.plan(s)
				if refusal != nil || len(plan.Moves) == 0 {
					b.Fatalf("no moves: %v, %+v", refusal, plan)
				}
				b.ReportMetric(float64(len(plan.Moves)), "moves")
			}
		})
	}
}
