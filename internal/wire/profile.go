package wire

import (
	"cmp"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// ProfileFromProto converts a profile. Only the core knows whether its rules exist.
func ProfileFromProto(profile *pb.Profile) (*model.Profile, *core.Error) {
	return read(profile, readProfile)
}

func readProfile(r *reader, p *pb.Profile) *model.Profile {
	profile := &model.Profile{
		Name: r.name("name", p.GetName()),
		Base: cmp.Or(p.GetBase(), model.ProfileSpread),
		Weights: sorted(r, "weights", p.GetWeights(), MaxProfileWeights, func(r *reader, rule string, weight int32) model.RuleWeight {
			return model.RuleWeight{Rule: rule, Weight: between(r, "", weight, 0, MaxWeight)}
		}),
		Numbers: list(r, "numbers", p.GetNumbers(), MaxProfileWeights, readNumberWeight),
	}
	if profile.Base != model.ProfileSpread && profile.Base != model.ProfilePack && profile.Base != model.ProfilePackGPU {
		r.fail("base", "%s is not a built-in profile; write %s, %s or %s", quote(profile.Base), model.ProfileSpread, model.ProfilePack, model.ProfilePackGPU)
	}
	distinct(r, "numbers", "name", profile.Numbers, func(n model.NumberWeight) string { return n.Name })
	return profile
}

func readNumberWeight(r *reader, n *pb.NumberWeight) model.NumberWeight {
	weight := model.NumberWeight{
		Name:   r.name("name", n.GetName()),
		Weight: between(r, "weight", n.GetWeight(), 1, MaxWeight),
		Best:   between(r, "best", n.GetBest(), -MaxNumber, MaxNumber),
		Worst:  between(r, "worst", n.GetWorst(), -MaxNumber, MaxNumber),
	}
	if weight.Best == weight.Worst {
		r.fail("worst", "is %v, and so is best; give the values that should score 0 and 100", weight.Worst)
	}
	return weight
}

func (r *reader) numbers(m map[string]float64) model.Numbers {
	return sorted(r, "numbers", m, MaxNumbers, func(r *reader, name string, value float64) model.Number {
		return model.Number{Name: name, Value: between(r, "", value, -MaxNumber, MaxNumber)}
	})
}

// ProfileToProto returns a profile.
func ProfileToProto(p *model.Profile) *pb.Profile {
	return &pb.Profile{
		Name:    p.Name,
		Base:    p.Base,
		Weights: toMap(p.Weights, func(w model.RuleWeight) (string, int32) { return w.Rule, w.Weight }),
		Numbers: each(p.Numbers, func(n model.NumberWeight) *pb.NumberWeight {
			return &pb.NumberWeight{Name: n.Name, Weight: n.Weight, Best: n.Best, Worst: n.Worst}
		}),
	}
}

func numbersToProto(numbers model.Numbers) map[string]float64 {
	return toMap(numbers, func(n model.Number) (string, float64) { return n.Name, n.Value })
}
