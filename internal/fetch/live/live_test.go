package live

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/fetch/provider"
)

func TestAnswers(t *testing.T) {
	const ok = "HTTP/1.1 200 OK\r\n"
	const chunked = "Transfer-Encoding: chunked\r\n"
	const zipped = ok + "Content-Encoding: gzip\r\n"
	const ranged = "HTTP/1.1 206 Part\r\nContent-Range: bytes 0-25/"
	gzip := func(text string) string { return string(compress.Gzip.Append(nil, []byte(text))) }
	endless := func(w http.ResponseWriter, _ *http.Request) {
		for {
			if _, err := io.WriteString(w, strings.Repeat(rules, 1000)); err != nil {
				return
			}
		}
	}
	deeper := func(w http.ResponseWriter, r *http.Request) { redirect(r.URL.Path+"x")(w, r) }

	cases := []struct {
		name     string
		site     http.HandlerFunc
		stored   string
		requests int64
		fails    bool
	}{
		{"file", serveRules, "200 rules", 1, false},
		{"no file", http.NotFound, "404", 1, false},
		{"early hints", raw("HTTP/1.1 103 Hints\r\n\r\n" + ok + "\r\n" + rules), "200 rules", 1, false},
		{"gzip", raw(zipped + "\r\n" + gzip(rules) + "\n"), "200 rules", 1, false},
		{"broken gzip", raw(zipped + "\r\n" + gzip(rules)[:20]), "200 partial", 1, false},
		{"bomb", raw(zipped + "\r\n" + gzip(strings.Repeat("\n", 32<<20))), "200 1048577", 1, false},
		{"endless", endless, "200 1048577", 1, false},
		{"whole range", raw(ranged + "26\r\n\r\n" + rules), "200 rules", 1, false},
		{"part", raw(ranged + "99\r\n\r\n" + rules), "206 partial", 1, false},
		{"unasked 304", raw("HTTP/1.1 304 Same\r\n\r\n"), "0", 1, false},
		{"loop", redirect("/robots.txt"), "301", 1, false},
		{"other scheme", redirect("file:///robots.txt"), "301", 1, false},
		{"long chain", deeper, "301, 301, 301, 301, 301, 301", 6, false},
		{"throttled", raw("HTTP/1.1 429 Slow\r\n\r\n"), "429", 3, true},
		{"long wait", raw("HTTP/1.1 503 Busy\r\nRetry-After: 3600\r\n\r\n"), "503", 1, true},
		{"cut", raw(ok + "Content-Length: 99\r\n\r\n" + rules), "200 partial", 3, true},
		{"cut and mislabelled", raw(zipped + "Content-Length: 99\r\n\r\n" + rules), "200 partial", 3, true},
		{"cut chunks", raw(ok + "Transfer-Encoding: chunked\r\n\r\n1\r\n#\r\n"), "200 partial", 3, true},
		{"cut header", raw("HTTP/1.1 404 Gone\r\nServer: x"), "", 3, true},
		{"huge header", raw(ok + strings.Repeat("A: b\r\n", 1<<17) + "\r\n"), "", 1, true},
		{"silence", raw(""), "", 3, true},
		{"dead target", redirect("http://b.example:81/"), "301, 0", 8, false},
		{"line without a colon", raw(ok + "oops\r\nA b: c\r\nD: \x01\r\n\r\n" + rules), "200 rules", 1, false},
		{"chunked twice", raw(ok + chunked + chunked + "\r\n1a\r\n" + rules + "\r\n0\r\n\r\n"), "200 rules", 1, false},
		{"identity", raw(ok + "Transfer-Encoding: identity\r\n\r\n" + rules), "200 rules", 1, false},
		{"two lengths", raw(ok + "Content-Length: 3\nContent-Length : 26\n\n" + rules), "200 rules", 1, false},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, c.site)
			j := newJob("http://a.example")
			expect(t, "requests", w.fetch(j), c.requests)
			expect(t, "stored", stored(j), c.stored)
			expect(t, "failed", len(j.Failures) > 0, c.fails)
			expect(t, "done", j.Done, 1)
			expect(t, "asked again", w.fetch(j) > 0, c.fails)
		})
	}
}

func TestSlowDrip(t *testing.T) {
	w := newWorld(t, func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			_, _ = io.WriteString(w, "#")
			_ = http.NewResponseController(w).Flush()
			time.Sleep(time.Millisecond)
		}
	})
	w.outside.requestTime = 100 * time.Millisecond
	j := newJob("http://a.example")
	w.fetch(j)

	expect(t, "too slow", errors.Is(errors.Join(j.Failures...), errTooSlow), true)
	for _, c := range j.Captures() {
		expect(t, "partial", c.Partial, true)
	}
}

func TestRetryStoresOnlyTheLastAnswer(t *testing.T) {
	var count atomic.Int64
	w := newWorld(t, func(w http.ResponseWriter, r *http.Request) {
		if count.Add(1) < maxAttempts {
			w.WriteHeader(http.StatusBadGateway)
		}
		serveRules(w, r)
	})
	j := newJob("http://a.example")
	w.fetch(j)
	expect(t, "stored", stored(j), "200 rules")
	expect(t, "failures", len(j.Failures), 0)
}

func TestRedirectCarriesNoCredentials(t *testing.T) {
	w := newWorld(t, redirect("https://me:secret@example.com/é x?100%-\r\nSet-Cookie: a=b"))
	w.serveTLS(func(w http.ResponseWriter, r *http.Request) {
		expect(t, "credentials", r.Header.Get("Cookie")+r.Header.Get("Authorization"), "")
		expect(t, "agent", r.UserAgent(), "robotsieve-test")
		expect(t, "resource", r.RequestURI, "/%C3%A9%20x?100%-")
		serveRules(w, r)
	})
	j := newJob("http://a.example")
	w.fetch(j)
	expect(t, "stored", stored(j), "301, 200 rules")
}

func TestWrongCertificate(t *testing.T) {
	w := newWorld(t, serveRules)
	w.serveTLS(serveRules)
	j := newJob("https://a.example")
	expect(t, "requests", w.fetch(j), 1)
	expect(t, "stored", stored(j), "")
	expect(t, "failures", len(j.Failures), 1)
}

func TestSettledForADay(t *testing.T) {
	w := newWorld(t, serveRules)
	j := newJob("http://a.example")
	w.fetch(j)
	expect(t, "time", j.Captures()[0].Time, w.now.Unix())

	w.now = w.now.Add(24 * time.Hour)
	expect(t, "after 24 hours", w.fetch(j), 0)
	w.now = w.now.Add(time.Hour)
	expect(t, "after 25 hours", w.fetch(j), 1)
}

func TestWhoIsAsked(t *testing.T) {
	w := newWorld(t, serveRules)
	j := newJob("http://contested.example", "http://old.example", "http://good.example")
	j.Wanted[0].Spans[0].Grade = provider.Contested
	j.Wanted[1].Spans[0].Grade = provider.Good
	j.Wanted[2].Spans[0].Grade = provider.Good
	j.Wanted[1].Newest = w.now.AddDate(0, 0, -7).Unix() - 1
	j.Wanted[2].Newest = w.now.AddDate(0, 0, -7).Unix()

	cost, err := w.service().Estimate(t.Context(), j)
	expect(t, "error", err, nil)
	expect(t, "origins", cost.Origins, 2)
	w.expectDialled()

	expect(t, "requests", w.fetch(j), 2)
}

func TestGoodRobotsHidesNoFailedFile(t *testing.T) {
	w := newWorld(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/ai.txt" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	j := newJob("http://a.example")
	j.Wanted[0].SiteFiles = []provider.File{{Path: "/ai.txt", Newest: provider.Never}}
	w.fetch(j)

	j.Wanted[0].Newest = w.now.Unix()
	j.Wanted[0].Spans[0].Grade = provider.Good
	w.fetch(j)
	expect(t, "stored", stored(j), "200, 500, 500")
}

func manyOrigins(n int) *job {
	var origins []string
	for i := range n {
		origins = append(origins, fmt.Sprintf("http://%d.example", i))
	}
	return newJob(origins...)
}

func TestOneRequestAtATime(t *testing.T) {
	var inside atomic.Int64
	w := newWorld(t, func(http.ResponseWriter, *http.Request) {
		expect(t, "requests at once", inside.Add(1), 1)
		time.Sleep(time.Millisecond)
		inside.Add(-1)
	})
	w.servers["81"] = w.servers["80"]
	j := manyOrigins(40)
	for _, want := range j.Wanted[20:] {
		want.Origin += ":81"
	}
	expect(t, "requests", w.fetch(j), 40)
}

func TestRateIsSharedAmongShards(t *testing.T) {
	w := newWorld(t, serveRules)
	w.settings.Rate = 6
	w.settings.Shards = 2
	cost, err := w.service().Estimate(t.Context(), manyOrigins(20))
	expect(t, "error", err, nil)
	expect(t, "time", cost.Time, 10*time.Second)
}

func TestStopping(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	w := newWorld(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	j := manyOrigins(10)
	expect(t, "error", w.service().Fetch(ctx, j), context.Canceled)
	expect(t, "answers and failures", len(j.Answers)+len(j.Failures), 0)

	full := errors.New("the disk is full")
	j.BeforePut = func(*provider.Answer) error { return full }
	expect(t, "error", newWorld(t, serveRules).service().Fetch(t.Context(), j), full)
}

// BenchmarkFetch gives each origin an address of its own, and adds 50 ms to each request.
func BenchmarkFetch(b *testing.B) {
	const origins = 5000
	site := func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(50 * time.Millisecond)
		serveRules(w, r)
	}
	for _, scheme := range []string{"http", "https"} {
		b.Run(scheme, func(b *testing.B) {
			w := newWorld(b, site)
			w.serveTLS(site)
			w.names = map[string][]string{}
			var all []string
			for i := range origins {
				host := fmt.Sprintf("s%d.example.com", i)
				w.names[host] = []string{fmt.Sprintf("2001:db8:1::%x", i)}
				all = append(all, scheme+"://"+host)
			}

			for b.Loop() {
				j := newJob(all...)
				w.fetch(j)
				expect(b, "captures", len(j.Captures()), origins)
			}
			b.ReportMetric(float64(b.N*origins)/b.Elapsed().Seconds(), "origins/s")
		})
	}
}
