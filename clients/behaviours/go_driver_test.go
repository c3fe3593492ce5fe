package behaviours

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"

	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// A request has the arguments of every operation.
type request struct {
	ID, On int
	Op     string

	Addresses              []string
	Cluster, Source, Token string
	TLS                    *struct{ CA, Cert, Key string }
	RetryTime              *seconds `json:"retry_time"`
	OnRetry                bool     `json:"on_retry"`

	Timeout, Wait, Interval     seconds
	Name, Node, Cursor, Message string
	Names                       []string
	Pod                         plainPod
	Pods                        []plainPod
	Nodes                       []plainNode
	Queues                      []berth.Queue
	Group, Queue                string
	Placement                   placement
	Placements                  []placement
	groupOptions

	// These are what the request is on and, once it has opened something, what later ones are on.
	*opened `json:"-"`
	emit    func(event args)
	closers []func()
}

type opened struct {
	client  *berth.Client
	mirror  *berth.Mirror
	source  *berth.Source
	listing *atomic.Pointer[pb.Listing]
}

type seconds float64

func (s seconds) duration() time.Duration { return time.Duration(float64(s) * float64(time.Second)) }

// driveGo is the driver of the Go library.
func driveGo(input io.Reader, output io.Writer) error {
	var writing sync.Mutex
	write := func(line args) {
		writing.Lock()
		defer writing.Unlock()
		if err := json.NewEncoder(output).Encode(line); err != nil {
			panic(err)
		}
	}
	requests := map[int]*request{0: {opened: &opened{}}}
	for lines := json.NewDecoder(input); lines.More(); {
		r := &request{}
		if err := lines.Decode(r); err != nil {
			return err
		}
		on := requests[r.On]
		requests[r.ID], r.opened = r, new(*on.opened)
		r.emit = func(event args) { write(args{"id": r.ID, "event": event}) }
		go func() {
			if result, err := r.serve(on); err != nil {
				write(args{"id": r.ID, "error": asFailure(err)})
			} else {
				write(args{"id": r.ID, "result": result})
			}
		}()
	}
	return nil
}

func (r *request) serve(on *request) (any, error) {
	if r.Op == "close" {
		for _, closer := range on.closers {
			closer()
		}
		return nil, nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	r.closers = append(r.closers, cancel)
	if r.Timeout > 0 {
		ctx, cancel = context.WithTimeout(ctx, r.Timeout.duration())
		defer cancel()
	}
	return goOperations[r.Op](ctx, r)
}

// follow runs what a request has opened, and tells of its end unless it was closed.
func (r *request) follow(ctx context.Context, run func() error) (any, error) {
	go func() {
		if err := run(); ctx.Err() == nil {
			r.emit(args{"error": asFailure(err)})
		}
	}()
	return nil, nil
}

func asFailure(err error) failure {
	if e, ok := errors.AsType[*berth.Error](err); ok {
		return failure{e.Code, bare(e.Reason.String(), "ERROR_REASON_"), e.Field, e.Message}
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return failure{Code: codes.DeadlineExceeded, Message: err.Error()}
	}
	return failure{Code: codes.Unknown, Message: err.Error()}
}

func bare(enum, prefix string) string {
	return strings.TrimPrefix(strings.TrimPrefix(enum, prefix), "UNSPECIFIED")
}

// asItems reads the refusals from the error, as a caller would.
func asItems[Result any](results []Result, err error) (any, error) {
	refusals, refused := errors.AsType[berth.BatchError](err)
	if err != nil && !refused {
		return nil, err
	}
	items := make([]args, len(results))
	for i, result := range results {
		if pod, ok := any(result).(*pb.PodResult); ok {
			items[i] = args{"placement": placement{pod.GetPlacement()}}
		}
	}
	for _, refusal := range refusals {
		items[refusal.Index] = args{"error": asFailure(refusal)}
	}
	return items, nil
}
