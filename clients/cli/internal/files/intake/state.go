package intake

import (
	"time"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// State is what a scheduler remembered when it was dumped, and no call of the API can say. A simulation
// starts from it, and a server has no use for it.
type State struct {
	Place string `json:"-" key:"-"`

	Time Instant `json:"time"`
	// The latest assignment went to Region and Zone, so the next tie starts after them.
	Region     string `json:"region,omitzero"`
	Zone       string `json:"zone,omitzero"`
	Assignment int64  `json:"assignment"`
	Sequence   int64  `json:"sequence"`

	Nodes  []NodeState  `json:"nodes,omitzero"`
	Groups []GroupState `json:"groups,omitzero"`
	Pods   []PodState   `json:"pods,omitzero"`
}

// NodeState is of a node that is draining, ailing or evicting.
type NodeState struct {
	Name        string    `json:"name"`
	Draining    Instant   `json:"draining,omitzero"`
	Force       bool      `json:"force,omitzero"`
	Silent      Instant   `json:"silent,omitzero"`
	Unreachable Instant   `json:"unreachable,omitzero"`
	AsideUntil  Instant   `json:"aside_until,omitzero" key:"aside_until"`
	Evictors    []Evictor `json:"evictors,omitzero"`
}

// Evictor says when a NoExecute taint appeared.
type Evictor struct {
	Key   string  `json:"key"`
	Since Instant `json:"since"`
}

// GroupState has the fields of a model.Group.
type GroupState struct {
	Namespace string            `json:"namespace"`
	Name      string            `json:"name"`
	Formed    bool              `json:"formed,omitzero"`
	Stopping  bool              `json:"stopping,omitzero"`
	Stumped   bool              `json:"stumped,omitzero"`
	Finished  int32             `json:"finished,omitzero"`
	Broken    Instant           `json:"broken,omitzero"`
	Domain    map[string]string `json:"domain,omitzero"`
}

// PodState has the parts of a model.Status that a pod's `running` lacks.
type PodState struct {
	Namespace   string      `json:"namespace"`
	Name        string      `json:"name"`
	Sequence    int64       `json:"sequence"`
	Assignment  int64       `json:"assignment,omitzero"`
	Waiting     Instant     `json:"waiting,omitzero"`
	Unconfirmed Instant     `json:"unconfirmed,omitzero"`
	SparedUntil Instant     `json:"spared_until,omitzero" key:"spared_until"`
	Lost        bool        `json:"lost,omitzero"`
	LostWith    string      `json:"lost_with,omitzero" key:"lost_with"` // the node's uid
	Eviction    *Eviction   `json:"eviction,omitzero"`
	Nomination  *Nomination `json:"nomination,omitzero"`
}

// Eviction has the fields of a model.Eviction.
type Eviction struct {
	ID          int64       `json:"id" key:"id"`
	Reason      string      `json:"reason"` // as in the API
	Message     string      `json:"message"`
	Deadline    Instant     `json:"deadline"`
	Destination *Nomination `json:"destination,omitzero"`
}

// Nomination has the fields of a model.Nomination.
type Nomination struct {
	Node    string  `json:"node"`
	Devices []Grant `json:"devices,omitzero"`
	Ports   []int32 `json:"ports,omitzero"`
	Until   Instant `json:"until,omitzero"`
	Aside   bool    `json:"aside,omitzero"`
	Ready   Instant `json:"ready,omitzero"`
	Hold    int8    `json:"hold,omitzero"`
}

// Grant has the fields of a model.Grant.
type Grant struct {
	ID    string `json:"id" key:"id"`
	Share int32  `json:"share"`
}

// Instant is a time that is written in RFC 3339.
type Instant model.Time

// MarshalText implements encoding.TextMarshaler.
func (i Instant) MarshalText() ([]byte, error) { return time.Unix(0, int64(i)).UTC().MarshalText() }

// Unmarshal implements document.Unmarshaler.
func (i *Instant) Unmarshal(v document.Value) *document.Error {
	t, err := time.Parse(time.RFC3339, v.Text())
	if err != nil || t.Year() < 1970 || t.Year() > 2200 {
		return v.Errorf("%.40q is not a time from 1970 to 2200; write one such as 2026-01-31T09:00:00Z", v.Text())
	}
	*i = Instant(t.UnixNano())
	return nil
}

// ReadState records the state section of a dump.
func (c *Collector) ReadState(v document.Value) {
	origin, state := Origin{Place: v.Place(), Kind: "state"}, &State{}
	switch unknown, err := v.Bind(state); {
	case err != nil:
		c.FailField(origin, err)
	case len(unknown) > 0:
		c.Failf(origin, "%s is not a field that this version of berth dumps; dump again, or remove the section", unknown[0].Path)
	case state.Time == 0:
		c.Failf(origin, "has no time, so berth dump did not write it; remove the section")
	case c.bundle.State != nil:
		c.Failf(origin, "is also at %s; read one dump at a time", c.bundle.State.Place)
	default:
		state.Place, c.bundle.State = origin.Place, state
	}
}
