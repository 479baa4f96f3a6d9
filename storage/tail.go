package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"

	"github.com/robotsieve/robotsieve/internal/retry"
)

// A tail is the last bytes of a file, which came with its size.
type tail struct {
	offset int64
	bytes  []byte
}

// readAt reports whether the tail, which may be nil, held all of p.
func (t *tail) readAt(p []byte, offset int64) bool {
	if t == nil || offset < t.offset || offset+int64(len(p)) > t.offset+int64(len(t.bytes)) {
		return false
	}
	copy(p, t.bytes[offset-t.offset:])
	return true
}

// StatWithTail is Stat for a file whose footer is read next. From a web server, the same request
// brings the last n bytes. The Info holds them, and ReadAt needs no request for them.
func (s *Store) StatWithTail(ctx context.Context, name string, n int64) (info Info, err error) {
	if schemeOf(name) != webScheme || n <= 0 {
		return s.Stat(ctx, name)
	}
	err = s.call(ctx, "find", name, func(backend) error {
		info, err = s.web.statWithTail(ctx, canonical(name), n)
		return err
	})
	return info, err
}

func (b *webBackend) statWithTail(ctx context.Context, name string, n int64) (Info, error) {
	response, err := b.get(ctx, name, -n, -1)
	if mayRefuseSuffix(err) {
		return b.stat(ctx, name)
	}
	if err != nil {
		return Info{}, err
	}
	defer response.Body.Close()

	info, at := describe(name, response)
	isTail := at >= 0 && at < info.Size && info.Size-at <= n
	if response.StatusCode != http.StatusPartialContent || info.Version == "" || !isTail {
		return b.found(ctx, name, response)
	}

	info.tail = &tail{offset: at, bytes: make([]byte, info.Size-at)}
	if _, err := io.ReadFull(watchedBody{response.Body}, info.tail.bytes); err != nil {
		return Info{}, &retry.Error{Err: errShort}
	}
	return info, nil
}

// mayRefuseSuffix reports whether err may come from a server that takes no range counted from the end.
func mayRefuseSuffix(err error) bool {
	return isRefusal(err) && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrBlocked)
}
