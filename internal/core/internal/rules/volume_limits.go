package rules

import (
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func addVolumeLimits(p *Plan) {
	var filters []*attachFilter
	for _, v := range p.spec.Volumes {
		at := slices.IndexFunc(filters, func(f *attachFilter) bool { return f.driver == v.Driver })
		if at < 0 {
			at, filters = len(filters), append(filters, &attachFilter{cluster: p.cluster, driver: v.Driver})
		}
		filters[at].volumes = append(filters[at].volumes, v.VolumeKey)
	}
	for _, f := range filters {
		c, driver, count := p.cluster, f.driver, int64(len(f.volumes))
		// The view does not depend on which volumes they are, so that pods with their own can share it.
		f.roomy = c.Where(c.Key("attachable").Text(driver).Number(count), cluster.OnUsage, func(n *cluster.Node) bool {
			return canAttach(n, n.Attached, driver, count)
		})
		p.filter(f)
	}
}

func canAttach(n *cluster.Node, attached cluster.Attachments, driver string, more int64) bool {
	limit, limited := n.Record.VolumeLimits.Get(driver)
	return !limited || attached.Of(driver)+more <= limit
}

// attachFilter keeps a pod off the nodes that cannot attach its volumes of one driver.
type attachFilter struct {
	cluster *cluster.Cluster
	driver  string
	volumes []model.VolumeKey
	roomy   *cluster.SetView // the nodes that could attach them all anew
}

func (f *attachFilter) fits(n *cluster.Node, attached cluster.Attachments) bool {
	var more int64
	for _, key := range f.volumes {
		more += oneIf(attached[key] == 0)
	}
	return canAttach(n, attached, f.driver, more)
}

func (*attachFilter) Rule() string                  { return NodeVolumeLimits }
func (f *attachFilter) Admits(n *cluster.Node) bool { return f.fits(n, n.Attached) }
func (f *attachFilter) Trials() []Trial             { return []Trial{&attachTrial{attachFilter: f}} }

func (f *attachFilter) Possible(n *cluster.Node) bool { return f.fits(n, nil) }

func (f *attachFilter) Narrow(nodes *nodeset.Meet) {
	if !slices.ContainsFunc(f.volumes, f.cluster.IsHeld) {
		f.roomy.Narrow(nodes)
		return
	}
	roomy, dense := f.roomy.Nodes(), nodes.Dense()
	for slot := range dense.All() {
		dense.Put(slot, roomy.Has(slot) || f.Admits(f.cluster.At(slot)))
	}
}

func (f *attachFilter) Explain(refused []*cluster.Node) []Complaint {
	return complain(refused, is, "at the limit of %s volumes", f.driver)
}

type attachTrial struct {
	*attachFilter
	node     *cluster.Node
	attached cluster.Attachments
}

func (t *attachTrial) Begin(n *cluster.Node)          { t.node, t.attached = n, maps.Clone(n.Attached) }
func (t *attachTrial) Shift(p *cluster.Pod, sign int) { t.attached.Add(p.Class.Spec.Volumes, sign) }
func (t *attachTrial) Passes() bool                   { return t.fits(t.node, t.attached) }
