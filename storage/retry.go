package storage

import (
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"github.com/robotsieve/robotsieve/internal/retry"
)

const (
	maxAttempts    = 10
	defaultBackoff = 100 * time.Millisecond
	maxBackoff     = 20 * time.Second
	maxDoublings   = 8
	maxRetryAfter  = 5 * time.Minute

	// throttledAttempts, mostly maxBackoff apart, last over five hours.
	throttledAttempts = 1000
)

func isTransientStatus(code int) bool {
	if code >= 500 {
		return code != http.StatusNotImplemented
	}
	return code == http.StatusTooManyRequests || code == http.StatusRequestTimeout
}

// retryAfter returns the wait that an answer asks for, in seconds or as a date by the server's clock.
func retryAfter(header http.Header) time.Duration {
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	wait, _ := retry.ParseAfter(header.Get("Retry-After"), now)
	return min(wait, maxRetryAfter)
}

// networkFault marks an error of the connection as transient, unless waiting cannot help.
func networkFault(err error) error {
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	dns, ofDNS := errors.AsType[*net.DNSError](err)
	if badCertificate || ofDNS && dns.IsNotFound || errors.Is(err, ErrBlocked) {
		return err
	}
	return &retry.Error{Err: err}
}

// retryPolicy doubles the wait from first, with jitter, on top of what the server asked for.
func retryPolicy(first time.Duration, waits *waitReporter) retry.Policy {
	return retry.Policy{
		Attempts: maxAttempts,
		Wait: func(n int, failure *retry.Error) time.Duration {
			wait := min(first<<min(n-1, maxDoublings), maxBackoff)
			wait = failure.After + wait/2 + rand.N(wait)
			waits.report(failure.Reason, wait)
			return wait
		},
	}
}
