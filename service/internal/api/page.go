package api

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/token"
)

const (
	defaultPageSize = 500
	maxPageSize     = 5000

	// A page's details come from the writer in slices, each of which is worth a batch of commands.
	detailSlice = 500
	detailCost  = engine.MaxBatchCost / detailSlice
)

type pageRequest interface {
	GetPageSize() int32
	GetPageToken() string
}

// readPage returns a request's page size, and the position in its token.
func readPage(r pageRequest, kind token.Kind) (size int, from string, err error) {
	if r.GetPageSize() < 0 {
		return 0, "", invalid("page_size", "%d is negative; give 1 to %d, or 0 for %d", r.GetPageSize(), maxPageSize, defaultPageSize)
	}
	size = min(cmp.Or(int(r.GetPageSize()), defaultPageSize), maxPageSize)
	if r.GetPageToken() == "" {
		return size, "", nil
	}
	position, ok := token.Decode(kind, r.GetPageToken())
	if !ok {
		return 0, "", badPageToken()
	}
	return size, string(position), nil
}

// keySeparator parts namespace from name in a position. No name can hold it.
const keySeparator = "\x00"

func positionOf(key model.Key) string { return key.Namespace + keySeparator + key.Name }

func keyAt(position string) model.Key {
	namespace, name, _ := strings.Cut(position, keySeparator)
	return model.Key{Namespace: namespace, Name: name}
}

func badPageToken() error {
	return invalid("page_token", "is not one that this call gave; send the next_page_token of the page before, or none")
}

// A page is a run of objects, and the one that the next page starts from, if any.
type page[T any] struct {
	objects []*T
	next    *T
}

// pickPage stops only at an object that is wanted, since its name goes into the token, and the caller may
// not be allowed to know of the others.
func pickPage[T any](from iter.Seq[*T], size int, wanted func(*T) bool) (p page[T]) {
	for object := range from {
		if !wanted(object) {
			continue
		}
		if len(p.objects) == size {
			p.next = object
			break
		}
		p.objects = append(p.objects, object)
	}
	return p
}

func pointersTo[T any](objects []T) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for i := range objects {
			if !yield(&objects[i]) {
				return
			}
		}
	}
}

// render converts as much of the page as fits the room, and cuts off the rest.
func render[T any, M proto.Message](p *page[T], room int, convert func(*T) M) []M {
	messages := make([]M, 0, len(p.objects))
	for i, object := range p.objects {
		message := convert(object)
		if room -= proto.Size(message) + framingBytes; room < 0 && i > 0 {
			p.objects, p.next = p.objects[:i], object
			break
		}
		messages = append(messages, message)
	}
	return messages
}

func (p *page[T]) nextToken(kind token.Kind, position func(*T) string) string {
	if p.next == nil {
		return ""
	}
	return token.Encode(kind, []byte(position(p.next)))
}

// detailsOf asks the writer about each object, letting other calls in between slices.
func detailsOf[T, Detail any](ctx context.Context, e *engine.Engine, objects []*T, ask func(*core.Scheduler, *T) Detail) (map[*T]Detail, error) {
	details := make(map[*T]Detail, len(objects))
	for slice := range slices.Chunk(objects, detailSlice) {
		_, err := e.Do(ctx, engine.Work{Cost: detailCost * len(slice), Read: func(s *core.Scheduler) {
			for _, object := range slice {
				details[object] = ask(s, object)
			}
		}})
		if err != nil {
			return nil, unanswered(err)
		}
	}
	return details, nil
}

// viewFor returns a request's engine, and its latest durable state.
func (c Clusters) viewFor(ctx context.Context, r request) (*engine.Engine, *engine.View, error) {
	e, err := c.engineFor(r)
	if err != nil {
		return nil, nil, err
	}
	view, err := e.View(ctx)
	if err != nil {
		return nil, nil, unanswered(err)
	}
	return e, view, nil
}
