package rules

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// The search for a pod's devices has three levels: a choice among each request's alternatives, an island
// for the requests that must agree, and a matching of requests to devices.
//
// Two limits of the API keep it both exact and short. There are few ways to choose. And of two requests
// that name attributes and share a kind or an attribute, one names all that the other does. So such requests
// fall into families that cannot get in each other's way, and in each a leader names every attribute:
// its island settles the whole family's, and no island has to be tried twice.

// A claim is one option of a request, with the devices that it may have.
type claim struct {
	*model.DeviceRequest
	rank    int // 0 for the first choice
	devices []int
}

// suffices reports whether search would find a way. Counting settles most cases.
func (room deviceRoom) suffices(requests []model.DeviceRequest) bool {
	for i := range requests {
		enough := false
		for _, r := range requests[i].Options() {
			if enough = room.hasEnough(r); enough {
				if len(requests) == 1 && len(r.Same) == 0 {
					return true
				}
				break
			}
		}
		if !enough {
			return false
		}
	}
	return room.search(requests) != nil
}

// search returns a claim for each request, with just the devices that it gets, or nil if there is no way.
// An earlier request's preference comes before a later one's.
func (room deviceRoom) search(requests []model.DeviceRequest) []claim {
	if r := &requests[0]; len(requests) == 1 && len(r.Same) == 0 {
		// With no rival and nothing to agree in, the first candidates will do.
		if devices := room.candidates(r); len(devices) >= int(r.Count) {
			slices.Sort(devices[:r.Count])
			return []claim{{r, 0, devices[:r.Count]}}
		}
	}
	options := make([][]claim, len(requests))
	for i := range requests {
		for rank, r := range requests[i].Options() {
			if devices := room.candidates(r); len(devices) >= int(r.Count) {
				options[i] = append(options[i], claim{r, rank, devices})
			}
		}
		if options[i] == nil {
			return nil
		}
	}
	return room.choose(make([]claim, 0, len(requests)), options)
}

// choose tries every way to add one of each of the remaining lists to what is chosen.
func (room deviceRoom) choose(chosen []claim, remaining [][]claim) []claim {
	if len(remaining) == 0 {
		return room.agree(chosen)
	}
	for _, option := range remaining[0] {
		if found := room.choose(append(chosen, option), remaining[1:]); found != nil {
			return found
		}
	}
	return nil
}

// agree confines each family of claims to the tightest island in which all can still be matched, so
// that larger islands stay whole.
func (room deviceRoom) agree(claims []claim) []claim {
	var settled []string
	matched := room.match(claims)
	for matched != nil {
		leader := nextLeader(claims, settled)
		if leader == nil {
			break
		}
		matched, settled = nil, append(settled, leader.Same...)
		for _, island := range room.tightestFirst(leader) {
			confined := room.confine(claims, leader.Same, island[0])
			if matched = room.match(confined); matched != nil {
				claims = confined
				break
			}
		}
	}
	return matched
}

// nextLeader returns the claim that names the most attributes, of those that name any that is not settled.
func nextLeader(claims []claim, settled []string) (leader *claim) {
	isOpen := func(attribute string) bool { return !slices.Contains(settled, attribute) }
	for i := range claims {
		if c := &claims[i]; slices.ContainsFunc(c.Same, isOpen) && (leader == nil || len(c.Same) > len(leader.Same)) {
			leader = c
		}
	}
	return leader
}

// tightestFirst returns the islands that are large enough for a claim, by how much of them is free.
func (room deviceRoom) tightestFirst(c *claim) [][]int {
	free := func(island []int) (total int64) {
		for _, device := range island {
			total += room.free(device)
		}
		return total
	}
	islands := slices.DeleteFunc(room.islands(c.DeviceRequest, c.devices), func(island []int) bool { return len(island) < int(c.Count) })
	slices.SortStableFunc(islands, func(a, b []int) int { return cmp.Compare(free(a), free(b)) })
	return islands
}

// confine returns the claims with only the devices that agree with one, in those of the attributes that each names.
func (room deviceRoom) confine(claims []claim, attributes []string, with int) []claim {
	claims = slices.Clone(claims)
	for _, attribute := range attributes {
		islands := room.node.Islands(attribute)
		for i := range claims {
			if c := &claims[i]; slices.Contains(c.Same, attribute) {
				c.devices = slices.DeleteFunc(slices.Clone(c.devices), func(device int) bool { return islands[device] != islands[with] })
			}
		}
	}
	return claims
}

// match returns the claims with just the devices that each gets, or nil if there is no way. Taking the first
// that are left is not enough, as a lenient claim might take the only device that a strict one accepts; so
// a claim may push another on to its next choice.
func (room deviceRoom) match(claims []claim) []claim {
	type stake struct {
		owner *claim
		tried int // the latest round in which it was
	}
	stakes, round := make([]stake, len(room.node.Record.Devices)), 0
	var find func(c *claim) bool
	find = func(c *claim) bool {
		for _, push := range [...]bool{false, true} {
			for _, device := range c.devices {
				s := &stakes[device]
				if s.tried == round || (s.owner != nil) != push || s.owner == c {
					continue
				}
				if s.tried = round; !push || find(s.owner) {
					s.owner = c
					return true
				}
			}
		}
		return false
	}
	for i := range claims {
		for range claims[i].Count {
			if round++; !find(&claims[i]) {
				return nil
			}
		}
	}
	matched, taken := slices.Clone(claims), make([]int, 0, round)
	for i := range claims {
		start := len(taken)
		for device := range stakes {
			if stakes[device].owner == &claims[i] {
				taken = append(taken, device)
			}
		}
		matched[i].devices = taken[start:]
	}
	return matched
}
