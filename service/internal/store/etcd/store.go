package etcd

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/berth-scheduler/berth/service/internal/store"
)

const (
	defaultPrefix  = "/berth"
	defaultTimeout = 10 * time.Second

	// Pings find a member that has frozen or vanished. gRPC allows none more often.
	pingInterval = 10 * time.Second
	pingTimeout  = 3 * time.Second
)

// Config says how to reach etcd.
type Config struct {
	Endpoints []string
	// Prefix begins every key. Empty means /berth.
	Prefix string
	// Timeout bounds a request, with its retries. Zero means 10 s.
	Timeout time.Duration
	// TLS is nil for connections that are not encrypted.
	TLS            *tls.Config
	User, Password string
}

// Store implements store.Store.
type Store struct {
	client  *clientv3.Client
	prefix  string
	timeout time.Duration

	// ctx ends the work of Load and of Logs, and tenure is what must hold for a cluster to be changed.
	ctx    context.Context
	tenure []clientv3.Cmp
}

// Open connects to etcd, and refuses a prefix that holds another format.
func Open(ctx context.Context, config Config) (*Store, error) {
	s := &Store{prefix: strings.TrimSuffix(cmp.Or(config.Prefix, defaultPrefix), "/") + "/", timeout: cmp.Or(config.Timeout, defaultTimeout)}
	reconnect := grpc.ConnectParams{Backoff: backoff.DefaultConfig, MinConnectTimeout: s.timeout}
	reconnect.Backoff.BaseDelay, reconnect.Backoff.MaxDelay = 100*time.Millisecond, time.Second
	var err error
	s.client, err = clientv3.New(clientv3.Config{
		Endpoints: config.Endpoints, TLS: config.TLS, Username: config.User, Password: config.Password,
		DialTimeout: s.timeout, DialKeepAliveTime: pingInterval, DialKeepAliveTimeout: pingTimeout,
		DialOptions: []grpc.DialOption{grpc.WithConnectParams(reconnect)},
		Logger:      zap.NewNop(),
	})
	if err != nil {
		return nil, unusable(config, err)
	}
	s.ctx = s.client.Ctx()

	key := s.prefix + "format"
	response, err := s.Commit(ctx, []clientv3.Cmp{holds(key, "")}, []clientv3.Op{clientv3.OpPut(key, format)}, clientv3.OpGet(key))
	if err != nil {
		err = unusable(config, err)
	} else if !response.Succeeded && valueAt(response, 0) != format {
		err = fmt.Errorf("the keys under %q in etcd have format %.20q, and this berth reads format %s; run the release that wrote them, or give another prefix",
			s.prefix, valueAt(response, 0), format)
	}
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func unusable(config Config, cause error) error {
	return fmt.Errorf("cannot use etcd at %s: %w; check that it runs, and its endpoints, certificates and password", strings.Join(config.Endpoints, ","), cause)
}

// Close ends all of the store's work.
func (s *Store) Close() error {
	_ = s.client.Close() // it reports its own cancellation
	return nil
}

// Client returns the connection, for leases and watches.
func (s *Store) Client() *clientv3.Client { return s.client }

// During returns the same store, except that it changes a cluster only while the condition holds,
// and loads end with ctx, as do their Logs. That keeps a deposed leader from fencing its successor.
func (s *Store) During(ctx context.Context, tenure clientv3.Cmp) *Store {
	limited := *s
	limited.ctx, limited.tenure = ctx, []clientv3.Cmp{tenure}
	return &limited
}

func (s *Store) inTenure(conditions ...clientv3.Cmp) []clientv3.Cmp {
	return append(conditions, s.tenure...)
}

// Clusters implements store.Store.
func (s *Store) Clusters(ctx context.Context) ([]string, error) {
	folder := s.clusterKey("")
	found, err := s.Read(ctx, folder, clientv3.WithPrefix(), clientv3.WithKeysOnly())
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range found.Kvs {
		names = append(names, string(entry.Key[len(folder):]))
	}
	return names, nil
}

// Has reports whether there is such a cluster.
func (s *Store) Has(ctx context.Context, cluster string) (bool, error) {
	id, err := s.logID(ctx, cluster)
	return id != "", err
}

// logID is empty if there is no such cluster.
func (s *Store) logID(ctx context.Context, cluster string) (string, error) {
	values, err := s.values(ctx, s.clusterKey(cluster))
	if err != nil {
		return "", err
	}
	return values[0], nil
}

// Delete implements store.Store.
func (s *Store) Delete(ctx context.Context, cluster string) error {
	id, err := s.logID(ctx, cluster)
	if err != nil || id == "" {
		return cmp.Or(err, store.ErrNotFound)
	}
	key := s.clusterKey(cluster)
	response, err := s.Commit(ctx, s.inTenure(holds(key, id)),
		[]clientv3.Op{clientv3.OpDelete(key), deletePrefix(string(s.logKeys(id)))}, clientv3.OpGet(key))
	if err == nil && !response.Succeeded && valueAt(response, 0) == id {
		return store.ErrFenced
	}
	return err // if this log had gone already, a later one is not the caller's to delete
}

// Load implements store.Store. It writes nothing but the fence.
func (s *Store) Load(cluster string, into store.Reader) (store.Log, error) {
	f, err := s.Follow(s.ctx, cluster, into)
	if err != nil {
		return nil, err
	}
	return s.TakeOver(f)
}
