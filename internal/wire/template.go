package wire

import (
	"sync"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// A Template stands for pods that differ only in namespace, name and uid. The rest is validated once, and
// shared. The zero value is ready, and safe for concurrent use. The nil one stands for no pods.
type Template struct {
	once  sync.Once
	first *model.Pod // nil if it is not valid
}

// PodFromProto is the function of that name, with byDefault set.
func (t *Template) PodFromProto(p *pb.PodSpec) (*model.Pod, *core.Error) {
	if t == nil || p.GetReplaces() != "" { // that is checked against the name
		return PodFromProto(p, true)
	}
	if t.once.Do(func() { t.first, _ = PodFromProto(p, true) }); t.first == nil {
		return PodFromProto(p, true)
	}
	return read(p, func(r *reader, p *pb.PodSpec) *model.Pod {
		pod := *t.first
		pod.Key, pod.UID = r.key(p.GetNamespace(), p.GetName()), r.optionalName("uid", p.GetUid())
		return &pod
	})
}
