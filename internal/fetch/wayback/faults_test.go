package wayback

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"golang.org/x/time/rate"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	fake "github.com/robotsieve/robotsieve/internal/testutil/waybackfake"
)

func moved(to string) fake.Fault {
	return fake.Fault{Status: 302, Header: http.Header{"Location": {to}}}
}

func TestAFailureStoresNothingAndIsAskedAgain(t *testing.T) {
	elsewhere := fake.Start(t)
	faults := map[string]fake.Fault{
		"cut":          {Cut: true},
		"drip":         {Drip: true},
		"403":          {Status: 403},
		"404":          {Status: 404},
		"503":          {Status: 503},
		"error page":   {Status: 200, Body: "<html>Temporarily offline"},
		"empty":        {Status: 200},
		"off the base": moved(elsewhere.URL + "/web/20200102000000id_/" + robots),
		"loop":         moved("/web/20200102000000id_/" + robots),
	}
	for name, fault := range faults {
		for _, queries := range []bool{true, false} {
			t.Run(fmt.Sprint(name, " ", queries), func(t *testing.T) {
				tr := newTrial(t, file(robots, 1, "AAAA"), status(robots, 15, 404))
				patient := tr.limits
				if fault.Drip {
					tr.limits.timeout = 40 * time.Millisecond
				}
				tr.spoil(queries, fault)
				tr.fetch()
				tr.failed()

				tr.limits = patient
				tr.server = fake.Start(t, tr.server.Captures...)
				tr.base.Host = strings.TrimPrefix(tr.server.URL, "http://")
				tr.fetch()
				tr.holds("1 200 AAAA", "15 404")
			})
		}
	}
	Equal(t, "requests elsewhere", len(elsewhere.Requests()), 0)
}

func TestPassingFaultsAreRetried(t *testing.T) {
	for _, code := range []int{413, 421, 429, 500, 502, 503, 504} {
		tr := newTrial(t, file(robots, 1, "A"))
		tr.server.Fault = func(n int, _ fake.Request) fake.Fault {
			return fake.Fault{Status: code * (1 - n%2)}
		}
		Equal(t, fmt.Sprint("requests after ", code), tr.fetch(), [2]int{2, 2})
		tr.holds("1 200 A")
	}
}

func TestAnExclusionIsRememberedAsNoEvidence(t *testing.T) {
	for _, queries := range []bool{true, false} {
		tr := newTrial(t, file(robots, 1, "A"), status(robots, 15, 404))
		tr.spoil(queries, fake.Exclusion())
		tr.fetch()
		tr.holds()
		Equal(t, "a second time", tr.fetch(), [2]int{})
	}
}

func TestThrottlingPausesAllRequests(t *testing.T) {
	tr := newTrial(t)
	tr.settings.Backoff = 0
	tr.spoil(true, fake.Throttle("1"))
	c := newClient(tr.service, tr.job)

	err := c.try(t.Context(), request{url: tr.server.URL + "/cdx/search/cdx", limiter: c.queries})
	Equal(t, "error", errors.Is(err, errThrottled), true)
	err = c.try(t.Context(), request{url: tr.server.URL + "/web/", limiter: c.replays})
	Fails(t, err, "404")

	log := tr.server.Requests()
	Equal(t, "the replay waited", log[1].Time.Sub(log[0].Time) >= time.Second, true)
}

func TestLastingThrottlingStopsTheFetch(t *testing.T) {
	for wait, requests := range map[string]int{"1": maxAttempts, "86400": 1} {
		tr := newTrial(t)
		tr.spoil(true, fake.Throttle(wait))
		Fails(t, tr.Fetch(t.Context(), tr.job), "throttling")
		Equal(t, "requests", len(tr.server.Requests()), requests)
		Equal(t, "answers", tr.job.Answers, nil)
	}
}

func TestRetryAfter(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"":                              time.Minute,
		"-3":                            time.Minute,
		"0":                             time.Second,
		"7":                             7 * time.Second,
		"Wed, 01 Jan 2020 00:05:00 GMT": 5 * time.Minute,
	} {
		Equal(t, value, retryAfter(value, start), want)
	}
}

func TestRatesAreSharedAmongShards(t *testing.T) {
	tr := newTrial(t)
	tr.settings.Shards = 4
	tr.settings.Rate = 0
	c := newClient(tr.service, tr.job)
	Equal(t, "defaults", []rate.Limit{c.queries.Limit(), c.replays.Limit()}, []rate.Limit{0.1, 2})

	tr.settings.Rate = 100
	c = newClient(tr.service, tr.job)
	Equal(t, "a rate", c.queries.Limit(), 25)
	Equal(t, "one limit for both", c.queries == c.replays, true)
}

func TestOneFailureLeavesTheOthersButAnOutageStops(t *testing.T) {
	wrong := file(robots, 1, "A")
	wrong.Digest = fake.Digest("B")
	tr := newTrial(t, wrong, file(other, 1, "C"))
	tr.job.Wanted = append(tr.job.Wanted, rows("https://b.example", 10, 20))
	tr.fetch()
	Fails(t, errors.Join(tr.job.Failures...), robots, "digest")
	tr.job.Failures = nil
	tr.holds("1 200 C @" + other)

	for i := range 2 * maxFailedInRow {
		tr.job.Wanted = append(tr.job.Wanted, rows(fmt.Sprintf("https://%d.example", i), 1, 2))
	}
	tr.spoil(true, fake.Fault{Status: 404})
	Fails(t, tr.Fetch(t.Context(), tr.job), "in a row")
}

func TestAFailedPutStopsTheFetch(t *testing.T) {
	tr := newTrial(t)
	tr.job.BeforePut = func(*provider.Answer) error { return errors.New("disk full") }
	Fails(t, tr.Fetch(t.Context(), tr.job), "disk full")
}

func TestAReplayWithAnotherStatusFails(t *testing.T) {
	tr := newTrial(t, file(robots, 1, "A"))
	tr.spoil(false, fake.Fault{Status: 404, Header: http.Header{"Memento-Datetime": {on(1).Format(http.TimeFormat)}}})
	tr.fetch()
	tr.failed("listed with status 200")
}

func packed[W io.WriteCloser](newWriter func(io.Writer) W, text string) string {
	var out bytes.Buffer
	w := newWriter(&out)
	Must(io.WriteString(w, text))
	Must(0, w.Close())
	return out.String()
}

func TestBodies(t *testing.T) {
	const text = "User-agent: * Disallow: /"
	zipped := fake.Gzip(text)
	members := fake.Gzip(text[:14]) + fake.Gzip(text[14:])
	cut := members[:len(members)-12]
	cases := []struct{ name, sent, digestOf, header, want string }{
		{"gzip, digest of the payload", zipped, zipped, "Content-Encoding: gzip", text},
		{"gzip, digest of the text", zipped, text, "Content-Encoding: gzip", text},
		{"gzip twice", fake.Gzip(zipped), zipped, "Content-Encoding: gzip", text},
		{"gzip in two members", members, members, "Content-Encoding: gzip", text},
		{"gzip whose second member is cut", cut, cut, "Content-Encoding: gzip", "partial"},
		{"gzip with a line end after it", zipped + "\r\n", zipped + "\r\n", "Content-Encoding: gzip", text},
		{"gzip unannounced", zipped, zipped, "Server: x", text},
		{"gzip in name only", text, text, "Content-Encoding: gzip", text},
		{"br in name only", text, text, "Content-Encoding: br", text},
		{"br", packed(brotli.NewWriter, text), text, "Content-Encoding: br", text},
		{"deflate", packed(zlib.NewWriter, text), text, "Content-Encoding: deflate", text},
		{"decoded by the archive", text, zipped, "X-Archive-Orig-Content-Encoding: gzip", text},
		{"archived with its gzip cut", zipped[:20], zipped[:20], "Content-Encoding: gzip", "partial"},
		{"archived in part", "User", "User", "X-Archive-Orig-Content-Length: 25", "User partial"},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			name, value, _ := strings.Cut(c.header, ": ")
			capture := file(robots, 1, c.sent)
			capture.Digest = fake.Digest(c.digestOf)
			capture.Header = http.Header{name: {value}}
			tr := newTrial(t, capture)
			tr.fetch()
			tr.holds("1 200 " + c.want)
		})
	}
}

func TestOnlyTheStartOfAHugeBodyIsKept(t *testing.T) {
	huge := strings.Repeat("Disallow: /\n", maxBodyBytes/4)
	for _, body := range []string{huge, fake.Gzip(huge)} {
		tr := newTrial(t, file(robots, 1, body))
		tr.fetch()
		c := tr.job.Captures()[0]
		Equal(t, "the start", string(c.Body) == huge[:maxBodyBytes+1] && !c.Partial, true)
	}
}

func TestABadBaseIsRefused(t *testing.T) {
	for _, base := range []string{"archive.example", "ftp://archive.example", "http://u:p@archive.example", "%"} {
		_, err := New(provider.Settings{WaybackBase: base})
		Fails(t, err, "http or https")
	}
}
