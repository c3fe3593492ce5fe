package etcd

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	// A request that is lost with etcd's leader is never answered. So the first try is given about
	// as long as an election takes, and each later one a little longer.
	firstTry   = 1500 * time.Millisecond
	retryPause = 50 * time.Millisecond
)

// Commit runs a transaction, and sends it again until it is answered or the store's timeout is up.
// It must therefore be one that does no harm if it lands twice, or late.
func (s *Store) Commit(ctx context.Context, conditions []clientv3.Cmp, then []clientv3.Op, otherwise ...clientv3.Op) (*clientv3.TxnResponse, error) {
	limited, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), s.timeout)
	defer cancel()
	for patience := firstTry; ; patience += firstTry / 2 {
		try, cancel := context.WithTimeout(limited, patience)
		response, err := s.client.Txn(try).If(conditions...).Then(then...).Else(otherwise...).Commit()
		cancel()
		switch {
		case err == nil:
			return response, nil
		case errors.Is(err, rpctypes.ErrNoSpace):
			return nil, fmt.Errorf("%w; compact and defragment etcd or raise its quota, and then disarm its alarm", err)
		case isRefusal(err) || s.client.Ctx().Err() != nil:
			return nil, fmt.Errorf("etcd refused a request: %w", err)
		}
		select {
		case <-time.After(retryPause):
		case <-limited.Done():
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			// The cause is not wrapped, lest it pass for the end of the caller's own deadline.
			return nil, fmt.Errorf("etcd did not answer within %v: %s", s.timeout, err.Error())
		}
	}
}

// isRefusal reports whether etcd would say the same again.
func isRefusal(err error) bool {
	code := status.Code(err)
	if known, ok := errors.AsType[rpctypes.EtcdError](err); ok {
		code = known.Code()
	}
	switch code {
	case codes.InvalidArgument, codes.PermissionDenied, codes.Unauthenticated, codes.FailedPrecondition, codes.NotFound, codes.OutOfRange:
		return true
	default:
		return false
	}
}

// Read runs a Get, linearizably and with Commit's patience.
func (s *Store) Read(ctx context.Context, key string, options ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	response, err := s.Commit(ctx, nil, []clientv3.Op{clientv3.OpGet(key, options...)})
	if err != nil {
		return nil, err
	}
	found := (*clientv3.GetResponse)(response.Responses[0].GetResponseRange())
	found.Header = response.Header
	return found, nil
}

// values reads some keys at one instant. A missing key reads as empty.
func (s *Store) values(ctx context.Context, keys ...string) ([]string, error) {
	gets := make([]clientv3.Op, len(keys))
	for i, key := range keys {
		gets[i] = clientv3.OpGet(key)
	}
	response, err := s.Commit(ctx, nil, gets)
	if err != nil {
		return nil, err
	}
	values := make([]string, len(keys))
	for i := range values {
		values[i] = valueAt(response, i)
	}
	return values, nil
}

// valueAt returns what one of a transaction's Gets found.
func valueAt(response *clientv3.TxnResponse, index int) string {
	if found := response.Responses[index].GetResponseRange().GetKvs(); len(found) > 0 {
		return string(found[0].Value)
	}
	return ""
}

// holds is the condition that a key has a value, or is missing if that is empty.
func holds(key, value string) clientv3.Cmp {
	if value == "" {
		return clientv3.Compare(clientv3.CreateRevision(key), "=", 0)
	}
	return clientv3.Compare(clientv3.Value(key), "=", value)
}

func deleteRange(from, to string) clientv3.Op { return clientv3.OpDelete(from, clientv3.WithRange(to)) }
func deletePrefix(prefix string) clientv3.Op  { return clientv3.OpDelete(prefix, clientv3.WithPrefix()) }
