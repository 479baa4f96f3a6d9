package cc

import (
	"cmp"
	"fmt"
	"math"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
)

const (
	// retrievalCrawls is how many crawls are asked for a row's own time, and latestCrawls for the newest capture.
	retrievalCrawls = 2
	latestCrawls    = 3

	// endOfTime is later than any capture, and leaves room for arithmetic.
	endOfTime = math.MaxInt64 / 2
)

// A need is some rows of an origin that want the captures in effect from First to Last.
type need struct {
	provider.Span
	origin string
	// latest says that the rows want the newest capture, and not that of their own time.
	latest bool
}

// needsOf returns the needs of a request's own rows, with that for the newest capture last.
func (s *service) needsOf(req *provider.Request) (needs []need) {
	if req.OwnRows == 0 {
		return nil
	}
	if s.settings.AtRetrieval {
		for _, span := range req.OwnSpans {
			needs = append(needs, need{Span: span, origin: req.Origin})
		}
	}
	if s.settings.AtLatest {
		at := cmp.Or(s.settings.AsOf, endOfTime)
		span := provider.Span{Rows: req.OwnRows, First: at, Last: at, InEffect: req.Newest}
		needs = append(needs, need{Span: span, origin: req.Origin, latest: true})
	}
	return needs
}

// forTwin returns the same need of a twin.
func (n need) forTwin(twin *provider.Request) need {
	n.origin = twin.Origin
	n.Grade = provider.None
	n.InEffect = provider.Never
	if n.latest {
		n.InEffect = twin.Newest
		return n
	}
	for _, span := range twin.Spans {
		if span.First <= n.First {
			n.InEffect = max(n.InEffect, span.InEffect)
		}
	}
	return n
}

// question is settled once the crawl has nothing more for the need, though it has other captures of the origin.
func (n need) question(c crawl) string {
	return fmt.Sprintf("%s %d %d %d", c.question(n.origin), n.First, n.Last, max(n.InEffect, c.from-1))
}

func (n need) isSettled(job provider.Job, c crawl) bool {
	return job.Asked(c.question(n.origin)) || job.Asked(n.question(c))
}

// crawlsFor returns the places of the crawls that may serve a need, the newest first.
func (s *service) crawlsFor(job provider.Job, n need) (places []int) {
	newest := s.begunBy(n.First)
	count := retrievalCrawls
	switch {
	case s.isNamed():
		newest = len(s.crawls) - 1
		count = len(s.crawls)
	case n.latest:
		count = latestCrawls
	case n.Grade == provider.Fresh && newest >= 0 && !job.Asked(s.crawls[newest].begun(n.origin)):
		return nil
	}
	for i := newest; i >= 0 && len(places) < count; i-- {
		places = append(places, i)
	}
	return places
}

// crawlsToSeek is crawlsFor, but under AllHistory it goes on through the older crawls that the fetch has in use.
// An index of those crawls in full would have their captures of the origin too.
func (f *fetcher) crawlsToSeek(n need) []int {
	places := f.service.crawlsFor(f.job, n)
	if !f.service.settings.AllHistory || len(places) == 0 {
		return places
	}
	for i := places[len(places)-1] - 1; i >= 0; i-- {
		if f.inUse[i] {
			places = append(places, i)
		}
	}
	return places
}

// noteCrawlsInUse goes by the rows' times alone, so that a resumed fetch has the same crawls.
func (f *fetcher) noteCrawlsInUse(req *provider.Request) {
	for _, n := range f.service.needsOf(req) {
		n.Grade = provider.None
		for _, place := range f.service.crawlsFor(f.job, n) {
			f.inUse[place] = true
		}
	}
}

func (s *service) isNamed() bool { return len(s.settings.Crawls) > 0 }

// supersedes reports whether a capture of some time leaves a crawl nothing to add.
func (s *service) supersedes(time int64, c crawl) bool { return !s.isNamed() && time > c.to }
