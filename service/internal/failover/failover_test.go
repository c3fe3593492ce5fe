//go:build etcd && unix

package failover

import (
	"flag"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

var (
	faultCount = flag.Int("faults", len(oustings)+len(upsets), "how many faults to inflict; the default is one of each kind")
	seed       = flag.Uint64("seed", 0, "chooses the faults; zero means any")
)

func TestEtcdReplicasKeepTheirPromisesUnderFaults(t *testing.T) {
	if *seed == 0 {
		*seed = uint64(rand.Uint32()) + 1
	}
	t.Logf("-seed %d -faults %d", *seed, *faultCount)
	s := &storm{deployment: deploy(t), dice: rand.New(rand.NewPCG(*seed, 0)), origin: time.Now(), struck: map[string]int{}}
	for i, name := range []string{"east", "west"} {
		s.clusters = append(s.clusters, useCluster(t, name, s.replicas, rand.New(rand.NewPCG(*seed, uint64(i+1))), s.origin))
	}
	s.awaitService(nobody)

	for _, e := range plan(s.dice, *faultCount) {
		s.play(e)
		s.awaitService(nobody)
		if t.Failed() {
			break
		}
	}

	for _, c := range s.clusters {
		c.stopping.Store(true)
	}
	for _, c := range s.clusters {
		c.audit(c.finish())
	}
	for _, f := range slices.Concat(oustings, upsets) {
		if t.Logf("%3d × %s", s.struck[f.name], f.name); s.struck[f.name] == 0 {
			t.Errorf("the run did not %s", f.name)
		}
	}
}

const nobody = -1

// A storm inflicts faults on a deployment whose clusters are in use.
type storm struct {
	*deployment
	clusters []*cluster
	dice     *rand.Rand
	origin   time.Time
	struck   map[string]int
}

func (s *storm) play(e episode) {
	cluster := s.clusters[s.dice.IntN(len(s.clusters))].name
	leader := leaderOf(s.t, cluster, s.replicas[0].conn)
	at := target{replica: s.replicas[leader], cluster: cluster}
	if s.struck[upsets[0].name] > 0 { // the first to die is etcd's leader, whose loss hurts most
		at.member = s.dice.IntN(memberCount)
	}
	if e.ousting == nil {
		s.endure(e.upset, at)
		return
	}
	over, mend := s.strike(e.ousting, at)
	if e.upset != nil { // it strikes a replica that may be taking over
		at.replica = s.replicas[(leader+1+s.dice.IntN(replicaCount-1))%replicaCount]
		s.endure(e.upset, at)
	}
	s.awaitService(leader)
	<-over
	// What the old leader knows is out of date by now, and these calls are waiting for it when it comes back.
	for _, c := range s.clusters {
		c.besiege(leader)
	}
	time.Sleep(thinkTime)
	mend()
}

func (s *storm) strike(f *fault, at target) (over <-chan time.Time, mend func()) {
	s.t.Logf("%7.2fs %s (%s, %s)", time.Since(s.origin).Seconds(), f.name, at.cluster, at.name)
	mend = f.strike(s.deployment, at)
	s.struck[f.name]++
	return time.After(f.lasts), mend
}

func (s *storm) endure(f *fault, at target) {
	over, mend := s.strike(f, at)
	<-over
	mend()
}

// awaitService returns once each cluster has placed a new pod, and taken a new write through every replica but one.
func (s *storm) awaitService(but int) {
	s.t.Helper()
	since := time.Since(s.origin)
	for _, c := range s.clusters {
		for i, r := range s.replicas {
			if i != but {
				await(s.t, "a write to "+c.name+" through "+r.name, func() bool { return c.wroteSince(since, i) })
			}
		}
		await(s.t, "a pod to be placed in "+c.name, func() bool { return c.placedSince(since) })
	}
}
