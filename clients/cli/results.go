package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// More changed pods than this are counted, not listed.
const shownChanges = 20

// itemResult is what the results of all writes have in common.
type itemResult interface {
	GetError() *pb.ItemError
	GetChanged() bool
}

// sayWritten says what a write did to an object, or returns why it failed.
func (a *app) sayWritten(object, done string, result itemResult) error {
	switch {
	case result.GetError() != nil:
		return fmt.Errorf("%s: %s", object, view.Refusal(result.GetError()))
	case result.GetChanged():
		a.out.Linef("%s %s", object, done)
	default:
		a.out.Linef("%s unchanged", object)
	}
	return nil
}

// sayRemoved is sayWritten for a removal, which changes nothing only if there was no such object.
func (a *app) sayRemoved(object string, result itemResult, missing error) error {
	if result.GetError() == nil && !result.GetChanged() {
		return missing
	}
	return a.sayWritten(object, "removed", result)
}

// sayPodsWritten says what a write did to each pod or, if they are many, to how many.
func (a *app) sayPodsWritten(ctx context.Context, refs []*pb.PodRef, results []*pb.PodResult, done string) error {
	var failures []error
	changed, few := 0, len(results) <= shownChanges
	for i, result := range results {
		switch key := view.Key(refs[i]); {
		case few && result.GetError().GetReason() == pb.ErrorReason_ERROR_REASON_POD_NOT_FOUND:
			failures = append(failures, a.noSuchPod(ctx, key))
		case few || result.GetError() != nil:
			failures = append(failures, a.sayWritten("pod "+key.String(), done, result))
		case result.GetChanged():
			changed++
		}
	}
	if !few {
		a.out.Linef("%s %s", display.Count(changed, "pod"), done)
	}
	return errors.Join(failures...)
}
