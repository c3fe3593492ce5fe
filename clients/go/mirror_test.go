package berth_test

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	berth "github.com/berth-scheduler/berth/clients/go"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func (s *server) mirror(client *berth.Client, filter *pb.PodFilter) *berth.Mirror {
	s.t.Helper()
	mirror, err := client.StartMirror(s.ctx, filter)
	check(s.t, err)
	s.t.Cleanup(mirror.Close)
	return mirror
}

// changes returns a function that waits until the mirror has a uid, and then reads what has changed.
func (s *server) changes(mirror *berth.Mirror) func(uid string) []string {
	next, stop := iter.Pull2(mirror.Changes(s.ctx))
	s.t.Cleanup(stop)
	return func(uid string) (lines []string) {
		s.t.Helper()
		check(s.t, mirror.Wait(s.ctx, func() bool { return uid == "" || mirror.Get("", uid[:1]).GetUid() == uid }))
		changes, err, _ := next()
		check(s.t, err)
		for _, c := range changes {
			lines = append(lines, fmt.Sprintf("%s>%s %d", c.Before.GetUid(), c.After.GetUid(), c.Removal))
		}
		return lines
	}
}

// adopt adds running pods, each named by its uid's first letter.
func (s *server) adopt(uids ...string) {
	for _, uid := range uids {
		s.submit(&pb.PodSpec{Name: uid[:1], Uid: uid, Running: &pb.Running{Node: "n1"}})
	}
}

func (s *server) release(name string) {
	s.t.Helper()
	_, err := s.dial().Release(s.ctx, &pb.PodRef{Name: name})
	check(s.t, err)
}

func TestAMirrorTellsWhatHasChangedSinceItsReaderLooked(t *testing.T) {
	s := newServer(t)
	s.addNodes("n1")
	client := s.dial()
	mirror := s.mirror(client, nil)
	next := s.changes(mirror)
	wantNames(t, next(""))
	s.adopt("b1", "a1", "c1")
	wantNames(t, next("c1"), ">a1 0", ">b1 0", ">c1 0")

	s.release("a")
	s.release("b")
	s.stop()
	s.start()
	s.adopt("b2", "d1")
	s.release("d")
	_, err := client.Pods.UpdatePods(s.ctx, &pb.UpdatePodsRequest{Updates: []*pb.PodUpdate{{Pod: &pb.PodRef{Name: "c"}, SetLabels: map[string]string{"k": "v"}}}}, grpc.WaitForReady(true))
	check(t, err)
	s.adopt("e1")
	wantNames(t, next("e1"), "a1> 1", "b1> 1", ">b2 0", "c1>c1 0", ">e1 0")
	wantNames(t, s.changes(mirror)(""), ">b2 0", ">c1 0", ">e1 0")
	if all := mirror.Placements(); len(all) != 3 || all[0].GetUid() != "b2" || all[2].GetUid() != "e1" {
		t.Errorf("the mirror has %v", all)
	}
}

func TestAMirrorTellsOnlyWhatDiffersAfterAReset(t *testing.T) {
	s := newServer(t)
	s.addNodes("n1")
	client := s.dial()
	s.adopt("a1", "b1")
	var backup bytes.Buffer
	_, err := client.Backup(s.ctx, &backup)
	check(t, err)
	s.release("b")
	s.adopt("c1")
	next := s.changes(s.mirror(client, nil))
	wantNames(t, next(""), ">a1 0", ">c1 0")

	_, err = client.Restore(s.ctx, &backup, true)
	check(t, err)
	wantNames(t, next("b1"), ">b1 0", "c1> 0")
}

func TestAMirrorSaysWhyItStopped(t *testing.T) {
	s := newServer(t)
	_, err := s.dial(berth.WithCluster("elsewhere")).StartMirror(s.ctx, nil)
	wantCode(t, err, codes.NotFound)

	client := s.dial()
	closed, orphan := s.mirror(client, nil), s.mirror(client, nil)
	check(t, closed.Err())
	closed.Close()
	if err := lastError(closed.Changes(s.ctx)); !errors.Is(err, berth.ErrMirrorClosed) || !errors.Is(closed.Err(), err) {
		t.Errorf("a closed mirror gave %v", err)
	}
	check(t, client.Close())
	wantCode(t, orphan.Wait(s.ctx, func() bool { return false }), codes.Canceled)
}
