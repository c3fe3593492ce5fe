package model_test

import (
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
)

func TestTolerationsAgreeWithKubernetes(t *testing.T) {
	var taints []model.Taint
	var tolerations []model.Toleration
	for effect := range model.NoExecute + 1 {
		tolerations = append(tolerations, model.Toleration{AnyValue: true, Effect: effect})
		for _, key := range []string{"gpu", "spot"} {
			tolerations = append(tolerations, model.Toleration{Key: key, AnyValue: true, Effect: effect})
			for _, value := range []string{"", "a", "b"} {
				tolerations = append(tolerations, model.Toleration{Key: key, Value: value, Effect: effect})
				if effect != model.AnyEffect {
					taints = append(taints, model.Taint{Key: key, Value: value, Effect: effect})
				}
			}
		}
	}
	for _, ours := range tolerations {
		theirs := corev1.Toleration{Key: ours.Key, Value: ours.Value, Effect: corev1.TaintEffect(ours.Effect.String())}
		if ours.AnyValue {
			theirs.Operator = corev1.TolerationOpExists
		}
		for _, taint := range taints {
			theirTaint := corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect.String())}
			if got := (model.Tolerations{ours}).Tolerate(taint); got != theirs.ToleratesTaint(logr.Discard(), &theirTaint, false) {
				t.Errorf("%+v tolerates %v: %v, unlike in Kubernetes", ours, taint, got)
			}
		}
	}
}

func TestTheBlockerIsTheFirstHardTaintThatIsNotTolerated(t *testing.T) {
	taints := []model.Taint{
		{Key: "old", Effect: model.PreferNoSchedule},
		{Key: "gpu", Value: "a100", Effect: model.NoSchedule},
		{Key: "spot", Effect: model.NoExecute},
	}
	for want, tolerations := range map[string]model.Tolerations{
		"gpu=a100:NoSchedule": nil,
		"spot:NoExecute":      {{Key: "gpu", AnyValue: true}},
		"none":                {{Key: "spot"}, {Key: "gpu", Value: "a100"}},
	} {
		got := "none"
		if taint, blocked := tolerations.Blocker(taints); blocked {
			got = taint.String()
		}
		if got != want {
			t.Errorf("with %+v the blocker is %s, want %s", tolerations, got, want)
		}
	}
}
