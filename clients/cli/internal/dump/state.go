package dump

import (
	"reflect"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/intake"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

type instant = intake.Instant

func stateOf(s *core.Snapshot, now model.Time) intake.State {
	head := s.Head
	state := intake.State{Region: head.LastZone.Region, Zone: head.LastZone.Name, Assignment: head.LastAssignment, Sequence: head.LastSequence}
	for _, node := range s.Nodes {
		if n := nodeState(node); !reflect.DeepEqual(n, intake.NodeState{Name: node.Name}) {
			state.Nodes = append(state.Nodes, n)
		}
	}
	for _, g := range s.Groups {
		state.Groups = append(state.Groups, intake.GroupState{
			Namespace: g.Namespace, Name: g.Name, Formed: g.Formed, Stopping: g.Stopping, Stumped: g.Stumped,
			Finished: g.Finished, Broken: instant(g.BrokenAt), Domain: g.Domain.Map(),
		})
	}
	for _, pod := range s.Pods {
		state.Pods = append(state.Pods, podState(pod))
		now = max(now, pod.WaitingSince, pod.AssignedAt) // the server's clock may be ahead
	}
	state.Time = instant(now)
	return state
}

func nodeState(node *model.Node) intake.NodeState {
	health := node.Health
	state := intake.NodeState{
		Name: node.Name, Silent: instant(health.SilentSince), Unreachable: instant(health.UnreachableSince), AsideUntil: instant(health.SetAsideUntil),
	}
	if drain := node.Overrides.Drain; drain != nil {
		state.Draining, state.Force = instant(drain.Since), drain.Force
	}
	for _, taint := range node.Evictors {
		state.Evictors = append(state.Evictors, intake.Evictor{Key: taint.Key, Since: instant(taint.Since)})
	}
	return state
}

func podState(pod *model.Pod) intake.PodState {
	state := intake.PodState{Namespace: pod.Namespace, Name: pod.Name, Sequence: pod.Sequence, Assignment: pod.Assignment, SparedUntil: instant(pod.SparedUntil)}
	switch pod.State {
	case model.Pending:
		state.Waiting = instant(pod.WaitingSince)
	case model.Assigned:
		state.Unconfirmed = instant(pod.AssignedAt)
	case model.Lost:
		state.Lost, state.LostWith = true, pod.NodeUID
	case model.Evicting:
		e := pod.Eviction
		state.Eviction = &intake.Eviction{
			ID: e.ID, Reason: pb.EvictionReason(e.Reason).String(), Message: e.Message, Deadline: instant(e.Deadline), Destination: nominationOf(e.Destination),
		}
	case model.Running:
	}
	state.Nomination = nominationOf(pod.Nomination)
	return state
}

func nominationOf(n *model.Nomination) *intake.Nomination {
	if n == nil {
		return nil
	}
	nomination := &intake.Nomination{Node: n.Node, Until: instant(n.Until), Aside: n.SetAside, Ready: instant(n.ReadyAt), Hold: int8(n.Hold)}
	for _, grant := range n.Grants {
		nomination.Devices = append(nomination.Devices, intake.Grant(grant))
	}
	for _, port := range n.DynamicPorts {
		nomination.Ports = append(nomination.Ports, int32(port))
	}
	return nomination
}
