package storage

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"time"
)

const (
	maxAttempts    = 10
	defaultBackoff = 100 * time.Millisecond
	maxBackoff     = 20 * time.Second
	// stallLimit is how long a server may send nothing.
	stallLimit = 2 * time.Minute
)

// passing is a fault that may be gone after a wait of at least pause.
type passing struct {
	error
	pause time.Duration
}

func (p passing) Unwrap() error { return p.error }

// final keeps an outer retry from repeating what has been retried already.
func final(err error) error {
	if p, ok := errors.AsType[passing](err); ok {
		return p.error
	}
	return err
}

func passingStatus(code int) bool {
	return code >= 500 && code != http.StatusNotImplemented || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout
}

// networkFault marks an error of the connection as passing, unless waiting cannot help.
func networkFault(err error) error {
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	if dns, ok := errors.AsType[*net.DNSError](err); badCertificate || ok && dns.IsNotFound {
		return err
	}
	return passing{error: err}
}

func retry(ctx context.Context, do func() error) error {
	for attempt := 1; ; attempt++ {
		if again, err := backOff(ctx, attempt, do()); !again {
			return err
		}
	}
}

// backOff waits, if another attempt after err is worth making.
func backOff(ctx context.Context, attempt int, err error) (again bool, _ error) {
	if err != nil && ctx.Err() != nil {
		return false, ctx.Err()
	}
	p, ok := errors.AsType[passing](err)
	if !ok || attempt >= maxAttempts {
		return false, final(err)
	}
	wait := storeOf(ctx).Backoff
	if wait == 0 {
		wait = defaultBackoff
	}
	wait = min(wait<<(attempt-1), maxBackoff)
	select {
	case <-time.After(p.pause + wait/2 + rand.N(wait)):
		return true, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

// Open returns a stream of a whole file. Errors come from its Read.
func Open(ctx context.Context, file Info) io.ReadCloser {
	return &stream{ctx: ctx, file: file, end: file.Size}
}

// ReadAt fills p from offset.
func ReadAt(ctx context.Context, file Info, p []byte, offset int64) error {
	if IsRemote(file.Name) {
		ranges := storeOf(ctx).ranges
		if err := ranges.Acquire(ctx, 1); err != nil {
			return err
		}
		defer ranges.Release(1)
	}
	s := stream{ctx: ctx, file: file, at: offset, end: offset + int64(len(p))}
	defer s.Close()
	_, err := io.ReadFull(&s, p)
	return err
}

var errShort = errors.New("the data ended early")

// A stream goes on from where it was when a connection breaks.
type stream struct {
	ctx      context.Context
	file     Info
	at, end  int64 // end is -1 while the size is not known
	body     io.ReadCloser
	failures int // since the last byte
	err      error
}

func (s *stream) Read(p []byte) (int, error) {
	for s.err == nil && len(p) > 0 {
		if s.at == s.end {
			return 0, io.EOF
		}
		if s.body == nil {
			s.err = call(s.ctx, "read", s.file.Name, s.connect)
			continue
		}
		n, err := s.readBody(p)
		if s.at += int64(n); n > 0 {
			s.failures = 0
		}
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
	if body := s.body; IsRemote(s.file.Name) {
		defer time.AfterFunc(stallLimit, func() { _ = body.Close() }).Stop()
	}
	return s.body.Read(p)
}

func (s *stream) connect(b backend) error {
	length := int64(-1)
	if s.end >= 0 {
		length = s.end - s.at
	}
	body, seen, err := b.open(s.ctx, s.file, s.at, length)
	if err != nil {
		return err
	}
	if s.file.Version != "" && seen.Version != s.file.Version || s.file.Size >= 0 && seen.Size >= 0 && seen.Size != s.file.Size {
		_ = body.Close()
		return ErrChanged
	}
	if s.body, s.file = body, seen; s.end < 0 {
		s.end = seen.Size
	}
	return nil
}

func (s *stream) recover(err error) {
	_ = s.Close()
	if errors.Is(err, io.EOF) && s.end < 0 {
		s.end = s.at
		return
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errShort
	}
	if IsRemote(s.file.Name) {
		err = passing{error: err}
	}
	s.failures++
	_, err = backOff(s.ctx, s.failures, err)
	s.err = wrap("read", s.file.Name, err)
}

func (s *stream) Close() error {
	if s.body != nil {
		_ = s.body.Close() // nothing was written
		s.body = nil
	}
	return nil
}
