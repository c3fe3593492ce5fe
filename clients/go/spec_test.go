package berth_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	berth "github.com/berth-scheduler/berth/clients/go"
)

func TestPlainValuesDecideThePlacement(t *testing.T) {
	s := newServer(t)
	client := s.dial()
	labels := map[string]string{"team": "ml"}
	_, err := client.RegisterNodes(s.ctx,
		berth.Node{Name: "n1", CPU: "4", Memory: "8Gi", Zone: "a", Labels: labels}.Spec(),
		berth.Node{Name: "n2", CPU: "1", Memory: "64Gi", Zone: "b", GPUs: 3}.Spec())
	check(t, err)
	if len(labels) != 1 {
		t.Errorf("the caller's labels became %v", labels)
	}
	for _, c := range []struct {
		pod  berth.Pod
		node string
		held int32
	}{
		{berth.Pod{Name: "cpu", CPU: "1500m"}, "n1", 0},
		{berth.Pod{Name: "memory", Memory: "9Gi"}, "n2", 0},
		{berth.Pod{Name: "in-a", Zone: "a"}, "n1", 0},
		{berth.Pod{Name: "in-b", Zone: "b"}, "n2", 0},
		{berth.Pod{Name: "whole", GPUs: 2}, "n2", 2000},
		{berth.Pod{Name: "share", GPUs: 0.29}, "n2", 290},
	} {
		placement, err := client.Place(s.ctx, 0, c.pod.Spec())
		var held int32
		for _, device := range placement.GetDevices() {
			held += device.GetShareMilli()
		}
		if err != nil || placement.GetNode() != c.node || held != c.held {
			t.Errorf("%s got %v, %v", c.pod.Name, placement, err)
		}
	}
	for _, gpus := range []float64{1.5, -1, -0.5, 1e-9, 1<<32 + 1, math.Inf(1), math.NaN()} {
		if _, err := client.Place(s.ctx, 0, berth.Pod{Name: "odd", GPUs: gpus}.Spec()); !errors.Is(err, berth.ErrInvalidField) {
			t.Errorf("%v GPUs gave %v", gpus, err)
		}
	}
	_, err = client.Place(s.ctx, 0, berth.Pod{Name: "both", GPUs: 1, GPUMemory: "10Gi"}.Spec())
	if !errors.Is(err, berth.ErrInvalidField) || !strings.Contains(err.Error(), "both GPUs and GPUMemory") {
		t.Errorf("GPUs with GPUMemory gave %v", err)
	}
}
