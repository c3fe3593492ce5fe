package rules

import "github.com/berth-scheduler/berth/core/model"

// Profile is a way to score nodes. Filters are the same under all of them.
type Profile struct {
	// Pack makes NodeResourcesFit favour full nodes instead of empty ones. It also turns off default
	// spreading, which would undo it.
	Pack    bool
	Weights Weights
}

// Weights is how much each rule's score counts.
type Weights struct {
	Taints, NodeAffinity, Fit, Spread, PodAffinity, Balance, Images int64
}

var (
	kubeWeights = Weights{Taints: 3, NodeAffinity: 2, Fit: 1, Spread: 2, PodAffinity: 2, Balance: 1, Images: 1}
	builtIn     = map[string]*Profile{
		model.ProfileSpread: {Weights: kubeWeights},
		model.ProfilePack:   {Weights: kubeWeights, Pack: true},
	}
)

// BuiltInProfile returns the named profile, or nil.
func BuiltInProfile(name string) *Profile { return builtIn[name] }

func (w *Weights) of(rule string) int64 {
	switch rule {
	case TaintToleration:
		return w.Taints
	case NodeAffinity:
		return w.NodeAffinity
	case NodeResourcesFit:
		return w.Fit
	case PodTopologySpread:
		return w.Spread
	case InterPodAffinity:
		return w.PodAffinity
	case BalancedAllocation:
		return w.Balance
	case ImageLocality:
		return w.Images
	}
	return 0
}
