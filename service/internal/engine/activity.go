package engine

import (
	"time"

	"github.com/berth-scheduler/berth/service/internal/activity"
)

// Activity returns the recent placements of the present term. It does not wait for the writer.
func (e *Engine) Activity() []activity.Period { return e.term.Load().activity.Periods(time.Now()) }
