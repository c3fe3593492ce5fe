// Package plan answers the calls of PlanService, for the server and for the commands that work on files.
//
// Each call is a function of a scheduler and a request. It may use the scheduler up, so it must be given
// a copy, whose clock has been set and whose changes have been committed or do not matter. It fails with
// a *core.Error if the request is at fault, and with the context's error once that ends.
package plan

import (
	"context"

	"github.com/berth-scheduler/berth/internal/core"
)

// Func is the form of every call.
type Func[Request, Reply any] func(context.Context, *core.Scheduler, Request) (Reply, error)

// maxReplyBytes leaves room below the 4 MiB that gRPC clients take by default.
const maxReplyBytes = 3 << 20
