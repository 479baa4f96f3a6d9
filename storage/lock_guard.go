package storage

import (
	"context"
	"errors"
	"io/fs"
	"maps"
)

// Store returns a Store that publishes, replaces or removes a file only after seeing that the lock is still held.
func (l *Lock) Store() *Store {
	guarded := *l.store
	guarded.backends = maps.Clone(l.store.backends)
	scheme := schemeOf(l.dir)
	guarded.backends[scheme] = guardedBackend{backend: l.store.backends[scheme], lock: l}
	return &guarded
}

// Err says why the lock is not held, as far as that is known without a request.
func (l *Lock) Err() error {
	if failure := l.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// check fails unless the holder's file is still there.
func (l *Lock) check(ctx context.Context) error {
	if err := l.Err(); err != nil {
		return err
	}
	_, err := l.store.Stat(ctx, l.id.file(l.dir))
	if errors.Is(err, fs.ErrNotExist) {
		l.failure.Store(&ErrLockLost)
		return ErrLockLost
	}
	return err
}

type guardedBackend struct {
	backend
	lock *Lock
}

func (b guardedBackend) create(ctx context.Context, name, tempDir string) (Writer, error) {
	if err := b.lock.Err(); err != nil {
		return nil, err
	}
	w, err := b.backend.create(ctx, name, tempDir)
	if err != nil {
		return nil, err
	}
	return guardedWriter{Writer: w, check: func() error { return b.lock.check(ctx) }}, nil
}

func (b guardedBackend) replace(ctx context.Context, name string, old, data []byte) error {
	if err := b.lock.check(ctx); err != nil {
		return err
	}
	return b.backend.replace(ctx, name, old, data)
}

func (b guardedBackend) remove(ctx context.Context, name string) error {
	if err := b.lock.check(ctx); err != nil {
		return err
	}
	return b.backend.remove(ctx, name)
}

type guardedWriter struct {
	Writer
	check func() error
}

func (w guardedWriter) Commit() error {
	if err := w.check(); err != nil {
		return err
	}
	return w.Writer.Commit()
}
