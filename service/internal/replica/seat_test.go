package replica

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestADrainAdmitsNoCallAndWaitsOnlySoLong(t *testing.T) {
	for _, callTime := range []time.Duration{drainTime / 2, time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			s, began := &seat{}, time.Now()
			if !s.enter() {
				t.Fatal("a new seat refused a call")
			}
			time.AfterFunc(callTime, s.leave)
			s.drain()
			if took, want := time.Since(began), min(callTime, drainTime); took != want {
				t.Errorf("the drain took %v, want %v", took, want)
			}
			if s.enter() {
				t.Error("a drained seat admitted a call")
			}
			time.Sleep(callTime)
		})
	}
}
