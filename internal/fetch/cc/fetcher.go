package cc

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	"github.com/robotsieve/robotsieve/storage"
)

const (
	// maxRounds allows for a record that must be read at each hop, a revisit, a body that is not shared, and twins.
	maxRounds = 24
	// thriftyRounds is how many rounds choose among an origin's captures. One that is still open then gets them all.
	thriftyRounds = 3
	// maxFailuresInARow ends a fetch from a server that answers nothing.
	maxFailuresInARow = 100
	settleBatch       = 4096
	sortMemory        = 48 << 20
)

// A fetcher does one call of Fetch.
type fetcher struct {
	service *service
	job     provider.Job
	// id tells this fetch's failures from those of earlier ones, which are asked again.
	id      uint64
	began   time.Time
	scratch string
	places  map[string]int // of the crawls, by id
	inUse   []bool         // by place: whether some row may need the crawl

	round    int
	found    findings
	index    *crawlIndex // the one that is open, or nil
	progress progress

	faults         faults
	failuresInARow atomic.Int64
}

func (s *service) newFetcher(job provider.Job) (*fetcher, error) {
	f := &fetcher{
		service:  s,
		job:      job,
		id:       rand.Uint64() | 1,
		began:    s.settings.Now(),
		scratch:  filepath.Join(s.settings.WorkDir, "sort"),
		inUse:    make([]bool, len(s.crawls)),
		places:   map[string]int{},
		found:    findings{folder: extsort.Folder{Store: s.store, Dir: filepath.Join(s.settings.WorkDir, "found")}},
		progress: progress{job: job},
	}
	for i, c := range s.crawls {
		f.places[c.id] = i
	}
	if err := os.RemoveAll(f.scratch); err != nil {
		return nil, err
	}
	return f, f.found.open()
}

func (f *fetcher) close() { _ = os.RemoveAll(f.scratch) }

func (f *fetcher) takesAll() bool { return f.service.settings.AllHistory || f.round >= thriftyRounds }

func (f *fetcher) isHalfSpent() bool {
	budget := f.service.settings.Budget
	return budget > 0 && f.service.settings.Now().Sub(f.began) > budget/2
}

// run goes on until a round has nothing to try. The rows that are open then are those that failures have cost.
func (f *fetcher) run(ctx context.Context) error {
	for ; ; f.round++ {
		q, err := f.plan(ctx)
		if err != nil {
			return err
		}
		tried := false
		if f.round < maxRounds {
			tried, err = q.work(ctx)
		} else if q.openRows > 0 {
			f.job.Fail("the archive", fmt.Errorf("some origins are still open after %d rounds", maxRounds))
		}
		q.close()
		if err := errors.Join(err, f.found.saveReferences(ctx)); err != nil {
			return err
		}
		if !tried && (!q.waits || f.round >= maxRounds) {
			f.progress.finish(q.tally)
			return nil
		}
	}
}

// plan makes a round's lookups, settles the questions that are answered, and returns the index rows to store.
func (f *fetcher) plan(ctx context.Context) (*queue, error) {
	requests := f.newSorter()
	defer requests.close()
	if err := f.readRequests(ctx, requests); err != nil {
		return nil, err
	}
	runs := requests.Runs()
	if err := f.lookUp(ctx, runs); err != nil {
		return nil, err
	}

	q := f.newQueue()
	var questions []string
	settle := func() error {
		answer := &provider.Answer{Settles: questions}
		questions = nil
		return f.job.Put(ctx, answer)
	}
	err := f.eachSite(ctx, runs, func(s *site) error {
		c := f.choose(s)
		questions = append(questions, slices.DeleteFunc(c.questions, f.job.Asked)...)
		if err := q.add(ctx, c); err != nil || len(questions) < settleBatch {
			return err
		}
		return settle()
	})
	if err == nil && len(questions) > 0 {
		err = settle()
	}
	if err != nil {
		q.close()
		return nil, err
	}
	f.progress.leave(q.openWeight)
	return q, nil
}

// readRequests sorts the job's requests by site. In the first round it also tells the job how much there is to do.
func (f *fetcher) readRequests(ctx context.Context, requests *sorter) error {
	demand := f.service.newDemand()
	for req, err := range f.job.OriginRequests(ctx) {
		if err != nil {
			return err
		}
		if f.round == 0 {
			demand.add(f.job, req)
			f.noteCrawlsInUse(req)
		}
		if req.OwnRows == 0 && !hasEvidence(req) {
			continue // site.request stands in for it
		}
		if err := requests.add(ctx, siteKey(req.Origin), encode([]byte{requestKind}, &request{*req})); err != nil {
			return err
		}
	}
	if f.round == 0 {
		f.progress.start(demand.origins, demand.rows)
		f.job.ExpectRequests(demand.cost(f.service.overHTTP).Requests)
	}
	return nil
}

func hasEvidence(req *provider.Request) bool {
	isInEffect := func(s provider.Span) bool { return s.InEffect != provider.Never }
	return req.Newest != provider.Never || slices.ContainsFunc(req.Spans, isInEffect)
}

// fail notes a failed request. It returns an error only if the fetch cannot go on.
func (f *fetcher) fail(ctx context.Context, what string, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if errors.Is(err, storage.ErrBlocked) {
		return err
	}

	f.job.Fail(storage.Public(what), err)
	if f.failuresInARow.Add(1) >= maxFailuresInARow {
		return fmt.Errorf("%d requests in a row have failed, the last with: %w", maxFailuresInARow, err)
	}
	return nil
}

// faults are what this fetch is not to try twice. Its methods are safe for concurrent use.
type faults struct {
	unread, missing, unshareable sync.Map
}

func (t *faults) noteUnread(record place)       { t.unread.Store(record, true) }
func (t *faults) noteMissing(file string)       { t.missing.Store(file, true) }
func (t *faults) noteUnshareable(digest string) { t.unshareable.Store(digest, true) }

func (t *faults) hasFailed(record place) bool {
	_, unread := t.unread.Load(record)
	_, missing := t.missing.Load(record.file)
	return unread || missing
}

func (t *faults) isUnshareable(digest string) bool {
	_, found := t.unshareable.Load(digest)
	return found
}

// A sorter spills to the fetch's scratch folder.
type sorter struct{ extsort.Sorter }

func (f *fetcher) newSorter() *sorter {
	return &sorter{extsort.Sorter{Store: f.service.store, Memory: sortMemory, Dir: f.scratch}}
}

func (s *sorter) add(ctx context.Context, key uint64, record []byte) error {
	s.Add(key, record)
	return s.Settle(ctx)
}

func (s *sorter) close() {
	s.Release()
	for _, file := range s.Files {
		_ = os.Remove(file.Name) // the whole folder goes at the end
	}
	s.Files = nil
}
