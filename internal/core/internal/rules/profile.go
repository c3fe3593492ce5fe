package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// kubeWeights is how much each rule's score counts in kube-scheduler, which lacks DevicePacking.
var kubeWeights = map[string]int64{
	TaintToleration: 3, NodeAffinity: 2, NodeResourcesFit: 1, PodTopologySpread: 2, InterPodAffinity: 2, BalancedAllocation: 1, ImageLocality: 1,
	// kube-scheduler's 2 would let a slightly emptier node outweigh a pod's first choice of device.
	DynamicResources: 10,
	DevicePacking:    0,
}

// packGPUWeights is where pack-gpu differs. The resource scores would drown the fine differences in packing.
var packGPUWeights = map[string]int64{DevicePacking: 2, NodeResourcesFit: 0, BalancedAllocation: 0}

// Profile is a way to score nodes. Filters are the same under all of them.
type Profile struct {
	// pack makes NodeResourcesFit favour full nodes instead of empty ones. It also turns off default
	// spreading, which would undo it.
	pack    bool
	weights map[string]int64
	numbers []model.NumberWeight
}

// BuiltInProfiles returns those that every cluster has.
func BuiltInProfiles() []model.Profile {
	return []model.Profile{
		{Name: model.ProfilePack, Base: model.ProfilePack},
		{Name: model.ProfilePackGPU, Base: model.ProfilePackGPU},
		{Name: model.ProfileSpread, Base: model.ProfileSpread},
	}
}

// NewProfile returns the profile that is described. It fails if that weighs a rule that gives no score.
func NewProfile(described *model.Profile) (*Profile, error) {
	p := &Profile{pack: described.Base == model.ProfilePack, weights: maps.Clone(kubeWeights), numbers: described.Numbers}
	if described.Base == model.ProfilePackGPU {
		p.pack = true
		maps.Copy(p.weights, packGPUWeights)
	}
	for _, w := range described.Weights {
		if _, ok := kubeWeights[w.Rule]; !ok {
			return nil, fmt.Errorf("%q is not a rule with a weight; write one of %s", w.Rule, strings.Join(slices.Sorted(maps.Keys(kubeWeights)), ", "))
		}
		p.weights[w.Rule] = int64(w.Weight)
	}
	for _, number := range p.numbers {
		p.weights[NodeNumbers] += int64(number.Weight)
	}
	return p, nil
}

// Weights returns the weight of every rule that a profile can weigh, sorted by rule.
func (p *Profile) Weights() (weights []model.RuleWeight) {
	for _, rule := range slices.Sorted(maps.Keys(kubeWeights)) {
		weights = append(weights, model.RuleWeight{Rule: rule, Weight: int32(p.weights[rule])})
	}
	return weights
}
