package storage_test

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

type meter struct{ requests, bytes atomic.Int64 }

func (m *meter) spent(requests, bytes int64) {
	m.requests.Add(requests)
	m.bytes.Add(bytes)
}

func serveDigits(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("ETag", `"1"`)
	http.ServeContent(w, r, "", time.Time{}, strings.NewReader(digits))
}

func TestARangeCostsOneRequestWhichIsCounted(t *testing.T) {
	for _, start := range []func(*testing.T) fixture{webFixture, s3Fixture} {
		f := start(t)
		f.put("f", digits)
		var m meter
		store := impatient(t).As(storage.Client{Spent: m.spent})

		Equal(t, "range", string(Must(io.ReadAll(store.OpenRange(t.Context(), f.dir+"/f", 2, 3)))), "234")
		Equal(t, "requests and bytes", []int64{m.requests.Load(), m.bytes.Load()}, []int64{1, 3})

		_, err := io.ReadAll(store.OpenRange(t.Context(), f.dir+"/f", 8, 3))
		Fails(t, err, "ended early")
		Equal(t, "requests after a range past the end", m.requests.Load(), int64(2))
	}
}

func TestARangeComesFromAServerThatIgnoresIt(t *testing.T) {
	url, requests := counted(t, func(_ int32, w http.ResponseWriter, _ *http.Request) { sendWithoutLength(w, digits) })
	Equal(t, "range", string(Must(io.ReadAll(impatient(t).OpenRange(t.Context(), url, 2, 3)))), "234")
	Equal(t, "requests", requests.Load(), int32(1))
}

func TestAClientHasItsOwnNameAndLimits(t *testing.T) {
	url, _ := counted(t, func(_ int32, w http.ResponseWriter, r *http.Request) {
		Equal(t, "User-Agent", r.UserAgent(), "tester")
		w.WriteHeader(http.StatusForbidden)
	})
	store := impatient(t).As(storage.Client{UserAgent: "tester", Limits: []storage.Limit{{Host: "127.0.0.1"}}})
	_, err := store.ForProcesses(2).ReadFile(t.Context(), url)
	is(t, err, storage.ErrBlocked)
}

func TestATailComesWithTheSize(t *testing.T) {
	for _, refuses := range []bool{false, true} {
		url, requests := counted(t, func(_ int32, w http.ResponseWriter, r *http.Request) {
			if refuses && strings.HasPrefix(r.Header.Get("Range"), "bytes=-") {
				w.WriteHeader(http.StatusBadRequest)
				return
			}
			serveDigits(w, r)
		})
		store := impatient(t)
		info := Must(store.StatWithTail(t.Context(), url, 4))
		part := make([]byte, 3)
		Check(t, store.ReadAt(t.Context(), info, part, 7))
		Equal(t, "in the tail", string(part), "789")
		Equal(t, "one request did it", requests.Load() == 1, !refuses)

		Check(t, store.ReadAt(t.Context(), info, part, 5))
		Equal(t, "before the tail", string(part), "567")
	}
}

func TestAMirrorOfCommonCrawlIsWaitedFor(t *testing.T) {
	url, _ := counted(t, func(n int32, w http.ResponseWriter, r *http.Request) {
		if n == 1 {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		serveDigits(w, r)
	})
	store := impatient(t).ForCrawlBase(url + "/mirror")
	Equal(t, "content", string(Must(store.ReadFile(t.Context(), url))), digits)
}
