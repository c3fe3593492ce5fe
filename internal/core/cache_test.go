package core_test

import (
	"fmt"
	"testing"

	"github.com/berth-scheduler/berth/internal/core"
)

func TestIndexesOfPodsThatAreGoneAreDropped(t *testing.T) {
	m := newMixed(20)
	comeAndGo := func(apps, pods int) {
		for range apps {
			spec := m.app(fmt.Sprint("passing-", m.made))
			for range pods {
				key := m.submitShared(spec).Key
				m.Schedule(1)
				m.Release(core.PodRef{Key: key})
			}
			m.Commit()
		}
	}
	comeAndGo(2000, 1)
	crowded := m.CacheBytes()
	comeAndGo(1, 140_000)
	if left := m.CacheBytes(); left > crowded/10 {
		t.Errorf("the caches took %d bytes, and still take %d", crowded, left)
	}
}
