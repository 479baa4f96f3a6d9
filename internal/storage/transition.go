package storage

import (
	"context"
	"io"
)

// IsRemote reports whether name is not on a local disk.
func IsRemote(name string) bool { return HasScheme(canonical(name)) }

// WithProcesses is Store.ForProcesses for the Store of ctx.
func WithProcesses(ctx context.Context, n int) context.Context {
	return context.WithValue(ctx, contextKey{}, Released(ctx).ForProcesses(n))
}

// CacheDir forwards to the Store of ctx.
func CacheDir(ctx context.Context, parts ...string) (string, error) {
	return Released(ctx).CacheDir(parts...)
}

// Sweep forwards to the default Store.
func Sweep(dir string) { defaultStore.Sweep(dir) }

// Stat forwards to the Store of ctx.
func Stat(ctx context.Context, name string) (info Info, err error) {
	return Released(ctx).Stat(ctx, name)
}

// Open forwards to the Store of ctx.
func Open(ctx context.Context, file Info) io.ReadCloser {
	return Released(ctx).Open(ctx, file)
}

// ReadAt forwards to the Store of ctx.
func ReadAt(ctx context.Context, file Info, p []byte, offset int64) error {
	return Released(ctx).ReadAt(ctx, file, p, offset)
}

// ReadFile forwards to the Store of ctx.
func ReadFile(ctx context.Context, name string) ([]byte, error) {
	return Released(ctx).ReadFile(ctx, name)
}

// Copy forwards to the Store of ctx.
func Copy(ctx context.Context, w io.Writer, name string) (Sum, error) {
	return Released(ctx).Copy(ctx, w, name)
}

// List forwards to the Store of ctx.
func List(ctx context.Context, dir string) ([]Entry, error) {
	return Released(ctx).List(ctx, dir)
}

// Expand forwards to the Store of ctx.
func Expand(ctx context.Context, name string) ([]Entry, error) {
	return Released(ctx).Expand(ctx, name)
}

// Create forwards to the Store of ctx.
func Create(ctx context.Context, name, tempDir string) (Writer, error) {
	return Released(ctx).Create(ctx, name, tempDir)
}

// Write forwards to the Store of ctx.
func Write(ctx context.Context, name, tempDir string, fill func(io.Writer) error) error {
	return Released(ctx).Write(ctx, name, tempDir, fill)
}

// WriteFile forwards to the Store of ctx.
func WriteFile(ctx context.Context, name, tempDir string, data []byte) error {
	return Released(ctx).WriteFile(ctx, name, tempDir, data)
}

// WriteSummed forwards to the Store of ctx.
func WriteSummed(ctx context.Context, name, tempDir string, fill func(io.Writer) error) (Sum, error) {
	return Released(ctx).WriteSummed(ctx, name, tempDir, fill)
}

// WriteScratch forwards to the Store of ctx.
func WriteScratch(ctx context.Context, name string, fill func(io.Writer) error) error {
	return Released(ctx).WriteScratch(ctx, name, fill)
}

// Replace forwards to the Store of ctx.
func Replace(ctx context.Context, name string, old, data []byte) error {
	return Released(ctx).Replace(ctx, name, old, data)
}

// Remove forwards to the Store of ctx.
func Remove(ctx context.Context, name string) error {
	return Released(ctx).Remove(ctx, name)
}

// RemoveAll forwards to the Store of ctx.
func RemoveAll(ctx context.Context, dir string) error {
	return Released(ctx).RemoveAll(ctx, dir)
}

// RemoveEmpty forwards to the Store of ctx.
func RemoveEmpty(ctx context.Context, dir string) {
	Released(ctx).RemoveEmpty(ctx, dir)
}

// Lock forwards to the Store of ctx.
func Lock(ctx context.Context, name string) (unlock func(), err error) {
	return Released(ctx).Lock(ctx, name)
}
