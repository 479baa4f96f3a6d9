package storage

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

const tempSuffix = ".partial"

type localBackend struct{}

func localInfo(name string, fi fs.FileInfo) Info {
	return Info{Name: name, Size: fi.Size(), Version: strconv.FormatInt(fi.ModTime().UnixNano(), 10)}
}

var errIrregular = errors.New("not a regular file: save it to a file first")

func (localBackend) stat(_ context.Context, name string) (Info, error) {
	fi, err := os.Stat(name)
	switch {
	case err != nil:
		return Info{}, err
	case fi.IsDir():
		return Info{}, fs.ErrNotExist
	case !fi.Mode().IsRegular():
		return Info{}, errIrregular
	}
	return localInfo(name, fi), nil
}

// list follows links, which the Hugging Face cache is made of.
func (localBackend) list(_ context.Context, dir string, enter func(string) bool) ([]Info, error) {
	var files []Info
	var walk func(rel string, above []fs.FileInfo) error
	walk = func(rel string, above []fs.FileInfo) error {
		name := filepath.Join(dir, rel)
		fi, err := os.Stat(name)
		if errors.Is(err, fs.ErrNotExist) {
			if _, gone := os.Lstat(name); gone != nil || !enter(rel) {
				return nil
			}
			return &Error{"follow the link", name, errors.New("its target is missing")}
		}
		if err != nil {
			return err
		}
		if fi.Mode().IsRegular() && rel != "" {
			files = append(files, localInfo(name, fi))
		}
		looped := slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, fi) })
		if !fi.IsDir() || looped || rel != "" && !enter(rel) {
			return nil
		}
		entries, err := os.ReadDir(name)
		for i := 0; err == nil && i < len(entries); i++ {
			err = walk(path.Join(rel, entries[i].Name()), append(above, fi))
		}
		return err
	}
	err := walk("", nil)
	return files, err
}

func (localBackend) open(_ context.Context, file Info, offset, _ int64) (io.ReadCloser, Info, error) {
	f, err := os.Open(file.Name)
	if err != nil {
		return nil, Info{}, err
	}
	fi, err := f.Stat()
	if err == nil && offset > 0 {
		_, err = f.Seek(offset, io.SeekStart)
	}
	if err != nil {
		return nil, Info{}, errors.Join(err, f.Close())
	}
	return f, localInfo(file.Name, fi), nil
}

func (localBackend) create(_ context.Context, name, tempDir string) (Writer, error) {
	tempDir, err := localPath(cmp.Or(tempDir, filepath.Dir(name)))
	if err != nil {
		return nil, err
	}
	if err := makeDir(tempDir); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(filepath.Join(tempDir, "."+rand.Text()+tempSuffix), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	// The lock tells Sweep that the writer is alive. Without it the file is merely not swept.
	hold(f)
	return &localWriter{file: f, name: name}, nil
}

// makeDir also syncs the parents of new folders, so that they outlast a power cut.
func makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
		return err
	}
	if err := makeDir(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDir(filepath.Dir(dir))
}

func syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	if err = f.Sync(); errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil // some network file systems cannot sync a folder
	}
	return errors.Join(err, f.Close())
}

type localWriter struct {
	file             *os.File
	name             string
	written, flushed int64
	done             bool
}

// flushEvery spreads the wait for the disk over the writing, rather than leaving it all to Commit.
const flushEvery = 8 << 20

func (w *localWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	if w.written += int64(n); w.written-w.flushed >= flushEvery {
		startWriteback(w.file, w.flushed, w.written-w.flushed)
		w.flushed = w.written
	}
	return n, err
}

func (w *localWriter) Commit() error {
	dir := filepath.Dir(w.name)
	err := errors.Join(w.file.Sync(), makeDir(dir))
	if runtime.GOOS == "windows" { // which cannot rename an open file
		err = errors.Join(err, w.file.Close())
	}
	if err == nil {
		err = os.Rename(w.file.Name(), w.name)
	}
	if w.done = err == nil; !w.done {
		return err
	}
	_ = w.file.Close() // its data is synced
	return syncDir(dir)
}

func (w *localWriter) Abort() {
	if !w.done {
		_, _ = w.file.Close(), os.Remove(w.file.Name())
	}
}

// IsTemporary reports whether name is an unfinished file or a lock of this package.
func IsTemporary(name string) bool {
	base := path.Base(filepath.ToSlash(name))
	return base[0] == '.' && (strings.HasSuffix(base, tempSuffix) || strings.HasSuffix(base, ".lock"))
}

// Sweep removes the unfinished files that killed processes left in a local folder.
func Sweep(dir string) {
	dir, err := localPath(dir)
	if err != nil {
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), tempSuffix) {
			continue
		}
		// A live writer holds no lock just after it creates the file.
		if fi, err := entry.Info(); err != nil || fi.Size() == 0 && time.Since(fi.ModTime()) < time.Minute {
			continue
		}
		if f, err := os.OpenFile(filepath.Join(dir, entry.Name()), os.O_WRONLY, 0); err == nil {
			if hold(f) {
				_ = os.Remove(f.Name())
			}
			_ = f.Close()
		}
	}
}

// Lock waits until no other process holds the lock that goes with a local name.
func Lock(ctx context.Context, name string) (unlock func(), err error) {
	name, err = localPath(name)
	if err != nil {
		return func() {}, err
	}

	dir := filepath.Dir(name)
	lock := flock.New(filepath.Join(dir, "."+filepath.Base(name)+".lock"), flock.SetPermissions(0o666))
	if err = makeDir(dir); err == nil {
		_, err = lock.TryLockContext(ctx, 20*time.Millisecond)
	}
	return func() { _ = lock.Unlock() }, wrap("lock", name, err)
}

func (localBackend) replace(ctx context.Context, name string, old, data []byte) error {
	unlock, err := Lock(ctx, name)
	if err != nil {
		return err
	}
	defer unlock()
	current, err := os.ReadFile(name)
	if write, err := mustWrite(current, err, old, data); !write {
		return err
	}
	return WriteFile(ctx, name, "", data)
}

func (localBackend) remove(_ context.Context, name string) error {
	if err := os.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
