package overview

import (
	"testing"
	"time"
)

func TestASurveyIsSharedInProportionToItsCost(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct {
		took, age time.Duration
		revision  int64
		serves    bool
	}{
		{took: 10 * ms, age: 199 * ms, revision: 2, serves: true},
		{took: 10 * ms, age: 200 * ms, revision: 2},
		{took: time.Second, age: maxLag, revision: 2},
		{took: ms, age: maxAge - ms, revision: 1, serves: true},
		{took: ms, age: maxAge, revision: 1},
	} {
		s := survey{revision: 1, took: c.took}
		if s.serves(c.revision, s.began.Add(c.age)) != c.serves {
			t.Errorf("wrong for %+v", c)
		}
	}
}
