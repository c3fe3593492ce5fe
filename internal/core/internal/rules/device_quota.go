package rules

import (
	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/internal/share"
)

// Affordable is for a pod whose charge depends on the devices that it gets, when its limits allow some of
// those charges and not others. It passes the nodes on which it cannot be charged too much.
type Affordable struct {
	Cluster *cluster.Cluster
	Class   *cluster.Class
}

// Rule implements Filter.
func (Affordable) Rule() string { return DeviceQuota }

// Admits implements Filter. A limit that allows no charge at all is not held against any node.
func (f Affordable) Admits(n *cluster.Node) bool {
	account := &f.Class.Account
	return account.Shortage(MostCharge(f.Class, n)) == nil || account.Shortage(account.Least()) != nil
}

// MostCharge returns the most that a pod of the class could count for on a node.
func MostCharge(class *cluster.Class, n *cluster.Node) share.Charge {
	if !class.Account.Varies() {
		return class.Account.Charge
	}
	var most int64
	for _, kind := range MostDeviceShares(class.Spec.Devices, n) {
		most += kind.Amount
	}
	return class.Account.ChargeUpTo(most)
}

// Possible implements Filter.
func (Affordable) Possible(*cluster.Node) bool { return true }

// Narrow implements Filter.
func (f Affordable) Narrow(nodes *nodeset.Meet) {
	dense := nodes.Dense()
	for slot := range dense.All() {
		dense.Put(slot, f.Admits(f.Cluster.At(slot)))
	}
}

// Explain implements Filter.
func (f Affordable) Explain(refused []*cluster.Node) []Complaint {
	return complain(refused, would, "grant more of their devices than the pod's queue or namespace has left")
}
