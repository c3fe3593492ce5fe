package plan

import (
	"context"
	"fmt"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

// A scenario makes the changes of a SimulateRequest, and remembers what they did.
type scenario struct {
	scheduler    *core.Scheduler
	waitedBefore map[model.Key]bool
	// displacedFrom is the node that each pod lost, if it needs another.
	displacedFrom       map[model.Key]string
	removedNodes, ended int
}

func newScenario(s *core.Scheduler) *scenario {
	s.StopWaiting()
	_ = s.UpdateSettings(core.SettingsUpdate{PauseEvictions: new(false)}) // it cannot be refused
	for _, pod := range s.PodsInState(model.Assigned) {
		_ = reportOn(s, pod, core.Started) // nor can a report of a standing assignment
	}
	c := &scenario{scheduler: s, waitedBefore: map[model.Key]bool{}, displacedFrom: map[model.Key]string{}}
	for _, pod := range s.PodsInState(model.Pending) {
		c.waitedBefore[pod.Key] = true
	}
	return c
}

func (c *scenario) apply(ctx context.Context, r *pb.SimulateRequest) error {
	if err := c.setProfiles(ctx, r); err != nil {
		return err
	}
	if err := forEach(ctx, "remove_pods", r.GetRemovePods(), c.removePod); err != nil {
		return err
	}
	if err := c.loseNodes(ctx, r); err != nil {
		return err
	}
	if err := forEach(ctx, "add_nodes", r.GetAddNodes(), c.addNode); err != nil {
		return err
	}
	return c.addPods(ctx, r.GetAddPods())
}

func (c *scenario) setProfiles(ctx context.Context, r *pb.SimulateRequest) error {
	err := forEach(ctx, "set_profiles", r.GetSetProfiles(), func(message *pb.Profile) *core.Error {
		profile, refusal := wire.ProfileFromProto(message)
		if refusal != nil {
			return refusal
		}
		return c.scheduler.SetProfile(profile).Err
	})
	if err != nil || r.GetProfile() == "" {
		return err
	}
	if refusal := wire.CheckName("profile", r.GetProfile()); refusal != nil {
		return refusal
	}
	if refusal := c.scheduler.UpdateSettings(core.SettingsUpdate{Profile: new(r.GetProfile())}); refusal != nil {
		return badField("profile", "%s", refusal.Message)
	}
	return nil
}

func (c *scenario) removePod(message *pb.PodRef) *core.Error {
	ref, refusal := wire.PodRefFromProto(message)
	if refusal != nil {
		return refusal
	}
	if _, refusal := podNamed(c.scheduler, ref); refusal != nil {
		return refusal
	}
	delete(c.waitedBefore, ref.Key)
	return c.scheduler.Release(ref).Err
}

// loseNodes chooses all the nodes before it removes any, so that the choices may overlap.
func (c *scenario) loseNodes(ctx context.Context, r *pb.SimulateRequest) error {
	lost, err := nodesToLose(ctx, c.scheduler, r)
	if err != nil {
		return err
	}
	for _, name := range lost {
		if ctx.Err() == nil && c.scheduler.Node(name) != nil {
			c.loseNode(name)
		}
	}
	return ctx.Err()
}

func nodesToLose(ctx context.Context, s *core.Scheduler, r *pb.SimulateRequest) (lost []string, _ error) {
	err := forEach(ctx, "remove_nodes", r.GetRemoveNodes(), func(name string) *core.Error {
		if refusal := wire.CheckName("", name); refusal != nil {
			return refusal
		} else if s.Node(name) == nil {
			return &core.Error{Reason: core.NodeNotFound, Message: "there is no node " + name}
		}
		lost = append(lost, name)
		return nil
	})
	if err != nil {
		return nil, err
	}

	seen := map[string]bool{}
	err = forEach(ctx, "remove_zones", r.GetRemoveZones(), func(zone string) *core.Error {
		if refusal := wire.CheckName("", zone); refusal != nil || seen[zone] {
			return refusal
		}
		inZone := &model.Selector{Labels: model.Labels{{Key: model.LabelZone, Value: zone}}}
		nodes := s.NodesWhere(inZone.Matches)
		if len(nodes) == 0 {
			return badField("", "no node is in the zone %q; give a value that some node has for %s", zone, model.LabelZone)
		}
		lost, seen[zone] = append(lost, nodes...), true
		return nil
	})
	if err != nil || r.GetRemoveNodesMatching() == nil {
		return lost, err
	}

	selector, refusal := wire.SelectorFromProto(r.GetRemoveNodesMatching())
	if refusal != nil {
		return nil, inField("remove_nodes_matching", refusal)
	}
	nodes := s.NodesWhere(selector.Matches)
	if len(nodes) == 0 {
		return nil, badField("remove_nodes_matching", "no node has such labels; check their spelling")
	}
	return append(lost, nodes...), nil
}

// loseNode releases pods only once they are lost, or their groups would take them to have finished.
func (c *scenario) loseNode(name string) {
	var ending []model.Key
	for _, pod := range c.scheduler.PodsPlacedOn(name) {
		if pod.Spec.BelongsToNode() || isUnwanted(pod) {
			ending = append(ending, pod.Key)
		} else {
			c.displacedFrom[pod.Key] = name
			_ = reportOn(c.scheduler, pod, core.Stopped) // the assignment stands
		}
	}
	c.scheduler.RemoveNode(core.NodeRef{Name: name})
	for _, key := range ending {
		c.scheduler.Release(core.PodRef{Key: key})
	}
	c.removedNodes, c.ended = c.removedNodes+1, c.ended+len(ending)
}

func (c *scenario) addNode(message *pb.NodeSpec) *core.Error {
	spec, refusal := wire.NodeSpecFromProto(message)
	if refusal != nil {
		return refusal
	}
	if present := c.scheduler.Node(spec.Name); present != nil {
		spec.UID = present.UID // another would replace the node, and leave its pods lost
	}
	return c.scheduler.RegisterNode(spec).Err
}

func (c *scenario) addPods(ctx context.Context, messages []*pb.PodSpec) error {
	pods, err := readPods(ctx, "add_pods", messages)
	if err != nil {
		return err
	}
	var groups wire.GroupCheck
	for _, pod := range pods {
		groups.Add(pod)
	}
	return forEach(ctx, "add_pods", pods, func(pod *model.Pod) *core.Error {
		if c.scheduler.Pod(pod.Key) != nil {
			return &core.Error{Reason: core.PodExists, Message: fmt.Sprintf("pod %s exists already; choose another name, or remove it too", pod.Key)}
		}
		pod.UID = "" // it may be that of the pod whose place it takes
		return groups.Submit(c.scheduler, pod).Err
	})
}

func readPods(ctx context.Context, field string, messages []*pb.PodSpec) (pods []*model.Pod, _ error) {
	err := forEach(ctx, field, messages, func(message *pb.PodSpec) *core.Error {
		pod, refusal := wire.PodFromProto(message, true)
		pods = append(pods, pod)
		return refusal
	})
	return pods, err
}

func podNamed(s *core.Scheduler, ref core.PodRef) (*model.Pod, *core.Error) {
	switch pod := s.Pod(ref.Key); {
	case pod == nil:
		return nil, &core.Error{Reason: core.PodNotFound, Message: "there is no pod " + ref.String()}
	case ref.UID != "" && ref.UID != pod.UID:
		return nil, &core.Error{Reason: core.UIDMismatch, Message: fmt.Sprintf("pod %s has uid %q, not %q; the one meant is gone", ref.Key, pod.UID, ref.UID)}
	default:
		return pod, nil
	}
}
