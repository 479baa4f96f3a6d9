package storage

import (
	"cmp"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"
)

const defaultUserAgent = "robotsieve"

// A Client is how one task shows itself to servers. A zero field changes nothing.
type Client struct {
	UserAgent string
	// Limits come before the Store's own, so one for CommonCrawl.Host replaces CommonCrawl.
	Limits []Limit
	// Backoff replaces that of the Options.
	Backoff time.Duration
	// Spent is told of each HTTP and S3 request, retries and redirects too, and of the bytes
	// of its answer as they are read. It is called from many goroutines at once.
	Spent func(requests, bytes int64)
}

// As returns a Store that makes its requests as c. It keeps to its limits apart from s. Closing s closes it too.
func (s *Store) As(c Client) *Store {
	o := s.options
	o.Limits = slices.Concat(c.Limits, o.Limits)
	o.Backoff = cmp.Or(c.Backoff, o.Backoff)

	who := caller{
		userAgent: cmp.Or(c.UserAgent, s.caller.userAgent),
		spent:     s.caller.spent,
	}
	if c.Spent != nil {
		who.spent = c.Spent
	}
	return newStore(o, who, s.web.localCopies, s.hub)
}

// ForCrawlBase returns a Store that holds a mirror of Common Crawl, if base is one on the web, to the same Limit.
func (s *Store) ForCrawlBase(base string) *Store {
	address, err := url.Parse(base)
	if err != nil || schemeOf(base) != webScheme || s.web.transport.limiterOf(address) != nil {
		return s
	}
	limit := CommonCrawl
	limit.Host = address.Host
	return s.As(Client{Limits: []Limit{limit}})
}

// A caller is on whose behalf the requests of a Store are made.
type caller struct {
	userAgent string                      // "" for the default
	spent     func(requests, bytes int64) // nil if nobody counts
}

// A callerTransport names the caller in each request, and counts it.
type callerTransport struct {
	caller
	send func(*http.Request) (*http.Response, error)
}

func (t callerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.userAgent != "" {
		request = request.Clone(request.Context())
		request.Header.Set("User-Agent", t.userAgent)
	}
	if t.spent == nil {
		return t.send(request)
	}

	t.spent(1, 0)
	response, err := t.send(request)
	if err != nil {
		return nil, err
	}
	response.Body = countedBody{response.Body, t.spent}
	return response, nil
}

// Do is what the AWS SDK calls. Its signature leaves out the User-Agent.
func (t callerTransport) Do(request *http.Request) (*http.Response, error) {
	return t.RoundTrip(request)
}

type countedBody struct {
	io.ReadCloser
	spent func(requests, bytes int64)
}

func (b countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if n > 0 {
		b.spent(0, int64(n))
	}
	return n, err
}
