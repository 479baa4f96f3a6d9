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
	"strconv"
	"strings"
	"time"
)

// Requests is how many requests to one server are worth having under way.
const Requests = 64

func tuneTransport(t *http.Transport) {
	t.MaxIdleConns, t.MaxIdleConnsPerHost = 4*Requests, 2*Requests
	t.ResponseHeaderTimeout = stallLimit
	t.DisableCompression = true
}

func newHTTPClient() *http.Client {
	t := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSHandshakeTimeout: stallLimit, IdleConnTimeout: time.Minute}
	tuneTransport(t)
	return &http.Client{Transport: t}
}

type webBackend struct{ client *http.Client }

// stat asks for one byte, since a signed URL is not valid for HEAD.
func (b *webBackend) stat(ctx context.Context, name string) (Info, error) {
	body, info, err := b.open(ctx, Info{Name: name, Size: -1}, 0, 1)
	if err != nil {
		return Info{}, err
	}
	return info, body.Close()
}

func byteRange(offset, length int64) string {
	switch {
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

// skipTo makes up for a server that sends more than the range asked for.
func skipTo(body io.ReadCloser, at, offset int64) error {
	if at > offset {
		return errors.Join(errors.New("the server sent the wrong range"), body.Close())
	}
	if _, err := io.CopyN(io.Discard, body, offset-at); err != nil {
		return passing{error: errors.Join(errShort, body.Close())}
	}
	return nil
}

func (b *webBackend) open(ctx context.Context, file Info, offset, length int64) (io.ReadCloser, Info, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, file.Name, nil)
	if err != nil {
		return nil, Info{}, err
	}
	request.Header.Set("User-Agent", "robotsieve")
	if span := byteRange(offset, length); span != "" {
		request.Header.Set("Range", span)
	}
	response, err := b.client.Do(request)
	if err != nil {
		if inner, ok := errors.AsType[*url.Error](err); ok {
			err = inner.Err // the outer one repeats the URL, signature and all
		}
		return nil, Info{}, networkFault(err)
	}
	info := Info{Name: file.Name, Size: response.ContentLength,
		Version: cmp.Or(response.Header.Get("ETag"), response.Header.Get("Last-Modified"))}
	var at int64
	switch code := response.StatusCode; {
	case code == http.StatusPartialContent:
		at, info.Size = parseContentRange(response.Header.Get("Content-Range"))
	case code == http.StatusRequestedRangeNotSatisfiable && offset == 0:
		info.Size = 0
	case code != http.StatusOK:
		_ = response.Body.Close()
		return nil, Info{}, statusError(response)
	}
	return response.Body, info, skipTo(response.Body, at, offset)
}

func statusError(response *http.Response) error {
	err := fmt.Errorf("HTTP %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	switch code := response.StatusCode; {
	case code == http.StatusNotFound:
		return fmt.Errorf("%w (%w)", fs.ErrNotExist, err)
	case code == http.StatusServiceUnavailable, code == http.StatusTooManyRequests:
		// Common Crawl asks its users to wait a second after a 503.
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		return passing{err, time.Duration(min(max(seconds, 1), 300)) * time.Second}
	case passingStatus(code):
		return passing{error: err}
	}
	return err
}

func (*webBackend) list(context.Context, string, func(string) bool) ([]Info, error) {
	return nil, errors.New("an HTTP address cannot be listed: name each file")
}

func (*webBackend) create(context.Context, string, string) (Writer, error) { return nil, errReadOnly }
func (*webBackend) replace(context.Context, string, []byte, []byte) error  { return errReadOnly }
func (*webBackend) remove(context.Context, string) error                   { return errReadOnly }
