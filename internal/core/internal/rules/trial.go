package rules

import "github.com/berth-scheduler/berth/internal/core/internal/cluster"

// Yielder is a Filter that a node may come to pass by losing pods. The other filters rule a node out
// of preemption.
type Yielder interface {
	Filter
	// Trials returns tests that together are the filter. They are good until the cluster changes.
	Trials() []Trial
}

// Trial follows a verdict on one node while its pods are taken away and put back. Only the trial
// changes, so that trying a node disturbs no index.
type Trial interface {
	// Begin starts on a node, with all of its pods there.
	Begin(n *cluster.Node)
	// Shift takes one of those pods away (-1), or puts it back (+1).
	Shift(p *cluster.Pod, sign int)
	Passes() bool
}

// IsFragile reports whether a trial that passes can come to fail by losing a pod.
func IsFragile(t Trial) bool {
	_, fragile := t.(*affinityTrial)
	return fragile
}

// deficit is the Trial of most filters: the node is short of something, of which each pod holds some.
type deficit struct {
	// short returns how much must be freed, or false if no amount would do.
	short func(*cluster.Node) (int64, bool)
	held  func(*cluster.Pod) int64

	left    int64
	curable bool
}

func (d *deficit) Begin(n *cluster.Node)          { d.left, d.curable = d.short(n) }
func (d *deficit) Shift(p *cluster.Pod, sign int) { d.left += int64(sign) * d.held(p) }
func (d *deficit) Passes() bool                   { return d.curable && d.left <= 0 }

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
