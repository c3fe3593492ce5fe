package etcd

import (
	"cmp"
	"context"
	"errors"
	"iter"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/berth-scheduler/berth/service/internal/store"
)

var errSwept = errors.New("writing the cluster took so long that it was taken for abandoned; try again")

// A draft is a log that belongs to no cluster yet. Discarding one is always safe, since each of its
// writes, and the one that gives it to a cluster, is on condition that it is still there.
type draft struct {
	store *Store
	id    string
	keys  logKeys
	alive clientv3.Cmp
}

// Create implements store.Store.
func (s *Store) Create(ctx context.Context, cluster string, revision int64, chunks iter.Seq2[[]byte, error], replace bool) error {
	if exists, err := s.Has(ctx, cluster); err != nil || exists && !replace {
		return cmp.Or(err, store.ErrExists)
	}
	d, err := s.newDraft(ctx)
	if err != nil {
		return err
	}
	m := marker{Revision: revision, Tape: newID(), Records: position{Revision: revision}}
	if m.Bytes, err = d.keys.chunks(m.Tape).writeAll(chunks, func(piece clientv3.Op) error { return d.put(ctx, piece) }); err == nil {
		err = d.publish(ctx, cluster, m, replace)
	}
	if err != nil {
		_ = s.discard(context.WithoutCancel(ctx), d.id, d.alive) // or else a Janitor will
	}
	return err
}

func (s *Store) newDraft(ctx context.Context) (*draft, error) {
	id := newID()
	d, key := &draft{store: s, id: id, keys: s.logKeys(id)}, s.draftKey(id)
	// The condition keeps a late copy of this request from making a draft of a log that is in use.
	response, err := s.Commit(ctx, []clientv3.Cmp{holds(d.keys.head(), "")}, []clientv3.Op{clientv3.OpPut(key, ""), clientv3.OpGet(key)})
	if err != nil {
		return nil, err
	} else if !response.Succeeded {
		return nil, errors.New("the id drawn for the new log is taken; try again")
	}
	d.alive = clientv3.Compare(clientv3.CreateRevision(key), "=", response.Responses[1].GetResponseRange().Kvs[0].CreateRevision)
	return d, nil
}

// put also touches the draft's key, to show that it is not abandoned.
func (d *draft) put(ctx context.Context, piece clientv3.Op) error {
	response, err := d.store.Commit(ctx, []clientv3.Cmp{d.alive}, []clientv3.Op{piece, clientv3.OpPut(d.store.draftKey(d.id), "")})
	if err == nil && !response.Succeeded {
		return errSwept
	}
	return err
}

// publish gives the log to a cluster. The log that it replaces goes with its author's key, which fences it.
func (d *draft) publish(ctx context.Context, cluster string, m marker, replace bool) error {
	s, key, author := d.store, d.store.clusterKey(cluster), newID()
	for replaced := ""; ; {
		writes := []clientv3.Op{
			clientv3.OpPut(key, d.id),
			clientv3.OpPut(d.keys.author(), author),
			clientv3.OpPut(d.keys.marker(), encode(m)),
			clientv3.OpPut(d.keys.head(), encode(head{m.Records, author})),
			clientv3.OpDelete(s.draftKey(d.id)),
		}
		if replaced != "" {
			writes = append(writes, deletePrefix(string(s.logKeys(replaced))))
		}
		response, err := s.Commit(ctx, s.inTenure(d.alive, holds(key, replaced)), writes, clientv3.OpGet(key))
		if err != nil || response.Succeeded {
			return err
		}
		switch present := valueAt(response, 0); {
		case present == d.id: // an earlier try landed
			return nil
		case present == replaced:
			return store.ErrFenced
		case !replace:
			return store.ErrExists
		default:
			replaced = present
		}
	}
}

func (s *Store) discard(ctx context.Context, id string, stillDraft clientv3.Cmp) error {
	_, err := s.Commit(ctx, []clientv3.Cmp{stillDraft}, []clientv3.Op{clientv3.OpDelete(s.draftKey(id)), deletePrefix(string(s.logKeys(id)))})
	return err
}
