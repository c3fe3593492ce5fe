package core_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/rules"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// TestDeviceSearch fills one node with twins. Each must be placed just if there is a way, and all
// must stay within the bounds that groups, quotas and preemption rely on.
func TestDeviceSearch(t *testing.T) {
	forEachSeed(t, func(t *testing.T, seed uint64) {
		d := dice{Rand: rand.New(rand.NewPCG(seed, 2))}
		for range 150 {
			fillWithTwins(t, d, &model.NodeSpec{Name: "n", Devices: d.devices(2 + d.IntN(7))}, &model.PodSpec{Devices: d.deviceRequests()})
		}
	})
}

func fillWithTwins(t *testing.T, d dice, spec *model.NodeSpec, twin *model.PodSpec) {
	const mostTwins = 12
	s, c := core.New(), cluster.New(0)
	s.Advance(1)
	node := s.RegisterNode(spec).Object
	first := &model.Pod{Key: model.Key{Namespace: "default", Name: "first"}, Spec: &model.PodSpec{}, Status: model.Status{State: model.Running, Node: "n"}}
	held := make([]int64, len(node.Devices))
	for i, device := range node.Devices {
		if held[i] = pick[int64](d, 0, 0, 0, 0, 300, 1000); held[i] > 0 {
			first.Grants = append(first.Grants, model.Grant{ID: device.ID, Share: int32(held[i])})
		}
	}
	holders, n := []*model.Pod{s.Submit(first).Object}, c.PutNode(node)
	copies, least := rules.DeviceCopies(twin.Devices, n, held), c.UseClass("default", twin).Load().Scarce
	if ifEmpty := rules.DeviceCopies(twin.Devices, n, nil); ifEmpty < copies {
		t.Fatalf("%d copies of %+v fit %+v when it is empty, and %d when it is not", ifEmpty, twin.Devices, node.Devices, copies)
	}
	for placed := range mostTwins {
		key := model.Key{Namespace: "default", Name: fmt.Sprint("p", placed)}
		s.Submit(&model.Pod{Key: key, Spec: twin})
		s.Schedule(1)
		pod := s.Pod(key)
		if pod.State == model.Pending {
			exact := len(twin.Devices) == 1 && twin.Devices[0].Alternatives == nil
			if ways := waysToGrant(pod, node, holders); len(ways) > 0 || exact && placed != copies {
				t.Fatalf("%d copies of %+v fit %+v, of at most %d; the next could have had %v", placed, twin.Devices, node.Devices, copies, ways)
			}
			return
		}
		checkGrants(t, pod, node, holders)
		holders = append(holders, pod)
		spare, total := map[string]int64{}, int64(0)
		for _, kind := range rules.MostDeviceShares(twin.Devices, n) {
			spare[kind.Name] = kind.Amount
		}
		for _, grant := range pod.Grants {
			kind, share := deviceOf(node, grant.ID).Kind, int64(grant.Share)
			if spare[kind], total = spare[kind]-share, total+share; spare[kind] < 0 {
				t.Fatalf("%+v got %v, which is more %s than the most", twin.Devices, pod.Grants, kind)
			}
		}
		if placed >= copies || total < least {
			t.Fatalf("copy %d of %+v got %v, but at most %d fit and each needs %d", placed+1, twin.Devices, pod.Grants, copies, least)
		}
	}
}

func deviceOf(node *model.Node, id string) *model.Device {
	if at := slices.IndexFunc(node.Devices, func(d model.Device) bool { return d.ID == id }); at >= 0 {
		return &node.Devices[at]
	}
	return &model.Device{}
}

// checkGrants fails unless a pod was given one of the ways to meet the earliest choices that could be had.
func checkGrants(t testing.TB, pod *model.Pod, node *model.Node, holders []*model.Pod) {
	t.Helper()
	if ways := waysToGrant(pod, node, holders); !slices.ContainsFunc(ways, func(way []model.Grant) bool { return slices.Equal(way, pod.Grants) }) {
		t.Fatalf("%s was granted %v on %s, and not one of %v\nrequests: %+v\ndevices: %+v", pod.Key, pod.Grants, node.Name, ways, pod.Spec.Devices, node.Devices)
	}
}

// waysToGrant returns every way to meet the earliest choices that can be had, by trying them all.
func waysToGrant(pod *model.Pod, node *model.Node, holders []*model.Pod) [][]model.Grant {
	held := map[string]int32{}
	for _, other := range without(holders, pod) {
		for _, grant := range other.Grants {
			held[grant.ID] += grant.Share
		}
	}
	// A choice has an entry for each device that it wants. They are in order of preference.
	choices := [][]*model.DeviceRequest{nil}
	for i := range pod.Spec.Devices {
		var longer [][]*model.DeviceRequest
		for _, choice := range choices {
			for _, r := range pod.Spec.Devices[i].Options() {
				longer = append(longer, slices.Concat(choice, slices.Repeat([]*model.DeviceRequest{r}, int(r.Count))))
			}
		}
		choices = longer
	}
	for _, choice := range choices {
		if ways := waysToFinish(choice, nil, node, held); ways != nil {
			return ways
		}
	}
	return nil
}

func waysToFinish(wanted []*model.DeviceRequest, granted []model.Grant, node *model.Node, held map[string]int32) (ways [][]model.Grant) {
	if len(granted) == len(wanted) {
		return [][]model.Grant{granted}
	}
	r, from := wanted[len(granted)], 0
	if last := len(granted) - 1; last >= 0 && wanted[last] == r { // one request's devices are in the node's order
		from = 1 + slices.IndexFunc(node.Devices, func(d model.Device) bool { return d.ID == granted[last].ID })
	}
	for _, device := range node.Devices[from:] {
		share := r.Share
		if r.Memory > 0 {
			for share = 1; share <= model.WholeDevice && int64(share)*diceMemory[stated(&device, "memory")] < r.Memory*model.WholeDevice; {
				share++
			}
		}
		ok := !device.Unhealthy && r.Accepts(&device) && held[device.ID]+share <= model.WholeDevice
		for _, attribute := range r.Same {
			ok = ok && stated(&device, attribute) != ""
		}
		for i, earlier := range granted {
			ok = ok && earlier.ID != device.ID && !slices.ContainsFunc(r.Same, func(attribute string) bool {
				return slices.Contains(wanted[i].Same, attribute) && stated(deviceOf(node, earlier.ID), attribute) != stated(&device, attribute)
			})
		}
		if ok {
			ways = append(ways, waysToFinish(wanted, append(slices.Clip(granted), model.Grant{ID: device.ID, Share: share}), node, held)...)
		}
	}
	return ways
}

// stated returns an attribute's value, spelt one way, or "".
func stated(device *model.Device, attribute string) string {
	switch a := device.Attribute(attribute); {
	case a == nil:
		return ""
	case a.Value == "16384Mi":
		return "16Gi"
	default:
		return a.Value
	}
}

// checkUnhealthyAreLeft fails if a pod that holds an unhealthy device could be asked to stop, and has not been.
func (l *ledger) checkUnhealthyAreLeft(t testing.TB) {
	t.Helper()
	for _, p := range l.pods {
		if p.State != model.Assigned && p.State != model.Running || p.DoNotEvict || p.SparedUntil != 0 || l.settings.PauseEvictions {
			continue
		}
		for _, grant := range p.Grants {
			if node := l.nodes[p.Node]; node != nil && deviceOf(node, grant.ID).Unhealthy {
				t.Fatalf("%s is left with the unhealthy device %s on %s", p.Key, grant.ID, p.Node)
			}
		}
	}
}
