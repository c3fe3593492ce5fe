package core

import (
	"net/netip"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cidr"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// podCIDRs returns a part of each of the cluster's ranges: one of those had before, or else the lowest
// that is free.
func (s *Scheduler) podCIDRs(had []netip.Prefix) (parts []netip.Prefix, _ *Error) {
	for _, block := range s.settings.PodRanges {
		if at := slices.IndexFunc(had, block.Holds); at >= 0 {
			parts = append(parts, had[at])
		} else if part, ok := s.cidrs.Free(block); ok {
			parts = append(parts, part)
		} else {
			return nil, refuse(LimitReached, "the pod range %s has no /%d left for this node; widen it, or remove nodes and release their lost pods",
				block.Prefix, block.NodeBits)
		}
	}
	return parts, nil
}

// checkPodRanges refuses ranges that would take addresses from their holders, or are too small.
func (s *Scheduler) checkPodRanges(blocks []model.PodRange) *Error {
	for _, block := range blocks {
		needed := 0
		var outside []netip.Prefix
		for part := range s.cidrs.Held() {
			if block.Holds(part) {
				needed++
			} else if part.Addr().Is4() == block.Prefix.Addr().Is4() {
				outside = append(outside, part)
			}
		}
		if len(outside) > 0 {
			return refuse(InUse, "%s is held by a node or its lost pods, and is not a /%d of %s; only widen a range that is in use, or remove it first",
				slices.MinFunc(outside, netip.Prefix.Compare), block.NodeBits, block.Prefix)
		}
		for n := range s.cluster.Nodes() {
			if !slices.ContainsFunc(n.Record.PodCIDRs, block.Holds) {
				needed++
			}
		}
		if has := cidr.Capacity(block); has < needed {
			return invalid("settings.pod_ranges", "%s has a /%d for only %d of the %d nodes that need one; widen it", block.Prefix, block.NodeBits, has, needed)
		}
	}
	return nil
}

// dealPodRanges gives every node its parts of ranges that checkPodRanges has passed.
func (s *Scheduler) dealPodRanges() {
	for n := range s.cluster.Nodes() {
		if parts, _ := s.podCIDRs(n.Record.PodCIDRs); !slices.Equal(parts, n.Record.PodCIDRs) {
			after := *n.Record
			after.PodCIDRs = parts
			s.storeNode(n.Record, &after)
		}
	}
}
