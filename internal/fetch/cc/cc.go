// Package cc gets captures from Common Crawl. It finds an origin's records in a crawl's
// columnar index, follows their redirects there, and reads the bodies by range request.
package cc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	"github.com/robotsieve/robotsieve/storage"
)

const (
	defaultBase = "https://data.commoncrawl.org"
	defaultList = "https://index.commoncrawl.org/collinfo.json"

	// maxCrawlRuns bounds the returns to one crawl, which are for the twins of origins that it lacked.
	maxCrawlRuns = 4
)

type service struct {
	settings provider.Settings
	store    *storage.Store
	limit    storage.Limit // PerSecond is 0 where there is none
	crawls   []crawl       // oldest first
	overHTTP bool
	// job is the fetch under way, which is told of each request.
	job atomic.Pointer[provider.Job]
}

// New returns the service. It makes no request.
func New(settings provider.Settings) (provider.Service, error) {
	s := &service{settings: settings}
	s.settings.CrawlBase = cmp.Or(s.settings.CrawlBase, defaultBase)
	s.settings.CrawlList = cmp.Or(s.settings.CrawlList, defaultList)
	s.settings.Shards = max(s.settings.Shards, 1)
	if s.settings.Now == nil {
		s.settings.Now = time.Now
	}
	err := errors.Join(storage.CheckName(s.settings.CrawlBase), storage.CheckName(s.settings.CrawlList))
	if err != nil {
		return nil, err
	}

	crawls, err := namedCrawls(s.settings.Crawls)
	if err != nil {
		return nil, err
	}
	s.crawls = crawls
	s.connect()
	return s, nil
}

// Cuts returns the starts of the crawls.
func (s *service) Cuts(ctx context.Context) ([]int64, error) {
	if len(s.settings.Crawls) > 0 {
		return nil, nil
	}
	if err := s.loadCrawls(ctx); err != nil {
		return nil, err
	}

	var cuts []int64
	for _, c := range s.crawls {
		cuts = append(cuts, c.from)
	}
	return cuts, nil
}

// Fetch goes from the newest crawl to the oldest, so that the origins which one
// lacked are looked up in the one before together with that crawl's own.
func (s *service) Fetch(ctx context.Context, job provider.Job) error {
	s.job.Store(&job)
	defer s.job.Store(nil)
	if err := s.loadCrawls(ctx); err != nil {
		return err
	}

	visits := make([]int, len(s.crawls))
	finished := -1
	for {
		next, err := s.nextCrawl(ctx, job, visits)
		if err != nil {
			return err
		}
		// Only now, after Job.OriginRequests, is the finished crawl sure to be committed.
		if finished >= 0 && finished != next {
			if err := s.clear(s.crawls[finished]); err != nil {
				return err
			}
		}
		if next < 0 {
			return nil
		}

		whole, err := s.fetchCrawl(ctx, job, s.crawls[next])
		if err != nil {
			return fmt.Errorf("crawl %s: %w", s.crawls[next].id, err)
		}
		visits[next]++
		finished = next
		if !whole {
			visits[next] = maxCrawlRuns
			finished = -1
		}
	}
}

// nextCrawl returns the place of the newest crawl that has work, or -1, and lists its wanted origins in a file.
func (s *service) nextCrawl(ctx context.Context, job provider.Job, visits []int) (int, error) {
	next := -1
	for i, c := range s.crawls {
		_, err := os.Stat(s.planFile(c))
		if err == nil && visits[i] == 0 {
			next = i // an earlier fetch left it unfinished
		}
	}

	wanted, err := newDraft(s.draftFile())
	if err != nil {
		return 0, err
	}
	defer wanted.close()

	for req, err := range job.OriginRequests(ctx) {
		if err != nil {
			return 0, err
		}
		newest := newestOpen(s.choose(job, req), visits)
		if newest < 0 || newest < next {
			continue
		}
		if newest > next {
			if err := wanted.restart(); err != nil {
				return 0, err
			}
			next = newest
		}
		wanted.add(req.Origin)
	}
	return next, wanted.flush()
}

func newestOpen(chosen, visits []int) int {
	newest := -1
	for _, i := range chosen {
		if visits[i] < maxCrawlRuns {
			newest = i
		}
	}
	return newest
}

func (s *service) folder(c crawl) string   { return filepath.Join(s.settings.WorkDir, c.id) }
func (s *service) planFile(c crawl) string { return filepath.Join(s.folder(c), "origins") }
func (s *service) draftFile() string       { return filepath.Join(s.settings.WorkDir, "wanted") }

// clear removes the plan first, since a plan without the rest would be worked through again.
func (s *service) clear(c crawl) error {
	if err := os.Remove(s.planFile(c)); err != nil {
		return err
	}
	return os.RemoveAll(s.folder(c))
}
