package replica

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/berth-scheduler/berth/service/internal/store/etcd"
)

const (
	membersFolder = "members/"
	leadersFolder = "leaders/"
	heirsFolder   = "heirs/"

	heirReady = "ready"

	// rereadEvery bounds the harm of a watch that has gone silent.
	rereadEvery = 2 * time.Second
)

// A memberID is a replica's lease, and zero is no one. A key belongs to the member whose lease it has.
type memberID = clientv3.LeaseID

// A member is what a replica says of itself.
type member struct {
	Name        string `json:"name"`
	Address     string `json:"address"`
	Fingerprint string `json:"fingerprint"`
	Leaving     bool   `json:"leaving,omitempty"`
}

// An office is who has one cluster.
type office struct {
	log       string // empty if there is no such cluster
	leader    memberID
	since     int64 // the revision of the leader's key
	heir      memberID
	heirSince int64
	heirReady bool
}

// A directory is what etcd held at one revision. It never changes.
type directory struct {
	revision int64
	members  map[memberID]member
	offices  map[string]office
	plan     map[string]memberID

	// These two tell whether another directory has the same content.
	keys       int
	lastChange int64
}

func parseDirectory(prefix string, revision int64, entries []*mvccpb.KeyValue) *directory {
	d := &directory{revision: revision, keys: len(entries), members: map[memberID]member{}, offices: map[string]office{}}
	for _, entry := range entries {
		d.lastChange = max(d.lastChange, entry.ModRevision)
		path, owner := string(entry.Key[len(prefix):]), memberID(entry.Lease)
		cut := strings.IndexByte(path, '/') + 1
		name := path[cut:]
		o := d.offices[name]
		switch path[:cut] {
		case membersFolder:
			if m := (member{}); json.Unmarshal(entry.Value, &m) == nil {
				d.members[owner] = m
			}
			continue
		case etcd.ClustersFolder:
			o.log = string(entry.Value)
		case leadersFolder:
			o.leader, o.since = owner, entry.ModRevision
		case heirsFolder:
			o.heir, o.heirSince, o.heirReady = owner, entry.ModRevision, string(entry.Value) == heirReady
		default:
			continue
		}
		d.offices[name] = o
	}
	d.plan = makePlan(d.members, d.offices)
	return d
}

func (d *directory) has(cluster string) bool { return d.offices[cluster].log != "" }

func (d *directory) hasCertificate(fingerprint string) bool {
	for _, m := range d.members {
		if m.Fingerprint == fingerprint {
			return true
		}
	}
	return false
}

func (r *Replica) key(folder, name string) string { return r.store.Directory() + folder + name }

// refresh reads the directory anew. What the replica knows afterwards is no older than the call.
func (r *Replica) refresh(ctx context.Context) error {
	before := r.state.Load()
	found, err := r.store.Read(ctx, r.store.Directory(), clientv3.WithPrefix())
	if err != nil {
		return err
	}
	next := parseDirectory(r.store.Directory(), found.Header.Revision, found.Kvs)
	r.update(func(s *state) bool {
		last := s.directory
		// Reads may overtake each other, but none finds less than was known before it began.
		rolledBack := next.revision < before.revision
		if s.rollbacks != before.rollbacks || next.revision < last.revision && !rolledBack {
			return false
		}
		if rolledBack {
			r.logger.Error("etcd has gone back to an older state, and later changes are lost; reading everything again",
				"etcd_revision", next.revision, "was", before.revision)
			s.rollbacks++
			s.self = 0 // which ends the session
		}
		s.directory = next
		r.peers.keepOnly(next.members)
		return rolledBack || next.keys != last.keys || next.lastChange != last.lastChange
	})
	return nil
}

// followDirectory uses a watch as no more than a doorbell, so a lost event or a compaction costs only time.
func (r *Replica) followDirectory(ctx context.Context) {
	for pause(ctx, retryPause) {
		// After a rollback, a watch waits for a revision that is far off.
		rollbacks := r.state.Load().rollbacks
		watching, stop := context.WithCancel(clientv3.WithRequireLeader(ctx))
		rings := r.store.Client().Watch(watching, r.store.Directory(), clientv3.WithPrefix(), clientv3.WithCreatedNotify())
		for open := true; open && r.state.Load().rollbacks == rollbacks; {
			_ = r.refresh(ctx) // an etcd that does not answer costs the lease, which is reported
			select {
			case _, open = <-rings:
			case <-time.After(rereadEvery):
			}
		}
		stop()
	}
}
