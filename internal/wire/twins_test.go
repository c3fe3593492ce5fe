package wire_test

import (
	"fmt"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

func TestTwinsKeepApartMoreSpecsThanTheyHaveRoomFor(t *testing.T) {
	var twins wire.Twins
	for i := range 20_000 {
		pod := &model.Pod{Spec: &model.PodSpec{
			Labels:   model.Labels{{Key: "app", Value: fmt.Sprint(i % 3)}},
			Requests: model.Resources{{Name: model.CPU, Amount: int64(i % 5)}},
		}}
		for range 2 {
			if got, want := twins.PlacementToProto(pod), wire.PlacementToProto(pod); !proto.Equal(got, want) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
	}
}
