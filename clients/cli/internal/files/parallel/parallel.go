// Package parallel spreads work on a sequence over all cores, and keeps the sequence's order.
package parallel

import (
	"iter"
	"runtime"
)

// A batch is the inputs that one goroutine works on.
type batch[In, Out any] struct {
	inputs  []In
	outputs []Out
	done    chan struct{}
}

func (b *batch[In, Out]) run(work func(In, *Out)) {
	defer close(b.done)
	b.outputs = append(b.outputs[:0], make([]Out, len(b.inputs))...)
	for i, input := range b.inputs {
		work(input, &b.outputs[i])
	}
}

// Map yields, for each input in turn, the output that work filled in. Only work runs on other goroutines,
// in batches of this size and a few batches ahead. An output starts as zero, and is reused once the next is yielded.
func Map[In, Out any](inputs iter.Seq[In], batchSize int, work func(In, *Out)) iter.Seq[*Out] {
	return func(yield func(*Out) bool) {
		var started []*batch[In, Out]
		defer func() {
			for _, b := range started {
				<-b.done
			}
		}()
		start := func(b *batch[In, Out]) {
			b.done, started = make(chan struct{}), append(started, b)
			go b.run(work)
		}
		finishOldest := func() (spare *batch[In, Out], more bool) {
			spare, started = started[0], started[1:]
			<-spare.done
			for i := range spare.outputs {
				if !yield(&spare.outputs[i]) {
					return nil, false
				}
			}
			spare.inputs = spare.inputs[:0]
			return spare, true
		}

		filling, more, ahead := new(batch[In, Out]), true, 4*runtime.GOMAXPROCS(0)
		for input := range inputs {
			if filling.inputs = append(filling.inputs, input); len(filling.inputs) < batchSize {
				continue
			}
			if start(filling); len(started) < ahead {
				filling = new(batch[In, Out])
			} else if filling, more = finishOldest(); !more {
				return
			}
		}
		for start(filling); more && len(started) > 0; {
			_, more = finishOldest()
		}
	}
}
