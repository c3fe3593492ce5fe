package api

import (
	"testing"
	"time"
)

func TestAWaitLeavesTimeForTheReply(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct{ wait, left, want time.Duration }{
		{time.Second, time.Minute, time.Second},
		{time.Hour, time.Minute, 59 * time.Second},
		{time.Hour, 5000 * ms, 4500 * ms},
		{time.Hour, 500 * ms, 400 * ms},
		{time.Hour, 50 * ms, 0},
	} {
		if got := waitWithin(c.wait, c.left); got != c.want {
			t.Errorf("a wait of %v with %v left becomes %v, want %v", c.wait, c.left, got, c.want)
		}
	}
}
