package rules

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func addDevices(p *Plan) {
	c, requests := p.cluster, p.spec.Devices
	if len(requests) == 0 {
		return
	}
	free := c.Where(c.Key("devices").Devices(requests), cluster.OnUsage, func(n *cluster.Node) bool {
		return deviceRoom{n, n.DeviceShares}.suffices(requests)
	})
	p.filter(&deviceFilter{free, requests})

	if slices.ContainsFunc(requests, func(r model.DeviceRequest) bool { return len(r.Alternatives) > 0 }) {
		steps := c.Measure(c.Key("choices").Devices(requests), cluster.OnUsage, func(n *cluster.Node) (steps int64) {
			for _, claim := range (deviceRoom{n, n.DeviceShares}).search(requests) {
				steps += int64(claim.rank)
			}
			return steps
		})
		p.score(choiceScorer{factScorer{steps}})
	}
}

type deviceFilter struct {
	free     *cluster.SetView
	requests []model.DeviceRequest
}

func (*deviceFilter) Rule() string                  { return DynamicResources }
func (f *deviceFilter) Admits(n *cluster.Node) bool { return f.free.Admits(n) }
func (f *deviceFilter) Narrow(nodes *nodeset.Meet)  { f.free.Narrow(nodes) }
func (f *deviceFilter) Possible(n *cluster.Node) bool {
	return deviceRoom{node: n}.suffices(f.requests)
}
func (f *deviceFilter) Trials() []Trial { return []Trial{&deviceTrial{requests: f.requests}} }

type deviceTrial struct {
	requests []model.DeviceRequest
	deviceRoom
}

func (t *deviceTrial) Begin(n *cluster.Node) {
	t.node, t.held = n, append(t.held[:0], n.DeviceShares...)
}
func (t *deviceTrial) Shift(p *cluster.Pod, sign int) { t.node.ShiftShares(t.held, p, sign) }
func (t *deviceTrial) Passes() bool                   { return t.suffices(t.requests) }

// choiceScorer favours the nodes on which the pod has to take the fewest steps down its lists of alternatives.
type choiceScorer struct{ factScorer }

func (choiceScorer) Rule() string { return DynamicResources }

// Normalize halves the score for each step beyond the fewest. So the best that can be had always leads
// by half of the range, however long the lists are.
func (choiceScorer) Normalize(raw []float64) {
	if len(raw) == 0 {
		return
	}
	fewest := slices.Min(raw)
	for i, steps := range raw {
		raw[i] = float64(int64(maxScore) >> int(steps-fewest))
	}
}
