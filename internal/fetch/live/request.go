package live

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	"github.com/robotsieve/robotsieve/internal/format/warc"
	"github.com/robotsieve/robotsieve/internal/retry"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// maxPayload holds more than the part of a file that counts, even in UTF-16.
const maxPayload = 2*robotstxt.MaxSize + 4

var errTooSlow = errors.New("no whole answer")

// reply is what a site answered.
type reply struct {
	provider.Capture
	retryAfter time.Duration
}

// unreached is a failure to connect, after which another of the host's addresses is worth a try.
type unreached struct{ error }

func (u unreached) Unwrap() error { return u.error }

// isPermanent reports whether another attempt within seconds would be wasted.
func isPermanent(err error) bool {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return true
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Timeout() {
		return true
	}
	return errors.Is(err, errNotPublic) || errors.Is(err, errNoSuchName) ||
		errors.Is(err, errTooSlow) || errors.Is(err, errTooMuch)
}

// request makes one attempt. If the site answers with a failure, there is both a reply and an error.
func (r *run) request(ctx context.Context, to target) (got *reply, err error) {
	routes, err := r.routes(ctx, to.site())
	if err != nil {
		return nil, err
	}

	for _, way := range routes {
		got, err = r.requestLocked(ctx, to, way)
		if _, tryNext := errors.AsType[unreached](err); !tryNext {
			break
		}
	}
	return got, err
}

func (r *run) requestLocked(ctx context.Context, to target, way route) (*reply, error) {
	release, err := r.service.serverLocks.take(ctx, way.server)
	if err != nil {
		return nil, err
	}
	defer release()

	got, err := r.requestTimed(ctx, to, way)
	if got == nil || got.Status != http.StatusTooManyRequests {
		return got, err
	}

	// The other sites at this address wait too.
	if err := retry.Sleep(ctx, cmp.Or(r.service.settings.Backoff, firstWait)); err != nil {
		return nil, err
	}
	return got, err
}

// requestTimed starts the clock only when all waiting of our own is over.
func (r *run) requestTimed(ctx context.Context, to target, way route) (*reply, error) {
	if err := r.service.connections.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer r.service.connections.Release(1)
	if err := retry.Pace(ctx, r.service.limiter); err != nil {
		return nil, err
	}

	ctx, cancel := context.WithTimeout(ctx, r.service.network.requestTime)
	defer cancel()
	r.job.Spent(1, 0)
	got, err := r.exchange(ctx, to, way)
	if err != nil && ctx.Err() != nil {
		return got, fmt.Errorf("%w within %s", errTooSlow, r.service.network.requestTime)
	}
	return got, err
}

func (r *run) exchange(ctx context.Context, to target, way route) (*reply, error) {
	site := to.site()
	conn, err := r.connect(ctx, way)
	if errors.Is(err, errNoTunnel) && site.Scheme == "http" && r.service.settings.AllowPrivate {
		return r.forward(ctx, to, way.proxy)
	}
	if err != nil {
		return nil, unreached{markRefusal(err, way)}
	}
	defer conn.close()
	r.service.knownSites.reached(to.origin)

	if err := conn.secure(ctx, r.service.network.tls, site); err != nil {
		return nil, brief{err}
	}
	head, err := conn.send(r.service.get(to, to.wirePath(), ""))
	if err != nil {
		return nil, err
	}
	return r.service.read(to, head)
}

func (r *run) connect(ctx context.Context, way route) (*link, error) {
	if way.proxy != nil {
		return r.tunnel(ctx, way)
	}
	return r.open(ctx, way.address)
}

// get writes out a request. Each of moreFields ends in CRLF.
func (s *service) get(to target, resource, moreFields string) string {
	return "GET " + resource + " HTTP/1.1\r\n" +
		"Host: " + to.site().Host + "\r\n" +
		"User-Agent: " + s.settings.UserAgent + "\r\n" +
		"Accept: text/plain, */*\r\n" +
		"Accept-Encoding: gzip\r\n" +
		"Connection: close\r\n" +
		moreFields + "\r\n"
}

func (s *service) read(to target, head *response) (*reply, error) {
	got := &reply{}
	got.URL = to.String()
	got.Time = s.settings.Now().Unix()
	got.Status = head.status

	switch {
	case head.status == http.StatusTooManyRequests || head.status >= 500:
		got.retryAfter, _ = retry.ParseAfter(head.fields.Get("Retry-After"), s.settings.Now())
		return got, fmt.Errorf("status %d", head.status)
	case head.status == http.StatusNotModified:
		// The index would repeat an earlier capture, which the request did not name.
		got.Status = 0
	case head.status/100 == 3:
		got.Location = head.fields.Get("Location")
	case head.status/100 == 2:
		return got, got.readBody(head)
	}
	return got, nil
}

// readBody fails if the transfer broke off. A body that came whole and cannot be decoded is only Partial.
func (got *reply) readBody(head *response) error {
	payload, err := io.ReadAll(io.LimitReader(head.body, maxPayload))
	cut := err != nil || len(payload) == maxPayload
	received := warc.Received(head.status, head.fields, payload, cut)
	body, whole := received.Body(robotstxt.MaxSize)

	got.Status = received.Status
	if err != nil && len(body) <= robotstxt.MaxSize {
		got.Partial = true
		return fmt.Errorf("the body was cut short: %w", brief{err})
	}
	got.Partial = !whole
	if whole {
		got.Body = body
	}
	return nil
}
