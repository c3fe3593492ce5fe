package berth

import (
	"context"
	"errors"
	"time"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

const leastPatience = time.Second

var errListingGivenUp = errors.New("the listing was given up, as changes were waiting behind it; it will be taken again")

// A lister calls the user's List, once at a time.
//
// Changes wait while a listing is taken, and List may itself be waiting for a lock that their sender
// holds. So a listing that holds callers up for too long is given up. The next gets twice as long, so
// that one which is merely slow succeeds in the end.
type lister struct {
	list     func(context.Context) (*pb.Listing, error)
	patience time.Duration
	// busy, unless nil, is closed when the call that was given up has returned.
	busy chan struct{}
}

func (l *lister) take(ctx context.Context, holdsUpCallers func() bool) (*pb.Listing, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var listing *pb.Listing
	var err error
	began, returned := time.Now(), make(chan struct{})
	go func() {
		defer close(returned)
		listing, err = l.list(ctx)
	}()

	ticker := time.NewTicker(l.patience)
	defer ticker.Stop()
	for {
		select {
		case <-returned:
			l.patience = max(leastPatience, 2*time.Since(began))
			return listing, err
		case <-ctx.Done():
			l.busy = returned
			return nil, context.Cause(ctx)
		case <-ticker.C:
			if holdsUpCallers() {
				l.busy, l.patience = returned, 2*l.patience
				return nil, errListingGivenUp
			}
		}
	}
}
