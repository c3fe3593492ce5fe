package model

import (
	"reflect"
	"testing"
)

func TestADecisionReadsBack(t *testing.T) {
	names := []string{ProfileSpread, ProfilePack, ProfilePackGPU, "cheap-1", "cheap-2"}
	for i, name := range names {
		for choice := ChoseBestScore; choice <= Adopted; choice++ {
			d := NewDecision(choice, name, 100, int64(25*i))
			if fit, balance := d.Scores(); d.Choice() != choice || d.Profile(names) != name || fit != 100 || int(balance) != 25*i {
				t.Errorf("choice %d by %s reads as %d by %q, with %d and %d", choice, name, d.Choice(), d.Profile(names), fit, balance)
			}
		}
	}
	if got := NewDecision(ChoseBestScore, "removed", 0, 0).Profile(names); got != "" {
		t.Errorf("a profile that is gone reads as %q", got)
	}
}

func TestAPodStaysInItsSizeClass(t *testing.T) {
	if size := reflect.TypeFor[Pod]().Size(); size > 512 {
		t.Errorf("a pod has %d bytes, so each one takes 576 and not 512", size)
	}
}
