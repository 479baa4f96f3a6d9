package storage_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/s3fake"
	"github.com/robotsieve/robotsieve/storage"
)

const key = "s3://bucket/key"

func newStore(t *testing.T, options storage.Options) *storage.Store {
	t.Helper()
	store := storage.New(options)
	t.Cleanup(store.Close)
	return store
}

func impatient(t *testing.T) *storage.Store {
	t.Helper()
	return newStore(t, storage.Options{Backoff: time.Nanosecond})
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func rels(entries []storage.Entry) string {
	var names []string
	for _, e := range entries {
		names = append(names, e.Rel)
	}
	return strings.Join(names, ",")
}

// twoParts is too large for one request.
func twoParts() []byte {
	data := make([]byte, 8<<20+1000)
	Must(rand.NewChaCha8([32]byte{}).Read(data))
	return data
}

func roundTrip(t *testing.T, store *storage.Store, data []byte) {
	t.Helper()
	ctx := t.Context()
	Check(t, store.WriteFile(ctx, key, "", data))
	Equal(t, "read back", bytes.Equal(Must(store.ReadFile(ctx, key)), data), true)
}

func TestS3AndItsRelatives(t *testing.T) {
	for name, quirks := range map[string]s3fake.Quirks{
		"Amazon":         {},
		"Ceph":           {RefuseQuotedIfMatch: true},
		"Google":         {RewriteAcceptEncoding: true},
		"another region": {Region: "eu-north-1"},
	} {
		t.Run(name, func(t *testing.T) {
			s3fake.Start(t, quirks)
			ctx := t.Context()
			store := impatient(t)
			Check(t, store.Replace(ctx, key, nil, []byte("first")))
			Check(t, store.Replace(ctx, key, []byte("first"), []byte("second")))
			is(t, store.Replace(ctx, key, []byte("first"), []byte("third")), storage.ErrConflict)
			is(t, store.Replace(ctx, key, nil, []byte("third")), storage.ErrConflict)

			info := Must(store.Stat(ctx, key))
			part := make([]byte, 3)
			Check(t, store.ReadAt(ctx, info, part, 2))
			Equal(t, "range", string(part), "con")
			Equal(t, "listed", Must(store.List(ctx, "s3://bucket"))[0].Info, info)

			roundTrip(t, store, []byte("SECOND"))
			is(t, store.ReadAt(ctx, info, part, 2), storage.ErrChanged)

			Check(t, store.Remove(ctx, key))
			_, err := store.Stat(ctx, key)
			is(t, err, fs.ErrNotExist)
		})
	}
}

// Callers try again after ErrConflict, so it would be an endless loop here.
func TestRefusedConditionsAreNoConflict(t *testing.T) {
	for _, status := range []int{http.StatusPreconditionFailed, http.StatusNotImplemented} {
		server := s3fake.Start(t, s3fake.Quirks{RefuseConditions: status})
		ctx := t.Context()
		store := impatient(t)
		creating := store.Replace(ctx, key, nil, []byte("new"))
		server.Put("key", []byte("old"))
		for _, err := range []error{creating, store.Replace(ctx, key, []byte("old"), []byte("new"))} {
			Fails(t, err, key, "refuses conditional writes")
			Equal(t, "a conflict", errors.Is(err, storage.ErrConflict), false)
		}
	}
}

func TestReplaceYieldsToAWriterInBetween(t *testing.T) {
	for _, contenderAt := range []int32{1, 2} {
		var server *s3fake.Server
		var puts atomic.Int32
		contender := func(_ http.ResponseWriter, r *http.Request) bool {
			if r.Method == http.MethodPut && r.URL.Path == "/bucket/key" && puts.Add(1) == contenderAt {
				server.Put("key", []byte("rival"))
			}
			return false
		}
		server = s3fake.Start(t, s3fake.Quirks{RefuseQuotedIfMatch: true, Intercept: contender})
		server.Put("key", []byte("old"))
		ctx := t.Context()
		store := impatient(t)
		is(t, store.Replace(ctx, key, []byte("old"), []byte("new")), storage.ErrConflict)
		Equal(t, "content", string(Must(store.ReadFile(ctx, key))), "rival")
	}
}

func TestListingOfSeveralPages(t *testing.T) {
	server := s3fake.Start(t, s3fake.Quirks{PageSize: 2})
	for _, name := range []string{"d/", "d/.dot", "d/.x/y", "d/a b+.x", "d/b.y", "d/c/d.x", "dd/e"} {
		server.Put(name, nil)
	}
	ctx := t.Context()
	store := impatient(t)
	Equal(t, "all", rels(Must(store.List(ctx, "s3a://bucket/d"))), ".dot,.x/y,a b+.x,b.y,c/d.x")
	Equal(t, "folder", rels(Must(store.Expand(ctx, "S3N://bucket/d/"))), "a b+.x,b.y,c/d.x")
	Equal(t, "glob", rels(Must(store.Expand(ctx, "s3://bucket/d/**/*.x"))), "a b+.x,c/d.x")
	Check(t, store.RemoveAll(ctx, "s3://bucket/d"))
	Equal(t, "left", server.Keys(), []string{"d/", "dd/e"})

	_, err := store.List(ctx, "s3://other/d")
	Fails(t, err, "NoSuchBucket")
}

func TestListingCutShortIsAnError(t *testing.T) {
	server := s3fake.Start(t, s3fake.Quirks{PageSize: 1, OmitListToken: true})
	server.Put("a", nil)
	server.Put("b", nil)
	_, err := impatient(t).List(t.Context(), "s3://bucket")
	Fails(t, err, "cut the listing short")
}

func TestChecksumSettingIsHonoured(t *testing.T) {
	server := s3fake.Start(t, s3fake.Quirks{NeedChecksums: true, RewriteAcceptEncoding: true})
	err := impatient(t).WriteFile(t.Context(), key, "", []byte("a"))
	Fails(t, err, "AWS_REQUEST_CHECKSUM_CALCULATION=when_supported")

	t.Setenv("AWS_REQUEST_CHECKSUM_CALCULATION", "when_supported")
	ctx := t.Context()
	store := impatient(t)
	Check(t, store.Replace(ctx, key, nil, []byte("a")))
	roundTrip(t, store, twoParts())
	started, _ := server.Uploads()
	Equal(t, "uploads in parts", started, 1)

	t.Setenv("AWS_REQUEST_CHECKSUM_CALCULATION", "")
	config := Write(t, t.TempDir(), "config", "[default]\nrequest_checksum_calculation=when_supported\n")
	t.Setenv("AWS_CONFIG_FILE", config)
	roundTrip(t, impatient(t), []byte("b"))
}

func TestUploadWhoseLastAnswerIsLost(t *testing.T) {
	var lost atomic.Bool
	s3fake.Start(t, s3fake.Quirks{LoseAnswer: func(r *http.Request) bool {
		return r.Method == http.MethodPost && r.URL.Query().Has("uploadId") && !lost.Swap(true)
	}})
	roundTrip(t, impatient(t), twoParts())
	Equal(t, "an answer was lost", lost.Load(), true)
}

func TestFailedUploadIsAborted(t *testing.T) {
	server := s3fake.Start(t, s3fake.Quirks{})
	Fails(t, impatient(t).Write(t.Context(), key, "", func(w io.Writer) error {
		Must(w.Write(twoParts()))
		return errors.New("gave up")
	}), "gave up")
	Equal(t, "uploads started and open", fmt.Sprint(server.Uploads()), "1 0")
	Equal(t, "objects", len(server.Keys()), 0)
}

func TestPassingS3FaultsAreRetried(t *testing.T) {
	faults := map[string]int{"ExpiredToken": 400, "InvalidToken": 400, "OperationAborted": 409, "SlowDown": 503}
	for code, status := range faults {
		var requests atomic.Int32
		s3fake.Start(t, s3fake.Quirks{Intercept: func(w http.ResponseWriter, _ *http.Request) bool {
			if requests.Add(1)%2 == 0 {
				return false
			}
			s3fake.Fail(w, status, code, "")
			return true
		}})
		ctx := t.Context()
		store := impatient(t)
		roundTrip(t, store, []byte(code))
		Equal(t, "listed", rels(Must(store.List(ctx, "s3://bucket"))), "key")
		Check(t, store.Remove(ctx, key))
	}
}

func TestExpiredCredentialsAreReadAgain(t *testing.T) {
	const profile = "[default]\naws_access_key_id=test\naws_secret_access_key=testsecret\naws_session_token="
	file := Write(t, t.TempDir(), "credentials", profile+"old")
	server := s3fake.Start(t, s3fake.Quirks{Intercept: func(w http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("X-Amz-Security-Token") == "new" {
			return false
		}
		if err := os.WriteFile(file, []byte(profile+"new"), 0o600); err != nil {
			t.Error(err)
		}
		s3fake.Fail(w, http.StatusBadRequest, "ExpiredToken", "")
		return true
	}})
	server.Put("key", []byte("abc"))
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file)
	Equal(t, "size", Must(impatient(t).Stat(t.Context(), key)).Size, 3)
}

func TestS3ConnectionThatBreaksIsNotTheEnd(t *testing.T) {
	s3fake.Start(t, s3fake.Quirks{LoseAnswer: func(*http.Request) bool { return true }})
	ctx := t.Context()
	store := impatient(t)
	_, reading := store.ReadFile(ctx, key)
	_, listing := store.List(ctx, key)
	for _, err := range []error{reading, listing, store.WriteFile(ctx, key, "", nil)} {
		Fails(t, err, key)
		Equal(t, "wraps io.EOF", errors.Is(err, io.EOF), false)
	}
}

func TestRetryAfter(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"7":                             7 * time.Second,
		"99999":                         5 * time.Minute,
		"-1":                            0,
		"Mon, 02 Jan 2006 15:04:45 GMT": 40 * time.Second,
		"Mon, 02 Jan 2006 15:00:00 GMT": 0,
	} {
		header := http.Header{"Retry-After": {value}, "Date": {"Mon, 02 Jan 2006 15:04:05 GMT"}}
		Equal(t, value, storage.RetryAfter(header), want)
	}

	var requests atomic.Int32
	s3fake.Start(t, s3fake.Quirks{Intercept: func(w http.ResponseWriter, _ *http.Request) bool {
		requests.Add(1)
		w.Header().Set("Retry-After", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat))
		s3fake.Fail(w, http.StatusServiceUnavailable, "SlowDown", "")
		return true
	}})
	for _, name := range []string{key, os.Getenv("AWS_ENDPOINT_URL") + "/file"} {
		requests.Store(0)
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		_, err := impatient(t).ReadFile(ctx, name)
		cancel()
		is(t, err, context.DeadlineExceeded)
		Equal(t, "asked again too soon", requests.Load() > 1, false)
	}
}
