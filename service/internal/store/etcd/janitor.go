package etcd

import (
	"context"
	"errors"
	"fmt"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// A Janitor keeps the space that a store takes bounded. Each of its chores acts on what is older
// than that chore's previous round. Any number may run at once.
type Janitor struct {
	store              *Store
	compactTo, sweepTo int64 // etcd's revision at the previous round
}

// Janitor returns a new janitor, whose first rounds only take note.
func (s *Store) Janitor() *Janitor { return &Janitor{store: s} }

// Compact has etcd forget old values and deleted keys: all of them, and not only berth's.
func (j *Janitor) Compact(ctx context.Context) error {
	now, err := j.store.Read(ctx, j.store.prefix, clientv3.WithCountOnly())
	if err != nil {
		return err
	}
	revision := j.compactTo
	if j.compactTo = now.Header.Revision; revision == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, j.store.timeout)
	defer cancel()
	if _, err := j.store.client.Compact(ctx, revision); err != nil && !errors.Is(err, rpctypes.ErrCompacted) {
		return fmt.Errorf("compact etcd to its revision %d: %w", revision, err)
	}
	return nil
}

// Sweep discards what a process left that died while it created or restored a cluster.
func (j *Janitor) Sweep(ctx context.Context) error {
	folder := j.store.draftKey("")
	drafts, err := j.store.Read(ctx, folder, clientv3.WithPrefix())
	if err != nil {
		return err
	}
	for _, d := range drafts.Kvs {
		if d.ModRevision <= j.sweepTo {
			untouched := clientv3.Compare(clientv3.ModRevision(string(d.Key)), "=", d.ModRevision)
			if err := j.store.discard(ctx, string(d.Key[len(folder):]), untouched); err != nil {
				return err
			}
		}
	}
	j.sweepTo = drafts.Header.Revision
	return nil
}
