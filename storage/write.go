package storage

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/robotsieve/robotsieve/internal/retry"
)

// Writer is a file being written. Abort after Commit does nothing.
type Writer interface {
	io.Writer
	Commit() error
	Abort()
}

// Create starts a file. Local data waits in tempDir, which must be on the same
// file system, or beside the file if tempDir is empty.
func (s *Store) Create(ctx context.Context, name, tempDir string) (Writer, error) {
	var w Writer
	err := s.call(ctx, "create", name, func(b backend) (err error) {
		w, err = b.create(ctx, canonical(name), tempDir)
		return err
	})
	if err != nil {
		return nil, err
	}
	return s.checked(ctx, name, w), nil
}

// checkedWriter names the file in errors, and never commits after one.
type checkedWriter struct {
	Writer
	attempt func(op string, f func() error) error
	err     error
}

func (s *Store) checked(ctx context.Context, name string, w Writer) *checkedWriter {
	attempt := func(op string, f func() error) error {
		return s.call(ctx, op, name, func(backend) error { return retry.Final(f()) })
	}
	return &checkedWriter{Writer: w, attempt: attempt}
}

func (w *checkedWriter) do(op string, f func() error) error {
	if w.err == nil {
		w.err = w.attempt(op, f)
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
func (s *Store) Write(ctx context.Context, name, tempDir string, fill func(io.Writer) error) error {
	w, err := s.Create(ctx, name, tempDir)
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
func (s *Store) WriteScratch(ctx context.Context, name string, fill func(io.Writer) error) error {
	name, err := needLocal(name)
	if err != nil {
		return err
	}

	var f *os.File
	err = s.call(ctx, "create", name, func(backend) (err error) {
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return err
		}
		f, err = os.Create(name)
		return err
	})
	if err != nil {
		return err
	}

	fillErr := fill(s.checked(ctx, name, scratchWriter{f}))
	closeErr := wrap("finish", name, f.Close())
	return cmp.Or(fillErr, closeErr)
}

type scratchWriter struct{ io.Writer }

func (scratchWriter) Commit() error { return nil }
func (scratchWriter) Abort()        {}

// WriteFile creates a file from data.
func (s *Store) WriteFile(ctx context.Context, name, tempDir string, data []byte) error {
	return s.Write(ctx, name, tempDir, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Replace writes data only if the file still holds old, or is absent and old is
// nil. Otherwise it fails with ErrConflict, unless the file holds data already.
func (s *Store) Replace(ctx context.Context, name string, old, data []byte) error {
	return s.call(ctx, "replace", name, func(b backend) error { return b.replace(ctx, canonical(name), old, data) })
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
func (s *Store) Remove(ctx context.Context, name string) error {
	return s.call(ctx, "remove", name, func(b backend) error { return b.remove(ctx, canonical(name)) })
}
