package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robotsieve/robotsieve/internal/retry"
)

// Requests is how many requests to one server are worth having under way.
const Requests = 64

func tuneTransport(t *http.Transport) {
	t.MaxIdleConns = 4 * Requests
	t.MaxIdleConnsPerHost = 2 * Requests
	t.ResponseHeaderTimeout = stallLimit
	t.DisableCompression = true
}

var webScheme = &scheme{
	prefixes: []string{"https", "http"},
	syntax:   urlSyntax,
	traits:   overNetwork(Traits{}),
	connect:  func(s *Store) backend { return s.web },
}

type webBackend struct {
	writeBackend
	store       *Store
	client      *http.Client
	transport   *limitedTransport
	localCopies *localCopies
	// pause is the least wait after being throttled.
	pause time.Duration
}

func newWebBackend(store *Store, copies *localCopies) *webBackend {
	o := store.options
	direct := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		TLSHandshakeTimeout: stallLimit,
		IdleConnTimeout:     time.Minute,
	}
	tuneTransport(direct)

	limited := &limitedTransport{next: callerTransport{store.caller, direct.RoundTrip}}
	for _, limit := range append(slices.Clone(o.Limits), CommonCrawl) {
		limited.limiters = append(limited.limiters, newHostLimiter(limit, o, store.waits))
	}
	return &webBackend{
		writeBackend: readOnly{errors.New("an HTTP address can only be read: use a folder or s3://")},
		store:        store,
		client:       &http.Client{Transport: limited},
		transport:    limited,
		localCopies:  copies,
		pause:        10 * o.Backoff,
	}
}

// stat asks for one byte, since a signed URL is not valid for HEAD.
func (b *webBackend) stat(ctx context.Context, name string) (Info, error) {
	response, err := b.get(ctx, name, 0, 1)
	if err != nil {
		return Info{}, err
	}
	defer response.Body.Close()
	return b.found(ctx, name, response)
}

// found describes a file from the answer to a request for some range of it.
func (b *webBackend) found(ctx context.Context, name string, response *http.Response) (Info, error) {
	var err error
	info, _ := describe(name, response)
	whole := response.StatusCode == http.StatusOK
	if whole || info.Version == "" || info.Size < 0 {
		info.localCopy = &localCopy{}
	}
	if info.Size >= 0 {
		return info, nil
	}

	// Only the whole file tells its size.
	if whole {
		info.Size, err = b.localCopies.fill(info.localCopy, watchedBody{response.Body})
		if err == nil {
			return info, b.confirmWhole(ctx, info, response)
		}
		info.Size = -1 // a stream can go on after a broken connection
	}
	_ = response.Body.Close()
	info.Size, err = b.localCopies.fetch(ctx, b.store, info)
	if err != nil {
		return info, err
	}
	return info, b.confirmWhole(ctx, info, response)
}

// byteRange counts a negative offset from the end.
func byteRange(offset, length int64) string {
	switch {
	case offset < 0:
		return fmt.Sprintf("bytes=%d", offset)
	case length >= 0:
		return fmt.Sprintf("bytes=%d-%d", offset, offset+length-1)
	case offset > 0:
		return fmt.Sprintf("bytes=%d-", offset)
	}
	return ""
}

// parseContentRange returns a size of -1 where the server does not know it.
func parseContentRange(header string) (offset, size int64) {
	span, total, _ := strings.Cut(strings.TrimPrefix(header, "bytes "), "/")
	first, _, _ := strings.Cut(span, "-")
	offset, _ = strconv.ParseInt(first, 10, 64)
	size, err := strconv.ParseInt(total, 10, 64)
	if err != nil {
		size = -1
	}
	return offset, size
}

func (b *webBackend) open(ctx context.Context, file Info, offset, length int64) (io.ReadCloser, Info, error) {
	if file.localCopy != nil {
		size, err := b.localCopies.fetch(ctx, b.store, file)
		if err != nil {
			return nil, Info{}, err
		}
		return io.NopCloser(io.NewSectionReader(file.localCopy, offset, max(size-offset, 0))), file, nil
	}

	response, err := b.get(ctx, file.Name, offset, length) //nolint:bodyclose // the caller closes it
	if err != nil {
		return nil, Info{}, err
	}
	info, at := describe(file.Name, response)
	body, err := bodyFrom(response.Body, at, offset)
	return body, info, err
}

// describe returns the file that an answer is from, and the offset of the answer's first byte.
func describe(name string, response *http.Response) (info Info, at int64) {
	info = Info{
		Name:    name,
		Size:    response.ContentLength,
		Version: cmp.Or(response.Header.Get("ETag"), response.Header.Get("Last-Modified")),
	}
	switch response.StatusCode {
	case http.StatusPartialContent:
		at, info.Size = parseContentRange(response.Header.Get("Content-Range"))
	case http.StatusRequestedRangeNotSatisfiable:
		info.Size = 0
	}
	return info, at
}

// get returns an answer that holds the range, or more.
func (b *webBackend) get(ctx context.Context, name string, offset, length int64) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, name, nil)
	if err != nil {
		return nil, withoutAddress(err)
	}
	if strings.HasPrefix(request.URL.RawQuery, queryMark) {
		return nil, fmt.Errorf("%w: the address was recorded without its query", fs.ErrNotExist)
	}
	request.Header.Set("User-Agent", defaultUserAgent)
	if span := byteRange(offset, length); span != "" {
		request.Header.Set("Range", span)
	}

	response, err := b.client.Do(request)
	if err != nil {
		return nil, networkFault(withoutAddress(err))
	}
	code := response.StatusCode
	empty := code == http.StatusRequestedRangeNotSatisfiable && offset == 0
	if code != http.StatusOK && code != http.StatusPartialContent && !empty {
		_ = response.Body.Close()
		return nil, b.statusError(response)
	}
	return response, nil
}

// withoutAddress drops the part of an error that repeats the URL, signature and all.
func withoutAddress(err error) error {
	if outer, ok := errors.AsType[*url.Error](err); ok {
		return outer.Err
	}
	return err
}

func (b *webBackend) statusError(response *http.Response) error {
	code := response.StatusCode
	err := fmt.Errorf("HTTP %d %s", code, http.StatusText(code))
	if code == http.StatusNotFound {
		return fmt.Errorf("%w (%w)", fs.ErrNotExist, err)
	}
	if !isTransientStatus(code) {
		return err
	}

	fault := &retry.Error{Err: err, After: retryAfter(response.Header)}
	if code != http.StatusServiceUnavailable && code != http.StatusTooManyRequests {
		return fault
	}
	fault.After = max(fault.After, b.pause)
	fault.Reason = fmt.Sprintf("%s is throttling requests (HTTP %d)", response.Request.URL.Host, code)
	if g := b.transport.limiterOf(response.Request.URL); g != nil {
		fault.Attempts = g.Tries
		fault.Err = fmt.Errorf("%w: the server keeps throttling: run the command again later", err)
	}
	return fault
}

func (*webBackend) list(context.Context, string, func(string) bool) ([]Entry, error) {
	return nil, errors.New("an HTTP address cannot be listed: name each file")
}
