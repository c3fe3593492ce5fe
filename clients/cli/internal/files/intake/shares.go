package intake

import (
	"maps"
	"reflect"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

// AddQueue records a queue. Files that share one may each declare it, so an equal repeat is fine.
func (c *Collector) AddQueue(o Origin, spec *pb.QueueSpec) {
	queue, err := wire.QueueFromProto(spec)
	switch i, repeated := c.queues[spec.GetName()]; {
	case !c.valid(o, err):
	case !repeated:
		c.queues[spec.GetName()] = len(c.bundle.Queues)
		c.bundle.Queues = append(c.bundle.Queues, Item[pb.QueueSpec, model.Queue]{o.Place, spec, queue})
	case !reflect.DeepEqual(c.bundle.Queues[i].Model, queue):
		c.Failf(o, "%v", Repeats(c.bundle.Queues[i].Place+", where it differs"))
	}
}

// HasQueue reports whether a queue with this name has been recorded.
func (c *Collector) HasQueue(name string) bool {
	_, known := c.queues[name]
	return known
}

// AddNamespace records a namespace. Charts that share one each declare it, so a repeat is fine if its
// labels are the same.
func (c *Collector) AddNamespace(o Origin, spec *pb.Namespace) {
	namespace, err := wire.NamespaceFromProto(spec)
	if !c.valid(o, err) {
		return
	}
	item := c.namespace(o, namespace.Name)
	if c.bundle.QuotaOnly[namespace.Name] {
		delete(c.bundle.QuotaOnly, namespace.Name)
		item.Place, item.Proto.Labels, item.Model.Labels = o.Place, spec.GetLabels(), namespace.Labels
	} else if !maps.Equal(item.Proto.GetLabels(), spec.GetLabels()) {
		c.Failf(o, "is also at %s, with other labels; remove one of the two", item.Place)
	}
	if spec.GetQuota() != nil {
		c.AddQuota(o, namespace.Name, spec.GetQuota())
	}
}

// AddQuota gives a namespace a quota. All of its quotas bind, so of two amounts the lesser is kept.
func (c *Collector) AddQuota(o Origin, namespace string, quota map[string]string) {
	added, err := wire.NamespaceFromProto(&pb.Namespace{Name: namespace, Quota: quota})
	if !c.valid(o, err) {
		return
	}
	item := c.namespace(o, namespace)
	if item.Proto.Quota == nil {
		item.Proto.Quota = map[string]string{}
	}
	for _, limit := range added.Quota {
		if have, limited := item.Model.Quota.Get(limit.Name); !limited || limit.Amount < have {
			item.Proto.Quota[limit.Name] = quota[limit.Name]
		}
	}
	if whole, err := wire.NamespaceFromProto(item.Proto); c.valid(o, err) {
		item.Model = whole
	}
}

// namespace returns the item of this name, which it makes if need be.
func (c *Collector) namespace(o Origin, name string) *Item[pb.Namespace, model.Namespace] {
	if _, known := c.namespaces[name]; !known {
		c.namespaces[name], c.bundle.QuotaOnly[name] = len(c.bundle.Namespaces), true
		item := Item[pb.Namespace, model.Namespace]{o.Place, &pb.Namespace{Name: name}, &model.Namespace{Name: name}}
		c.bundle.Namespaces = append(c.bundle.Namespaces, item)
	}
	return &c.bundle.Namespaces[c.namespaces[name]]
}
