package storage

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"time"
)

const (
	maxAttempts    = 10
	defaultBackoff = 100 * time.Millisecond
	maxBackoff     = 20 * time.Second
	maxDoublings   = 8
	maxRetryAfter  = 5 * time.Minute
)

// passing is a fault that may be gone after a wait of at least pause.
type passing struct {
	error
	pause time.Duration
	// tries, if set, replaces maxAttempts. Such faults are counted apart from the others.
	tries int
}

func (p passing) Unwrap() error { return p.error }

// final keeps an outer retry from repeating what has been retried already.
func final(err error) error {
	if p, ok := errors.AsType[passing](err); ok {
		return p.error
	}
	return err
}

func passingStatus(code int) bool {
	if code >= 500 {
		return code != http.StatusNotImplemented
	}
	return code == http.StatusTooManyRequests || code == http.StatusRequestTimeout
}

// retryAfter returns the wait that an answer asks for, in seconds or as a date by the server's clock.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(max(until.Sub(now), 0), maxRetryAfter)
}

// networkFault marks an error of the connection as passing, unless waiting cannot help.
func networkFault(err error) error {
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	dns, ofDNS := errors.AsType[*net.DNSError](err)
	if badCertificate || ofDNS && dns.IsNotFound || errors.Is(err, ErrBlocked) {
		return err
	}
	return passing{error: err}
}

func (s *Store) retry(ctx context.Context, do func() error) error {
	var failed failures
	for {
		again, err := failed.backOff(ctx, s.options.Backoff, do())
		if !again {
			return err
		}
	}
}

// failures counts the failed attempts at one thing.
type failures struct{ ordinary, withOwnLimit int }

// backOff waits, if another attempt after err is worth making.
func (f *failures) backOff(ctx context.Context, first time.Duration, err error) (again bool, _ error) {
	if err != nil && ctx.Err() != nil {
		return false, ctx.Err()
	}
	p, ok := errors.AsType[passing](err)
	if !ok {
		return false, err
	}

	count := &f.ordinary
	if p.tries > 0 {
		count = &f.withOwnLimit
	}
	*count++
	if *count >= cmp.Or(p.tries, maxAttempts) {
		return false, p.error
	}

	wait := min(first<<min(*count-1, maxDoublings), maxBackoff)
	select {
	case <-time.After(p.pause + wait/2 + rand.N(wait)):
		return true, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}
