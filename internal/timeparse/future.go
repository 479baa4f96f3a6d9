package timeparse

import (
	"errors"
	"time"
)

// ErrFuture means that a fetch is dated later than it can have been made.
var ErrFuture = errors.New("that is over a day in the future, by this machine's clock")

// LatestCredible returns the last time that a fetch may bear: a day after the clock, which allows for any time zone.
func LatestCredible() int64 { return time.Now().Unix() + Day }

// credibleAtStart spares nearly every call of IsFuture the reading of the clock.
var credibleAtStart = LatestCredible()

// IsFuture reports whether a time is after LatestCredible.
func IsFuture(seconds int64) bool { return seconds > credibleAtStart && seconds > LatestCredible() }
