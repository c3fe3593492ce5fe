package api

import (
	"hash/maphash"
	"reflect"
	"sync"
	"unsafe"

	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/codec"
	"github.com/berth-scheduler/berth/internal/wire"
)

const (
	maxTemplatesBytes = 32 << 20
	// maxTemplateBytes also keeps a pod far from the limit on its size, whatever its name.
	maxTemplateBytes = 8 << 10
	sightings        = 1 << 14

	// lastOwnField ends the fields in which twins differ: namespace, name and uid.
	lastOwnField = 3
)

// submitted serves all the servers of a process, as the codec's buffers do.
var submitted = templates{seed: maphash.MakeSeed()}

// templates has what pods that were submitted lately have in common, so that the replicas of a workload are
// decoded and validated once. They then share their maps and lists, and so nobody may change a submitted pod.
type templates struct {
	seed maphash.Seed

	mu         sync.Mutex
	byEncoding map[string]*template
	// byRequests knows a decoded pod by the address of a map that only its twins have.
	byRequests map[unsafe.Pointer]*template
	bytes      int64
	// seen has hashes of encodings, so that one that comes only once displaces nothing.
	seen [sightings]uint32
}

type template struct {
	decoded pb.PodSpec
	wire.Template
}

type sharingCodec struct {
	encoding.CodecV2
	templates *templates
}

func (c sharingCodec) Unmarshal(data mem.BufferSlice, into any) error {
	r, ok := into.(*pb.SubmitPodsRequest)
	if !ok {
		return c.CodecV2.Unmarshal(data, into)
	}
	whole := data.MaterializeToBuffer(codec.Buffers)
	defer whole.Free()
	r.Reset()
	return codec.Split(whole.ReadOnlyData(), r, "pods", func(data []byte) error {
		pod := new(pb.PodSpec)
		r.Pods = append(r.Pods, pod)
		own := ownLength(data)
		if t := c.templates.encodedAs(data[own:]); t != nil {
			*pod, data = t.decoded, data[:own] //nolint:govet // nothing else is ever done with it, so it holds no state
		}
		return pod.UnmarshalVT(data)
	})
}

// ownLength returns how much of an encoded pod its own fields take, if they come first as is usual.
func ownLength(pod []byte) (own int) {
	for {
		number, _, length := protowire.ConsumeField(pod[own:])
		if length < 0 || number > lastOwnField {
			return own
		}
		own += length
	}
}

// encodedAs returns nil if there is no such template, and should be none.
func (ts *templates) encodedAs(data []byte) *template {
	if len(data) > maxTemplateBytes {
		return nil
	}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t := ts.byEncoding[string(data)]; t != nil {
		return t
	}
	hash := maphash.Bytes(ts.seed, data)
	if seen := &ts.seen[hash>>32%sightings]; *seen != uint32(hash) {
		*seen = uint32(hash)
		return nil
	}

	t := new(template)
	weight, err := weigh(data, new(pb.PodSpec).ProtoReflect().Descriptor(), 0)
	if weight += int64(len(data)); err != nil || weight > maxTemplateBytes || hasOwnFields(data) || t.decoded.UnmarshalVT(data) != nil {
		return nil
	}
	// It is held as encoded, as decoded and as the model has it.
	if ts.bytes += 3 * weight; ts.bytes > maxTemplatesBytes || ts.byEncoding == nil {
		ts.byEncoding, ts.byRequests, ts.bytes = map[string]*template{}, map[unsafe.Pointer]*template{}, 3*weight
	}
	if ts.byEncoding[string(data)] = t; t.decoded.Requests != nil {
		ts.byRequests[requestsOf(&t.decoded)] = t
	}
	return t
}

func hasOwnFields(data []byte) bool {
	for len(data) > 0 {
		number, _, length := protowire.ConsumeField(data)
		if length < 0 || number <= lastOwnField {
			return true
		}
		data = data[length:]
	}
	return false
}

// of returns the template that a pod was decoded from, or nil.
func (ts *templates) of(pod *pb.PodSpec) *wire.Template {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t := ts.byRequests[requestsOf(pod)]; t != nil {
		return &t.Template
	}
	return nil
}

func requestsOf(pod *pb.PodSpec) unsafe.Pointer {
	return reflect.ValueOf(pod.GetRequests()).UnsafePointer()
}
