package wire_test

import (
	"fmt"
	"math"
	"net/netip"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

func soundSnapshot() (*core.Snapshot, *model.Node, *model.Pod) {
	node := &model.Node{NodeSpec: model.NodeSpec{Name: "n"}}
	pod := &model.Pod{
		Key: model.Key{Namespace: "ns", Name: "p"}, Spec: &model.PodSpec{},
		Status: model.Status{State: model.Running, Node: "n", Assignment: 1, Sequence: 1},
	}
	s := core.Empty()
	s.Head.LastAssignment, s.Head.LastSequence, s.Nodes, s.Pods = 1, 1, []*model.Node{node}, []*model.Pod{pod}
	return &s, node, pod
}

func TestASnapshotThatNoCallsLeadToIsRefused(t *testing.T) {
	var s *core.Snapshot
	var node *model.Node
	var pod *model.Pod
	for says, forge := range map[string]func(){
		"the cluster: last_sequence":     func() { s.Head.LastSequence = math.MaxInt64 },
		"the cluster: heartbeat_timeout": func() { s.Settings.HeartbeatTimeout = 0 },
		"the cluster: profiles[0]":       func() { s.Settings.Profiles = []model.Profile{{Name: "p", Base: "none"}} },
		`namespace "": name`:             func() { s.Namespaces = []*model.Namespace{{}} },
		`budget "ns/p": selector`:        func() { s.Budgets = []*model.Budget{{Key: pod.Key}} },
		"the cluster: review.resume":     func() { s.Head.Review.Resume = -1 },
		"the cluster: review.tried":      func() { s.Head.Review.Tried = -1 },
		`queue "q": it is not in normal`: func() { s.Queues = []*model.Queue{{Name: "q"}} },
		`group "ns/p": finished`:         func() { s.Groups = []*model.Group{{Key: pod.Key, Finished: -1}} },
		`pod "ns/p": group.min_size`:     func() { pod.Spec.Group = &model.GroupSpec{Name: "g"} },
		`node "n": allocatable`:          func() { node.Allocatable = model.Resources{{Name: model.CPU, Amount: -1}} },
		`node "n": it is not in normal`:  func() { node.Labels = model.Labels{{Key: "b"}, {Key: "a"}} },
		`node "n": overrides.taints`:     func() { node.Overrides.Taints = []model.Taint{{Key: "k", Effect: 9}} },
		`node "n": pod_cidrs`:            func() { node.PodCIDRs = []netip.Prefix{{}} },
		`node "n": message`:              func() { node.Health.LastFault = strings.Repeat("x", 1<<20) },
		`pod "ns/p": ports[0].protocol`:  func() { pod.Spec.Ports = []model.HostPort{{Port: 80, Protocol: 9}} },
		`pod "ns/p": devices.share`:      func() { pod.Grants = []model.Grant{{ID: "gpu-0", Share: -1}} },
		`pod "ns/p": assignment`:         func() { pod.Assignment = 2 },
		`pod "ns/p": time`:               func() { pod.AssignedAt = math.MaxInt64 },
		`pod "ns/p": message`:            func() { pod.Rejections = []model.Rejection{{Message: "\xff"}} },
		`pod "ns/p": state`:              func() { pod.State = model.Pending },
	} {
		s, node, pod = soundSnapshot()
		forge()
		if err := wire.CheckSnapshot(s); err == nil || !strings.HasPrefix(err.Error(), says) {
			t.Errorf("got %v, want an error that starts with %s", err, says)
		}
	}
}

func TestASnapshotMayHoldAPodThatUpdatesMadeTooLargeToSubmit(t *testing.T) {
	s, _, pod := soundSnapshot()
	for i := range wire.MaxLabels {
		pod.Spec.Labels = append(pod.Spec.Labels, model.Label{Key: fmt.Sprintf("%0*d", wire.MaxNameBytes, i), Value: strings.Repeat("v", wire.MaxValueBytes)})
	}
	if _, err := wire.PodFromProto(wire.PodSpecToProto(pod), true); err == nil {
		t.Fatal("the pod is small enough to submit")
	}
	if err := wire.CheckSnapshot(s); err != nil {
		t.Error(err)
	}
}
