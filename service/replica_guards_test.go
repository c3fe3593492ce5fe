//go:build etcd

package service

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service/internal/etcdtest"
)

func TestEtcdReplicaServesOnlyMembersOnItsPeerPort(t *testing.T) {
	address := etcdtest.FreeAddresses(t, 1)[0]
	_, b := newTroupe(t).pair(func(config *ReplicaConfig) { config.PeerListen = address })
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	certificate, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private)
	check(t, err)
	for _, stranger := range []credentials.TransportCredentials{
		insecure.NewCredentials(),
		credentials.NewTLS(&tls.Config{InsecureSkipVerify: true}),
		credentials.NewTLS(&tls.Config{InsecureSkipVerify: true, Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}}}),
	} {
		conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(stranger))
		check(t, err)
		_, err = pb.NewNodeServiceClient(conn).RegisterNodes(b.ctx, &pb.RegisterNodesRequest{Nodes: []*pb.NodeSpec{node("n", "1")}})
		wantStatus(t, err, codes.Unavailable) // with no reason, since the connection itself is refused
		check(t, conn.Close())
	}
	equal(t, "nodes", b.counts().GetNodes(), 0)
}

func TestEtcdClusterThatIsDamagedCanBeDeletedAndHarmsNoOther(t *testing.T) {
	p := newTroupe(t)
	a := p.join("a")
	call(a, a.CreateCluster, &pb.CreateClusterRequest{Cluster: "c"})
	a.stop()
	client := p.etcd.Client()
	id, err := client.Get(t.Context(), "/berth/directory/clusters/c")
	check(t, err)
	_, err = client.Delete(t.Context(), "/berth/logs/"+string(id.Kvs[0].Value)+"/chunks/", clientv3.WithPrefix())
	check(t, err)

	a.start()
	wantStatus(t, failure(a, a.GetCluster, &pb.GetClusterRequest{Cluster: "c"}), codes.Unavailable, "UNAVAILABLE")
	equal(t, "reports", a.log.count("cluster c in etcd is damaged"), 1)
	a.register(node("n", "1"))
	equal(t, "deleted", call(a, a.DeleteCluster, &pb.DeleteClusterRequest{Cluster: "c", Force: true}).GetChanged(), true)
}

func TestEtcdRollbackMakesReplicasReadEverythingAgain(t *testing.T) {
	p := newTroupe(t)
	a, b := p.pair()
	a.register(node("kept", "1"))
	rollBack := p.etcd.Copy(0)
	a.eventually("etcd was back", func() bool { return failure(a, a.GetCluster, &pb.GetClusterRequest{}) == nil })
	for i := range 50 {
		a.register(node(fmt.Sprint("lost-", i), "1"))
	}
	call(b, b.CreateCluster, &pb.CreateClusterRequest{Cluster: "lost"})
	call(a, a.GetCluster, &pb.GetClusterRequest{Cluster: "lost"})
	rollBack()

	for _, r := range []*rig{a, b} {
		r.eventually("the replica joined again", func() bool { return r.log.count("joined the other replicas again") > 0 })
		equal(t, "reports", r.log.count("etcd has gone back"), 1)
	}
	call(a, a.CreateCluster, &pb.CreateClusterRequest{Cluster: "new"})
	for _, r := range []*rig{a, b} {
		r.eventually("the cluster had a leader", func() bool { return failure(r, r.GetNode, &pb.GetNodeRequest{Name: "kept"}) == nil })
		equal(t, "nodes", r.counts().GetNodes(), 1)
		call(r, r.GetCluster, &pb.GetClusterRequest{Cluster: "new"})
		equal(t, "clusters", slices.Sorted(maps.Keys(r.leaders())), []string{"default", "new"})
	}
}

func TestEtcdPasswordIsUsed(t *testing.T) {
	p := newTroupe(t)
	client, file := p.etcd.Client(), filepath.Join(t.TempDir(), "password")
	_, err := client.UserAdd(t.Context(), "root", "sesame")
	check(t, err)
	_, err = client.UserGrantRole(t.Context(), "root", "root")
	check(t, err)
	_, err = client.AuthEnable(t.Context())
	check(t, err)

	_, err = Start(Config{Listen: "127.0.0.1:0", Replica: ReplicaConfig{Etcd: p.etcd.Endpoints()}})
	contains(t, err, "cannot use etcd", "password")
	check(t, os.WriteFile(file, []byte("sesame\n"), 0o600))
	a := p.join("a", func(config *ReplicaConfig) { config.EtcdUser, config.EtcdPasswordFile = "root", file })
	wantOutcomes(t, a.register(node("n", "1")), "created")
}

func TestEtcdSettingsThatCannotWorkAreRefused(t *testing.T) {
	absent := etcdtest.FreeAddresses(t, 1)
	for want, config := range map[string]ReplicaConfig{
		"is no endpoint of etcd":      {Etcd: []string{"127.0.0.1"}},
		"give at least 2s":            {Etcd: absent, Lease: time.Second},
		"give --peer-address":         {Etcd: absent, PeerAddress: "0.0.0.0:7422"},
		"give both --etcd-cert":       {Etcd: absent, EtcdCertFile: "cert.pem"},
		"give both --etcd-user":       {Etcd: absent, EtcdUser: "berth"},
		"write https://":              {Etcd: []string{"http://" + absent[0]}, EtcdCAFile: "ca.pem"},
		"read the certificates":       {Etcd: absent, EtcdCAFile: filepath.Join(t.TempDir(), "ca.pem")},
		"cannot use etcd at 127.0.0.": {Etcd: absent, EtcdTimeout: 100 * time.Millisecond},
	} {
		_, err := Start(Config{Listen: "127.0.0.1:0", Replica: config})
		contains(t, err, want)
	}
}
