package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/retry"
)

// stallLimit is how long a server may send nothing.
const stallLimit = 2 * time.Minute

var errShort = errors.New("the data ended early")

// Open returns a stream of a whole file. Errors come from its Read.
func (s *Store) Open(ctx context.Context, file Info) io.ReadCloser {
	if file.localCopy != nil && !file.localCopy.fetched.Load() {
		file.localCopy = nil // one pass in order needs no copy
	}
	return s.stream(ctx, file, 0, file.Size)
}

// OpenRange returns a stream of length bytes of a file that need not have been found first. It makes one request,
// and another only to go on after a fault. Errors come from its Read, and a range past the file's end is one.
func (s *Store) OpenRange(ctx context.Context, name string, offset, length int64) io.ReadCloser {
	r := s.stream(ctx, Info{Name: name, Size: -1}, offset, offset+length)
	if offset < 0 || length < 0 || offset+length < 0 {
		r.err = wrap("read", name, fmt.Errorf("there is no range of %d bytes at %d", length, offset))
	}
	return r
}

// ReadAt fills p from offset.
func (s *Store) ReadAt(ctx context.Context, file Info, p []byte, offset int64) error {
	if file.tail.readAt(p, offset) {
		return nil
	}
	if TraitsOf(file.Name).Remote && file.localCopy == nil {
		if err := s.ranges.Acquire(ctx, 1); err != nil {
			return err
		}
		defer s.ranges.Release(1)
	}
	r := s.stream(ctx, file, offset, offset+int64(len(p)))
	defer r.Close()
	_, err := io.ReadFull(r, p)
	return err
}

// A stream goes on from where it was when a connection breaks.
type stream struct {
	ctx            context.Context //nolint:containedctx // Read takes none
	store          *Store
	file           Info
	start, at, end int64 // end is -1 while the size is not known
	body           io.ReadCloser
	// given is the hash of the bytes so far, where no version can tell that a server's file is still the same.
	given  *xxh3.Hasher
	failed retry.Failures // since the last byte
	err    error
}

func (s *Store) stream(ctx context.Context, file Info, start, end int64) *stream {
	return &stream{
		ctx:   ctx,
		store: s,
		file:  file,
		start: start,
		at:    start,
		end:   end,
	}
}

func (s *stream) Read(p []byte) (int, error) {
	for s.err == nil && len(p) > 0 {
		if s.at == s.end {
			return 0, io.EOF
		}
		if s.body == nil {
			s.err = s.store.call(s.ctx, "read", s.file.Name, s.connect)
			continue
		}
		n, err := s.readBody(p)
		if err != nil && s.at != s.end {
			s.recover(err)
		}
		if n > 0 {
			return n, nil
		}
	}
	return 0, s.err
}

func (s *stream) readBody(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	if s.end >= 0 {
		p = p[:min(int64(len(p)), s.end-s.at)]
	}

	n, err := s.body.Read(p)
	s.at += int64(n)
	if n > 0 {
		s.failed = retry.Failures{}
	}
	if s.given != nil {
		_, _ = s.given.Write(p[:n]) // a hash cannot fail
	}
	return n, err
}

func (s *stream) connect(b backend) error {
	s.file.Name = canonical(s.file.Name)
	from := s.at
	if s.given != nil {
		from = s.start
	}
	length := int64(-1)
	if s.end >= 0 {
		length = s.end - from
	}

	body, seen, err := b.open(s.ctx, s.file, from, length)
	if err != nil {
		return err
	}
	if err := s.checkSame(body, seen); err != nil {
		_ = body.Close()
		return err
	}

	s.body = body
	s.file.Version = seen.Version
	s.file.Size = max(s.file.Size, seen.Size)
	if s.end < 0 {
		s.end = seen.Size
	}
	weak := seen.Version == "" || strings.HasPrefix(seen.Version, "W/")
	if weak && s.given == nil && s.file.localCopy == nil {
		s.given = xxh3.New()
	}
	return nil
}

// checkSame makes sure that body continues what has been read. Without a sure
// version, body starts over, and must repeat the bytes so far.
func (s *stream) checkSame(body io.Reader, seen Info) error {
	otherVersion := s.file.Version != "" && seen.Version != s.file.Version
	otherSize := s.file.Size >= 0 && seen.Size >= 0 && seen.Size != s.file.Size
	if otherVersion || otherSize {
		return ErrChanged
	}
	if seen.Size >= 0 && s.end > seen.Size {
		return errShort
	}
	if s.given == nil {
		return nil
	}

	again := xxh3.New()
	if _, err := io.CopyN(again, body, s.at-s.start); err != nil {
		return networkFault(err)
	}
	if again.Sum128() != s.given.Sum128() {
		return ErrChanged
	}
	return nil
}

func (s *stream) recover(err error) {
	_ = s.Close()
	if err == io.EOF && s.end < 0 { // only the bare value is the end
		s.end = s.at
		return
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errShort
	}
	if TraitsOf(s.file.Name).Remote {
		err = networkFault(err)
	}
	err = s.failed.BackOff(s.ctx, s.store.retries, err)
	s.err = wrap("read", s.file.Name, err)
}

func (s *stream) Close() error {
	if s.body != nil {
		_ = s.body.Close() // nothing was written
		s.body = nil
	}
	return nil
}

// A watchedBody breaks a connection on which the server has gone silent.
type watchedBody struct{ io.ReadCloser }

func (b watchedBody) Read(p []byte) (int, error) {
	stalled := time.AfterFunc(stallLimit, func() { _ = b.Close() })
	defer stalled.Stop()
	return b.ReadCloser.Read(p)
}

// bodyFrom makes up for a server whose answer starts at an earlier byte than the one asked for.
func bodyFrom(body io.ReadCloser, at, offset int64) (io.ReadCloser, error) {
	body = watchedBody{body}
	if at > offset {
		_ = body.Close()
		return nil, errors.New("the server sent the wrong range")
	}
	if _, err := io.CopyN(io.Discard, body, offset-at); err != nil {
		_ = body.Close()
		return nil, &retry.Error{Err: errShort}
	}
	return body, nil
}
