package wayback

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	"github.com/robotsieve/robotsieve/internal/retry"
	"github.com/robotsieve/robotsieve/storage"
)

const (
	maxAttempts  = 5
	firstBackoff = 2 * time.Second
	defaultPause = time.Minute
	maxPause     = time.Hour
)

var (
	errExcluded  = errors.New("the site is excluded from the Wayback Machine")
	errNotHeld   = errors.New("the archive answered with status 404")
	errThrottled = errors.New("the Wayback Machine is throttling this client: fetch again later")
)

// A reply is an answer with its body as it was sent.
type reply struct {
	status int
	header http.Header
	body   []byte
	// clipped says that the body goes on past the request's limit.
	clipped bool
}

// isArchived reports whether the reply is the site's answer, and not the archive's own.
func (r *reply) isArchived() bool { return r.header.Get("Memento-Datetime") != "" }

type request struct {
	url      string
	limiter  *rate.Limiter
	maxBytes int
	// accept takes the reply in. After an error the request is made again.
	accept func(*reply) error
}

// client keeps to the service's limits. It follows no redirect.
type client struct {
	service          *service
	job              provider.Job
	transport        *http.Transport
	queries, replays *rate.Limiter

	mu          sync.Mutex
	pausedUntil time.Time
}

func newClient(s *service, job provider.Job) *client {
	queries, replays := s.rates()
	c := &client{
		service: s,
		job:     job,
		queries: rate.NewLimiter(rate.Limit(queries), 1),
		replays: rate.NewLimiter(rate.Limit(replays), 1),
		transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DisableCompression:  true, // an archived Content-Encoding may be wrong
			MaxIdleConnsPerHost: workers,
			IdleConnTimeout:     time.Minute,
		},
	}
	if s.settings.Rate > 0 {
		c.replays = c.queries
	}
	return c
}

// get makes a request until its reply is accepted, or there is no point in going on.
func (c *client) get(ctx context.Context, req request) error {
	policy := retry.Policy{Attempts: maxAttempts, Wait: c.backoff}
	err := policy.Do(ctx, func() error { return c.try(ctx, req) })
	if err != nil {
		return fmt.Errorf("%s: %w", req.url, err)
	}
	return nil
}

func (c *client) backoff(n int, failure *retry.Error) time.Duration {
	if errors.Is(failure, errThrottled) {
		return 0 // the next attempt waits for the shared pause
	}
	return cmp.Or(c.service.settings.Backoff, firstBackoff<<(n-1))
}

func (c *client) try(ctx context.Context, req request) error {
	if err := c.awaitLimits(ctx, req.limiter); err != nil {
		return err
	}
	r, err := c.send(ctx, req)
	if err != nil {
		return &retry.Error{Err: err}
	}

	switch {
	case r.isArchived() || r.status < http.StatusBadRequest:
		if err := req.accept(r); err != nil {
			return &retry.Error{Err: err}
		}
		return nil
	case r.status == http.StatusTooManyRequests:
		wait := retryAfter(r.header.Get("Retry-After"), time.Now())
		if wait > maxPause {
			return fmt.Errorf("told to wait %s: %w", wait, errThrottled)
		}
		c.pause(cmp.Or(c.service.settings.Backoff, wait))
		return &retry.Error{Err: errThrottled}
	case r.status == http.StatusForbidden && r.header.Get("X-Archive-Wayback-Runtime-Error") != "":
		return errExcluded
	case r.status == http.StatusNotFound:
		return errNotHeld
	}

	err = fmt.Errorf("the archive answered with status %d", r.status)
	if isRetried(r.status) {
		return &retry.Error{Err: err}
	}
	return err
}

func isRetried(status int) bool {
	switch status {
	case http.StatusRequestEntityTooLarge, http.StatusMisdirectedRequest, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}

func (c *client) send(ctx context.Context, req request) (*reply, error) {
	ctx, cancel := context.WithTimeout(ctx, c.service.limits.timeout)
	defer cancel()
	out, err := http.NewRequestWithContext(ctx, http.MethodGet, req.url, nil)
	if err != nil {
		return nil, err
	}
	out.Header.Set("User-Agent", c.service.settings.UserAgent)
	out.Header.Set("Accept-Encoding", "gzip")

	c.job.Spent(1, 0)
	response, err := c.transport.RoundTrip(out)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()

	body, err := io.ReadAll(io.LimitReader(response.Body, int64(req.maxBytes)+1))
	c.job.Spent(0, int64(len(body)))
	if err != nil {
		return nil, fmt.Errorf("the answer broke off: %w", err)
	}
	return &reply{
		status:  response.StatusCode,
		header:  response.Header,
		body:    body,
		clipped: len(body) > req.maxBytes,
	}, nil
}

// awaitLimits queues again after a pause, so that those who sat through it do not all start at once.
func (c *client) awaitLimits(ctx context.Context, limiter *rate.Limiter) error {
	for {
		if err := retry.Sleep(ctx, c.pauseLeft()); err != nil {
			return err
		}
		err := retry.Pace(ctx, limiter)
		if err != nil || c.pauseLeft() <= 0 {
			return err
		}
	}
}

// pause holds back every request.
func (c *client) pause(wait time.Duration) {
	cmp.Or(c.service.settings.Store, storage.Default).ReportWait("the Wayback Machine is throttling requests", wait)

	c.mu.Lock()
	defer c.mu.Unlock()
	until := time.Now().Add(wait)
	if until.After(c.pausedUntil) {
		c.pausedUntil = until
	}
}

func (c *client) pauseLeft() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Until(c.pausedUntil)
}

// retryAfter returns the pause that a Retry-After header calls for.
func retryAfter(value string, now time.Time) time.Duration {
	wait, ok := retry.ParseAfter(value, now)
	if !ok {
		return defaultPause
	}
	return max(wait, time.Second)
}
