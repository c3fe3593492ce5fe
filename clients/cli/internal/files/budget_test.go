package files_test

import (
	"fmt"
	"strings"
	"testing"
)

// budget returns a manifest of two lines.
func budget(name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s}, spec: {%s}}\n", name, spec)
}

func TestBudgetsExpectThePodsThatTheyCover(t *testing.T) {
	const web = "selector: {matchLabels: {app: web}}"
	b := read(t, "budgets.yaml",
		budget("count", "minAvailable: 2, "+web)+
			budget("share", "minAvailable: 50%, "+web)+
			withStatus(budget("live", "maxUnavailable: 1, "+web), "expectedPods: 9, disruptionsAllowed: 0")+
			withStatus(budget("unprocessed", "maxUnavailable: 0, "+web), "expectedPods: 0")+
			budget("all", "maxUnavailable: 25%, selector: {}")+
			budget("jobs", "maxUnavailable: 1, selector: {matchLabels: {app: web}, matchExpressions: [{key: job-name, operator: Exists}]}"),
		"pods.yaml", workload("Deployment", "d", "replicas: 4,")+workload("Job", "j", "")+pod("bare", "")+
			workload("Deployment", "d, namespace: other", "replicas: 7,"))
	equal(t, b.Warnings, nil)
	is(t, b.Budgets[0].Proto, `namespace: "default" name: "count" min_available: "2" selector {match_labels {key: "app" value: "web"}}`)
	var got []string
	for _, item := range b.Budgets {
		got = append(got, fmt.Sprintf("%s needs %d of %d", item.Model.Name, item.Model.Required(), item.Proto.ExpectedPods))
	}
	equal(t, got, []string{
		"count needs 2 of 0", "share needs 3 of 5", "live needs 8 of 9", "unprocessed needs 5 of 5", "all needs 4 of 6", "jobs needs 0 of 1",
	})
}

func TestBudgetsThatCannotBeHonoured(t *testing.T) {
	for _, test := range [][2]string{
		{budget("b", "minAvailable: 1"), "selects no pods, so it is left out"},
		{strings.Replace(budget("b", "minAvailable: 1, selector: {}"), "v1", "v1beta1", 1), "selects no pods, so it is left out"},
		{budget("b", "selector: {}"), "has neither minAvailable nor maxUnavailable, so it is left out"},
		{budget("b", "maxUnavailable: 1, selector: {}"),
			"is left out: it needs a number of expected pods, and covers none in the files; add its workload, or status.expectedPods"},
	} {
		b := read(t, "f.yaml", test[0])
		equal(t, len(b.Budgets), 0)
		equal(t, b.Warnings, []string{`f.yaml:2: PodDisruptionBudget "b": ` + test[1]})
	}
	const policy = "minAvailable: 1, selector: {}, unhealthyPodEvictionPolicy: "
	equal(t, read(t, "f.yaml", budget("a", policy+"AlwaysAllow")+budget("b", policy+"IfHealthyBudget")).Warnings, []string{
		`f.yaml:4: PodDisruptionBudget "b": unhealthyPodEvictionPolicy is ignored: a pod that is not ready may always be evicted`,
	})
}

func TestShortBudgets(t *testing.T) {
	b := read(t, "f.yaml", `
budgets:
  - {name: count, namespace: ml, selector: {}, min_available: 2.0}
  - {name: stated, selector: {app: web}, maxUnavailable: 1, expected_pods: 10}
  - name: share
    selector: {app: web}
    min_available: 25%
pods:
  - {name: web, replicas: 8, labels: {app: web}}
`)
	const web = `selector {match_labels {key: "app" value: "web"}}`
	is(t, b.Budgets[0].Proto, `namespace: "ml" name: "count" selector {} min_available: "2"`)
	is(t, b.Budgets[1].Proto, `name: "stated" max_unavailable: "1" expected_pods: 10 `+web)
	is(t, b.Budgets[2].Proto, `name: "share" min_available: "25%" expected_pods: 8 `+web)
	equal(t, b.Warnings, []string{`f.yaml:5: budget "share": expected_pods is taken as 8, the pods that it covers in the files; set it if there are others`})
}

func TestBudgetErrors(t *testing.T) {
	checkErrors(t, "f.yaml",
		budget("b", "minAvailable: 1, maxUnavailable: 1, selector: {}"), `f.yaml:2: PodDisruptionBudget "b": spec.maxUnavailable: cannot go with minAvailable`,
		"kind: PodDisruptionBudget\nmetadata: {name: b}\nspec:\n  selector: {}\n  minAvailable: 120%\n", `f.yaml:5: PodDisruptionBudget "b": min_available: "120%" is neither`,
		"budgets: [{name: b, selector: {}, min_available: 1}]\n"+budget("b", "minAvailable: 1, selector: {}"), `f.yaml:3: PodDisruptionBudget "b": is also at f.yaml:1`,
		"budgets: [{name: b, selector: {}, min_available: 1, max_unavailable: 1}]", `f.yaml:1: budget "b": max_unavailable: cannot go with min_available`,
		"budgets: [{name: b, selector: {}, max_unavailable: 1}]", `f.yaml:1: budget "b": expected_pods: is missing, and the budget covers no pod`,
		"budgets: [{name: b, min_available: 1}]", `f.yaml:1: budget "b": selector: `,
	)
}
