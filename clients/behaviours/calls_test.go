package behaviours

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// args is a JSON object: a request's arguments, a POD or a NODE.
type args map[string]any

// A failure is the protocol's ERROR.
type failure struct {
	Code                   codes.Code
	Reason, Field, Message string
}

// String gives what programs go by, such as "InvalidArgument INVALID_FIELD requests.cpu".
func (f *failure) String() string {
	if f == nil {
		return "ok"
	}
	return strings.TrimSpace(fmt.Sprint(f.Code, " ", f.Reason, " ", f.Field))
}

// message carries a protobuf message through encoding/json.
type message[M proto.Message] struct{ m M }

func (w message[M]) MarshalJSON() ([]byte, error) { return protojson.Marshal(w.m) }

func (w *message[M]) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return nil
	}
	w.m = w.m.ProtoReflect().New().Interface().(M)
	return protojson.Unmarshal(text, w.m)
}

type placement = message[*pb.Placement]

// An item is one entry of the protocol's ITEMS.
type item struct {
	Error     *failure
	Placement placement
}

// An event is any of those that the protocol has.
type event struct {
	Error *failure

	Events        []message[*pb.PlacementEvent]
	Snapshot      bool
	Reset, Cursor string

	Name string
	Gone bool

	Resync  message[*pb.ResyncResult]
	Failure *failure
}

// A call is a request to the driver, which is under way until its outcome is asked for.
type call struct {
	scene *scene
	op    string
	*inbox
}

func (c call) reply() line {
	c.scene.Helper()
	return receive(c, c.replies, "reply")
}

func receive[T any](c call, from <-chan T, what string) (value T) {
	c.scene.Helper()
	select {
	case value = <-from:
	case <-c.scene.driver.ended:
		c.scene.Fatalf("%s: the driver's output ended: %v", c.op, c.scene.driver.cause)
	case <-time.After(c.scene.patience):
		c.scene.Fatalf("%s: no %s came in %v", c.op, what, c.scene.patience)
	}
	return value
}

// result waits for the call to succeed.
func result[T any](c call) (value T) {
	c.scene.Helper()
	reply := c.reply()
	if reply.Error != nil {
		c.scene.Fatalf("%s failed: %v: %s", c.op, reply.Error, reply.Error.Message)
	}
	if err := json.Unmarshal(reply.Result, &value); err != nil {
		c.scene.Fatalf("%s gave %.200s: %v", c.op, reply.Result, err)
	}
	return value
}

func (c call) succeeds() {
	c.scene.Helper()
	result[any](c)
}

func (c call) placement() *pb.Placement {
	c.scene.Helper()
	return result[placement](c).m
}

// accepts waits for a batch of which no item may be refused.
func (c call) accepts(count int) []placement {
	c.scene.Helper()
	var placements []placement
	for i, item := range result[[]item](c) {
		if item.Error != nil {
			c.scene.Fatalf("%s: item %d was refused: %v: %s", c.op, i, item.Error, item.Error.Message)
		}
		placements = append(placements, item.Placement)
	}
	c.scene.equal(c.op+": the number of results", len(placements), count)
	return placements
}

// gives waits for a batch, and compares how each item fared.
func (c call) gives(outcomes ...string) []item {
	c.scene.Helper()
	items := result[[]item](c)
	c.scene.equal(c.op, each(items, func(i item) string { return i.Error.String() }), outcomes)
	return items
}

// fails waits for the call to fail in one of these ways.
func (c call) fails(ways ...string) *failure {
	c.scene.Helper()
	reply := c.reply()
	for _, way := range ways {
		if reply.Error.String() == way && reply.Error.Message != "" {
			return reply.Error
		}
	}
	var said string
	if reply.Error != nil {
		said = reply.Error.Message
	}
	c.scene.Fatalf("%s: got %v (%q), want a message and one of %q", c.op, reply.Error, said, ways)
	return nil
}

// A handle is something that is open in the driver.
type handle struct {
	call
	closed bool
}

// opened waits for a call that opens something, which is closed with the scene at the latest.
func (c call) opened() *handle {
	c.scene.Helper()
	c.succeeds()
	h := &handle{call: c}
	c.scene.Cleanup(h.close)
	return h
}

func (h *handle) do(op string, arguments args) call {
	return call{h.scene, op, h.scene.driver.send(op, h.id, arguments)}
}

func (h *handle) open(op string, arguments args) *handle {
	h.scene.Helper()
	return h.do(op, arguments).opened()
}

func (h *handle) close() {
	if !h.closed {
		h.closed = true
		h.do("close", nil).succeeds()
	}
}

// next waits for an event that is no error.
func (h *handle) next() event {
	h.scene.Helper()
	e := h.nextOrError()
	if e.Error != nil {
		h.scene.Fatalf("the %s ended: %v: %s", h.op, e.Error, e.Error.Message)
	}
	return e
}

// ends waits for the last event, and compares its error.
func (h *handle) ends(way string) {
	h.scene.Helper()
	for {
		if e := h.nextOrError(); e.Error != nil {
			h.scene.equal("the end of the "+h.op, e.Error.String(), way)
			return
		}
	}
}

func (h *handle) nextOrError() (e event) {
	h.scene.Helper()
	if time.Since(h.scene.began) > 4*patience {
		h.scene.Fatalf("the %s goes on, but what is awaited does not come", h.op)
	}
	check(h.scene, json.Unmarshal(receive(h.call, h.events, "event"), &e))
	return e
}
