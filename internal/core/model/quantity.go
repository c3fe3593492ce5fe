package model

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// MaxAmount is the largest amount of any resource: 64Pi. A hundred times it still fits an int64.
const MaxAmount = 1 << 56

const (
	maxQuantityLength = 64
	maxExponent       = 99
)

// A unit multiplies a number by factor/per.
type unit struct {
	suffix      string
	factor, per int64
}

// units is ordered as FormatAmount prefers them.
var units = []unit{
	{"Ei", 1 << 60, 1}, {"E", 1e18, 1}, {"Pi", 1 << 50, 1}, {"P", 1e15, 1}, {"Ti", 1 << 40, 1}, {"T", 1e12, 1},
	{"Gi", 1 << 30, 1}, {"G", 1e9, 1}, {"Mi", 1 << 20, 1}, {"M", 1e6, 1}, {"Ki", 1 << 10, 1}, {"k", 1e3, 1},
	{"", 1, 1}, {"m", 1, 1e3}, {"u", 1, 1e6}, {"n", 1, 1e9},
}

// ParseAmount reads a quantity in Kubernetes' notation (500m, 2Gi, 1e3) as an amount of the named
// resource: thousandths for cpu, and whole units for any other. Fractions of cpu's thousandths and
// of bytes round up; a fraction of anything else is an error.
func ParseAmount(resource, text string) (int64, error) {
	scale := int64(1)
	if resource == CPU {
		scale = 1000
	}
	amount, exact, err := parseQuantity(text, scale)
	if err == nil && !exact && resource != CPU && !CountsBytes(resource) {
		return 0, fmt.Errorf("%q is not a whole number; only cpu and devices can be shared in parts", text)
	}
	return amount, err
}

// FormatAmount writes an amount of the named resource as a short quantity that ParseAmount reads back.
func FormatAmount(resource string, amount int64) string {
	switch {
	case resource == CPU && amount%1000 != 0:
		return strconv.FormatInt(amount, 10) + "m"
	case resource == CPU:
		return strconv.FormatInt(amount/1000, 10)
	case CountsBytes(resource) && amount != 0:
		for _, u := range units {
			if amount%u.factor == 0 {
				return strconv.FormatInt(amount/u.factor, 10) + u.suffix
			}
		}
	}
	return strconv.FormatInt(amount, 10)
}

// FormatLike writes an amount for people to compare with another: in that one's unit where it can,
// and rounded down.
func FormatLike(resource string, amount, other int64) string {
	like := unit{factor: 1}
	if resource == CPU && other%1000 == 0 {
		like.factor = 1000
	} else if CountsBytes(resource) && other != 0 {
		like = units[slices.IndexFunc(units, func(u unit) bool { return other%u.factor == 0 })]
	}
	if like.factor == 1 || amount < like.factor {
		return FormatAmount(resource, amount)
	}
	return strconv.FormatFloat(float64(amount*100/like.factor)/100, 'f', -1, 64) + like.suffix
}

// CountsBytes reports whether the named resource is an amount of bytes.
func CountsBytes(resource string) bool {
	return resource == Memory || strings.HasSuffix(resource, "storage") || strings.HasPrefix(resource, "hugepages-") ||
		resource == "disk"
}

// parseQuantity returns text times scale, rounded up, and whether that needed no rounding.
func parseQuantity(text string, scale int64) (amount int64, exact bool, err error) {
	switch {
	case text == "":
		return 0, false, errors.New("the quantity is empty; write one such as 2, 500m or 4Gi")
	case len(text) > maxQuantityLength:
		return 0, false, fmt.Errorf("a quantity may have at most %d characters", maxQuantityLength)
	case text[0] == '-':
		return 0, false, fmt.Errorf("%q is negative; write zero or more", text)
	}
	unsigned := strings.TrimPrefix(text, "+")
	suffix := strings.TrimLeft(unsigned, "0123456789.")
	number := unsigned[:len(unsigned)-len(suffix)]
	if strings.Count(number, ".") > 1 || strings.Trim(number, ".") == "" {
		return 0, false, notAQuantity(text, "", "")
	}
	u, known := unitOf(suffix)
	if !known {
		exponent, err := strconv.Atoi(suffix[1:])
		if suffix[0] != 'e' && suffix[0] != 'E' || err != nil && !errors.Is(err, strconv.ErrRange) {
			return 0, false, notAQuantity(text, number, suffix)
		}
		// Past this, every number that is short enough is too large or rounds the same way.
		number += "e" + strconv.Itoa(max(-maxExponent, min(exponent, maxExponent)))
	}

	if whole, err := strconv.ParseInt(number, 10, 64); err == nil && whole <= MaxAmount/u.factor/scale {
		if product := whole * u.factor * scale; product%u.per == 0 {
			return product / u.per, true, nil
		}
	}
	value, ok := new(big.Rat).SetString(number)
	if !ok {
		return 0, false, notAQuantity(text, "", "")
	}
	value.Mul(value, big.NewRat(u.factor, u.per)).Mul(value, big.NewRat(scale, 1))
	if value.Cmp(big.NewRat(MaxAmount, 1)) > 0 {
		return 0, false, fmt.Errorf("%q is too large; the most is %d", text, MaxAmount/scale)
	}
	amount = new(big.Int).Quo(value.Num(), value.Denom()).Int64()
	if !value.IsInt() {
		amount++
	}
	return amount, value.IsInt(), nil
}

func unitOf(suffix string) (unit, bool) {
	for _, u := range units {
		if u.suffix == suffix {
			return u, true
		}
	}
	return unit{factor: 1, per: 1}, false
}

// notAQuantity suggests the two readings of a suffix such as "GB" or " gib".
func notAQuantity(text, number, suffix string) error {
	prefix := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(strings.TrimSpace(suffix)), "B"), "I")
	if len(prefix) == 1 && strings.Contains("KMGTP", prefix) {
		decimal := strings.Replace(prefix, "K", "k", 1)
		return fmt.Errorf("%q is not a quantity; write %s%s or %s%si", text, number, decimal, number, prefix)
	}
	return fmt.Errorf("%q is not a quantity; write one such as 2, 0.5, 500m or 4Gi", text)
}
