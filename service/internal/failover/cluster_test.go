//go:build etcd && unix

package failover

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

const (
	// There are more placers than nodes, so that they compete.
	placerCount    = nodeCount + 2
	watchersOfEach = 2
)

// A cluster is one of berth's, with the clients and watchers that use it.
type cluster struct {
	*history
	t        *testing.T
	name     string
	replicas []*replica
	dice     *rand.Rand
	initial  state

	// The clients share these.
	serial    atomic.Int64
	versions  [nodeCount]atomic.Int64
	latestPod atomic.Pointer[string]

	stopping                  atomic.Bool
	working, watching         sync.WaitGroup
	stopWatching              context.CancelFunc
	nodeWatchers, podWatchers []*watcher
}

// useCluster makes a cluster, and sets its watchers and clients going.
func useCluster(t *testing.T, name string, replicas []*replica, dice *rand.Rand, origin time.Time) *cluster {
	c := &cluster{history: newHistory(origin), t: t, name: name, replicas: replicas, dice: dice}
	c.latestPod.Store(new(c.fresh("pod")))
	c.create()

	var ctx context.Context
	ctx, c.stopWatching = context.WithCancel(t.Context())
	t.Cleanup(func() {
		c.stopping.Store(true)
		c.working.Wait()
		c.watching.Wait()
	})
	watch := func(f feed) *watcher {
		w := &watcher{client: c.newClient(0), feed: f}
		c.watching.Go(func() { w.run(ctx) })
		await(t, "a snapshot", w.hasBegun)
		return w
	}
	for range watchersOfEach {
		c.nodeWatchers, c.podWatchers = append(c.nodeWatchers, watch(nodeFeed)), append(c.podWatchers, watch(podFeed))
	}

	// These stay with their replica whatever befalls it, so that a deposed leader is always being asked.
	for replica := range replicaCount {
		c.employ(replica, (*client).read)
		c.employ(replica, func(writer *client) { writer.writeLabel() })
	}
	for i := range placerCount {
		c.employ(i%replicaCount, func(placer *client) {
			if placer.runPod(); placer.dice.IntN(10) == 0 {
				placer.roam()
			}
		})
	}
	return c
}

func (c *cluster) create() {
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	_, err := pb.NewClusterServiceClient(c.replicas[0].conn).CreateCluster(ctx, &pb.CreateClusterRequest{Cluster: c.name})
	check(c.t, err)
	request := &pb.RegisterNodesRequest{Cluster: c.name}
	for i := range nodeCount {
		request.Nodes = append(request.Nodes, &pb.NodeSpec{Name: nodeName(i), Allocatable: map[string]string{"cpu": "1"}})
	}
	var response *pb.RegisterNodesResponse
	await(c.t, "nodes to be registered", func() bool { // the new cluster may be on the move
		response, err = pb.NewNodeServiceClient(c.replicas[0].conn).RegisterNodes(ctx, request)
		return !isOutage(err)
	})
	check(c.t, err)
	for i, result := range response.GetResults() {
		c.initial.labels[i].version = result.GetVersion()
		c.versions[i].Store(result.GetVersion())
	}
}

// fresh returns a name that has not been used.
func (c *cluster) fresh(prefix string) string { return fmt.Sprint(prefix, "-", c.serial.Add(1)) }

func (c *cluster) newClient(replica int) *client {
	return &client{cluster: c, dice: rand.New(rand.NewPCG(c.dice.Uint64(), 0)), replica: replica}
}

func (c *cluster) employ(replica int, work func(*client)) {
	worker := c.newClient(replica)
	c.working.Go(func() {
		for ; !c.stopping.Load(); worker.think() {
			work(worker)
		}
	})
}

// besiege sends a volley of calls to a replica, and does not wait for the answers.
func (c *cluster) besiege(replica int) {
	for range 2 * nodeCount {
		reader, writer := c.newClient(replica), c.newClient(replica)
		c.working.Go(reader.read)
		c.working.Go(func() { writer.writeLabel() })
	}
}

// finish stops the clients, and returns what the watchers saw, which must be the same for all.
func (c *cluster) finish() (ofNodes, ofPods []change) {
	c.stopping.Store(true)
	var idle atomic.Bool
	go func() {
		c.working.Wait()
		idle.Store(true)
	}()
	await(c.t, "the clients to finish", idle.Load)

	// The last writes follow every read, so a watcher that has seen them has seen all that a read did.
	last := c.newClient(0)
	var value, pod string
	await(c.t, "the last reads", func() bool { return last.listNodes() && last.listPods() })
	await(c.t, "the last label", func() bool { value = last.writeLabel(); return value != "" })
	await(c.t, "the last pod", func() bool { pod = last.runPod(); return pod != "" })
	ofNodes = c.agreed(c.nodeWatchers, func(seen change) bool { return seen.name == value })
	ofPods = c.agreed(c.podWatchers, func(seen change) bool { return seen.name == pod && seen.gone && seen.node >= 0 })
	c.stopWatching()
	c.watching.Wait()
	return ofNodes, ofPods
}

func (c *cluster) agreed(watchers []*watcher, last func(change) bool) (first []change) {
	for i, w := range watchers {
		var seen []change
		await(c.t, "a watcher to catch up", func() bool { seen = w.through(last); return seen != nil || w.failed.Load() })
		if seen == nil {
			c.t.FailNow()
		} else if i == 0 {
			first = seen
		} else if !slices.Equal(first, seen) {
			c.t.Errorf("two watchers of %s disagree:\n%s", c.name, cmp.Diff(first, seen, cmp.AllowUnexported(change{})))
		}
	}
	return first
}

// audit checks all that the clients and watchers saw.
func (c *cluster) audit(ofNodes, ofPods []change) {
	report := func(err error) {
		if err != nil {
			c.t.Errorf("%s: %v", c.name, err)
		}
	}
	written := labelWrites(c.initial, ofNodes)
	placed, err := placements(ofPods)
	report(err)
	late, err := c.settle(slices.Concat(written, placed))
	report(err)
	report(linearize(c.initial, c.nodeCalls))
	report(linearize(c.initial, c.podCalls))

	resumes := 0
	for _, w := range slices.Concat(c.nodeWatchers, c.podWatchers) {
		if resumes += w.resumes; w.resumes == 0 {
			c.t.Errorf("a watcher of %s never resumed", c.name)
		}
	}
	c.t.Logf("%s: %d calls checked, with %d labels written and %d pods placed; %d tries unanswered; %d writes known only from the watch; %d events; %d watches resumed",
		c.name, len(c.nodeCalls)+len(c.podCalls), len(written), len(placed), c.unanswered, late, len(ofNodes)+len(ofPods), resumes)
}
