package kube

import (
	"fmt"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func readQuota(e *entry) *document.Error {
	var spec struct {
		Hard          document.Value
		Scopes        []string
		ScopeSelector struct{ MatchExpressions []document.Value }
	}
	if err := e.bind("spec", e.Spec, &spec); err != nil {
		return err
	}
	if len(spec.Scopes)+len(spec.ScopeSelector.MatchExpressions) > 0 {
		e.out.Warn(e.origin, "is left out: it has scopes, and berth's quotas cover all of a namespace's pods")
		return nil
	}
	hard := amounts{}
	var ignored []string
	for key, quantity := range spec.Hard.Members() {
		name := quotaResource(key)
		if name == "" {
			ignored = append(ignored, key)
			continue
		}
		amount, err := model.ParseAmount(name, strings.TrimSpace(quantity.Text()))
		if err != nil {
			return quantity.Errorf("%v", err).In(key).In("spec.hard")
		}
		if have, repeated := hard[name]; !repeated || amount < have { // as cpu and as requests.cpu
			hard[name] = amount
		}
	}
	if len(ignored) > 0 {
		e.out.Warn(e.origin, fmt.Sprintf("a quota on %s is ignored: berth counts only pods and their requests", strings.Join(ignored, ", ")))
	}
	if len(hard) > 0 {
		e.out.AddQuota(e.origin, e.meta.key().Namespace, hard.quantities())
	}
	return spec.Hard.Expect(document.Map).In("spec.hard")
}

// quotaResource returns berth's name for what a key of a ResourceQuota bounds, or "" if it has none.
func quotaResource(key string) string {
	switch name, requested := strings.CutPrefix(key, "requests."); {
	case key == "pods", key == "count/pods":
		return model.Pods
	case name == model.CPU, name == model.Memory, name == "ephemeral-storage", strings.HasPrefix(name, "hugepages-"),
		requested && strings.Contains(name, "/"):
		return name
	}
	return ""
}
