package cc

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	"github.com/robotsieve/robotsieve/storage"
)

const (
	defaultBase = "https://data.commoncrawl.org"
	defaultList = "https://index.commoncrawl.org/collinfo.json"
)

type service struct {
	settings provider.Settings
	store    *storage.Store
	// listStore is for the list of crawls, a refusal of which must not slow the other requests.
	listStore *storage.Store
	shape     shape
	limit     storage.Limit // PerSecond is 0 where there is none
	crawls    []crawl       // oldest first
	overHTTP  bool
	// job is the fetch under way, which is told of each request.
	job atomic.Pointer[provider.Job]
}

// New returns the service. It makes no request.
func New(settings provider.Settings) (provider.Service, error) {
	s := &service{settings: settings, shape: typicalCrawl}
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
	if s.settings.Warn == nil {
		s.settings.Warn = func(string) {}
	}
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

// Fetch gets what the job lacks.
func (s *service) Fetch(ctx context.Context, job provider.Job) error {
	s.job.Store(&job)
	defer s.job.Store(nil)
	if err := s.loadCrawls(ctx); err != nil {
		return err
	}

	f, err := s.newFetcher(job)
	if err != nil {
		return err
	}
	defer f.close()
	return f.run(ctx)
}
