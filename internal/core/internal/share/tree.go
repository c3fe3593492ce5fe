package share

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// maxDepth bounds the work of charging a pod.
const maxDepth = 8

// unsetDefault is the default queue until it is set.
var unsetDefault = &model.Queue{Name: model.DefaultQueue, Weight: 1, MinRunTime: model.DefaultMinRunTime}

// Queue is a queue with its sums, which include its children's.
type Queue struct {
	Ledger
	Record *model.Queue
	// Number tells it from all other queues, and means nothing else.
	Number int64

	parent           *Queue
	children         int
	settled, waiting sum
}

func newQueue(record *model.Queue, number int64) *Queue {
	return &Queue{Ledger: Ledger{kind: ofQueue, name: record.Name}, Record: record, Number: number}
}

// Stored returns the queue's record, or nil if there is no queue or nothing was set for it.
func (q *Queue) Stored() *model.Queue {
	if q == nil || q.Record == unsetDefault {
		return nil
	}
	return q.Record
}

// IsLeaf reports whether it has no children.
func (q *Queue) IsLeaf() bool { return q.children == 0 }

// Queue returns the queue that a spec names, or nil.
func (b *Books) Queue(name string) *Queue {
	if name == "" {
		return b.defaultQueue
	}
	return b.queues[name]
}

// Queues returns how many there are.
func (b *Books) Queues() int { return len(b.queues) }

// Edit is new records by name. A nil one removes its queue.
type Edit map[string]*model.Queue

// Fault is why an edit cannot be made.
type Fault struct {
	// Queue is one of those edited, and Field the part of it that is wrong.
	Queue, Field, Message string
	// InUse is set if pods or children are in the way.
	InUse bool
}

// Check returns what would be wrong with the tree after an edit, or nil.
func (b *Books) Check(edit Edit) *Fault {
	tree := make(map[string]*model.Queue, len(b.queues)+len(edit))
	for name, q := range b.queues {
		tree[name] = q.Record
	}
	maps.Copy(tree, edit)
	tree[model.DefaultQueue] = cmp.Or(tree[model.DefaultQueue], unsetDefault)
	maps.DeleteFunc(tree, func(_ string, record *model.Queue) bool { return record == nil })

	children := map[string][]*model.Queue{}
	for _, name := range slices.Sorted(maps.Keys(tree)) {
		children[tree[name].Parent] = append(children[tree[name].Parent], tree[name])
	}
	for _, name := range slices.Sorted(maps.Keys(edit)) {
		var fault *Fault
		if record := tree[name]; record == nil {
			fault = b.checkRemoval(name, children[name])
		} else if fault = b.checkPlace(record, tree, children); fault == nil {
			fault = cmp.Or(checkGuarantees(record, children[name]), checkGuarantees(tree[record.Parent], children[record.Parent]))
		}
		if fault != nil {
			fault.Queue = name
			return fault
		}
	}
	return nil
}

func (b *Books) checkRemoval(name string, children []*model.Queue) *Fault {
	switch q := b.queues[name]; {
	case q != nil && len(children) > 0:
		return &Fault{InUse: true, Message: fmt.Sprintf("queue %s has the child %s; remove that too, or give it another parent", name, children[0].Name)}
	case q != nil && q.accounts > 0:
		return &Fault{InUse: true, Message: fmt.Sprintf("queue %s has pods; release them first", name)}
	}
	return nil
}

func (b *Books) checkPlace(record *model.Queue, tree map[string]*model.Queue, children map[string][]*model.Queue) *Fault {
	wrong := func(format string, args ...any) *Fault {
		return &Fault{Field: "parent", Message: fmt.Sprintf(format, args...)}
	}
	path := []string{record.Name}
	for at := record; at.Parent != ""; at = tree[at.Parent] {
		switch path = append(path, at.Parent); {
		case slices.Index(path, at.Parent) < len(path)-1:
			return wrong("the queues would form a cycle: %s; give one of them another parent", strings.Join(path, " is under "))
		case tree[at.Parent] == nil:
			return wrong("queue %s has the parent %s, and there is no such queue; set it too", at.Name, at.Parent)
		}
	}
	switch parent := b.queues[record.Parent]; {
	case len(path)+height(record, children) > maxDepth:
		return wrong("the tree would be more than %d queues deep at %s; flatten it", maxDepth, record.Name)
	case record.Parent == model.DefaultQueue:
		return wrong("the default queue takes the pods that name none, so it can have no children; choose another parent")
	case parent != nil && parent.IsLeaf() && parent.accounts > 0:
		fault := wrong("queue %s has pods, so it cannot have the child %s; release them first", parent.name, record.Name)
		fault.InUse = true
		return fault
	}
	return nil
}

// height returns how many levels there are below a queue that is in no cycle.
func height(record *model.Queue, children map[string][]*model.Queue) (levels int) {
	for _, child := range children[record.Name] {
		levels = max(levels, 1+height(child, children))
	}
	return levels
}

// checkGuarantees lets the top queues have any, since the cluster's size may change.
func checkGuarantees(parent *model.Queue, children []*model.Queue) *Fault {
	if parent == nil {
		return nil
	}
	var promised Charge
	for _, child := range children {
		promised = promised.Plus(chargeOf(child.Guarantee))
	}
	for _, it := range promised {
		if has, _ := parent.Guarantee.Get(it.name); it.exceeds(units(has)) {
			return &Fault{Field: "guarantee", Message: fmt.Sprintf(
				"the children of queue %s would be guaranteed %s %s, and it is guaranteed %s; raise its guarantee, or lower theirs",
				parent.Name, it.total(it.name).Quantity(), it.name, model.FormatAmount(it.name, has))}
		}
	}
	return nil
}

// Apply makes an edit that Check has passed.
func (b *Books) Apply(edit Edit) {
	b.version++
	// All are cut loose before any is joined, so that there is never a cycle.
	for name, record := range edit {
		q := b.queues[name]
		if q == nil && record != nil {
			b.lastNumber++
			b.queues[name] = newQueue(record, b.lastNumber)
		} else if q != nil {
			q.carry(-1)
			q.parent = nil
		}
	}
	for name, record := range edit {
		if record == nil && name != model.DefaultQueue {
			delete(b.queues, name)
			continue
		}
		q := b.queues[name]
		q.Record = cmp.Or(record, unsetDefault)
		q.limit, q.parent = q.Record.Limit, b.queues[q.Record.Parent]
		q.carry(+1)
	}
}

// carry adds a queue's sums to those above it (+1), or takes them out (-1).
func (q *Queue) carry(sign int) {
	if q.parent != nil {
		q.parent.children += sign
	}
	for above := q.parent; above != nil; above = above.parent {
		above.used.addSum(&q.used, sign)
		above.reserved.addSum(&q.reserved, sign)
		above.settled.addSum(&q.settled, sign)
		above.waiting.addSum(&q.waiting, sign)
	}
}
