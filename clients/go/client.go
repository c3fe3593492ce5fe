// Package berth is the Go client of the berth scheduler.
//
// A Client's methods split writes into calls of a size that the server takes, send again what a
// restart or a broken connection cut off, and follow pages and cursors. They never alter the messages
// that they are given.
//
// A write returns one result for each item, in order. If the server refused some items, the error is
// a [BatchError], and all the results come with it. If a call itself fails, the write returns its
// [Error] with the results of the items before it.
package berth

import (
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/codec"
)

const (
	// The windows let a snapshot or a batch's results arrive without a round trip.
	streamWindowBytes     = 4 << 20
	connectionWindowBytes = 16 << 20

	// Pings find a server that vanished without closing the connection.
	pingInterval = 30 * time.Second
	pingTimeout  = 20 * time.Second

	connectTimeout   = 20 * time.Second
	defaultRetryTime = 30 * time.Second
)

// Client is a connection to one cluster of a server. It is safe for concurrent use.
type Client struct {
	// These are the whole API. They fill in the client's cluster and source where a request names
	// none. They do not batch. A unary call is sent again after overload and, if it only reads, after an
	// outage, unless it is given grpc.WaitForReady(false).
	Nodes      pb.NodeServiceClient
	Pods       pb.PodServiceClient
	Placements pb.PlacementServiceClient
	Clusters   pb.ClusterServiceClient
	Sync       pb.SyncServiceClient
	Plans      pb.PlanServiceClient

	conn    *failover
	source  string
	retries retryPolicy
}

// Option changes how Dial sets a client up.
type Option func(*config)

type config struct {
	defaults defaults
	retries  retryPolicy
	dial     []grpc.DialOption
	token    string
}

// WithCluster names the cluster to work on. Empty means "default".
func WithCluster(name string) Option { return func(c *config) { c.defaults.cluster = name } }

// WithSource names the source that new nodes and pods belong to, and whose resyncs cover them.
func WithSource(name string) Option { return func(c *config) { c.defaults.source = name } }

// WithRetryTime says how long a call is sent again while the server is unavailable. The default is
// 30 seconds, and zero means never. Watches and Sources are not bound by it. Unless it is zero, a call
// that is refused for overload waits as the server says, for as long as its context lasts.
func WithRetryTime(limit time.Duration) Option { return func(c *config) { c.retries.limit = limit } }

// WithOnRetry has a function hear of each failure after which a call, a watch or a Source tries again.
// Those are otherwise silent. It may be called from several goroutines at once.
func WithOnRetry(hear func(error)) Option { return func(c *config) { c.retries.onRetry = hear } }

// WithDialOptions adds gRPC options, such as interceptors. They win over the client's own.
func WithDialOptions(options ...grpc.DialOption) Option {
	return func(c *config) { c.dial = append(c.dial, options...) }
}

// Dial returns a client of the server at an address, which is HOST:PORT or any other gRPC target; empty
// means 127.0.0.1:7420. Given several HOST:PORT with commas between, it uses the first that answers, and
// moves on when that one is unavailable. It connects on first use, without encryption unless WithTLS
// asks for it.
func Dial(addresses string, options ...Option) (*Client, error) {
	c := config{retries: retryPolicy{limit: defaultRetryTime}, dial: []grpc.DialOption{
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(codec.New())),
		grpc.WithInitialWindowSize(streamWindowBytes),
		grpc.WithInitialConnWindowSize(connectionWindowBytes),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingInterval, Timeout: pingTimeout}),
		// gRPC's own pauses grow to two minutes, by when a watch's cursor may be too old.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: firstPause, Multiplier: 1.6, Jitter: 0.2, MaxDelay: longestPause},
			MinConnectTimeout: connectTimeout,
		}),
	}}
	for _, option := range options {
		option(&c)
	}
	conn, err := c.connect(addresses)
	if err != nil {
		return nil, err
	}
	calls := c.defaults.on(conn)
	if c.retries.limit > 0 {
		calls = patientConn{calls, c.retries}
	}
	return &Client{
		Nodes:      pb.NewNodeServiceClient(calls),
		Pods:       pb.NewPodServiceClient(calls),
		Placements: pb.NewPlacementServiceClient(calls),
		Clusters:   pb.NewClusterServiceClient(calls),
		Sync:       pb.NewSyncServiceClient(calls),
		Plans:      pb.NewPlanServiceClient(calls),
		conn:       conn,
		source:     c.defaults.source,
		retries:    c.retries,
	}, nil
}

// Close ends the client's calls and watches.
func (c *Client) Close() error { return c.conn.close() }
