package model

import "time"

// Time is an instant, in nanoseconds since 1970. Zero means that it is not set.
type Time int64

// Add returns the instant d later.
func (t Time) Add(d time.Duration) Time { return t + Time(d) }
