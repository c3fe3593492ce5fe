package api

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/berth-scheduler/berth/internal/codec"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/engine"
)

// bytesPerCost weighs large items, so that a batch of the writer is bounded in size too.
const bytesPerCost = 4 << 10

// A write is one kind of batch call: how its items become commands, and what those do.
type write[Item, Command, Object any] struct {
	field   string // of the request, which holds the items
	convert func(Item) (Command, *core.Error)
	apply   func(*core.Scheduler, Command) core.Result[Object]
}

type batchRequest interface {
	request
	proto.Message
}

// with returns the write that also gives each command what the request says of them all.
func (w write[Item, Command, Object]) with(complete func(Command)) write[Item, Command, Object] {
	convert := w.convert
	w.convert = func(item Item) (Command, *core.Error) {
		command, refusal := convert(item)
		if refusal == nil {
			complete(command)
		}
		return command, refusal
	}
	return w
}

// run returns one result for each item, and the revision that they describe.
func (w write[Item, Command, Object]) run(ctx context.Context, clusters Clusters, r batchRequest, items []Item) ([]core.Result[Object], int64, error) {
	e, err := clusters.engineFor(r)
	if err != nil {
		return nil, 0, err
	}
	commands, results, err := w.prepare(items)
	if err != nil {
		return nil, 0, err
	}
	revision, err := e.Do(ctx, engine.Work{Cost: costOf(r, len(items)), Apply: func(s *core.Scheduler) {
		fillGaps(results, func(i int) core.Result[Object] { return w.apply(s, commands[i]) })
	}})
	if err != nil {
		return nil, 0, unanswered(err)
	}
	return results, revision, nil
}

// prepare returns the commands of the valid items, and results in which the others are refused.
func (w write[Item, Command, Object]) prepare(items []Item) ([]Command, []core.Result[Object], error) {
	if len(items) > wire.MaxBatchItems {
		return nil, nil, tooManyItems(w.field, len(items), wire.MaxBatchItems)
	}
	commands := make([]Command, 0, len(items))
	results := make([]core.Result[Object], len(items))
	for i, item := range items {
		if command, err := w.convert(item); err != nil {
			results[i].Err = err
		} else {
			commands = append(commands, command)
		}
	}
	return commands, results, nil
}

func tooManyItems(field string, count, limit int) error {
	return invalid(field, "has %d items, and a call may have %d; split it into several calls", count, limit)
}

// fillGaps sets the results that prepare left open, from those of its commands.
func fillGaps[Object any](results []core.Result[Object], resultOf func(command int) core.Result[Object]) {
	command := 0
	for i := range results {
		if results[i].Err == nil {
			results[i] = resultOf(command)
			command++
		}
	}
}

// readName converts an item that is only a name.
func readName(name string) (string, *core.Error) { return name, wire.CheckName("name", name) }

func costOf(r proto.Message, items int) int { return items + codec.Size(r)/bytesPerCost }
