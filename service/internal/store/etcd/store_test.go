//go:build etcd

package etcd

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/berth-scheduler/berth/service/internal/etcdtest"
	"github.com/berth-scheduler/berth/service/internal/store"
	"github.com/berth-scheduler/berth/service/internal/store/storetest"
)

func open(t *testing.T, etcd *etcdtest.Cluster) *Store {
	t.Helper()
	s, err := Open(t.Context(), Config{Endpoints: etcd.Endpoints(), Prefix: "/" + t.Name()})
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) || errors.Is(got, store.ErrDamaged) != errors.Is(want, store.ErrDamaged) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// contents is a store.Reader that keeps the first letter of all that it is given.
type contents struct {
	letters string
	onChunk func()
}

func (c *contents) ReadChunk(data []byte) error {
	if c.onChunk != nil {
		c.onChunk()
	}
	return c.ReadRecord(0, data)
}

func (c *contents) ReadRecord(_ int64, data []byte) error {
	c.letters += string(data[0])
	return nil
}

// frames are small for lower-case letters, and larger than a page for capitals.
func frames(letters string) (list [][]byte) {
	for _, letter := range []byte(letters) {
		size := 10
		if letter < 'a' {
			size = pageBytes + pieceBytes
		}
		list = append(list, slices.Repeat([]byte{letter}, size))
	}
	return list
}

func chunks(letters string) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for _, chunk := range frames(letters) {
			if !yield(chunk, nil) {
				return
			}
		}
	}
}

func load(t *testing.T, s *Store, want string) store.Log {
	t.Helper()
	var got contents
	l, err := s.Load("c", &got)
	check(t, err)
	if got.letters != want {
		t.Fatalf("the cluster holds %q, want %q", got.letters, want)
	}
	return l
}

func create(t *testing.T, s *Store, letters string) store.Log {
	t.Helper()
	check(t, s.Create(t.Context(), "c", 1, chunks(letters), true))
	return load(t, s, letters)
}

// A network stands between a store and etcd. It is given each transaction, and a way to deliver it.
type network struct {
	etcdserverpb.KVClient
	carry func(request *etcdserverpb.TxnRequest, deliver func()) (answered bool)
}

func (n network) Txn(_ context.Context, request *etcdserverpb.TxnRequest, options ...grpc.CallOption) (response *etcdserverpb.TxnResponse, err error) {
	if !n.carry(request, func() { response, err = n.KVClient.Txn(context.Background(), request, options...) }) {
		return nil, rpctypes.ErrGRPCTimeout
	}
	return response, err
}

func (s *Store) through(carry func(*etcdserverpb.TxnRequest, func()) bool) {
	s.client.KV = clientv3.NewKVFromKVClient(network{clientv3.RetryKVClient(s.client), carry}, s.client)
}

func (s *Store) size(t *testing.T, folder string) (bytes int) {
	found, err := s.Read(t.Context(), s.prefix+folder, clientv3.WithPrefix())
	check(t, err)
	for _, entry := range found.Kvs {
		bytes += len(entry.Key) + len(entry.Value)
	}
	return bytes
}

func TestEtcdStore(t *testing.T) {
	t.Parallel()
	etcd := etcdtest.Start(t, 1)
	storetest.Run(t, func(t *testing.T) store.Store { return open(t, etcd) })
	for name, test := range map[string]func(t *testing.T, s, other *Store){
		"requests may land twice, and late":            requestsLandTwice,
		"a write that timed out cannot land late":      lateWrite,
		"an append that is cut short does not count":   tornAppend,
		"a deposed leader cannot fence its successor":  deposedLeader,
		"a follower takes over from a live author":     followerTakesOver,
		"a follower that is overtaken finds no damage": followerIsOvertaken,
		"a missing key is damage, and silence is not":  damageAndSilence,
		"an abandoned draft is swept":                  abandonedDraft,
		"another format is refused":                    otherFormat,
	} {
		t.Run(name, func(t *testing.T) { test(t, open(t, etcd), open(t, etcd)) })
	}
}

func requestsLandTwice(t *testing.T, s, other *Store) {
	const seed = 1
	dice := rand.New(rand.NewPCG(seed, 0))
	var sent []func()
	s.through(func(_ *etcdserverpb.TxnRequest, deliver func()) bool {
		if len(sent) > 0 {
			sent[dice.IntN(len(sent))]()
		}
		sent = append(sent, deliver)
		deliver()
		return dice.IntN(4) > 0
	})
	create(t, s, "x")
	l := create(t, s, "a")
	check(t, l.Append(2, frames("bC")))
	check(t, l.Append(4, frames("d")))
	check(t, l.Checkpoint(2, chunks("e")))
	check(t, load(t, s, "eCd").Append(5, frames("f")))
	for _, deliver := range slices.Backward(sent) {
		deliver()
	}
	janitor := other.Janitor()
	check(t, errors.Join(janitor.Sweep(t.Context()), janitor.Sweep(t.Context())))
	load(t, other, "eCdf")
}

func lateWrite(t *testing.T, s, other *Store) {
	l := create(t, s, "a")
	var late func()
	s.timeout = time.Millisecond
	s.through(func(_ *etcdserverpb.TxnRequest, deliver func()) bool {
		late = deliver
		return false
	})
	if l.Append(2, frames("x")) == nil {
		t.Fatal("a write without an answer succeeded")
	}
	next := load(t, other, "a")
	late()
	check(t, next.Append(2, frames("b")))
	load(t, other, "ab")
}

func tornAppend(t *testing.T, s, other *Store) {
	l, pieces := create(t, s, "a"), 0
	var next store.Log
	s.through(func(_ *etcdserverpb.TxnRequest, deliver func()) bool {
		if pieces++; pieces == 3 {
			next = load(t, other, "a")
		}
		deliver()
		return true
	})
	wantError(t, l.Append(2, frames("xY")), store.ErrFenced)
	check(t, next.Append(2, frames("b")))
	check(t, next.Append(3, frames("C")))
	load(t, other, "abC")
}

func deposedLeader(t *testing.T, s, other *Store) {
	key := s.prefix + "leader"
	deposed := s.During(t.Context(), holds(key, ""))
	l := create(t, deposed, "a")
	_, err := s.client.Put(t.Context(), key, "other")
	check(t, err)
	wantError(t, l.Confirm(), store.ErrFenced)
	wantError(t, l.Append(2, frames("x")), store.ErrFenced)

	next := load(t, other, "a")
	_, err = deposed.Load("c", &contents{})
	wantError(t, err, store.ErrFenced)
	wantError(t, deposed.Delete(t.Context(), "c"), store.ErrFenced)
	wantError(t, deposed.Create(t.Context(), "c", 1, chunks("x"), true), store.ErrFenced)
	check(t, next.Append(2, frames("b")))
}

func followerTakesOver(t *testing.T, s, other *Store) {
	l := create(t, s, "a")
	check(t, l.Append(2, frames("bc")))
	var got contents
	f, err := other.Follow(t.Context(), "c", &got)
	check(t, err)
	check(t, l.Append(4, frames("d")))
	check(t, l.Checkpoint(2, chunks("e")))
	next, err := other.TakeOver(f)
	if check(t, err); got.letters != "abcd" {
		t.Fatalf("the follower read %q", got.letters)
	}
	wantError(t, l.Confirm(), store.ErrFenced)
	check(t, next.Checkpoint(2, chunks("x"))) // the reader cannot know that this one has been written
	load(t, s, "ecd")
}

func followerIsOvertaken(t *testing.T, s, other *Store) {
	l := create(t, s, "aB")
	f, err := other.Follow(t.Context(), "c", &contents{})
	check(t, err)
	check(t, l.Append(2, frames("c")))
	_, err = other.Follow(t.Context(), "c", &contents{onChunk: func() { check(t, l.Checkpoint(2, chunks("d"))) }})
	wantError(t, err, ErrOvertaken)
	wantError(t, f.CatchUp(t.Context()), ErrOvertaken)
}

func damageAndSilence(t *testing.T, s, other *Store) {
	l := create(t, s, "a")
	check(t, l.Append(2, frames("b")))
	check(t, l.Append(3, frames("c")))
	found, err := s.client.Get(t.Context(), s.prefix+"logs/", clientv3.WithPrefix())
	check(t, err)
	for _, entry := range found.Kvs {
		if key := string(entry.Key); !strings.HasSuffix(key, "author") {
			_, err = s.client.Delete(t.Context(), key)
			check(t, err)
			_, err = s.Load("c", &contents{})
			wantError(t, err, store.ErrDamaged)
			_, err = s.client.Put(t.Context(), key, string(entry.Value))
			check(t, err)
		}
	}

	other.timeout = time.Millisecond
	for answers := 0; ; answers++ {
		left := answers
		other.through(func(_ *etcdserverpb.TxnRequest, deliver func()) bool {
			deliver()
			left--
			return left >= 0
		})
		if _, err := other.Load("c", &contents{}); err == nil {
			return
		} else if !strings.Contains(err.Error(), "did not answer") || errors.Is(err, store.ErrDamaged) {
			t.Fatalf("after %d answers: %v", answers, err)
		}
	}
}

func abandonedDraft(t *testing.T, s, other *Store) {
	janitor := other.Janitor()
	slowly := func(rounds int) iter.Seq2[[]byte, error] {
		return func(yield func([]byte, error) bool) {
			for _, chunk := range frames("AB") {
				if !yield(chunk, nil) {
					return
				}
				for range rounds {
					check(t, janitor.Sweep(t.Context()))
				}
			}
		}
	}
	wantError(t, s.Create(t.Context(), "c", 1, slowly(2), false), errSwept)
	if left := s.size(t, "logs/") + s.size(t, "drafts/"); left > 0 {
		t.Fatalf("%d bytes are left", left)
	}
	check(t, s.Create(t.Context(), "c", 1, slowly(1), false))
	load(t, s, "AB")
}

func otherFormat(t *testing.T, s, _ *Store) {
	_, err := s.client.Put(t.Context(), s.prefix+"format", "2")
	check(t, err)
	if _, err := Open(t.Context(), Config{Endpoints: s.client.Endpoints(), Prefix: s.prefix}); !strings.Contains(fmt.Sprint(err), `have format "2"`) {
		t.Fatal(err)
	}
}

func TestEtcdSpaceStaysBoundedUnderChurn(t *testing.T) {
	t.Parallel()
	const rounds, roundBytes = 30, 1 << 20
	etcd := etcdtest.Start(t, 1)
	s := open(t, etcd)
	l, janitor, revision := create(t, s, "a"), s.Janitor(), int64(1)
	for range rounds {
		for range 4 {
			revision++
			check(t, l.Append(revision, [][]byte{make([]byte, roundBytes/4)}))
		}
		check(t, l.Checkpoint(revision-1, chunks("b")))
		check(t, janitor.Compact(t.Context()))
	}
	status, err := s.client.Status(t.Context(), etcd.Endpoints()[0])
	check(t, err)
	if live := s.size(t, ""); live > roundBytes || status.DbSize > rounds*roundBytes/2 {
		t.Fatalf("after %d bytes, the keys hold %d and etcd's file %d", rounds*roundBytes, live, status.DbSize)
	}
}

func TestEtcdConfirmChecksWhereTheLogEnds(t *testing.T) {
	t.Parallel()
	s := open(t, etcdtest.Start(t, 1))
	l := create(t, s, "a").(*log)
	moveHead := func(to head) {
		_, err := s.client.Put(t.Context(), l.keys.head(), encode(to))
		check(t, err)
	}
	older := l.head
	check(t, l.Append(2, frames("b")))
	check(t, l.Confirm())

	underWay := l.head
	underWay.Revision++
	moveHead(underWay)
	check(t, l.Confirm())

	moveHead(older)
	wantError(t, l.Confirm(), store.ErrFenced)
}
