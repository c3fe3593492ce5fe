package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

const (
	defaultAddress = "127.0.0.1:7420"
	defaultCluster = "default"
	// A refused connection fails at once; this is for an address that swallows packets.
	connectTimeout = 5 * time.Second
	callTimeout    = time.Minute
)

// connection is the way to a server.
type connection struct {
	server, cluster string
	credentials     credentials
	client          *berth.Client
	// found is the cluster as it was on connecting.
	found *pb.GetClusterResponse
	// onStreamBreak, if set before connecting, hears how streams fare.
	onStreamBreak *streamBreaks
}

// serverFlags adds the flags that say which server and cluster a command and those under it use.
func (c *connection) serverFlags(cmd *cobra.Command) {
	cmd.PersistentFlags().StringVarP(&c.server, "server", "s", "", "the server's `HOST:PORT`, or several with commas between (default $BERTH_SERVER, or "+defaultAddress+")")
	c.clusterFlag(cmd)
	c.credentials.addFlags(cmd)
}

func (c *connection) clusterFlag(cmd *cobra.Command) {
	cmd.PersistentFlags().StringVar(&c.cluster, "cluster", "", "the cluster's `NAME` (default $BERTH_CLUSTER, or \"default\")")
}

// connect sets c.client. It makes one call, so that a missing server or cluster is found out before
// any work is done.
func (c *connection) connect(ctx context.Context) error {
	c.server = cmp.Or(c.server, os.Getenv("BERTH_SERVER"), defaultAddress)
	addresses := strings.Split(c.server, ",")
	for _, address := range addresses {
		if !isAddress(strings.TrimSpace(address)) {
			return usagef("%q is not a server's address; write HOST:PORT, such as %s", address, defaultAddress)
		}
	}
	c.cluster = cmp.Or(c.cluster, os.Getenv("BERTH_CLUSTER"), defaultCluster)
	if err := checkNames("the cluster's name", c.cluster); err != nil {
		return err
	}
	options := []grpc.DialOption{grpc.WithChainUnaryInterceptor(limitCallTime)}
	if c.onStreamBreak != nil {
		options = append(options, grpc.WithChainStreamInterceptor(c.onStreamBreak.intercept))
	}
	secured, err := c.credentials.options()
	if err != nil {
		return err
	}
	client, err := berth.Dial(c.server, append(secured, berth.WithCluster(c.cluster), berth.WithDialOptions(options...))...)
	if errors.Is(err, berth.ErrTokenInClear) {
		return usagef("the token would go to %s unencrypted; give the server's CA with --ca, or --tls for the system's", c.server)
	} else if err != nil {
		return err
	}
	c.client = client

	for range addresses { // the client moves on from a server that is unavailable
		if c.found, err = getCluster(ctx, client); status.Code(err) != codes.Unavailable {
			break
		}
	}
	switch status.Code(err) {
	case codes.Unavailable, codes.DeadlineExceeded, codes.Unimplemented:
		if len(status.Convert(err).Details()) > 0 { // the server itself has said why
			return err
		}
		if mismatch := c.credentials.explain(c.server, status.Convert(err).Message()); mismatch != nil {
			return mismatch
		}
		return fmt.Errorf("no berth server answers at %s; start one with 'berth serve', or name another with --server", c.server)
	case codes.Unauthenticated:
		return fmt.Errorf("%w (see --token-file and --cert)", err)
	default:
		return err
	}
}

func getCluster(ctx context.Context, client *berth.Client) (*pb.GetClusterResponse, error) {
	connecting, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	var reached peer.Peer
	found, err := client.Clusters.GetCluster(connecting, &pb.GetClusterRequest{}, grpc.Peer(&reached), grpc.WaitForReady(false))
	if status.Code(err) == codes.DeadlineExceeded && reached.Addr != nil {
		// A replica holds a call for longer than that while it waits for a new leader.
		return client.Clusters.GetCluster(ctx, &pb.GetClusterRequest{}, grpc.WaitForReady(false))
	}
	return found, err
}

func (c *connection) disconnect() {
	if c.client != nil {
		_ = c.client.Close()
		c.client = nil
	}
}

func isAddress(text string) bool {
	_, port, err := net.SplitHostPort(text)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	return err == nil
}

func limitCallTime(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn,
	invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return invoke(ctx, method, request, reply, conn, options...)
}
