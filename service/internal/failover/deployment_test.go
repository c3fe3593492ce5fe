//go:build etcd && unix

package failover

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service/internal/etcdtest"
)

const (
	replicaCount = 3
	memberCount  = 3
	lease        = 2 * time.Second
	memberKeys   = "/berth/directory/members/"
)

// A deployment is replicas and their etcd, with a proxy in every path to or from a replica.
type deployment struct {
	t          *testing.T
	etcd       *etcdtest.Cluster
	etcdClient *clientv3.Client
	replicas   []*replica
}

// A replica keeps its proxies, and so its addresses, from one process to the next.
type replica struct {
	*process
	name                   string
	fromClients, fromPeers *proxy
	toEtcd                 []*proxy
	conn                   *grpc.ClientConn
	// While writable is locked, no client has a write under way through this replica.
	writable sync.RWMutex
}

func deploy(t *testing.T) *deployment {
	d := &deployment{t: t, etcd: etcdtest.Start(t, memberCount)}
	d.etcdClient = d.etcd.Client()
	for i := range replicaCount {
		r := &replica{name: replicaName(i), fromClients: newProxy(t, ""), fromPeers: newProxy(t, "")}
		for _, endpoint := range d.etcd.Endpoints() {
			r.toEtcd = append(r.toEtcd, newProxy(t, endpoint))
		}
		r.conn = dial(t, r.fromClients.address())
		d.start(r)
		d.replicas = append(d.replicas, r)
	}
	return d
}

func (d *deployment) start(r *replica) {
	var endpoints []string
	for _, p := range r.toEtcd {
		endpoints = append(endpoints, p.address())
	}
	peerListen := etcdtest.FreeAddresses(d.t, 1)[0]
	r.process = serve(d.t, "--replica-name", r.name, "--etcd", strings.Join(endpoints, ","), "--lease", lease.String(),
		"--peer-listen", peerListen, "--peer-address", r.fromPeers.address())
	r.fromPeers.pointAt(peerListen)
	r.fromClients.pointAt(r.address)
}

// unplug keeps the proxies away from ports that the replica has given up.
func (r *replica) unplug() {
	r.fromClients.pointAt("")
	r.fromPeers.pointAt("")
}

// leaderOf waits for a cluster to have a leader, and returns which replica that is.
func leaderOf(t testing.TB, cluster string, ask *grpc.ClientConn) (leader int) {
	t.Helper()
	await(t, "a leader of "+cluster, func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), callTime)
		defer cancel()
		list, _ := pb.NewClusterServiceClient(ask).ListClusters(ctx, &pb.ListClustersRequest{})
		for _, entry := range list.GetClusters() {
			for leader = range replicaCount {
				if entry.GetName() == cluster && entry.GetLeader() == replicaName(leader) {
					return true
				}
			}
		}
		return false
	})
	return leader
}
