package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func newLog(file io.WriteCloser, required bool) *Log {
	return New(file, Config{
		Policy: func() *Policy { return &Policy{[]rule{{level: levelRequest}}} }, Required: required, Logger: slog.New(slog.DiscardHandler),
		Caller: func(context.Context) (string, string, bool) { return "ops", "", false },
	})
}

func submit(t *testing.T, log *Log, name string) (handled bool, err error) {
	_, err = log.Middleware().Unary(t.Context(), &pb.SubmitPodsRequest{Pods: []*pb.PodSpec{{Name: name}}},
		&grpc.UnaryServerInfo{FullMethod: pb.PodService_SubmitPods_FullMethodName},
		func(context.Context, any) (any, error) { handled = true; return &pb.SubmitPodsResponse{}, nil })
	return handled, err
}

// A disk that is full takes the start of a line.
type disk struct {
	bytes.Buffer
	full bool
}

func (d *disk) Write(data []byte) (int, error) {
	if d.full {
		written, _ := d.Buffer.Write(data[:5])
		return written, syscall.ENOSPC
	}
	return d.Buffer.Write(data)
}

func (*disk) Close() error { return nil }

func TestAFullDisk(t *testing.T) {
	for required, want := range map[bool]codes.Code{false: codes.OK, true: codes.Unavailable} {
		file := &disk{full: true}
		log := newLog(file, required)
		if handled, err := submit(t, log, "a"); status.Code(err) != want || handled == required {
			t.Errorf("required %v: got %v, handled %v", required, err, handled)
		}
		file.full = false
		if _, err := submit(t, log, "b"); err != nil {
			t.Errorf("required %v: with room again, got %v", required, err)
		}
		if line := strings.Split(file.String(), "\n")[1]; !strings.HasPrefix(line, `{"time"`) || !strings.HasSuffix(line, `"lost":1}`) {
			t.Errorf("required %v: the log holds\n%s", required, file)
		}
	}
}

func TestFilesAndLinesAreBounded(t *testing.T) {
	dir := t.TempDir()
	if _, err := OpenFile(dir, 1, 1); err == nil {
		t.Fatal("a folder was taken for the log")
	}
	path := filepath.Join(dir, "audit.log")
	file, err := OpenFile(path, 1, 1)
	if err != nil {
		t.Fatal(err)
	}
	log := newLog(file, false)
	defer log.Close()
	for _, size := range []int{60 << 10, 60 << 10, 60 << 10, 2 << 20} { // each byte takes six to write
		if _, err := submit(t, log, strings.Repeat("\x7f", size)); err != nil {
			t.Fatal(err)
		}
	}
	files, _ := os.ReadDir(dir)
	newest, err := os.ReadFile(path)
	if err != nil || len(files) != 2 || bytes.Count(newest, []byte("\n")) != 2 || !bytes.Contains(newest, []byte(`{"omitted_bytes":`)) {
		t.Fatalf("got %v, the files %v, and %d bytes in the newest", err, files, len(newest))
	}
}

func TestTheLogGoesOnWhenItsFileIsTakenAway(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit.log")
	file, err := OpenFile(path, 1, 1)
	if err != nil {
		t.Fatal(err)
	}
	log := newLog(file, true)
	defer log.Close()
	for i, takeAway := range []func() error{
		func() error { return nil },
		func() error { return os.Remove(path) },
		func() error { return os.Rename(path, path+".1") },
		func() error { return errors.Join(os.Rename(path, path+".2"), os.WriteFile(path, nil, 0o600)) },
	} {
		if err := takeAway(); err != nil {
			t.Fatal(err)
		}
		name := fmt.Sprint("pod-", i)
		_, err := submit(t, log, name)
		if text, _ := os.ReadFile(path); err != nil || !bytes.Contains(text, []byte(name)) {
			t.Fatalf("%s: got %v, and the log holds %q", name, err, text)
		}
	}
	if err := errors.Join(os.Remove(path), os.Mkdir(path, 0o700)); err != nil {
		t.Fatal(err)
	}
	if handled, err := submit(t, log, "late"); handled || status.Code(err) != codes.Unavailable {
		t.Fatalf("with a folder in the file's place, got %v, handled %v", err, handled)
	}
}

func TestPolicy(t *testing.T) {
	policy, err := ParsePolicy("p.yaml", []byte(`rules:
- {level: response, callers: [ci], calls: [PlacePods]}
- {level: none, calls: [reads, Heartbeat]}
- {level: request, callers: [ci], calls: [writes]}`))
	if err != nil {
		t.Fatal(err)
	}
	for call, want := range map[string]level{
		"ci PlacePods": levelResponse, "ci GetPod": levelNone, "ci Heartbeat": levelNone, "ci SubmitPods": levelRequest, "ops PlacePods": levelMetadata,
	} {
		if caller, name, _ := strings.Cut(call, " "); policy.level(caller, name) != want {
			t.Errorf("%s: got %v, want %v", call, policy.level(caller, name), want)
		}
	}
	for text, want := range map[string]string{
		"rules:\n- level: all":                     `p.yaml:2: rules[0].level: "all" is not a level`,
		"rules: [{level: none, calls: [GetPods]}]": `"GetPods" is not a call`,
		"rules: [{level: none, callers: []}]":      "callers: is empty",
	} {
		if _, err := ParsePolicy("p.yaml", []byte(text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
