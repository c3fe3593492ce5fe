package cli

import (
	"context"
	"fmt"
	"iter"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// hintTimeout bounds the search for what a wrong name may have meant.
const hintTimeout = time.Second

func collect[T any](list iter.Seq2[T, error]) ([]T, error) {
	var all []T
	for item, err := range list {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}

func (a *app) getPod(ctx context.Context, ref *pb.PodRef) (*pb.Pod, error) {
	response, err := a.askForPod(ctx, &pb.GetPodRequest{Pod: ref})
	return response.GetPod(), err
}

func (a *app) askForPod(ctx context.Context, request *pb.GetPodRequest) (*pb.GetPodResponse, error) {
	response, err := a.client.Pods.GetPod(ctx, request)
	if status.Code(err) == codes.NotFound {
		return nil, a.noSuchPod(ctx, view.Key(request.GetPod()))
	}
	return response, err
}

// noSuchPod looks for the name in other namespaces, since leaving one out is the usual mistake.
func (a *app) noSuchPod(ctx context.Context, key model.Key) error {
	ctx, cancel := context.WithTimeout(ctx, hintTimeout)
	defer cancel()
	for pod, err := range a.client.ListPods(ctx, nil) {
		if other := view.Key(pod.GetPlacement()); err == nil && other.Name == key.Name {
			return fmt.Errorf("there is no pod %s; did you mean %s?", key, other)
		}
	}
	return fmt.Errorf("there is no pod %s; 'berth get pods' lists them", key)
}

func (a *app) getNode(ctx context.Context, name string) (view.Node, error) {
	response, err := a.client.Nodes.GetNode(ctx, &pb.GetNodeRequest{Name: name})
	if status.Code(err) == codes.NotFound {
		return view.Node{}, noSuchNode(name)
	}
	if err != nil {
		return view.Node{}, err
	}
	return view.NewNode(response.GetNode())
}

func noSuchNode(name string) error {
	return fmt.Errorf("there is no node %q; 'berth get nodes' lists them", name)
}

func (a *app) listNodes(ctx context.Context, selector *pb.LabelSelector) ([]view.Node, error) {
	return view.NewNodes(a.client.ListNodes(ctx, selector))
}

func (a *app) listPods(ctx context.Context, filter *pb.PodFilter, states ...pb.PodState) ([]view.Pod, error) {
	pods := []view.Pod{}
	for pod, err := range a.client.ListPods(ctx, filter, states...) {
		if err != nil {
			return nil, err
		}
		pods = append(pods, view.NewPod(pod))
	}
	return pods, nil
}
