package wayback

import (
	"context"
	"fmt"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	"github.com/robotsieve/robotsieve/internal/weburl"
)

const (
	day      = 24 * 60 * 60
	staleAge = 90 * day
	// endOfTime is the last second that has a timestamp of 14 digits.
	endOfTime = 253402300799
	// batchSites bounds the sites that are held in memory while their twins are looked for.
	batchSites = 100_000
)

// A site is twin origins, which one query lists together.
type site struct {
	origins int64
	rows    int64
	needs   map[string][]need // by path
}

// A need is what is lacking of one file of one origin.
type need struct {
	address address
	parses  func(body []byte) bool // as in provider.File
	// first and last are the times of the rows that lack evidence. Without any, first is provider.Never.
	first, last int64
	// latest is the time as of which the newest capture is wanted, or provider.Never.
	latest    int64
	questions []string
}

// plan hands on the sites that lack something, in batches, the largest first.
func (s *service) plan(ctx context.Context, job provider.Job, handle func([]*site) error) error {
	var batch []*site
	byName := map[string]*site{}
	for req, err := range job.OriginRequests(ctx) {
		if err != nil {
			return err
		}
		needs := s.needs(job, req)
		if len(needs) == 0 {
			continue
		}

		name := weburl.Site(req.Origin)
		if byName[name] == nil {
			byName[name] = &site{needs: map[string][]need{}}
			batch = append(batch, byName[name])
		}
		byName[name].add(req, needs)
		if len(batch) < batchSites {
			continue
		}

		err = handle(batch)
		if err != nil {
			return err
		}
		batch = nil
		clear(byName)
	}
	return handle(batch)
}

func (s *site) add(req *provider.Request, needs []need) {
	s.origins++
	s.rows += req.Rows
	for _, n := range needs {
		s.needs[n.address.path] = append(s.needs[n.address.path], n)
	}
}

func (s *service) needs(job provider.Job, req *provider.Request) []need {
	var needs []need
	for _, file := range req.Files() {
		n := need{
			address: address{origin: req.Origin, path: file.Path},
			parses:  file.Parses,
			first:   provider.Never,
			last:    provider.Never,
			latest:  provider.Never,
		}
		if s.settings.AtRetrieval {
			n.addSpans(job, file.Spans)
		}
		if s.settings.AtLatest && !s.isRecent(file.Newest) {
			s.addLatest(job, &n)
		}
		if len(n.questions) > 0 {
			needs = append(needs, n)
		}
	}
	return needs
}

// addSpans has a question for each span, so that each stays the same when the evidence for others improves.
func (n *need) addSpans(job provider.Job, spans []provider.Span) {
	for _, span := range spans {
		question := fmt.Sprintf("wayback %s %d-%d", n.address, span.First, span.Last)
		if span.Grade >= provider.Good || job.Asked(question) {
			continue
		}
		if n.first == provider.Never {
			n.first = clampTime(span.First)
		}
		n.last = clampTime(span.Last)
		n.questions = append(n.questions, question)
	}
}

// addLatest asks for the newest capture once in a calendar month, or once for each as_of.
func (s *service) addLatest(job provider.Job, n *need) {
	question := fmt.Sprintf("wayback %s newest in %s", n.address, s.settings.Now().UTC().Format("2006-01"))
	if s.asOf() < s.settings.Now().Unix() && s.settings.AsOf != 0 {
		question = fmt.Sprintf("wayback %s as of %d", n.address, s.settings.AsOf)
	}
	if job.Asked(question) {
		return
	}
	n.latest = clampTime(s.asOf())
	n.questions = append(n.questions, question)
}

func (s *service) asOf() int64 {
	now := s.settings.Now().Unix()
	if s.settings.AsOf == 0 {
		return now
	}
	return min(now, s.settings.AsOf)
}

func (s *service) isRecent(newest int64) bool {
	tooLate := s.settings.AsOf != 0 && newest > s.settings.AsOf
	return newest >= s.asOf()-staleAge && !tooLate
}

func clampTime(t int64) int64 { return min(max(t, 0), endOfTime) }
