package main

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/service"
)

func TestTheExampleRunsAndCanRunAgain(t *testing.T) {
	server, err := service.Start(service.Config{Listen: "127.0.0.1:0", DataDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	for range 2 {
		var out strings.Builder
		err := run(t.Context(), server.Addr(), &out)
		if err != nil || !strings.HasPrefix(out.String(), "web runs on cpu-1\ntrain runs on gpu-1\nhuge cannot run: 0 of 2 nodes fit") {
			t.Fatalf("got %v after:\n%s", err, &out)
		}
	}
}
