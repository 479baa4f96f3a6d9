package storage

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/zeebo/xxh3"
)

// Work in progress needs a local disk, wherever its result goes. This file finds room for it, and tidies up after it.

func (s *Store) checkCacheDir() error {
	dir := s.options.CacheDir
	if _, onDisk := LocalPath(dir); onDisk {
		return nil
	}
	return &Error{"use", dir, fmt.Errorf("the cache must be on a local disk: give --cache-dir a local folder")}
}

// CacheDir returns a folder below the local cache, and creates it.
func (s *Store) CacheDir(parts ...string) (string, error) {
	if err := s.checkCacheDir(); err != nil {
		return "", err
	}
	dir := s.options.CacheDir
	if dir == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("no folder for the cache: give --cache-dir: %w", err)
		}
		dir = filepath.Join(user, "robotsieve")
	}

	dir = Join(dir, parts...)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", fmt.Errorf("the cache folder cannot be made: give --cache-dir a folder that can be written: %w",
			err)
	}
	return dir, nil
}

// StagingDir returns the local folder for work that is bound for dir, and that a later attempt may take up.
// It is inside dir if that is on a disk, and else in the cache.
func (s *Store) StagingDir(dir string) (string, error) {
	if path, onDisk := LocalPath(dir); onDisk {
		return filepath.Join(path, ".staging"), nil
	}
	return s.CacheDir("staging", fmt.Sprintf("%016x", xxh3.HashString(Join(dir, ""))))
}

// ScratchDir names a new local folder: inside tempDir if that is on a disk, and else in the system's temporary folder.
func ScratchDir(tempDir string) string {
	if path, onDisk := LocalPath(tempDir); onDisk {
		return filepath.Join(path, rand.Text())
	}
	return filepath.Join(os.TempDir(), "robotsieve-"+rand.Text())
}

// IsTemporary reports whether name is an unfinished file or a lock of this package.
func IsTemporary(name string) bool {
	base := path.Base(filepath.ToSlash(name))
	return base[0] == '.' && (strings.HasSuffix(base, tempSuffix) || strings.HasSuffix(base, ".lock"))
}

// Sweep removes the unfinished files that killed processes left in a folder. Only a disk shows any.
func (*Store) Sweep(dir string) {
	dir, onDisk := LocalPath(dir)
	if !onDisk {
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), tempSuffix) {
			removeIfAbandoned(filepath.Join(dir, entry.Name()))
		}
	}
}

func removeIfAbandoned(name string) {
	fi, err := os.Lstat(name)
	if err != nil {
		return
	}
	// A live writer holds no lock just after it creates the file.
	if fi.Size() == 0 && time.Since(fi.ModTime()) < time.Minute {
		return
	}

	f, err := os.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return
	}
	if hold(f) {
		_ = os.Remove(name)
	}
	_ = f.Close()
}

// SweepScratch removes the folders that ScratchDir put in tempDir.
// They have no lock, so no other process may be using them.
func (*Store) SweepScratch(tempDir string) {
	dir, onDisk := LocalPath(tempDir)
	if !onDisk {
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}

// RemoveEmpty deletes a folder if it holds nothing. A link to a folder stays.
func (*Store) RemoveEmpty(_ context.Context, dir string) {
	dir, onDisk := LocalPath(dir)
	if !onDisk {
		return
	}
	info, err := os.Lstat(dir)
	if err == nil && info.IsDir() {
		_ = os.Remove(dir) // which fails if it holds anything
	}
}

// Lock waits until no other process holds the lock that goes with a local name.
func (*Store) Lock(ctx context.Context, name string) (unlock func(), err error) {
	name, err = needLocal(name)
	if err != nil {
		return func() {}, err
	}
	dir := filepath.Dir(name)
	if err := makeDir(dir); err != nil {
		return func() {}, wrap("lock", name, err)
	}

	lock := flock.New(filepath.Join(dir, "."+filepath.Base(name)+".lock"), flock.SetPermissions(0o666))
	_, err = lock.TryLockContext(ctx, 20*time.Millisecond)
	return func() { _ = lock.Unlock() }, wrap("lock", name, err)
}
