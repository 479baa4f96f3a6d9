package storage

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// A firewall answers in memory, by the clock of a synctest bubble, and blocks from one time to another.
type firewall struct {
	start       time.Time
	from, until time.Duration

	mu    sync.Mutex
	asked []time.Duration
	said  []string
}

func (f *firewall) RoundTrip(request *http.Request) (*http.Response, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Since(f.start)
	f.asked = append(f.asked, now)
	response := &http.Response{StatusCode: http.StatusOK, Body: http.NoBody, Request: request}
	if f.from <= now && now < f.until {
		response.StatusCode = http.StatusForbidden
	}
	return response, nil
}

// readAll reads n files at once, under Common Crawl's limit.
func (f *firewall) readAll(t *testing.T, n int) error {
	t.Helper()
	limit := CommonCrawl
	limit.Host = "mirror.invalid"
	store := New(Options{Limits: []Limit{limit}, OnWait: func(message string) { f.said = append(f.said, message) }})
	store.web.transport.next = f
	f.start = time.Now()

	errs := make([]error, n)
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { _, errs[i] = store.ReadFile(t.Context(), "https://mirror.invalid/f") })
	}
	group.Wait()
	return errors.Join(errs...)
}

func TestBlockPausesEverythingThenSlowsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &firewall{from: 2 * time.Second, until: 15 * time.Minute}
		if err := f.readAll(t, 40); err != nil {
			t.Fatal(err)
		}

		var gaps []float64
		for i := range f.asked[1:] {
			gaps = append(gaps, (f.asked[i+1] - f.asked[i]).Round(10*time.Millisecond).Seconds())
		}
		want := []float64{0.2, 5, 10, 20, 40, 80, 160, 300, 0.29}
		if got := slices.Compact(gaps); !slices.Equal(got, want) {
			t.Errorf("seconds between requests: got %v, want %v", got, want)
		}
		if len(f.said) < 2 || !strings.Contains(f.said[0], "(HTTP 403)") {
			t.Errorf("the user was told %q", f.said)
		}
	})
}

func TestBlockIsGivenUpAfterHours(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &firewall{until: 24 * time.Hour}
		err := f.readAll(t, 40)
		waited := time.Since(f.start).Round(time.Hour)
		if !errors.Is(err, ErrBlocked) || waited != 6*time.Hour || len(f.asked) > 100 {
			t.Errorf("%d requests in %s: %v", len(f.asked), waited, err)
		}
	})
}

func TestSlowDownIsWaitedOutForHours(t *testing.T) {
	for method, code := range map[string]string{http.MethodGet: "SlowDown", http.MethodHead: "ServiceUnavailable"} {
		synctest.Test(t, func(t *testing.T) {
			said := 0
			store := New(Options{OnWait: func(string) { said++ }})
			answer := &http.Response{StatusCode: http.StatusServiceUnavailable, Request: &http.Request{Method: method}}
			slowDown := &smithyhttp.ResponseError{
				Response: &smithyhttp.Response{Response: answer},
				Err:      &smithy.GenericAPIError{Code: code},
			}

			end := time.Now().Add(4 * time.Hour)
			err := store.retries.Do(t.Context(), func() error {
				if time.Now().After(end) {
					return nil
				}
				return object{bucket: aws.String("b")}.classify(slowDown)
			})
			if err != nil || said < 100 || said > 240 {
				t.Errorf("%s: told the user %d times: %v", method, said, err)
			}
		})
	}
}

func TestWaitForTheHubIsShown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var said string
		store := New(Options{OnWait: func(message string) { said = message }})
		store.hub.noteLimit("api", 5*time.Minute)
		err := (&hubBackend{store: store, known: store.hub}).awaitLimit(t.Context(), "api")
		if err != nil || !strings.Contains(said, "rate limit") || !strings.Contains(said, "5m0s") {
			t.Errorf("said %q: %v", said, err)
		}
	})
}

func TestLastPartAllowedHasTheSizeOfTheFirst(t *testing.T) {
	u := &upload{evenParts: true, parts: make([]*types.CompletedPart, maxParts-1)}
	if u.partSize() != firstPartSize {
		t.Errorf("the part has %d bytes", u.partSize())
	}
	u.parts = append(u.parts, nil)
	if err := u.sendPart(); !errors.Is(err, errTooManyParts) {
		t.Errorf("one part more: %v", err)
	}
}

func TestPathStyleCanBeTurnedOff(t *testing.T) {
	for _, off := range []bool{false, true} {
		options := s3.Options{BaseEndpoint: aws.String("https://s3.invalid"), HTTPClient: http.DefaultClient}
		(&s3Backend{store: New(Options{NoPathStyle: off})}).configure(&options)
		if options.UsePathStyle == off {
			t.Errorf("NoPathStyle %v gives UsePathStyle %v", off, options.UsePathStyle)
		}
	}
}
