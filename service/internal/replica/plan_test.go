package replica

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

// However the replicas' steps interleave, they must come to rest at even shares, by few moves.
func TestPlansComeToRestAtEvenShares(t *testing.T) {
	for seed := range uint64(300) {
		dice := rand.New(rand.NewPCG(seed, 0))
		members, offices := map[memberID]member{1: {}}, map[string]office{}
		for id := range dice.IntN(6) {
			members[memberID(id+2)] = member{Leaving: dice.IntN(4) == 0}
		}
		for i := range dice.IntN(30) {
			offices[fmt.Sprint(i)] = office{log: "log", leader: memberID(dice.IntN(len(members) + 1))}
		}

		moves := map[string]int{}
		for {
			plan := makePlan(members, offices)
			due := slices.DeleteFunc(slices.Sorted(maps.Keys(offices)), func(name string) bool { return plan[name] == offices[name].leader })
			if len(due) == 0 {
				break
			}
			optional := slices.DeleteFunc(slices.Clone(due), func(name string) bool {
				leader := offices[name].leader
				return leader == 0 || members[leader].Leaving
			})
			if len(optional) > 1 {
				t.Fatalf("seed %d: clusters %v are rebalanced at once", seed, optional)
			}
			name := due[dice.IntN(len(due))]
			o := offices[name]
			if o.leader != 0 && o.heir == 0 {
				o.heir = plan[name]
			} else if o.heir != 0 && o.heir != plan[name] {
				t.Fatalf("seed %d: cluster %s was taken from its heir", seed, name)
			} else if o.leader, o.heir, moves[name] = plan[name], 0, moves[name]+1; moves[name] > 2 {
				t.Fatalf("seed %d: cluster %s keeps moving", seed, name)
			}
			offices[name] = o
		}

		shares := map[memberID]int{}
		for _, o := range offices {
			shares[o.leader]++
		}
		for id, m := range members {
			if m.Leaving && shares[id] > 0 || !m.Leaving && shares[id] < slices.Max(append(slices.Collect(maps.Values(shares)), 0))-1 {
				t.Fatalf("seed %d: members %v have the shares %v", seed, members, shares)
			}
		}
	}
}
