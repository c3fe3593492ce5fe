package replica

import (
	"cmp"
	"maps"
	"slices"
)

// makePlan says who should lead each cluster. A cluster stays where it is or is already going,
// unless that member has left or is leaving; it then goes to whoever has the fewest. While nothing
// else is moving, one cluster may move to even the counts out.
func makePlan(members map[memberID]member, offices map[string]office) map[string]memberID {
	var staying []memberID
	load := map[memberID]int{}
	for _, id := range slices.Sorted(maps.Keys(members)) {
		if !members[id].Leaving {
			staying, load[id] = append(staying, id), 0
		}
	}
	if len(staying) == 0 {
		return nil
	}
	stays := func(id memberID) bool { _, ok := load[id]; return ok }
	byLoad := func(a, b memberID) int { return cmp.Compare(load[a], load[b]) }

	plan, settled := map[string]memberID{}, true
	give := func(cluster string, to memberID) {
		plan[cluster] = to
		load[to]++
		settled = settled && to == offices[cluster].leader
	}
	clusters := slices.Sorted(maps.Keys(offices))
	var homeless []string
	for _, cluster := range clusters {
		switch o := offices[cluster]; {
		case o.log == "":
		case stays(o.heir):
			give(cluster, o.heir)
		case stays(o.leader):
			give(cluster, o.leader)
		default:
			homeless = append(homeless, cluster)
		}
	}
	for _, cluster := range homeless {
		give(cluster, slices.MinFunc(staying, byLoad))
	}
	if most, fewest := slices.MaxFunc(staying, byLoad), slices.MinFunc(staying, byLoad); settled && load[most] > load[fewest]+1 {
		plan[clusters[slices.IndexFunc(clusters, func(cluster string) bool { return plan[cluster] == most })]] = fewest
	}
	return plan
}
