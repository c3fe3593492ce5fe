package model_test

import (
	"flag"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/internal/core/model"
)

var seed = flag.Uint64("seed", 1, "the seed of the random quantities")

func newDice(t *testing.T) *rand.Rand {
	t.Logf("seed %d; choose another with -seed", *seed)
	return rand.New(rand.NewPCG(*seed, 0))
}

func TestParseAmount(t *testing.T) {
	for _, c := range []struct {
		resource, text string
		want           int64
	}{
		{"cpu", "2", 2000}, {"cpu", "500m", 500}, {"cpu", ".5", 500}, {"cpu", "+1.", 1000}, {"cpu", "1n", 1}, {"cpu", "0", 0},
		{"memory", "2Gi", 2 << 30}, {"memory", "1.5G", 15e8}, {"memory", "1E3", 1000}, {"memory", "100m", 1},
		{"memory", "010", 10}, {"memory", "010.5", 11}, {"memory", "64Pi", model.MaxAmount}, {"memory", "0.01E", 1e16},
		{"memory", "0e99999999999999999999", 0}, {"memory", "1e-99999999999999999999", 1},
		{"ephemeral-storage", "0.5", 1}, {"hugepages-2Mi", "0.5", 1}, {"example.com/fpga", "2000m", 2},
	} {
		if got, err := model.ParseAmount(c.resource, c.text); got != c.want || err != nil {
			t.Errorf("%s of %s is %d, %v; want %d", c.text, c.resource, got, err, c.want)
		}
	}
}

func TestBadQuantitiesGetACauseAndAWayOut(t *testing.T) {
	for want, texts := range map[string][]string{
		"is empty; write":                      {""},
		"is negative; write":                   {"-1", "-0.5Gi"},
		"is not a quantity; write 2G or 2Gi":   {"2GB", "2g", "2 GiB", "2gi"},
		"is not a quantity; write 2k or 2Ki":   {"2K", "2kb"},
		"is not a quantity; write one such as": {"lots", "Gi", ".", "+", "1.2.3", " 1", "1e", "1e1.5", "0x10", "1_000", "1,5", "1/2", "NaN", "١"},
		"at most 64 characters":                {strings.Repeat("0", 65)},
		"is not a whole number; only cpu":      {"0.5", "1500m"},
	} {
		for _, text := range texts {
			if got, err := model.ParseAmount("example.com/fpga", text); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q gave %d, %v; want an error with %q", text, got, err, want)
			}
		}
	}
}

var suffixes = []string{"", "n", "u", "m", "k", "M", "G", "T", "P", "E", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei", "e3", "E+7", "e-4", "e18", "e-30", "e40"}

// agreesWithKubernetes wants Kubernetes' amount or, where that is past the limit, a refusal.
func agreesWithKubernetes(t *testing.T, text string) {
	t.Helper()
	quantity := resource.MustParse(text)
	exact, ok := new(big.Rat).SetString(quantity.AsDec().String())
	if !ok {
		t.Fatalf("cannot read Kubernetes' value of %s", text)
	}
	for name, scale := range map[string]int64{model.CPU: 1000, model.Memory: 1} {
		want := new(big.Rat).Mul(exact, big.NewRat(scale, 1))
		got, err := model.ParseAmount(name, text)
		if want.Cmp(big.NewRat(model.MaxAmount, 1)) > 0 {
			if err == nil || !strings.Contains(err.Error(), "too large") {
				t.Fatalf("%s of %s is %d, %v; want it refused as too large", text, name, got, err)
			}
			continue
		}
		roundsUp := big.NewRat(got, 1).Cmp(want) >= 0 && big.NewRat(got-1, 1).Cmp(want) < 0
		if err != nil || !roundsUp {
			t.Fatalf("%s of %s is %d, %v; Kubernetes has %s", text, name, got, err, want.FloatString(9))
		}
	}
}

func TestQuantitiesAgreeWithKubernetes(t *testing.T) {
	dice := newDice(t)
	digits := func(most int) string {
		text := make([]byte, 1+dice.IntN(1+dice.IntN(most)))
		for i := range text {
			text[i] = byte('0' + dice.IntN(10))
		}
		return string(text)
	}
	for range 20_000 {
		text := digits(25)
		if dice.IntN(2) == 0 {
			text += "." + digits(15)
		}
		agreesWithKubernetes(t, text+suffixes[dice.IntN(len(suffixes))])
	}
}

func TestNoQuantityWrapsAround(t *testing.T) {
	// A product that overflows lands near zero when a factor is near a power of two, or a thousandth of one.
	for bits := range uint(131) {
		power := new(big.Int).Lsh(big.NewInt(1), bits)
		for _, near := range []*big.Int{power, new(big.Int).Div(power, big.NewInt(1000))} {
			for _, step := range []int64{-1, 0, 1} {
				number := new(big.Int).Add(near, big.NewInt(step))
				for _, suffix := range suffixes {
					agreesWithKubernetes(t, number.Abs(number).String()+suffix)
				}
			}
		}
	}
	// Kubernetes' parser is no guide to these: it keeps 32 bits of an exponent.
	for _, exponent := range []string{"100", "4294967296", "9223372036854775807", "18446744073709551616"} {
		for _, number := range []string{"1", "0." + strings.Repeat("0", 38) + "1"} {
			if got, err := model.ParseAmount(model.Memory, number+"e"+exponent); err == nil || !strings.Contains(err.Error(), "too large") {
				t.Errorf("%se%s is %d, %v; want it refused as too large", number, exponent, got, err)
			}
		}
	}
}

func TestFormatAmount(t *testing.T) {
	for name, texts := range map[string][]string{
		model.CPU:    {"0", "1m", "1500m", "2", "2000"},
		model.Memory: {"0", "1023", "1Ki", "1k", "1536Mi", "2G", "64Pi"},
		model.Pods:   {"1000", "1024"},
	} {
		for _, text := range texts {
			amount, err := model.ParseAmount(name, text)
			if got := model.FormatAmount(name, amount); got != text || err != nil {
				t.Errorf("%s of %s is written as %s, %v", text, name, got, err)
			}
		}
	}
}

func TestFormattedAmountsReadBack(t *testing.T) {
	dice := newDice(t)
	for range 5000 {
		amount := dice.Int64N(1<<12) << dice.IntN(45)
		if dice.IntN(2) == 0 {
			amount, _ = strconv.ParseInt(strconv.Itoa(dice.IntN(1000))+strings.Repeat("0", dice.IntN(14)), 10, 64)
		}
		for _, name := range []string{model.CPU, model.Memory, model.Pods} {
			text := model.FormatAmount(name, amount)
			if got, err := model.ParseAmount(name, text); got != amount || err != nil {
				t.Fatalf("%d of %s is written as %s, and read as %d, %v", amount, name, text, got, err)
			}
			agreesWithKubernetes(t, text)
		}
	}
}
