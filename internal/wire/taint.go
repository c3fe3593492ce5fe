package wire

import (
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func (r *reader) taints(field string, entries []*pb.Taint) []model.Taint {
	taints := list(r, field, entries, MaxTaints, readTaint)
	distinct(r, field, "key and effect", taints, func(t model.Taint) model.Taint {
		return model.Taint{Key: t.Key, Effect: t.Effect}
	})
	return taints
}

func readTaint(r *reader, t *pb.Taint) model.Taint {
	return model.Taint{
		Key:    r.name("key", t.GetKey()),
		Value:  r.value("value", t.GetValue()),
		Effect: r.effect(t.GetEffect(), pb.TaintEffect_TAINT_EFFECT_NO_SCHEDULE),
	}
}

// readTaintRemoval drops the value, so that a taint can be removed as it was written.
func readTaintRemoval(r *reader, t *pb.Taint) model.Taint {
	return model.Taint{
		Key:    r.name("key", t.GetKey()),
		Effect: r.effect(t.GetEffect(), pb.TaintEffect_TAINT_EFFECT_UNSPECIFIED),
	}
}

func readToleration(r *reader, t *pb.Toleration) model.Toleration {
	switch {
	case t.GetAnyValue() && t.GetValue() != "":
		r.fail("value", "is %s, but any value is tolerated; remove one of the two", quote(t.GetValue()))
	case !t.GetAnyValue() && t.GetKey() == "":
		r.fail("key", "is empty; give the taint's key, or set any_value to tolerate every taint")
	case t.GetPeriod() != nil && (t.GetEffect() == pb.TaintEffect_TAINT_EFFECT_NO_SCHEDULE || t.GetEffect() == pb.TaintEffect_TAINT_EFFECT_PREFER_NO_SCHEDULE):
		r.fail("period", "is set, but only a NO_EXECUTE taint ends a pod's stay; remove it, or change the effect")
	}
	return model.Toleration{
		Key:      r.optionalName("key", t.GetKey()),
		Value:    r.value("value", t.GetValue()),
		AnyValue: t.GetAnyValue(),
		Effect:   r.effect(t.GetEffect(), pb.TaintEffect_TAINT_EFFECT_UNSPECIFIED),
		Expires:  t.GetPeriod() != nil,
		Period:   r.duration("period", t.GetPeriod(), 0, MaxPeriod),
	}
}

func (r *reader) effect(effect, first pb.TaintEffect) model.Effect {
	return model.Effect(enum(r, "effect", effect, first, pb.TaintEffect_TAINT_EFFECT_NO_EXECUTE,
		"NO_SCHEDULE, PREFER_NO_SCHEDULE or NO_EXECUTE"))
}

func taintToProto(t model.Taint) *pb.Taint {
	return &pb.Taint{Key: t.Key, Value: t.Value, Effect: pb.TaintEffect(t.Effect)}
}

func tolerationToProto(t model.Toleration) *pb.Toleration {
	toleration := &pb.Toleration{Key: t.Key, Value: t.Value, AnyValue: t.AnyValue, Effect: pb.TaintEffect(t.Effect)}
	if t.Expires {
		toleration.Period = durationpb.New(t.Period)
	}
	return toleration
}
