package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

// ErrBlocked means that a host with a Limit has shut this client out.
var ErrBlocked = errors.New("the server has blocked this client for making too many requests (HTTP 403), " +
	"so all requests to it have stopped")

// A Limit is what a public host allows one user, over all of that user's processes.
// From such a host, 503 means throttling, which may last, and 403 means ErrBlocked.
type Limit struct {
	Host        string  // with or without a port
	Connections int     // 0 for as many as are worth having
	PerSecond   float64 // requests; 0 for no limit
	Tries       int     // of one request, while it is throttled
	Remedy      string  // for a user who is blocked
}

// CommonCrawl is the limit of Common Crawl's public host. Its bucket has none.
var CommonCrawl = Limit{
	Host:        "data.commoncrawl.org",
	Connections: 10,
	PerSecond:   9,
	Tries:       1000,
	Remedy:      "wait some hours, or read s3://commoncrawl, which needs AWS credentials and has no such limit",
}

// idleTimeout is how long an unread answer counts as a connection. Without an end
// to that, a reader that opens one file ahead could wait for itself for ever.
const idleTimeout = 30 * time.Second

// A hostLimiter holds one process to its share of a Limit.
type hostLimiter struct {
	Limit
	connections *semaphore.Weighted
	pace        *rate.Limiter
	blocked     context.Context //nolint:containedctx // no call's context: a signal that ends at the first 403
	block       context.CancelCauseFunc
}

func newHostLimiter(limit Limit, processes int) *hostLimiter {
	limit.Connections = cmp.Or(limit.Connections, Requests)
	perSecond := cmp.Or(limit.PerSecond, float64(rate.Inf)) / float64(processes)
	l := &hostLimiter{
		Limit:       limit,
		connections: semaphore.NewWeighted(int64(max(limit.Connections/processes, 1))),
		pace:        rate.NewLimiter(rate.Limit(perSecond), 1),
	}
	l.blocked, l.block = context.WithCancelCause(context.Background())

	// Shards start together, so each begins at a random point of its interval.
	elapsed := time.Duration(rand.Float64() / perSecond * float64(time.Second))
	l.pace.AllowN(time.Now().Add(-elapsed), 1)
	return l
}

// enter waits for a connection and until the rate allows a request.
func (l *hostLimiter) enter(ctx context.Context) (leave func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stop := context.AfterFunc(l.blocked, cancel)
	defer stop()

	if err := l.connections.Acquire(ctx, 1); err != nil {
		return nil, l.blockedOr(err)
	}
	leave = sync.OnceFunc(func() { l.connections.Release(1) })
	if err := l.blockedOr(l.pace.Wait(ctx)); err != nil {
		leave()
		return nil, err
	}
	return leave, nil
}

func (l *hostLimiter) blockedOr(err error) error {
	if l.blocked.Err() != nil {
		return context.Cause(l.blocked)
	}
	return err
}

// A limitedTransport takes every request to a limited host through its limiter, redirected ones too.
type limitedTransport struct {
	next     http.RoundTripper
	limiters []*hostLimiter
}

// limiterOf returns nil for a host with no limit.
func (t *limitedTransport) limiterOf(address *url.URL) *hostLimiter {
	for _, l := range t.limiters {
		if strings.EqualFold(l.Host, address.Host) || strings.EqualFold(l.Host, address.Hostname()) {
			return l
		}
	}
	return nil
}

func (t *limitedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	l := t.limiterOf(request.URL)
	if l == nil {
		return t.next.RoundTrip(request)
	}
	leave, err := l.enter(request.Context())
	if err != nil {
		return nil, err
	}

	response, err := t.next.RoundTrip(request)
	if err != nil {
		leave()
		return nil, err
	}
	if response.StatusCode == http.StatusForbidden {
		l.block(fmt.Errorf("%w: %s", ErrBlocked, l.Remedy))
		_ = response.Body.Close()
		leave()
		return nil, context.Cause(l.blocked)
	}

	response.Body = &limitedBody{
		body:    response.Body,
		limiter: l,
		leave:   leave,
		idle:    time.AfterFunc(idleTimeout, leave),
	}
	return response, nil
}

// A limitedBody holds one of its limiter's connections until it ends.
type limitedBody struct {
	body    io.ReadCloser
	limiter *hostLimiter
	leave   func()
	idle    *time.Timer
}

func (b *limitedBody) Read(p []byte) (int, error) {
	if err := b.limiter.blockedOr(nil); err != nil {
		return 0, err
	}
	b.idle.Stop()
	n, err := b.body.Read(p)
	if err != nil {
		b.leave()
		return n, err
	}
	b.idle.Reset(idleTimeout)
	return n, nil
}

func (b *limitedBody) Close() error {
	defer b.leave()
	b.idle.Stop()
	return b.body.Close()
}
