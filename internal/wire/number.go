package wire

import (
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berth-scheduler/berth/internal/core/model"
)

func between[N int32 | int64 | float64 | time.Duration](r *reader, field string, n, least, most N) N {
	if within := least <= n && n <= most; !within { // as NaN never is
		r.fail(field, "%v is out of range; give from %v to %v", n, least, most)
	}
	return n
}

func notNegative[N int32 | int64](r *reader, field string, n N) N {
	if n < 0 {
		r.fail(field, "%d is negative; give a positive number, or leave it out", n)
	}
	return n
}

// enum reads a value from first to last. choices lists them for people.
func enum[E ~int32](r *reader, field string, value, first, last E, choices string) E {
	switch {
	case value >= first && value <= last:
		return value
	case value == 0:
		r.fail(field, "is not set; give %s", choices)
	default:
		r.fail(field, "%d is not a known value; give %s", value, choices)
	}
	return first
}

func (r *reader) duration(field string, d *durationpb.Duration, least, most time.Duration) time.Duration {
	if d != nil && !d.IsValid() {
		r.fail(field, "%d seconds and %d nanoseconds is not a duration; give from %v to %v", d.GetSeconds(), d.GetNanos(), least, most)
	}
	return between(r, field, d.AsDuration(), least, most) // AsDuration saturates, and never wraps
}

func (r *reader) time(field string, t *timestamppb.Timestamp) model.Time {
	if t == nil {
		return 0
	}
	instant := t.AsTime()
	if !t.IsValid() || !instant.After(time.Unix(0, 0)) || instant.Year() > MaxYear {
		r.fail(field, "is out of range; give a time after the start of 1970 and up to the year %d, or leave it out", MaxYear)
	}
	return model.Time(instant.UnixNano())
}

// durationToProto leaves a zero unset.
func durationToProto(d time.Duration) *durationpb.Duration {
	if d == 0 {
		return nil
	}
	return durationpb.New(d)
}

func timeToProto(t model.Time) *timestamppb.Timestamp {
	if t == 0 {
		return nil
	}
	return timestamppb.New(time.Unix(0, int64(t)))
}
