package model

import (
	"cmp"
	"slices"
	"strconv"
)

// Operator is the test that a Requirement makes.
type Operator uint8

// The operators. The last four are comparisons, and take one value.
const (
	In Operator = iota + 1
	NotIn
	Exists
	DoesNotExist
	GreaterThan
	LessThan
	AtLeast
	AtMost
)

// Requirement tests one label or device attribute.
type Requirement struct {
	Key      string
	Operator Operator
	Values   []string
}

// Matches reports whether the labels meet the requirement. Comparisons hold only between integers.
func (r *Requirement) Matches(labels Labels) bool {
	value, present := labels.Get(r.Key)
	return r.holds(present, func(want string) bool { return value == want }, func(want string) (int, bool) {
		a, errA := strconv.ParseInt(value, 10, 64)
		b, errB := strconv.ParseInt(want, 10, 64)
		return cmp.Compare(a, b), errA == nil && errB == nil
	})
}

// holds applies the operator to a value that is known by how it equals and compares with others.
func (r *Requirement) holds(present bool, equals func(string) bool, compare func(string) (order int, ok bool)) bool {
	switch r.Operator {
	case In:
		return present && slices.ContainsFunc(r.Values, equals)
	case NotIn:
		return !present || !slices.ContainsFunc(r.Values, equals)
	case Exists:
		return present
	case DoesNotExist:
		return !present
	}
	if !present || len(r.Values) != 1 {
		return false
	}
	order, ok := compare(r.Values[0])
	switch {
	case !ok:
		return false
	case order > 0:
		return r.Operator == GreaterThan || r.Operator == AtLeast
	case order < 0:
		return r.Operator == LessThan || r.Operator == AtMost
	}
	return r.Operator == AtLeast || r.Operator == AtMost
}

// Selector picks objects by their labels. An empty one picks all, and a nil one none.
type Selector struct {
	Labels       Labels
	Requirements []Requirement
}

// Matches reports whether the selector picks an object with these labels.
func (s *Selector) Matches(labels Labels) bool {
	return s != nil && hasAll(labels, s.Labels) && matchAll(s.Requirements, labels)
}

func hasAll(labels, wanted Labels) bool {
	for _, want := range wanted {
		if value, ok := labels.Get(want.Key); !ok || value != want.Value {
			return false
		}
	}
	return true
}

func matchAll(requirements []Requirement, labels Labels) bool {
	for i := range requirements {
		if !requirements[i].Matches(labels) {
			return false
		}
	}
	return true
}
