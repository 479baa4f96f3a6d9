package storage_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

func TestExpand(t *testing.T) {
	dir := t.TempDir()
	for _, rel := range []string{"a/1.x", "a/b/2.x", "a/b/3.y", "a/.hidden/4.x", "c[1].x"} {
		Write(t, dir, rel, "")
	}
	Check(t, os.Symlink(filepath.Join(dir, "a"), filepath.Join(dir, "a", "loop")))
	for name, want := range map[string]string{
		"a":        "1.x b/2.x b/3.y",
		"a/*.x":    "1.x",
		"a/**/*.x": "1.x b/2.x",
		"*/b":      "a/b/2.x a/b/3.y",
		"c[1].x":   "c[1].x",
	} {
		var got []string
		for _, e := range Must(impatient(t).Expand(t.Context(), filepath.Join(dir, name))) {
			got = append(got, e.Rel)
		}
		Equal(t, name, strings.Join(got, " "), want)
	}
	_, err := impatient(t).Expand(t.Context(), filepath.Join(dir, "*.z"))
	Fails(t, err, "no such file")
}

// A spoiler may answer the nth request in place of the server.
type spoiler func(n int32, w http.ResponseWriter) (answered bool)

// serve returns a signed address of content.
func serve(t *testing.T, content string, spoil spoiler) string {
	t.Helper()
	url, _ := counted(t, func(n int32, w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"1"`)
		if !spoil(n, w) {
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
		}
	})
	return url + "/f?signature=secret"
}

func cutAfter(w http.ResponseWriter, start string, size int) bool {
	w.Header().Set("Content-Length", strconv.Itoa(size))
	_, _ = io.WriteString(w, start)
	return true
}

func TestReadGoesOnAfterFaults(t *testing.T) {
	url := serve(t, "0123456789", func(n int32, w http.ResponseWriter) bool {
		if n == 2 {
			w.WriteHeader(http.StatusBadGateway)
		}
		return n == 2 || n == 1 && cutAfter(w, "0123", 10)
	})
	Equal(t, "content", string(Must(impatient(t).ReadFile(t.Context(), url))), "0123456789")
}

func TestReadIsPinnedToOneVersion(t *testing.T) {
	url := serve(t, "abcdefghij", func(n int32, w http.ResponseWriter) bool {
		w.Header().Set("ETag", fmt.Sprintf(`"%d"`, n))
		return n == 1 && cutAfter(w, "0123", 10)
	})
	_, err := impatient(t).ReadFile(t.Context(), url)
	Equal(t, "changed", errors.Is(err, storage.ErrChanged), true)
	Equal(t, "the signature shows", strings.Contains(err.Error(), "secret"), false)
}

func TestBrokenConnectionIsNotTheEnd(t *testing.T) {
	url := serve(t, "", func(int32, http.ResponseWriter) bool { panic(http.ErrAbortHandler) })
	_, err := impatient(t).ReadFile(t.Context(), url)
	Equal(t, fmt.Sprint(err), err != nil && !errors.Is(err, io.EOF), true)
}

func TestWorkInProgressIsLocal(t *testing.T) {
	dir := t.TempDir()
	cache := t.TempDir()
	store := newStore(t, storage.Options{CacheDir: cache})
	Equal(t, "staging for a disk", Must(store.StagingDir(dir)), filepath.Join(dir, ".staging"))
	staging := Must(store.StagingDir("s3://bucket/index"))
	Equal(t, "staging for a bucket", filepath.Dir(staging), filepath.Join(cache, "staging"))
	Equal(t, "another spelling", Must(store.StagingDir("s3a://bucket/index/")), staging)
	Equal(t, "scratch for a bucket", filepath.Dir(storage.ScratchDir("s3://bucket/tmp")), filepath.Clean(os.TempDir()))

	Write(t, storage.ScratchDir(dir), "run", "")
	Write(t, dir, "file", "")
	Equal(t, "before the sweep", len(Must(store.List(t.Context(), dir))), 2)
	store.SweepScratch(dir)
	Equal(t, "after it", rels(Must(store.List(t.Context(), dir))), "file")
}

func TestAbortLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	Fails(t, impatient(t).Write(t.Context(), filepath.Join(dir, "f"), "", func(w io.Writer) error {
		_, _ = io.WriteString(w, "half")
		return errors.New("full disk")
	}), "full disk")
	Equal(t, "files", len(Must(os.ReadDir(dir))), 0)
}
