package storage_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/internal/storage"
	. "github.com/robotsieve/robotsieve/internal/testkit"
)

func TestExpand(t *testing.T) {
	dir := t.TempDir()
	for _, rel := range []string{"a/1.x", "a/b/2.x", "a/b/3.y", "a/.hidden/4.x", "c[1].x"} {
		Write(t, dir, rel, "")
	}
	Check(t, os.Symlink(filepath.Join(dir, "a"), filepath.Join(dir, "a", "loop")))
	for name, want := range map[string]string{"a": "1.x b/2.x b/3.y", "a/*.x": "1.x", "a/**/*.x": "1.x b/2.x", "*/b": "a/b/2.x a/b/3.y", "c[1].x": "c[1].x"} {
		var got []string
		for _, e := range Must(storage.Expand(t.Context(), filepath.Join(dir, name))) {
			got = append(got, e.Rel)
		}
		Equal(t, name, strings.Join(got, " "), want)
	}
	_, err := storage.Expand(t.Context(), filepath.Join(dir, "*.z"))
	Fails(t, err, "no such file")
}

func TestReplaceLosesNoUpdate(t *testing.T) {
	name := filepath.Join(t.TempDir(), "count")
	Check(t, storage.Each(t.Context(), 8, func(ctx context.Context, i int) error {
		for {
			old, _ := os.ReadFile(name)
			if err := storage.Replace(ctx, name, old, append(bytes.Clone(old), byte(i))); !errors.Is(err, storage.ErrConflict) {
				return err
			}
		}
	}))
	Equal(t, "updates", len(Read(name)), 8)
}

// serve answers with content, through a function that may spoil the nth answer.
func serve(t *testing.T, content string, spoil func(n int32, w http.ResponseWriter) (done bool)) (context.Context, string) {
	t.Helper()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("ETag", `"1"`); !spoil(requests.Add(1), w) {
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
		}
	}))
	t.Cleanup(server.Close)
	return storage.With(t.Context(), storage.Options{Backoff: time.Microsecond}), server.URL + "/f?signature=secret"
}

func cutAfter(w http.ResponseWriter, start string, size int) bool {
	w.Header().Set("Content-Length", strconv.Itoa(size))
	_, _ = io.WriteString(w, start)
	return true
}

func TestReadGoesOnAfterFaults(t *testing.T) {
	ctx, url := serve(t, "0123456789", func(n int32, w http.ResponseWriter) bool {
		if n == 2 {
			w.WriteHeader(http.StatusBadGateway)
		}
		return n == 2 || n == 1 && cutAfter(w, "0123", 10)
	})
	Equal(t, "content", string(Must(storage.ReadFile(ctx, url))), "0123456789")
}

func TestReadIsPinnedToOneVersion(t *testing.T) {
	ctx, url := serve(t, "abcdefghij", func(n int32, w http.ResponseWriter) bool {
		w.Header().Set("ETag", fmt.Sprintf(`"%d"`, n))
		return n == 1 && cutAfter(w, "0123", 10)
	})
	_, err := storage.ReadFile(ctx, url)
	Equal(t, "changed", errors.Is(err, storage.ErrChanged), true)
	Equal(t, "the signature shows", strings.Contains(err.Error(), "secret"), false)
}

func TestBrokenConnectionIsNotTheEnd(t *testing.T) {
	ctx, url := serve(t, "", func(int32, http.ResponseWriter) bool { panic(http.ErrAbortHandler) })
	_, err := storage.ReadFile(ctx, url)
	Equal(t, fmt.Sprint(err), err != nil && !errors.Is(err, io.EOF), true)
}

func TestAbortLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	Fails(t, storage.Write(t.Context(), filepath.Join(dir, "f"), "", func(w io.Writer) error {
		_, _ = io.WriteString(w, "half")
		return errors.New("full disk")
	}), "full disk")
	Equal(t, "files", len(Must(os.ReadDir(dir))), 0)
}
