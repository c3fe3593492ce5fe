// Package demo tells a short story on a real server. The headings say what is asked of the server;
// every line under them is made from its answers.
package demo

import (
	"context"
	"errors"
	"iter"
	"sync"
	"time"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

const (
	// storyTimeout ends a story that another user of the server has thrown off its course.
	storyTimeout = 2 * time.Minute
	// mostPauses is how many pauses the timeout allows for besides.
	mostPauses = 24
	// MaxPause is the longest Pause.
	MaxPause = time.Minute
)

// Options is how to tell the story.
type Options struct {
	Address   string
	Dashboard string        // its URL
	Pause     time.Duration // between steps
	Keep      bool          // go on confirming placements until the context ends
}

// Run tells the story on the client's server, which must be empty.
func Run(ctx context.Context, client *berth.Client, out display.Printer, options Options) error {
	watchCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := time.AfterFunc(storyTimeout+mostPauses*options.Pause, func() { cancel(errors.New("the demo took too long; run it again undisturbed")) })
	defer timeout.Stop()
	next, stop := iter.Pull2(client.Watch(watchCtx, nil, ""))
	defer stop()

	s := &stage{
		fleet: fleet{client: client, next: next, pods: map[model.Key]*pb.Placement{}},
		out:   out,
		pause: options.Pause,
		zones: map[string]string{},
	}
	out.Linef("A real berth server is listening on %s.", options.Address)
	out.Linef("Its dashboard is at %s", options.Dashboard)
	out.Linef("A hollow fleet talks to it over gRPC, and confirms each placement it is sent.")
	for _, scene := range []func(context.Context) error{s.fleetJoins, s.services, s.jobs, s.training, s.preemption, s.drain, s.finale} {
		if err := scene(watchCtx); err != nil {
			return err
		}
	}
	timeout.Stop()
	suggest(out, options)
	if !options.Keep {
		return nil
	}
	var working sync.WaitGroup
	working.Go(func() { cancel(keepBusy(watchCtx, client)) })
	defer working.Wait()
	defer cancel(nil)
	for ctx.Err() == nil {
		if err := s.step(watchCtx); err != nil && ctx.Err() == nil {
			return err
		}
		s.stopped = nil // nobody shows them any more
	}
	return nil
}

func (s *stage) fleetJoins(ctx context.Context) error {
	if err := s.heading(ctx, "Twelve nodes register, in three zones. A taint keeps the GPU nodes for GPU work."); err != nil {
		return err
	}
	return s.register(ctx, nodes()...)
}

func (s *stage) services(ctx context.Context) error {
	for _, service := range []struct {
		heading string
		pods    []*pb.PodSpec
	}{
		{"Six web servers ask to be spread evenly over the zones.", webServers()},
		{"Three database replicas must never share a zone.", databases()},
		{"Four notebooks each ask for a quarter of a GPU, and to be packed tightly.", notebooks()},
	} {
		if _, _, err := s.submit(ctx, service.heading, service.pods); err != nil {
			return err
		}
	}
	return nil
}

func (s *stage) jobs(ctx context.Context) error {
	running, waiting, err := s.submit(ctx, "Eight batch jobs want 6 CPUs each, which is more than there is room for.", batchJobs())
	if err != nil {
		return err
	}
	if err := s.heading(ctx, "The running jobs finish. Those that waited take their room at once."); err != nil {
		return err
	}
	if err := s.release(ctx, running); err != nil {
		return err
	}
	_, _, err = s.follow(ctx, waiting)
	return err
}

func (s *stage) training(ctx context.Context) error {
	_, waiting, err := s.submit(ctx, "A training run needs four whole GPUs on one node.", trainingRun())
	if err != nil {
		return err
	}
	if err := s.heading(ctx, "A node with four GPUs joins. Nobody has to submit the pod again."); err != nil {
		return err
	}
	if err := s.register(ctx, gpuNode("gpu-b2", "b", 4)); err != nil {
		return err
	}
	_, _, err = s.follow(ctx, waiting)
	return err
}

func (s *stage) preemption(ctx context.Context) error {
	if err := s.heading(ctx, "An urgent run needs those four GPUs, and has a higher priority."); err != nil {
		return err
	}
	pod := urgentRun()
	if err := refused(s.client.Submit(ctx, pod)); err != nil {
		return err
	}
	if _, err := s.awaitRunning(ctx, view.Key(pod)); err != nil {
		return err
	}
	s.showStopped()
	_, _, err := s.follow(ctx, []model.Key{view.Key(pod)})
	return err
}

func (s *stage) drain(ctx context.Context) error {
	node := s.pods[view.Key(databases()[0])].GetNode()
	if err := s.heading(ctx, node+" is drained for repair. Each pod's rules hold wherever it goes."); err != nil {
		return err
	}
	response, err := s.client.Nodes.DrainNodes(ctx, &pb.DrainNodesRequest{Nodes: []*pb.NodeRef{{Name: node}}})
	if err := refused(response.GetResults(), err); err != nil {
		return err
	}
	for s.hasPodsOn(node) {
		if err := s.step(ctx); err != nil {
			return err
		}
	}
	_, _, err = s.follow(ctx, s.showStopped())
	return err
}

func (s *stage) finale(ctx context.Context) error {
	if err := s.heading(ctx, "The nodes now, with what is used of each:"); err != nil {
		return err
	}
	nodes, err := view.NewNodes(s.client.ListNodes(ctx, nil))
	if err == nil {
		s.out.IndentedTable(indent, view.NodeTable(nodes, false))
	}
	return err
}

func suggest(out display.Printer, options Options) {
	if options.Keep {
		out.Heading("Three teams now keep jobs in queues of their own. Watch them on the dashboard:")
		out.Linef("%s%s", indent, options.Dashboard)
		out.Heading("The server and the fleet stay up until Ctrl-C. In another terminal, try:")
		out.Linef("%sexport BERTH_SERVER=%s", indent, options.Address)
		out.IndentedTable(indent, display.Table{
			{"berth get pods", "# every pod, and where it is"},
			{"berth explain db-1", "# how each rule judges each node"},
			{"berth describe node gpu-b2", "# a node's devices and pods"},
			{"berth drain node-b1", "# move a node's pods elsewhere"},
			{"berth watch", "# placements as they happen"},
		})
		return
	}
	out.Heading("What to try next:")
	out.IndentedTable(indent, display.Table{
		{"berth demo --keep", "# the same, staying up for the dashboard and other commands"},
		{"berth simulate -f FILE", "# place your own manifests or CSV, with no server"},
		{"berth serve", "# run a server that keeps its state"},
	})
}
