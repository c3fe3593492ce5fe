package view

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Queue is a queue and how it stands, with its children.
type Queue struct {
	Queue      string            `json:"queue"`
	Parent     string            `json:"parent,omitempty"`
	Weight     int32             `json:"weight"`
	Guarantee  map[string]string `json:"guarantee"`
	Limit      map[string]string `json:"limit"`
	MinRunTime string            `json:"minRunTime"`
	Reclaim    string            `json:"reclaim"`

	Used             map[string]string `json:"used"`
	Backlog          map[string]string `json:"backlog"`
	PlacedPods       int32             `json:"placedPods"`
	PendingPods      int32             `json:"pendingPods"`
	DominantResource string            `json:"dominantResource,omitempty"`
	Share            float64           `json:"share"`
	FairShare        float64           `json:"fairShare"`
}

// NewQueue flattens a queue.
func NewQueue(queue *pb.Queue) Queue {
	spec := queue.GetSpec()
	return Queue{
		Queue:      spec.GetName(),
		Parent:     spec.GetParent(),
		Weight:     spec.GetWeight(),
		Guarantee:  orEmpty(spec.GetGuarantee()),
		Limit:      orEmpty(spec.GetLimit()),
		MinRunTime: spec.GetMinRunTime().AsDuration().String(),
		Reclaim:    Word(spec.GetReclaim(), "RECLAIM_"),

		Used:             orEmpty(queue.GetUsed()),
		Backlog:          orEmpty(queue.GetBacklog()),
		PlacedPods:       queue.GetPlacedPods(),
		PendingPods:      queue.GetPendingPods(),
		DominantResource: queue.GetDominantResource(),
		Share:            queue.GetShare(),
		FairShare:        queue.GetFairShare(),
	}
}

// A branch is a queue in its place in a tree.
type branch struct {
	Queue
	depth int
}

// tree puts each queue after its parent. One whose parent is not among them is at the top.
func tree(queues []Queue) (branches []branch) {
	listed, children := map[string]bool{}, map[string][]Queue{}
	for _, queue := range queues {
		listed[queue.Queue] = true
		children[queue.Parent] = append(children[queue.Parent], queue)
	}
	var grow func(Queue, int)
	grow = func(queue Queue, depth int) {
		branches = append(branches, branch{queue, depth})
		for _, child := range children[queue.Queue] {
			grow(child, depth+1)
		}
		delete(children, queue.Queue) // it may be named twice
	}
	for _, queue := range queues {
		if !listed[queue.Parent] {
			grow(queue, 0)
		}
	}
	return branches
}

// QueueTable has a row for each queue, with children indented under their parents.
func QueueTable(queues []Queue, wide bool) display.Table {
	figures := func(q *branch, amounts map[string]string) string {
		if !wide {
			amounts = q.ofNote(amounts)
		}
		return amountsCell(amounts)
	}
	return table(tree(queues), []column[branch]{
		{"QUEUE", always, func(q *branch) string { return strings.Repeat(indent, q.depth) + q.Queue.Queue }},
		{"WEIGHT", always, func(q *branch) string { return strconv.Itoa(int(q.Weight)) }},
		{"GUARANTEE", always, func(q *branch) string { return amountsCell(q.Guarantee) }},
		{"LIMIT", always, func(q *branch) string { return amountsCell(q.Limit) }},
		{"USED", always, func(q *branch) string { return figures(q, q.Used) }},
		{"SHARE", always, func(q *branch) string { return percent(q.Share) }},
		{"FAIR-SHARE", always, func(q *branch) string { return percent(q.FairShare) }},
		{"PLACED", always, func(q *branch) string { return strconv.Itoa(int(q.PlacedPods)) }},
		{"PENDING", always, func(q *branch) string { return strconv.Itoa(int(q.PendingPods)) }},
		{"BACKLOG", always, func(q *branch) string { return figures(q, q.Backlog) }},
		{"RECLAIM", when(wide), func(q *branch) string { return q.Reclaim }},
		{"MIN-RUN-TIME", when(wide), func(q *branch) string { return q.MinRunTime }},
	})
}

// ofNote keeps the amounts of the queue's dominant resource and of those that it bounds, or all if
// that would leave none.
func (q *Queue) ofNote(amounts map[string]string) map[string]string {
	kept := maps.Clone(amounts)
	maps.DeleteFunc(kept, func(name, _ string) bool {
		return name != q.DominantResource && q.Guarantee[name] == "" && q.Limit[name] == ""
	})
	if len(kept) == 0 {
		return amounts
	}
	return kept
}

func percent(fraction float64) string { return fmt.Sprintf("%.1f%%", 100*fraction) }

// rounded writes a quantity for reading: 2500m as 2.5, and bytes in their largest unit.
func rounded(name, quantity string) string {
	if milli, isMilli := strings.CutSuffix(quantity, "m"); isMilli {
		if n, err := strconv.ParseFloat(milli, 64); err == nil {
			return display.Amount(name, n/1000)
		}
	}
	if amount, err := model.ParseAmount(name, quantity); err == nil && name != model.CPU {
		return display.Amount(name, float64(amount))
	}
	return quantity
}

func amountsCell(amounts map[string]string) string {
	short := make(map[string]string, len(amounts))
	for name, quantity := range amounts {
		short[name] = rounded(name, quantity)
	}
	return strings.Join(display.Pairs(short), ",")
}

// usedOf writes name=used/limit for each of the limits.
func usedOf(used, limits map[string]string) []string {
	fractions := make(map[string]string, len(limits))
	for name, limit := range limits {
		fractions[name] = "0/" + rounded(name, limit)
		if used[name] != "" {
			fractions[name] = rounded(name, used[name]) + "/" + rounded(name, limit)
		}
	}
	return display.Pairs(fractions)
}

// DescribeQueue writes all that is known of a queue, and lists its children and its groups.
func DescribeQueue(out display.Printer, queue Queue, children []Queue, groups []Group) {
	share := percent(queue.Share)
	if queue.DominantResource != "" {
		share += " of the cluster's " + queue.DominantResource
	}
	var f fields
	f.add("Queue", queue.Queue)
	f.add("Parent", queue.Parent)
	f.add("Weight", display.Number(queue.Weight))
	f.add("Reclaim", queue.Reclaim)
	f.add("Min run time", queue.MinRunTime)
	f.add("Share", share)
	f.add("Fair share", percent(queue.FairShare))
	f.add("Pods", fmt.Sprintf("%s placed, %s pending", display.Number(queue.PlacedPods), display.Number(queue.PendingPods)))
	out.Table(f.rows)
	section(out, "Resources", queue.resourceTable())
	section(out, "Children", QueueTable(children, false))
	section(out, "Groups", GroupTable(groups))
}

func (q *Queue) resourceTable() display.Table {
	used, backlog := maps.Clone(q.Used), maps.Clone(q.Backlog)
	used[model.Pods], backlog[model.Pods] = unlessZero(int64(q.PlacedPods)), unlessZero(int64(q.PendingPods))
	names := map[string]string{}
	for _, amounts := range []map[string]string{q.Guarantee, q.Limit, q.Used, q.Backlog} {
		maps.Copy(names, amounts)
	}
	of := func(amounts map[string]string) func(*string) string {
		return func(name *string) string { return rounded(*name, amounts[*name]) }
	}
	return table(slices.Sorted(maps.Keys(names)), []column[string]{
		{"RESOURCE", always, func(name *string) string { return *name }},
		{"GUARANTEE", always, of(q.Guarantee)},
		{"LIMIT", always, of(q.Limit)},
		{"USED", always, of(used)},
		{"BACKLOG", always, of(backlog)},
	})
}
