package core_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// A backlog is eleven pods for each node, of which no two are alike and about a third must wait.
type backlog struct {
	name   string
	queues int
	// queue is each one's settings, given nearly its share of the cpu.
	queue func(share model.Resources) model.Queue
	vary  func(*mixed, *model.PodSpec)
}

var (
	ofNoQueue  = backlog{name: "no-queues"}
	ofFew      = backlog{name: "few-queues", queues: 4}
	ofMany     = backlog{name: "many-queues", queues: 100}
	guaranteed = backlog{name: "guarantees", queues: 100, queue: func(share model.Resources) model.Queue {
		return model.Queue{Guarantee: share, Reclaim: model.ReclaimGuarantee}
	}}
	limited = backlog{name: "limits", queues: 100, queue: func(share model.Resources) model.Queue { return model.Queue{Limit: share} }}
	// One queue is kept to a rack, and so never has its share.
	confined = backlog{name: "confined", queues: 100, vary: func(_ *mixed, spec *model.PodSpec) {
		if spec.Queue == "q0" {
			spec.NodeSelector = model.Labels{{Key: "rack", Value: "rack-0-0"}}
		}
	}}
	ranked = backlog{name: "priorities", queues: 100, vary: func(m *mixed, spec *model.PodSpec) { spec.Priority = m.Int32N(100) }}
)

// build returns a cluster in which the pods have waited for an hour.
func (l backlog) build(tb testing.TB, nodes int) *mixed {
	m := newMixed(nodes)
	for i := range l.queues {
		var q model.Queue
		if l.queue != nil {
			q = l.queue(model.Resources{{Name: model.CPU, Amount: m.capacity * 4 / 5 / int64(l.queues)}})
		}
		q.Name, q.Weight, q.MinRunTime = fmt.Sprint("q", i), 1, model.DefaultMinRunTime
		if _, err := m.SetQueues([]*model.Queue{&q}); err != nil {
			tb.Fatal(err)
		}
	}
	l.submit(m, 11*nodes)
	m.now = 2 * time.Hour
	return m
}

func (l backlog) submit(m *mixed, pods int) {
	for range pods {
		spec := m.unlike()
		if l.queues > 0 {
			spec.Queue = fmt.Sprint("q", m.IntN(l.queues))
		}
		if l.vary != nil {
			l.vary(m, &spec)
		}
		m.submit(spec)
	}
	m.place(0)
}

// A review that runs out of effort goes on a second later, and a new claim must wait until it is through.
func TestAReviewGetsThroughALongBacklogAtOnce(t *testing.T) {
	for _, l := range []backlog{ofNoQueue, ofFew, ofMany, guaranteed, limited, confined} {
		t.Run(l.name, func(t *testing.T) {
			t.Parallel()
			const nodes = 1200
			m := l.build(t, nodes)
			for range 3 { // the queues settle
				m.tick(time.Second)
				m.place(0)
			}
			m.tick(time.Second)
			l.submit(m, 1)
			if waiting := m.Counts().Pending; waiting < nodes || m.review.At < model.Time(m.now-time.Second) || m.review.Resume != 0 {
				t.Fatalf("%d pods wait at %d, and the last review was %+v", waiting, m.now, m.review)
			}
		})
	}
}

func TestAResumedReviewSetsAsideOnlyForThoseLeftAtTheFront(t *testing.T) {
	const front = 2
	for tried := range int32(front + 1) {
		f := emptyFleet()
		for i := range 4 {
			f.RegisterNode(&model.NodeSpec{Name: fmt.Sprint("n", i), Allocatable: sized(2000, 1024).Requests})
			f.submit(sized(1000, 1))
			f.submit(sized(1000, 1))
		}
		for i := range int64(4) {
			f.submit(sized(2000, 1+i))
		}
		f.Schedule(100)
		f.Advance(model.Time(2 * time.Hour))
		f.Commit()
		f.SetReview(core.Review{Resume: 1, Tried: tried})
		f.Schedule(100)
		if nominated := int32(len(f.Commit().Pods)); nominated != front-tried {
			t.Errorf("after %d were tried, room was set aside for %d more", tried, nominated)
		}
	}
}

// BenchmarkReview holds reviews of a backlog. Each b.N is a second, in which 100 pods are released and as many submitted.
func BenchmarkReview(b *testing.B) {
	for _, l := range []backlog{ofNoQueue, ofFew, ofMany, guaranteed, limited, confined, ranked} {
		b.Run(l.name, func(b *testing.B) {
			m := l.build(b, benchNodes)
			m.stopwatch = b.Elapsed
			for b.Loop() {
				m.tick(time.Second)
				for range 100 {
					m.releaseOne()
				}
				l.submit(m, 100)
			}
			b.ReportMetric(float64(m.longest.Milliseconds()), "longest-ms")
			b.ReportMetric(float64(m.Counts().Pending), "waiting")
		})
	}
}
