package storage_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/internal/ordered"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

const digits = "0123456789"

// counted runs a server that tells answer the number of each request, from 1.
func counted(t *testing.T, answer func(n int32, w http.ResponseWriter, r *http.Request)) (string, *atomic.Int32) {
	t.Helper()
	requests := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer(requests.Add(1), w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func sendWithoutLength(w http.ResponseWriter, content string) {
	_ = http.NewResponseController(w).Flush()
	_, _ = io.WriteString(w, content)
}

func TestFileThatCannotBeReadByRangesIsFetchedOnce(t *testing.T) {
	for name, c := range map[string]struct {
		answer   func(n int32, w http.ResponseWriter, r *http.Request)
		version  string
		requests int32 // Stat drops its answer unless it needs the size
	}{
		"ignores Range": {func(_ int32, w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("ETag", `"1"`)
			_, _ = io.WriteString(w, digits)
		}, `"1"`, 2},
		"no validator": {func(_ int32, w http.ResponseWriter, r *http.Request) {
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(digits))
		}, "", 2},
		"no length": {func(_ int32, w http.ResponseWriter, _ *http.Request) { sendWithoutLength(w, digits) }, "", 1},
	} {
		t.Run(name, func(t *testing.T) {
			url, requests := counted(t, c.answer)
			cache := t.TempDir()
			ctx := t.Context()
			store := newStore(t, storage.Options{CacheDir: cache})
			info := Must(store.Stat(ctx, url))
			Equal(t, "size", info.Size, 10)
			Equal(t, "version", info.Version, c.version)

			got := make([]byte, 10)
			Check(t, ordered.EachIO(ctx, 10, func(ctx context.Context, i int) error {
				return store.ReadAt(ctx, info, got[i:i+1], int64(i))
			}))
			Equal(t, "ranges", string(got), digits)
			Equal(t, "stream", string(Must(io.ReadAll(store.Open(ctx, info)))), digits)
			Equal(t, "requests", requests.Load(), c.requests)
			if runtime.GOOS != "windows" {
				Equal(t, "files that a kill would leave", len(Must(os.ReadDir(cache))), 0)
			}
		})
	}
}

func TestDroppedCopyMustComeBackTheSame(t *testing.T) {
	storage.KeepOneLocalCopy(t)
	url, _ := counted(t, func(n int32, w http.ResponseWriter, _ *http.Request) {
		if n <= 3 {
			sendWithoutLength(w, digits)
		} else {
			sendWithoutLength(w, "abcdefghij")
		}
	})
	ctx := t.Context()
	store := impatient(t)
	first := Must(store.Stat(ctx, url))
	second := Must(store.Stat(ctx, url))
	part := make([]byte, 2)
	Check(t, store.ReadAt(ctx, first, part, 4))
	Equal(t, "range", string(part), "45")
	is(t, store.ReadAt(ctx, second, part, 4), storage.ErrChanged)
}

func TestCloseDropsTheCopies(t *testing.T) {
	url, requests := counted(t, func(_ int32, w http.ResponseWriter, _ *http.Request) { sendWithoutLength(w, digits) })
	parent := impatient(t)
	shard := parent.ForProcesses(2)
	info := Must(shard.Stat(t.Context(), url))
	part := make([]byte, 2)
	Check(t, shard.ReadAt(t.Context(), info, part, 4))
	Equal(t, "requests while it is open", requests.Load(), 1)

	parent.Close()
	Check(t, shard.ReadAt(t.Context(), info, part, 6))
	Equal(t, "range", string(part), "67")
	Equal(t, "requests", requests.Load(), 2)
}

func TestResumeWithoutASureVersionNeverSplices(t *testing.T) {
	for _, etag := range []string{"", `W/"1"`} {
		for _, later := range []string{digits, "abcdefghij"} {
			url, _ := counted(t, func(n int32, w http.ResponseWriter, r *http.Request) {
				w.Header().Set("ETag", etag)
				if n == 1 {
					cutAfter(w, "0123", 10)
					return
				}
				http.ServeContent(w, r, "", time.Time{}, strings.NewReader(later))
			})
			got, err := impatient(t).ReadFile(t.Context(), url)
			if later != digits {
				is(t, err, storage.ErrChanged)
				continue
			}
			Check(t, err)
			Equal(t, "content", string(got), digits)
		}
	}
}

func TestRecordedAddressIsNotFetched(t *testing.T) {
	url, requests := counted(t, func(int32, http.ResponseWriter, *http.Request) {})
	_, err := impatient(t).Stat(t.Context(), storage.Absolute(url+"/f?part=1"))
	is(t, err, fs.ErrNotExist)
	Equal(t, "requests", requests.Load(), 0)
}

// limited puts the server at url under Common Crawl's limit, at another rate.
func limited(t *testing.T, url string, perSecond float64) *storage.Store {
	t.Helper()
	limit := storage.CommonCrawl
	limit.Host = strings.TrimPrefix(url, "http://")
	limit.PerSecond = perSecond
	return newStore(t, storage.Options{Backoff: time.Nanosecond, Limits: []storage.Limit{limit}})
}

func TestThrottlingMayLast(t *testing.T) {
	url, requests := counted(t, func(n int32, w http.ResponseWriter, r *http.Request) {
		switch {
		case n < 50 || r.URL.Path == "/always":
			w.WriteHeader(http.StatusServiceUnavailable)
		case n == 50:
			w.WriteHeader(http.StatusBadGateway)
		}
	})
	ctx := t.Context()
	store := limited(t, url, 1e6)
	Must(store.ReadFile(ctx, url))

	for want, store := range map[int32]*storage.Store{1000: store, 10: impatient(t)} {
		requests.Store(0)
		_, err := store.ReadFile(ctx, url+"/always")
		Fails(t, err, "503")
		Equal(t, "tries", requests.Load(), want)
	}
}

func TestLastingBlockStopsEveryRequest(t *testing.T) {
	url, requests := counted(t, func(_ int32, w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
	})
	ctx := t.Context()
	store := limited(t, url, 1e6)
	for _, name := range []string{"/a", "/b"} {
		_, err := store.ReadFile(ctx, url+name)
		is(t, err, storage.ErrBlocked)
		Fails(t, err, "too many requests", "s3://commoncrawl")
	}
	Equal(t, "requests", requests.Load(), 78)

	_, err := impatient(t).ReadFile(t.Context(), url)
	Equal(t, "blocked by a host with no limit", errors.Is(err, storage.ErrBlocked), false)
}

func TestShardsShareTheConnections(t *testing.T) {
	url, requests := counted(t, func(_ int32, w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, digits)
	})
	ctx := t.Context()
	store := limited(t, url, 1e6).ForProcesses(5)
	var streams []io.ReadCloser
	for range 2 {
		stream := store.Open(ctx, storage.Info{Name: url, Size: -1})
		defer stream.Close()
		Must(stream.Read(make([]byte, 1)))
		streams = append(streams, stream)
	}

	brief, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
	defer cancel()
	_, err := store.ReadFile(brief, url)
	is(t, err, context.DeadlineExceeded)
	Equal(t, "requests", requests.Load(), 2)

	Check(t, streams[0].Close())
	Equal(t, "content", string(Must(store.ReadFile(ctx, url))), digits)
}

func TestShardsShareTheRate(t *testing.T) {
	url, requests := counted(t, func(int32, http.ResponseWriter, *http.Request) {})
	// Each process may make one request in 1,000 seconds.
	store := limited(t, url, 1000).ForProcesses(1e6)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	Fails(t, ordered.EachIO(ctx, 2, func(ctx context.Context, _ int) error {
		_, err := store.ReadFile(ctx, url)
		return err
	}), "deadline")
	Equal(t, "requests past the limit", requests.Load() > 1, false)
}
