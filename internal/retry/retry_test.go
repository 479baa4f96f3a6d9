package retry_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/internal/retry"
)

var errCause = errors.New("cause")

func TestDo(t *testing.T) {
	transient := &retry.Error{Err: errCause}
	throttled := &retry.Error{Err: errCause, Attempts: 4}
	for name, c := range map[string]struct {
		outcomes []error
		waits    []int
		want     error
	}{
		"success":       {[]error{transient, transient, nil}, []int{1, 2}, nil},
		"permanent":     {[]error{transient, errCause}, []int{1}, errCause},
		"used up":       {[]error{transient, transient, transient}, []int{1, 2}, errCause},
		"counted apart": {[]error{throttled, throttled, throttled, transient, throttled}, []int{1, 2, 3, 1}, errCause},
	} {
		var waits []int
		policy := retry.Policy{Attempts: 3, Wait: func(n int, _ *retry.Error) time.Duration {
			waits = append(waits, n)
			return 0
		}}
		err := policy.Do(t.Context(), func() error { return c.outcomes[len(waits)] })
		if !errors.Is(err, c.want) || retry.IsTransient(err) || !slices.Equal(waits, c.waits) {
			t.Errorf("%s: got %#v after waits %v, want %v after %v", name, err, waits, c.want, c.waits)
		}
	}
}

func TestCancellingEndsAWait(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	policy := retry.Policy{Attempts: 2, Wait: func(int, *retry.Error) time.Duration {
		cancel()
		return time.Hour
	}}
	err := policy.Do(ctx, func() error { return &retry.Error{Err: errCause} })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}
