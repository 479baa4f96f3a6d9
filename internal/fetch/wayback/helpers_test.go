package wayback

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/providertest"
	fake "github.com/robotsieve/robotsieve/internal/testutil/waybackfake"
)

const (
	origin = "https://a.example"
	robots = origin + "/robots.txt"
	other  = "https://b.example/robots.txt"
)

var start = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// on returns the time that is so many days after start.
func on(days float64) time.Time { return start.Add(time.Duration(days * float64(24*time.Hour))) }

func file(url string, days float64, body string) fake.Capture {
	return fake.Capture{URL: url, Time: on(days), Body: body}
}

func status(url string, days float64, code int) fake.Capture {
	return fake.Capture{URL: url, Time: on(days), Status: code}
}

func redirect(url string, days float64, to string) fake.Capture {
	c := status(url, days, 301)
	c.Location = to
	return c
}

// rows returns an origin with one span.
func rows(origin string, first, last float64) *provider.Request {
	want := providertest.Request(origin, on(first).Unix())
	want.Spans[0].Last = on(last).Unix()
	return want
}

// A trial is a stand-in, a service that asks it, and a job.
type trial struct {
	*service
	t      *testing.T
	server *fake.Server
	job    *providertest.Job
}

// newTrial wants the rows of origin from day 10 to day 20.
func newTrial(t *testing.T, captures ...fake.Capture) *trial {
	server := fake.Start(t, captures...)
	s := Must(New(provider.Settings{
		WaybackBase: server.URL + "/",
		UserAgent:   "robotsieve-test",
		Rate:        1e6,
		Backoff:     time.Millisecond,
		AtRetrieval: true,
		Now:         func() time.Time { return on(1000) },
	}))
	return &trial{service: s.(*service), t: t, server: server, job: providertest.New(rows(origin, 10, 20))}
}

// fetch returns how many queries and replays a fetch made.
func (tr *trial) fetch() [2]int {
	tr.t.Helper()
	before := len(tr.server.Requests())
	tr.job.Failures = nil
	Need(tr.t, tr.Fetch(tr.t.Context(), tr.job))

	var counts [2]int
	for _, r := range tr.server.Requests()[before:] {
		if r.IsQuery {
			counts[0]++
		} else {
			counts[1]++
		}
	}
	return counts
}

// holds checks that nothing failed and what is stored: day, status, body or location, and any address but robots.
func (tr *trial) holds(want ...string) {
	tr.t.Helper()
	Equal(tr.t, "failures", tr.job.Failures, nil)

	var got []string
	for _, c := range tr.job.Captures() {
		text := fmt.Sprintf("%g %d %s%s", float64(c.Time-start.Unix())/day, c.Status, c.Body, c.Location)
		if c.Partial {
			text += " partial"
		}
		if c.URL != robots {
			text += " @" + c.URL
		}
		got = append(got, strings.Join(strings.Fields(text), " "))
	}
	slices.Sort(got)
	slices.Sort(want)
	Equal(tr.t, "captures", got, want)
}

// failed checks that the one file failed, and that nothing is stored or settled.
func (tr *trial) failed(parts ...string) {
	tr.t.Helper()
	Equal(tr.t, "failures", len(tr.job.Failures), 1)
	Fails(tr.t, tr.job.Failures[0], append(parts, robots)...)
	Equal(tr.t, "answers", tr.job.Answers, nil)
}

// spoil gives every query, or every replay, the fault.
func (tr *trial) spoil(queries bool, fault fake.Fault) {
	tr.server.Fault = func(_ int, r fake.Request) fake.Fault {
		if r.IsQuery == queries {
			return fault
		}
		return fake.Fault{}
	}
}
