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

	"github.com/robotsieve/robotsieve/internal/retry"
)

// ErrBlocked means that a host with a Limit has shut this client out, and hours of waiting did not end that.
var ErrBlocked = errors.New("the server has blocked this client for making too many requests (HTTP 403), " +
	"and hours of waiting did not end that")

// A Limit is what a public host allows one user, over all of that user's processes.
// From such a host, 503 means throttling, which may last, and 403 a block, during which all requests pause.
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
	PerSecond:   5,
	Tries:       throttledAttempts,
	Remedy:      "wait some hours, or read s3://commoncrawl, which needs AWS credentials and has no such limit",
}

// idleTimeout is how long an unread answer counts as a connection. Without an end
// to that, a reader that opens one file ahead could wait for itself for ever.
const idleTimeout = 30 * time.Second

const (
	// The first pause after a 403 is so many times Options.Backoff: five seconds. It doubles up to five minutes.
	firstPauseBackoffs = 50
	longestPauseFactor = 60
	// maxPauses in a row come to six hours.
	maxPauses = 77
	// Each block lowers the rate by slowdown, down to leastRateShare of the limit.
	slowdown       = 0.7
	leastRateShare = 0.2
)

// A hostLimiter holds one process to its share of a Limit.
type hostLimiter struct {
	Limit
	connections *semaphore.Weighted
	pace        *rate.Limiter
	leastRate   rate.Limit
	// hangUp is set where there are more processes than connections, so that none keeps an idle one.
	hangUp     bool
	firstPause time.Duration
	waits      *waitReporter

	mu     sync.Mutex
	resume time.Time // the end of the last pause
	pauses int       // so far; it tells whether a request was sent before the last one
	inRow  int       // pauses with no answer but 403 in between
	gaveUp error
}

func newHostLimiter(limit Limit, o Options, waits *waitReporter) *hostLimiter {
	processes := max(o.Processes, 1)
	limit.Connections = cmp.Or(limit.Connections, Requests)
	perSecond := cmp.Or(limit.PerSecond, float64(rate.Inf)) / float64(processes)
	l := &hostLimiter{
		Limit:       limit,
		connections: semaphore.NewWeighted(int64(max(limit.Connections/processes, 1))),
		pace:        rate.NewLimiter(rate.Limit(perSecond), 1),
		leastRate:   rate.Limit(perSecond * leastRateShare),
		hangUp:      processes > limit.Connections,
		firstPause:  firstPauseBackoffs * o.Backoff,
		waits:       waits,
	}

	// Shards start together, so each begins at a random point of its interval.
	elapsed := time.Duration(rand.Float64() / perSecond * float64(time.Second))
	l.pace.AllowN(time.Now().Add(-elapsed), 1)
	return l
}

// awaitTurn waits out any pause, and until the rate allows a request. It returns the count of pauses so far.
func (l *hostLimiter) awaitTurn(ctx context.Context) (int, error) {
	for {
		resume, before, err := l.state()
		if err != nil {
			return 0, err
		}
		if err := retry.Sleep(ctx, time.Until(resume)); err != nil {
			return 0, err
		}
		if err := retry.Pace(ctx, l.pace); err != nil {
			return 0, err
		}

		_, after, err := l.state()
		if err != nil || after == before {
			return after, err
		}
	}
}

func (l *hostLimiter) state() (resume time.Time, pauses int, gaveUp error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.resume, l.pauses, l.gaveUp
}

// noteAnswer takes in the status of a request that was sent after so many pauses.
func (l *hostLimiter) noteAnswer(status, pauses int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case pauses != l.pauses:
		// It was under way when the last pause began, and says nothing of the time since.
	case status != http.StatusForbidden:
		l.inRow = 0
	case l.inRow == maxPauses:
		l.gaveUp = l.blockedError()
	default:
		l.startPause()
	}
}

func (l *hostLimiter) startPause() {
	if l.inRow == 0 {
		l.pace.SetLimit(max(l.pace.Limit()*slowdown, l.leastRate))
	}
	pause := l.firstPause * time.Duration(min(1<<min(l.inRow, maxDoublings), longestPauseFactor))
	l.resume = time.Now().Add(pause)
	l.pauses++
	l.inRow++
	l.waits.report(l.Host+" refuses requests (HTTP 403), as it does after too many", pause)
}

func (l *hostLimiter) blockedError() error { return fmt.Errorf("%w: %s", ErrBlocked, l.Remedy) }

// send repeats a request, which has no body, for as long as the host blocks it.
func (l *hostLimiter) send(request *http.Request, next http.RoundTripper) (*http.Response, error) {
	if l.hangUp {
		request = request.Clone(request.Context())
		request.Close = true
	}
	for range maxPauses + 1 {
		pauses, err := l.awaitTurn(request.Context())
		if err != nil {
			return nil, err
		}
		response, err := next.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		l.noteAnswer(response.StatusCode, pauses)
		if response.StatusCode != http.StatusForbidden {
			return response, nil
		}
		_ = response.Body.Close()
	}
	return nil, l.blockedError()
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
	if err := l.connections.Acquire(request.Context(), 1); err != nil {
		return nil, err
	}
	leave := sync.OnceFunc(func() { l.connections.Release(1) })

	response, err := l.send(request, t.next)
	if err != nil {
		leave()
		return nil, err
	}
	response.Body = &limitedBody{
		body:  response.Body,
		leave: leave,
		idle:  time.AfterFunc(idleTimeout, leave),
	}
	return response, nil
}

// A limitedBody holds one of its limiter's connections until it ends.
type limitedBody struct {
	body  io.ReadCloser
	leave func()
	idle  *time.Timer
}

func (b *limitedBody) Read(p []byte) (int, error) {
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
