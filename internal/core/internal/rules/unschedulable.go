package rules

import (
	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func addUnschedulable(p *Plan) {
	if p.spec.Tolerations.Tolerate(model.Taint{Key: model.TaintUnschedulable, Effect: model.NoSchedule}) {
		return
	}
	open := p.cluster.Where(p.cluster.Key("uncordoned"), cluster.OnFacts, func(n *cluster.Node) bool { return !n.Cordoned })
	p.filter(cordonFilter{factFilter{open}})
}

type cordonFilter struct{ factFilter }

func (cordonFilter) Rule() string { return NodeUnschedulable }

func (cordonFilter) Explain(refused []*cluster.Node) []Complaint {
	return complain(refused, is, "cordoned")
}
