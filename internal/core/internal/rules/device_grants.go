package rules

import (
	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// GrantDevices picks the devices that a pod gets on a node, in the order of its requests.
func GrantDevices(requests []model.DeviceRequest, n *cluster.Node) (grants []model.Grant) {
	if len(requests) == 0 {
		return nil
	}
	room := deviceRoom{n, n.DeviceShares}
	claims := room.search(requests)
	if claims == nil {
		return room.seize(requests)
	}
	for _, c := range claims {
		for _, device := range c.devices {
			grants = append(grants, model.Grant{ID: n.Record.Devices[device].ID, Share: int32(n.ShareOf(c.DeviceRequest, device))})
		}
	}
	return grants
}

// grantedShares adds up by kind what GrantDevices would grant. It is empty if the requests cannot be met.
func grantedShares(requests []model.DeviceRequest, n *cluster.Node) (shares model.Resources) {
	for _, c := range (deviceRoom{n, n.DeviceShares}).search(requests) {
		for _, device := range c.devices {
			*amountOf(&shares, c.Kind) += n.ShareOf(c.DeviceRequest, device)
		}
	}
	return shares
}

// seize is for an adopted pod whose requests cannot be met. It is using that much regardless, so it takes
// what is left: of the devices that suit it, the healthy ones first, then of others of the kind, and then of
// those that are full. Nothing that it may be using then seems free.
func (room deviceRoom) seize(requests []model.DeviceRequest) (grants []model.Grant) {
	const (
		healthy = iota
		suitable
		sameKind
		full
	)
	devices := room.node.Record.Devices
	shares := make([]int64, len(devices))
	for i := range requests {
		r, wanted := room.likeliest(&requests[i])
		for choice := healthy; choice <= full; choice++ {
			for d := range devices {
				left := model.WholeDevice - shares[d]
				if choice <= sameKind {
					left = max(room.free(d)-shares[d], 0)
				}
				if devices[d].Kind == r.Kind && (choice > suitable || room.suits(r, d)) && (choice > healthy || !devices[d].Unhealthy) {
					shares[d], wanted = shares[d]+min(left, wanted), max(wanted-left, 0)
				}
			}
		}
	}
	for d, share := range shares {
		if share > 0 {
			grants = append(grants, model.Grant{ID: devices[d].ID, Share: int32(share)})
		}
	}
	return grants
}

// likeliest returns the option that an adopted pod is taken to run with, and the most that it comes to. That
// is the first that is free, or else the first that the node has the devices for, or else has the kind of.
func (room deviceRoom) likeliest(request *model.DeviceRequest) (option *model.DeviceRequest, shares int64) {
	best := -1
	for _, r := range request.Options() {
		var likelihood, suitable int
		var share int64
		for d := range room.node.Record.Devices {
			if room.node.Record.Devices[d].Kind == r.Kind {
				likelihood = 1
			}
			if room.suits(r, d) {
				suitable, share = suitable+1, max(share, room.node.ShareOf(r, d))
			}
		}
		switch {
		case room.hasEnough(r):
			likelihood = 3
		case suitable >= int(r.Count):
			likelihood = 2
		case suitable == 0:
			share = int64(r.Share)
		}
		if likelihood > best {
			best, option, shares = likelihood, r, int64(r.Count)*share
		}
	}
	return option, shares
}
