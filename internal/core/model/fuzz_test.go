package model_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/internal/core/model"
)

func FuzzQuantity(f *testing.F) {
	for _, text := range []string{
		"0", "2", "500m", "+1.", ".5", "1n", "1.5Gi", "1E3", "1e-3", "0.01E", "64Pi", "72057594037927936", "72057594037928",
		"9223372036854775808", "16Ei", "-1", "4 GB", "0e99999999999999999999", "1e-99999999999999999999",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for name, scale := range map[string]resource.Scale{model.CPU: resource.Milli, model.Memory: 0, "example.com/fpga": 0} {
			amount, err := model.ParseAmount(name, text)
			if err != nil {
				continue
			}
			if amount < 0 || amount > model.MaxAmount {
				t.Fatalf("%q of %s is %d, which is out of range", text, name, amount)
			}
			short := model.FormatAmount(name, amount)
			if again, err := model.ParseAmount(name, short); again != amount || err != nil {
				t.Errorf("%d of %s is written %q, which reads as %d, %v", amount, name, short, again, err)
			}
			for _, text := range []string{text, short} {
				if want, ok := kubernetesQuantity(text); ok && !roundsUpTo(want, amount, scale) {
					t.Errorf("%q of %s is %d, but %s to Kubernetes", text, name, amount, want.AsDec())
				}
			}
		}
	})
}

// kubernetesQuantity leaves out long exponents, which Kubernetes wraps or takes minutes over.
func kubernetesQuantity(text string) (resource.Quantity, bool) {
	if _, exponent, _ := strings.Cut(strings.ToLower(text), "e"); len(strings.TrimLeft(exponent, "+-0")) > 3 {
		return resource.Quantity{}, false
	}
	quantity, err := resource.ParseQuantity(text)
	return quantity, err == nil
}

func roundsUpTo(quantity resource.Quantity, amount int64, scale resource.Scale) bool {
	return quantity.Cmp(*resource.NewScaledQuantity(amount, scale)) <= 0 && quantity.Cmp(*resource.NewScaledQuantity(amount-1, scale)) > 0
}
