package demo

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/settle"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

const indent = "  "

// stage has the fleet act, and shows what the server made of it.
type stage struct {
	fleet
	out   display.Printer
	pause time.Duration
	zones map[string]string // by node
}

// heading leaves time to read what came before it, and then to read the heading itself.
func (s *stage) heading(ctx context.Context, text string) error {
	if err := wait(ctx, s.pause); err != nil {
		return err
	}
	s.out.Heading(text)
	return wait(ctx, s.pause/2)
}

func wait(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *stage) register(ctx context.Context, specs ...*pb.NodeSpec) error {
	results, err := s.client.RegisterNodes(ctx, specs...)
	if err := refused(results, err); err != nil {
		return err
	}
	nodes, err := view.NewNodes(s.client.ListNodes(ctx, nil))
	if err != nil {
		return err
	}
	newcomers := map[string][]string{}
	for _, node := range nodes {
		if _, known := s.zones[node.Node]; known {
			continue
		}
		zone, name := node.Labels[model.LabelZone], node.Node
		if len(node.Devices) > 0 {
			name += " (" + display.Count(len(node.Devices), "GPU") + ")"
		}
		s.zones[node.Node], newcomers[zone] = zone, append(newcomers[zone], name)
	}
	for _, zone := range slices.Sorted(maps.Keys(newcomers)) {
		s.out.Linef("%szone %s: %s", indent, zone, strings.Join(newcomers[zone], ", "))
	}
	return nil
}

func (s *stage) submit(ctx context.Context, heading string, specs []*pb.PodSpec) (running, waiting []model.Key, err error) {
	if err := s.heading(ctx, heading); err != nil {
		return nil, nil, err
	}
	results, err := s.client.Submit(ctx, specs...)
	if err := refused(results, err); err != nil {
		return nil, nil, err
	}
	keys := make([]model.Key, len(specs))
	for i, spec := range specs {
		keys[i] = view.Key(spec)
	}
	return s.follow(ctx, keys)
}

// follow shows each pod once it runs or fits nowhere.
func (s *stage) follow(ctx context.Context, keys []model.Key) (running, waiting []model.Key, err error) {
	pending, err := settle.Wait(ctx, s.client, func(key model.Key) bool { return slices.Contains(keys, key) }, func(int) {})
	if err != nil {
		return nil, nil, err
	}
	var table display.Table
	for _, key := range keys {
		if slices.ContainsFunc(pending, func(pod view.Waiting) bool { return pod.Pod == key.String() }) {
			waiting = append(waiting, key)
			continue
		}
		placement, err := s.awaitRunning(ctx, key)
		if err != nil {
			return nil, nil, err
		}
		pod := view.NewPlacement(placement)
		row := []string{pod.Name, "runs on " + pod.Node, "zone " + s.zones[pod.Node]}
		if grants := pod.Grants(); grants != "" {
			row = append(row, grants)
		}
		table.Add(row...)
		running = append(running, key)
	}
	s.out.IndentedTable(indent, table)
	for _, pod := range pending {
		s.showWaiting(pod)
	}
	return running, waiting, nil
}

// clauseEnd is where a reason may be broken, to fit a narrow terminal.
var clauseEnd = regexp.MustCompile(`([:,;]) (\d+ |it )`)

func (s *stage) showWaiting(pod view.Waiting) {
	lead := strings.TrimPrefix(pod.Pod, model.DefaultNamespace+"/") + "   waits: "
	for clause := range strings.SplitSeq(clauseEnd.ReplaceAllString(pod.Reason, "$1\n$2"), "\n") {
		s.out.Linef("%s%s%s", indent, lead, clause)
		lead = indent + indent
	}
}

// showStopped shows the pods that the fleet has stopped since it was last called, and returns them.
func (s *stage) showStopped() (keys []model.Key) {
	var table display.Table
	for _, pod := range s.stopped {
		table.Add(pod.GetName(), "is evicted from "+pod.GetNode()+": "+pod.GetEviction().GetMessage())
		keys = append(keys, view.Key(pod))
	}
	s.out.IndentedTable(indent, table)
	s.stopped = nil
	return keys
}

func (s *stage) release(ctx context.Context, keys []model.Key) error {
	refs := make([]*pb.PodRef, len(keys))
	for i, key := range keys {
		refs[i] = view.Ref(s.pods[key])
	}
	results, err := s.client.Release(ctx, refs...)
	if err := refused(results, err); err != nil {
		return err
	}
	var names []string
	for i, result := range results {
		if result.GetChanged() {
			names = append(names, keys[i].Name)
		}
	}
	s.out.Linef("%s%s released", indent, strings.Join(names, ", "))
	return nil
}

// refused returns the error of a call, or else of its first item that failed.
func refused[Result berth.Result](results []Result, err error) error {
	for _, result := range results {
		if berth.CallError(err) == nil && result.GetError() != nil {
			return errors.New(view.Refusal(result.GetError()))
		}
	}
	return err
}
