// Package apply writes the contents of files to a server.
//
// It sends pods exactly as the files have them. The client's helpers would give each a new uid, and
// the same files applied again would then clash with their own pods.
package apply

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	"github.com/berth-scheduler/berth/clients/cli/internal/settle"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

type podItem = files.Item[pb.PodSpec, model.Pod]

type writer struct {
	client *berth.Client
	bundle *files.Bundle
	source string
	report Report
	// queued is the pods that were pending when the server last spoke of them.
	queued map[model.Key]bool
	// renewed is the nodes that were created with a uid, and so may have replaced another.
	renewed map[string]bool
	// unknown is the nodes that pods run on, and that neither the bundle nor the server has.
	unknown map[string]bool

	done, total int
	progress    func(done, total int64)
}

func newWriter(client *berth.Client, bundle *files.Bundle, source string, progress func(done, total int64)) *writer {
	return &writer{
		client:   client,
		bundle:   bundle,
		source:   source,
		report:   Report{Outcome: Outcome{Failures: []Failure{}, Pending: []view.Waiting{}}},
		queued:   map[model.Key]bool{},
		renewed:  map[string]bool{},
		total:    len(bundle.Queues) + len(bundle.Profiles) + len(bundle.Namespaces) + len(bundle.Budgets) + len(bundle.Nodes) + len(bundle.Pods),
		progress: progress,
	}
}

// Run writes the bundle, whose new nodes and pods belong to the source, and waits until each of its
// pods has had its turn. Items that the server refuses are in the report; an error means that a whole
// call failed.
func Run(ctx context.Context, client *berth.Client, bundle *files.Bundle, source string, progress func(done, total int64)) (*Report, error) {
	var running, pending []podItem
	for _, pod := range bundle.Pods {
		if pod.Proto.GetRunning() != nil {
			running = append(running, pod)
		} else {
			pending = append(pending, pod)
		}
	}
	// The server places each batch as it comes, so the queue's order must hold across them.
	slices.SortStableFunc(pending, func(a, b podItem) int { return cmp.Compare(b.Model.Spec.Priority, a.Model.Spec.Priority) })
	w := newWriter(client, bundle, source, progress)
	w.total += len(pending)
	for _, step := range []func(context.Context) error{
		w.configure,
		w.findUnknownNodes,
		// Running pods go before their nodes, or pods that wait on the server would take their room.
		func(ctx context.Context) error { return w.pods(ctx, running) },
		w.nodes,
		func(ctx context.Context) error { return w.adoptAgain(ctx, running) },
		func(ctx context.Context) error { return w.pods(ctx, pending) },
		w.awaitPlacements,
	} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return &w.report, nil
}

func (w *writer) advance() {
	w.done++
	w.progress(int64(w.done), int64(w.total))
}

func (w *writer) nodes(ctx context.Context) error {
	items := w.bundle.Nodes
	for batch := range wire.Batches(Protos(items)) {
		response, err := w.client.Nodes.RegisterNodes(ctx, &pb.RegisterNodesRequest{Nodes: batch, Source: w.source})
		if err != nil {
			return err
		}
		for i, result := range response.GetResults() {
			node := items[i].Model
			w.report.count(&w.report.Nodes, Failure{Place: items[i].Place, Kind: "node", Name: node.Name}, result, result.GetCreated())
			w.renewed[node.Name] = result.GetCreated() && node.UID != ""
			w.advance()
		}
		items = items[len(batch):]
	}
	return nil
}

func (w *writer) pods(ctx context.Context, items []podItem) error {
	for batch := range wire.Batches(Protos(items)) {
		response, err := w.client.Pods.SubmitPods(ctx, &pb.SubmitPodsRequest{Pods: batch, Source: w.source})
		if err != nil {
			return err
		}
		for i, result := range response.GetResults() {
			key := items[i].Model.Key
			w.report.count(&w.report.Pods, Failure{Place: items[i].Place, Kind: "pod", Name: key.String()}, result, result.GetCreated())
			switch pod := result.GetPlacement(); {
			case result.GetError() != nil:
			case pod.GetState() == pb.PodState_POD_STATE_PENDING:
				w.queued[key] = true
			default:
				w.countPlaced(pod)
			}
			w.advance()
		}
		items = items[len(batch):]
	}
	return nil
}

// countPlaced counts a pod that has, or had, a node.
func (w *writer) countPlaced(pod *pb.Placement) {
	switch {
	case pod.GetState() == pb.PodState_POD_STATE_LOST:
		w.report.Lost++
	case w.unknown[pod.GetNode()]:
		w.report.OnUnknownNodes = append(w.report.OnUnknownNodes, view.Adopted{Pod: view.Key(pod).String(), Node: pod.GetNode()})
	default:
		w.report.Placed++
	}
}

func (w *writer) findUnknownNodes(ctx context.Context) error {
	w.unknown = map[string]bool{}
	for _, pod := range w.bundle.Pods {
		if running := pod.Proto.GetRunning(); running != nil {
			w.unknown[running.GetNode()] = true
		}
	}
	for _, node := range w.bundle.Nodes {
		delete(w.unknown, node.Model.Name)
	}
	if len(w.unknown) == 0 {
		return nil
	}
	for node, err := range w.client.ListNodes(ctx, nil) {
		if err != nil {
			return err
		}
		delete(w.unknown, node.GetSpec().GetName())
	}
	return nil
}

// adoptAgain repeats the running pods of nodes that may have replaced others. Those pods were adopted
// onto the former holder of the name, and lost with it.
func (w *writer) adoptAgain(ctx context.Context, running []podItem) error {
	var again []*pb.PodSpec
	for _, pod := range running {
		if w.renewed[pod.Proto.GetRunning().GetNode()] {
			again = append(again, pod.Proto)
		}
	}
	for batch := range wire.Batches(again) {
		if _, err := w.client.Pods.SubmitPods(ctx, &pb.SubmitPodsRequest{Pods: batch, Source: w.source}); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) awaitPlacements(ctx context.Context) error {
	if len(w.queued) == 0 {
		return nil
	}
	namespaces := map[string]bool{}
	for key := range w.queued {
		namespaces[key.Namespace] = true
	}
	waiting, err := settle.Wait(ctx, w.client,
		func(key model.Key) bool { return w.queued[key] },
		func(pending int) { w.progress(int64(max(w.done, w.total-pending)), int64(w.total)) },
		slices.Sorted(maps.Keys(namespaces))...)
	w.report.Placed += len(w.queued) - len(waiting)
	w.report.Pending = append(w.report.Pending, waiting...)
	return err
}

// Protos returns the items' messages.
func Protos[P, M any](items []files.Item[P, M]) []*P {
	protos := make([]*P, len(items))
	for i := range items {
		protos[i] = items[i].Proto
	}
	return protos
}
