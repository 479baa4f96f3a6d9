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
	"syscall"
)

const tempSuffix = ".partial"

// fsync is a variable so that tests can see what would outlast a power cut.
var fsync = (*os.File).Sync

var localScheme = &scheme{
	prefixes: []string{""},
	syntax:   pathSyntax,
	traits:   Traits{Listable: true, Writable: true},
	connect:  func(s *Store) backend { return localBackend{s} },
}

type localBackend struct{ store *Store }

func localInfo(name string, fi fs.FileInfo) Info {
	return Info{
		Name:    name,
		Size:    fi.Size(),
		Version: strconv.FormatInt(fi.ModTime().UnixNano(), 10),
		inode:   inodeOf(fi),
	}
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
func (localBackend) list(_ context.Context, dir string, enter func(string) bool) ([]Entry, error) {
	w := walker{dir: dir, enter: enter}
	err := w.walk("", nil)
	return w.files, err
}

type walker struct {
	dir   string
	enter func(rel string) bool
	files []Entry
}

// walk adds the files at or below rel. The folders above it tell a link that leads in a circle.
func (w *walker) walk(rel string, above []fs.FileInfo) error {
	name := filepath.Join(w.dir, rel)
	fi, err := os.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return w.checkMissing(name, rel)
	}
	if err != nil {
		return err
	}
	if fi.Mode().IsRegular() && rel != "" {
		w.files = append(w.files, Entry{Info: localInfo(name, fi), Rel: rel})
	}

	looped := slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, fi) })
	if !fi.IsDir() || looped || rel != "" && !w.enter(rel) {
		return nil
	}
	entries, err := os.ReadDir(name)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := w.walk(path.Join(rel, entry.Name()), append(above, fi)); err != nil {
			return err
		}
	}
	return nil
}

// checkMissing lets a file be gone, but not the target of a link that is wanted.
func (w *walker) checkMissing(name, rel string) error {
	fi, err := os.Lstat(name) // another process may have made the file meanwhile
	isLink := err == nil && fi.Mode()&fs.ModeSymlink != 0
	if isLink && w.enter(rel) {
		return &Error{"follow the link", name, errors.New("its target is missing")}
	}
	return nil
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
	tempDir, err := needLocal(cmp.Or(tempDir, filepath.Dir(name)))
	if err != nil {
		return nil, err
	}
	if err := makeDir(tempDir); err != nil {
		return nil, err
	}
	temp := filepath.Join(tempDir, "."+rand.Text()+tempSuffix)
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	// The lock tells Sweep that the writer is alive. Without it the file is merely not swept.
	hold(f)
	return &localWriter{file: f, name: name}, nil
}

// makeDir also syncs the parents of new folders, so that they outlast a power cut.
func makeDir(dir string) error {
	_, err := os.Stat(dir)
	if !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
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
	err = fsync(f)
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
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
	w.written += int64(n)
	if w.written-w.flushed >= flushEvery {
		startWriteback(w.file, w.flushed, w.written-w.flushed)
		w.flushed = w.written
	}
	return n, err
}

func (w *localWriter) Commit() error {
	dir := filepath.Dir(w.name)
	err := makeDir(dir)
	if err == nil {
		err = fsync(w.file)
	}
	if runtime.GOOS == "windows" { // which cannot rename an open file
		err = errors.Join(err, w.file.Close())
	}
	if err == nil {
		err = os.Rename(w.file.Name(), w.name)
	}
	if err != nil {
		return err
	}

	w.done = true
	_ = w.file.Close() // its data is synced
	return syncDir(dir)
}

func (w *localWriter) Abort() {
	if !w.done {
		discard(w.file)
	}
}

func (b localBackend) replace(ctx context.Context, name string, old, data []byte) error {
	unlock, err := b.store.Lock(ctx, name)
	if err != nil {
		return err
	}
	defer unlock()
	current, err := os.ReadFile(name)
	write, err := mustWrite(current, err, old, data)
	if !write {
		return err
	}
	return b.store.WriteFile(ctx, name, "", data)
}

func (localBackend) remove(_ context.Context, name string) error {
	if err := os.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
