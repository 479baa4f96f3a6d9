// Package storage reads and writes named files on local disk, in S3 and, for
// reading, over HTTP. Reads are pinned to one version of a file, passing
// faults are retried, and a written file appears whole or not at all.
package storage

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/semaphore"
)

var (
	// ErrChanged means that a file is no longer the version that was opened.
	ErrChanged = errors.New("the file changed while it was being read: run the command again")
	// ErrConflict means that another writer got there first.
	ErrConflict = errors.New("another process wrote the file first")

	errReadOnly    = errors.New("an HTTP address can only be read: use a folder or s3://")
	errRemoteCache = errors.New("the cache must be on a local disk: give --cache-dir a local folder")
)

// Error is a failure of the storage itself, as opposed to one of a file's content.
type Error struct {
	Op, Name string
	Err      error
}

func (e *Error) Error() string { return fmt.Sprintf("%s %s: %v", e.Op, Public(e.Name), e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// Info names one version of a file.
type Info struct {
	Name    string
	Size    int64  // -1 if not known yet
	Version string // an ETag or a time of change; empty if not known yet, or if the server gives neither

	// spool is set by Stat for a web file that is read through a local copy.
	// It differs between calls, so compare the other fields and not two Infos.
	spool *spool
}

// Options hold for every call made under one context.
type Options struct {
	NoSignRequest, RequesterPays, PathStyle bool
	Profile                                 string
	// CacheDir holds local copies and staged work. The default is in the user's cache folder.
	CacheDir string
	// Backoff is the first wait before a retry. The default is 100 ms.
	// After a web server's 503 or 429, the wait is at least ten times as long.
	Backoff time.Duration
	// Limits are those of hosts besides CommonCrawl.
	Limits []Limit
	// Processes is how many processes share each limit, such as the shards of one job.
	Processes int
	// Fault lets tests fail a call before it is made.
	Fault func(op, name string) error
}

// Writer is a file being written. Abort after Commit does nothing.
type Writer interface {
	io.Writer
	Commit() error
	Abort()
}

type backend interface {
	stat(ctx context.Context, name string) (Info, error)
	// list leaves out the folders that enter refuses, if that saves work.
	list(ctx context.Context, dir string, enter func(rel string) bool) ([]Info, error)
	// open reads to the end if length is -1. It returns the version being read.
	open(ctx context.Context, file Info, offset, length int64) (io.ReadCloser, Info, error)
	create(ctx context.Context, name, tempDir string) (Writer, error)
	replace(ctx context.Context, name string, old, data []byte) error
	remove(ctx context.Context, name string) error
}

type store struct {
	Options
	s3     *s3Backend
	web    *webBackend
	ranges *semaphore.Weighted // bounds the calls of ReadAt under way
}

type contextKey struct{}

func newStore(o Options) *store {
	o.Backoff = cmp.Or(o.Backoff, defaultBackoff)
	return &store{
		Options: o,
		s3:      &s3Backend{options: o},
		web:     newWebBackend(o),
		ranges:  semaphore.NewWeighted(Requests),
	}
}

var defaultStore = newStore(Options{})

// With returns a context whose calls use the options.
func With(ctx context.Context, o Options) context.Context {
	s := newStore(o)
	context.AfterFunc(ctx, s.web.spools.dropAll)
	return context.WithValue(ctx, contextKey{}, s)
}

// WithProcesses returns a context with the options of ctx, for one of n processes that share each Limit.
func WithProcesses(ctx context.Context, n int) context.Context {
	o := storeOf(ctx).Options
	if max(n, 1) == max(o.Processes, 1) {
		return ctx
	}
	o.Processes = n
	return With(ctx, o)
}

func storeOf(ctx context.Context) *store {
	if s, ok := ctx.Value(contextKey{}).(*store); ok {
		return s
	}
	return defaultStore
}

func (s *store) backend(name string) (backend, error) {
	scheme, _ := splitScheme(canonical(name))
	switch scheme {
	case "":
		return localBackend{}, nil
	case "s3":
		return s.s3, nil
	case "http", "https":
		return s.web, nil
	}
	return nil, unknownScheme(scheme)
}

// call makes one storage call, with retries.
func call(ctx context.Context, op, name string, do func(backend) error) error {
	s := storeOf(ctx)
	if IsRemote(s.CacheDir) {
		return &Error{"use", s.CacheDir, errRemoteCache}
	}
	b, err := s.backend(name)
	if err != nil {
		return wrap("use", name, err)
	}

	err = ctx.Err()
	if err == nil && s.Fault != nil {
		err = s.Fault(op, name)
	}
	if err == nil {
		err = retry(ctx, func() error { return do(b) })
	}
	return wrap(op, name, err)
}

func wrap(op, name string, err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		// No caller may take a broken connection for the end of the file.
		err = errors.New(err.Error())
	}
	if _, wrapped := errors.AsType[*Error](err); err == nil || wrapped {
		return err
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok && inner.Path == name {
		err = inner.Err
	}
	return &Error{op, name, err}
}

// CacheDir returns a folder below the local cache, and creates it.
func CacheDir(ctx context.Context, parts ...string) (string, error) {
	dir := storeOf(ctx).CacheDir
	if IsRemote(dir) {
		return "", &Error{"use", dir, errRemoteCache}
	}
	if dir == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("no folder for the cache: give --cache-dir: %w", err)
		}
		dir = filepath.Join(user, "robotsieve")
	}

	dir = Join(dir, parts...)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", fmt.Errorf("the cache folder cannot be made: give --cache-dir a folder that can be written: %w", err)
	}
	return dir, nil
}

// Stat describes a file. A folder, or nothing at all, gives fs.ErrNotExist.
func Stat(ctx context.Context, name string) (info Info, err error) {
	err = call(ctx, "find", name, func(b backend) error {
		info, err = b.stat(ctx, canonical(name))
		return err
	})
	return info, err
}

// ReadFile returns a whole file.
func ReadFile(ctx context.Context, name string) ([]byte, error) {
	r := Open(ctx, Info{Name: name, Size: -1})
	defer r.Close()
	return io.ReadAll(r)
}

// Create starts a file. Local data waits in tempDir, which must be on the same
// file system, or beside the file if tempDir is empty.
func Create(ctx context.Context, name, tempDir string) (Writer, error) {
	var w Writer
	err := call(ctx, "create", name, func(b backend) (err error) {
		w, err = b.create(ctx, canonical(name), tempDir)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &checkedWriter{Writer: w, ctx: ctx, name: name}, nil
}

// checkedWriter names the file in errors, and never commits after one.
type checkedWriter struct {
	Writer
	ctx  context.Context
	name string
	err  error
}

func (w *checkedWriter) do(op string, f func() error) error {
	if w.err == nil {
		w.err = call(w.ctx, op, w.name, func(backend) error { return final(f()) })
	}
	return w.err
}

func (w *checkedWriter) Write(p []byte) (n int, err error) {
	err = w.do("write", func() error {
		n, err = w.Writer.Write(p)
		return err
	})
	return n, err
}

func (w *checkedWriter) Commit() error { return w.do("finish", w.Writer.Commit) }

// Write creates a file from what fill writes.
func Write(ctx context.Context, name, tempDir string, fill func(io.Writer) error) error {
	w, err := Create(ctx, name, tempDir)
	if err != nil {
		return err
	}
	defer w.Abort()
	if err := fill(w); err != nil {
		return err
	}
	return w.Commit()
}

// WriteScratch writes a local file that need not outlast this process, and so waits for no disk.
func WriteScratch(ctx context.Context, name string, fill func(io.Writer) error) error {
	name, err := localPath(name)
	if err != nil {
		return err
	}

	var f *os.File
	err = call(ctx, "create", name, func(backend) (err error) {
		if err = os.MkdirAll(filepath.Dir(name), 0o777); err == nil {
			f, err = os.Create(name)
		}
		return err
	})
	if err != nil {
		return err
	}
	return cmp.Or(fill(&checkedWriter{Writer: scratchWriter{f}, ctx: ctx, name: name}), wrap("finish", name, f.Close()))
}

type scratchWriter struct{ io.Writer }

func (scratchWriter) Commit() error { return nil }
func (scratchWriter) Abort()        {}

// WriteFile creates a file from data.
func WriteFile(ctx context.Context, name, tempDir string, data []byte) error {
	return Write(ctx, name, tempDir, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Replace writes data only if the file still holds old, or is absent and old is
// nil. Otherwise it fails with ErrConflict, unless the file holds data already.
func Replace(ctx context.Context, name string, old, data []byte) error {
	return call(ctx, "replace", name, func(b backend) error { return b.replace(ctx, canonical(name), old, data) })
}

// mustWrite makes Replace's decision from the outcome of reading the file.
func mustWrite(current []byte, readErr error, old, data []byte) (bool, error) {
	absent := errors.Is(readErr, fs.ErrNotExist)
	switch {
	case readErr != nil && !absent:
		return false, readErr
	case !absent && bytes.Equal(current, data):
		return false, nil
	case absent != (old == nil) || !bytes.Equal(current, old):
		return false, ErrConflict
	}
	return true, nil
}

// Remove deletes a file, if there is one.
func Remove(ctx context.Context, name string) error {
	return call(ctx, "remove", name, func(b backend) error { return b.remove(ctx, canonical(name)) })
}
