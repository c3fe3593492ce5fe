// Package etcdtest runs real etcd members on loopback, with etcd's default limits, for tests that
// carry the build tag `etcd`. It finds the program on PATH.
package etcdtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

// patience is how long etcd may take to come up.
const patience = time.Minute

// Cluster is a running etcd. It is stopped when its test ends.
type Cluster struct {
	t       testing.TB
	members []*member
}

type member struct {
	endpoint, log string
	data          string
	arguments     []string
	process       *exec.Cmd // nil while it is down
}

// Start starts some members, and returns once all of them serve.
func Start(t testing.TB, size int) *Cluster {
	t.Helper()
	c := &Cluster{t: t}
	dir, addresses := t.TempDir(), FreeAddresses(t, 2*size)
	var peers []string
	for i := range size {
		peers = append(peers, fmt.Sprintf("m%d=http://%s", i, addresses[size+i]))
	}
	for i := range size {
		name, client, peer := fmt.Sprint("m", i), "http://"+addresses[i], "http://"+addresses[size+i]
		m := &member{endpoint: addresses[i], log: filepath.Join(dir, name+".log"), data: filepath.Join(dir, name), arguments: []string{
			"--name", name, "--data-dir", filepath.Join(dir, name), "--initial-cluster", strings.Join(peers, ","),
			"--listen-client-urls", client, "--advertise-client-urls", client,
			"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer,
		}}
		if size == 1 { // it has no one to wait for
			m.arguments = append(m.arguments, "--heartbeat-interval", "10", "--election-timeout", "100")
		}
		c.members = append(c.members, m)
		t.Cleanup(func() { c.Kill(i) })
		c.launch(m)
	}
	for _, m := range c.members {
		c.await(m)
	}
	return c
}

// Endpoints returns each member's address, as HOST:PORT.
func (c *Cluster) Endpoints() (endpoints []string) {
	for _, m := range c.members {
		endpoints = append(endpoints, m.endpoint)
	}
	return endpoints
}

// Client returns a client of all the members, which is closed when the test ends.
func (c *Cluster) Client() *clientv3.Client {
	client := c.dial(c.Endpoints()...)
	c.t.Cleanup(func() { _ = client.Close() })
	return client
}

// Kill ends a member without warning, unless it is down.
func (c *Cluster) Kill(index int) {
	if m := c.members[index]; m.process != nil {
		_ = m.process.Process.Kill()
		_ = m.process.Wait()
		m.process = nil
	}
}

// Restart starts killed members on their data, and returns once they serve, which takes a quorum.
func (c *Cluster) Restart(indexes ...int) {
	c.t.Helper()
	for _, i := range indexes {
		c.launch(c.members[i])
	}
	for _, i := range indexes {
		c.await(c.members[i])
	}
}

// Copy copies a member's data while it is briefly down, and returns a function that restarts it on the copy.
func (c *Cluster) Copy(index int) (rollBack func()) {
	c.t.Helper()
	data := c.members[index].data
	c.Kill(index)
	if err := os.CopyFS(data+".copy", os.DirFS(data)); err != nil {
		c.t.Fatal(err)
	}
	c.Restart(index)
	return func() {
		c.t.Helper()
		c.Kill(index)
		if err := errors.Join(os.RemoveAll(data), os.Rename(data+".copy", data)); err != nil {
			c.t.Fatal(err)
		}
		c.Restart(index)
	}
}

func (c *Cluster) launch(m *member) {
	c.t.Helper()
	log, err := os.Create(m.log)
	if err != nil {
		c.t.Fatal(err)
	}
	defer log.Close()
	process := exec.Command("etcd", m.arguments...)
	process.Stdout, process.Stderr = log, log
	process.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "ETCD_") })
	if err := process.Start(); err != nil {
		c.t.Fatalf("%v; install etcd 3.4 or later, and put it on PATH", err)
	}
	m.process = process
}

func (c *Cluster) await(m *member) {
	c.t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if c.serves(m) {
			return
		}
	}
	log, _ := os.ReadFile(m.log)
	c.t.Fatalf("etcd did not come up on %s:\n%s", m.endpoint, log)
}

func (c *Cluster) serves(m *member) bool {
	// A client that is once refused waits a second before it tries again.
	conn, err := net.Dial("tcp", m.endpoint)
	if err != nil {
		return false
	}
	_ = conn.Close()
	client := c.dial(m.endpoint)
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, err = client.Get(ctx, "health")
	return err == nil
}

func (c *Cluster) dial(endpoints ...string) *clientv3.Client {
	client, err := clientv3.New(clientv3.Config{Endpoints: endpoints, Logger: zap.NewNop()})
	if err != nil {
		c.t.Fatal(err)
	}
	return client
}

// FreeAddresses returns distinct loopback addresses that were free a moment ago.
func FreeAddresses(t testing.TB, count int) (addresses []string) {
	t.Helper()
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses
}
