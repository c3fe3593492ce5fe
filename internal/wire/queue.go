package wire

import (
	"cmp"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// QueueFromProto converts a queue. How it bears on other queues is for the core to check.
func QueueFromProto(spec *pb.QueueSpec) (*model.Queue, *core.Error) { return read(spec, readQueue) }

// QueuesFromProto converts the queues of SetQueues. A fault's path starts at the request.
func QueuesFromProto(specs []*pb.QueueSpec) ([]*model.Queue, *core.Error) {
	return read(specs, func(r *reader, specs []*pb.QueueSpec) []*model.Queue {
		queues := list(r, "queues", specs, MaxBatchItems, readQueue)
		distinct(r, "queues", "name", queues, func(q *model.Queue) string { return q.Name })
		return queues
	})
}

// QueueNamesFromProto checks the names of RemoveQueues. A fault's path starts at the request.
func QueueNamesFromProto(names []string) ([]string, *core.Error) {
	return read(names, func(r *reader, names []string) []string { return list(r, "names", names, MaxBatchItems, readName) })
}

func readQueue(r *reader, q *pb.QueueSpec) *model.Queue {
	const first, last = pb.Reclaim_RECLAIM_FAIR_SHARE, pb.Reclaim_RECLAIM_NEVER
	queue := &model.Queue{
		Name:       r.name("name", q.GetName()),
		Parent:     r.optionalName("parent", q.GetParent()),
		Guarantee:  r.resources("guarantee", q.GetGuarantee()),
		Limit:      r.resources("limit", q.GetLimit()),
		Weight:     between(r, "weight", cmp.Or(q.GetWeight(), 1), 1, MaxQueueWeight),
		MinRunTime: model.DefaultMinRunTime,
		Reclaim:    model.Reclaim(enum(r, "reclaim", cmp.Or(q.GetReclaim(), first), first, last, "FAIR_SHARE, GUARANTEE or NEVER") - first),
	}
	if q.GetMinRunTime() != nil {
		queue.MinRunTime = r.duration("min_run_time", q.GetMinRunTime(), 0, MaxPeriod)
	}
	if queue.Parent == queue.Name {
		r.fail("parent", "is the queue itself, which makes a cycle; name another queue, or leave it out")
	}
	for _, guarantee := range queue.Guarantee {
		if limit, limited := queue.Limit.Get(guarantee.Name); limited && guarantee.Amount > limit {
			r.fail(join("guarantee", guarantee.Name), "%s is more than the limit of %s; lower it, or raise the limit",
				model.FormatAmount(guarantee.Name, guarantee.Amount), model.FormatAmount(guarantee.Name, limit))
		}
	}
	return queue
}

// queueName reads the queue that a pod names. The model writes the default one as none.
func (r *reader) queueName(name string) string {
	if name == model.DefaultQueue {
		return ""
	}
	return r.optionalName("queue", name)
}

// QueueSpecToProto returns what was set, in normal form.
func QueueSpecToProto(q *model.Queue) *pb.QueueSpec {
	return &pb.QueueSpec{
		Name:       q.Name,
		Parent:     q.Parent,
		Guarantee:  resourcesToProto(q.Guarantee),
		Limit:      resourcesToProto(q.Limit),
		Weight:     q.Weight,
		MinRunTime: durationpb.New(q.MinRunTime),
		Reclaim:    pb.Reclaim(q.Reclaim) + pb.Reclaim_RECLAIM_FAIR_SHARE,
	}
}

// QueueToProto returns a queue and how it stands.
func QueueToProto(status model.QueueStatus) *pb.Queue {
	return &pb.Queue{
		Spec:             QueueSpecToProto(status.Queue),
		Used:             TotalsToProto(status.Used),
		Backlog:          TotalsToProto(status.Backlog),
		PlacedPods:       int32(status.PlacedPods),
		PendingPods:      int32(status.PendingPods),
		DominantResource: status.DominantResource,
		Share:            status.Share,
		FairShare:        status.FairShare,
	}
}

// TotalsToProto returns what many pods hold or ask for, as quantities by name.
func TotalsToProto(totals []model.Total) map[string]string {
	return toMap(totals, func(t model.Total) (string, string) { return t.Name, t.Quantity() })
}
