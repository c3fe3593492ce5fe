package simulation

import (
	"fmt"

	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

// CheckQueues judges the tree that the bundle's queues would make with those that a server has.
func CheckQueues(bundle *files.Bundle, present []*pb.Queue) error {
	queues := make([]*model.Queue, len(present))
	for i, queue := range present {
		queues[i], _ = wire.QueueFromProto(queue.GetSpec()) // the server's own
	}
	scheduler := core.New()
	if _, err := scheduler.SetQueues(queues); err != nil {
		return nil //nolint:nilerr // the caller sees only a part of the tree, so the server must judge
	}
	return setQueues(scheduler, bundle)
}

func setQueues(scheduler *core.Scheduler, bundle *files.Bundle) error {
	queues := make([]*model.Queue, len(bundle.Queues))
	for i, item := range bundle.Queues {
		queues[i] = item.Model
	}
	_, refused := scheduler.SetQueues(queues)
	if refused == nil {
		return nil
	}
	var i int
	if _, err := fmt.Sscanf(refused.Field, "queues[%d].%s", &i, &refused.Field); err != nil {
		return refused
	}
	return refusal(bundle.Queues[i].Place, "queue", queues[i].Name, refused)
}

// Queues returns how the queues stand, if the files have any.
func (r *Result) Queues() (queues []view.Queue) {
	if len(r.bundle.Queues) == 0 {
		return nil
	}
	for _, status := range r.scheduler.Queues() {
		queues = append(queues, view.NewQueue(wire.QueueToProto(status)))
	}
	return queues
}

// Groups returns how the groups stand.
func (r *Result) Groups() (groups []view.Group) {
	for _, status := range r.scheduler.Groups("", model.Key{}, len(r.bundle.Pods)) {
		groups = append(groups, view.NewGroup(wire.GroupToProto(status)))
	}
	return groups
}
