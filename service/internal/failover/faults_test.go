//go:build etcd && unix

package failover

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// A fault is one way for things to go wrong.
type fault struct {
	name string
	// lasts is the least time before it is mended.
	lasts  time.Duration
	strike func(*deployment, target) (mend func())
}

// A target is what a fault strikes. The replica leads the cluster, unless its leader has just been ousted.
type target struct {
	*replica
	cluster string
	// member counts from etcd's leader, which is zero.
	member int
}

// oustings cost a leader its place. They are not mended until the other replicas serve without it.
var oustings = []fault{
	{"kill the leader", 0, func(d *deployment, at target) func() {
		at.unplug()
		at.signal(syscall.SIGKILL)
		return func() { d.restart(at.replica) }
	}},
	{"stop the leader", 0, func(d *deployment, at target) func() {
		at.signal(syscall.SIGTERM)
		await(d.t, "a replica to stop", at.hasEnded)
		at.unplug()
		return func() { d.restart(at.replica) }
	}},
	{"freeze the leader", 2 * lease, func(_ *deployment, at target) func() {
		at.signal(syscall.SIGSTOP)
		return func() { at.signal(syscall.SIGCONT) }
	}},
	{"black-hole the leader's way to etcd", 0, func(_ *deployment, at target) func() {
		return each(at.toEtcd, (*proxy).blackHole)
	}},
	{"depose a busy leader unawares", 0, (*deployment).depose},
	// Reads queue behind a write that hangs, so only a leader without one could serve them stale.
	{"depose an idle leader unawares", lease / 2, func(d *deployment, at target) func() {
		for _, r := range d.replicas {
			r.writable.Lock()
		}
		mend := d.depose(at)
		for _, r := range d.replicas {
			if r != at.replica {
				await(d.t, "another leader", func() bool { return d.replicas[leaderOf(d.t, at.cluster, r.conn)] != at.replica })
				r.writable.Unlock()
			}
		}
		return func() {
			at.writable.Unlock()
			mend()
		}
	}},
}

// upsets may or may not unseat a leader, and any of them can come on top of an ousting.
var upsets = []fault{
	{"kill a member of etcd", lease / 2, func(d *deployment, at target) func() {
		member := (d.etcdLeader() + at.member) % memberCount
		d.etcd.Kill(member)
		return func() { d.etcd.Restart(member) }
	}},
	{"cut a replica from etcd", cutTime, func(_ *deployment, at target) func() { return each(at.toEtcd, (*proxy).cut) }},
	{"cut a replica from its clients", cutTime, func(_ *deployment, at target) func() { return at.fromClients.cut() }},
	{"cut the replicas from each other", cutTime, func(d *deployment, _ target) func() { return each(d.peerProxies(), (*proxy).cut) }},
	{"black-hole a replica's clients", holeTime, func(_ *deployment, at target) func() { return at.fromClients.blackHole() }},
	{"black-hole the replicas' ways to each other", holeTime, func(d *deployment, _ target) func() {
		return each(d.peerProxies(), (*proxy).blackHole)
	}},
}

const (
	cutTime = 300 * time.Millisecond
	// holeTime is long enough for callers to give up.
	holeTime = callTime + cutTime
)

// An episode is an ousting, an upset, or an upset in the course of an ousting.
type episode struct{ ousting, upset *fault }

// plan deals out faults in rounds that have one of each kind: singly at first, and then in pairs.
func plan(dice *rand.Rand, count int) (episodes []episode) {
	for first := true; count > 0; first = false {
		var round []episode
		for _, i := range dice.Perm(len(upsets)) {
			round = append(round, episode{upset: &upsets[i]})
		}
		for i := range oustings {
			if first {
				round = append(round, episode{ousting: &oustings[i]})
			} else {
				round[i].ousting = &oustings[i]
			}
		}
		dice.Shuffle(len(round), func(i, k int) { round[i], round[k] = round[k], round[i] })
		for _, e := range round {
			if count == 1 && e.ousting != nil {
				e.upset = nil
			}
			if count > 0 {
				episodes, count = append(episodes, e), count-len(e.faults())
			}
		}
	}
	return episodes
}

func (e episode) faults() []*fault {
	return slices.DeleteFunc([]*fault{e.ousting, e.upset}, func(f *fault) bool { return f == nil })
}

func each(proxies []*proxy, fail func(*proxy) func()) (mend func()) {
	var mends []func()
	for _, p := range proxies {
		mends = append(mends, fail(p))
	}
	return func() {
		for _, mend := range mends {
			mend()
		}
	}
}

func (d *deployment) peerProxies() (proxies []*proxy) {
	for _, r := range d.replicas {
		proxies = append(proxies, r.fromPeers)
	}
	return proxies
}

func (d *deployment) restart(r *replica) {
	<-r.ended
	d.start(r)
}

// depose does what a slow clock would: the leader goes on believing in a lease that has run out.
func (d *deployment) depose(at target) (mend func()) {
	held := d.leaseOf(at.replica)
	mend = each(at.toEtcd, (*proxy).blackHole)
	d.revoke(held)
	return mend
}

// askEtcd repeats a request until it succeeds.
func (d *deployment) askEtcd(what string, request func(context.Context) bool) {
	d.t.Helper()
	await(d.t, what, func() bool {
		ctx, cancel := context.WithTimeout(d.t.Context(), callTime)
		defer cancel()
		return request(ctx)
	})
}

func (d *deployment) etcdLeader() (leader int) {
	d.askEtcd("etcd to have a leader", func(ctx context.Context) bool {
		leader = slices.IndexFunc(d.etcd.Endpoints(), func(endpoint string) bool {
			status, err := d.etcdClient.Status(ctx, endpoint)
			return err == nil && status.Leader == status.Header.GetMemberId()
		})
		return leader >= 0
	})
	return leader
}

// leaseOf finds a replica by its entry among the members, or the latest if it has several.
func (d *deployment) leaseOf(r *replica) (held clientv3.LeaseID) {
	d.askEtcd("the lease of "+r.name, func(ctx context.Context) bool {
		found, err := d.etcdClient.Get(ctx, memberKeys, clientv3.WithPrefix(), clientv3.WithSort(clientv3.SortByCreateRevision, clientv3.SortAscend))
		if err != nil {
			return false
		}
		for _, entry := range found.Kvs {
			if bytes.Contains(entry.Value, []byte(r.name)) {
				held = clientv3.LeaseID(entry.Lease)
			}
		}
		return held != 0
	})
	return held
}

func (d *deployment) revoke(held clientv3.LeaseID) {
	d.askEtcd("a lease to be revoked", func(ctx context.Context) bool {
		_, err := d.etcdClient.Revoke(ctx, held)
		return err == nil || errors.Is(err, rpctypes.ErrLeaseNotFound)
	})
}
