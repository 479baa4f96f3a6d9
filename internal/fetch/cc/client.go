package cc

import (
	"math"
	"net/url"

	"github.com/robotsieve/robotsieve/storage"
)

// localReaders is how many files of a folder are read at once.
const localReaders = 8

// connect makes the service's own store. A mirror over HTTP gets Common Crawl's limits, unless a rate is given.
func (s *service) connect() {
	client := storage.Client{
		UserAgent: s.settings.UserAgent,
		Backoff:   s.settings.Backoff,
		Spent:     s.spent,
	}
	s.listStore = s.settings.Store.As(withLimitFor(client, s.settings.CrawlList))

	base, err := url.Parse(s.settings.CrawlBase)
	s.overHTTP = err == nil && (base.Scheme == "http" || base.Scheme == "https")
	if s.overHTTP {
		s.limit = storage.CommonCrawl
		s.limit.Host = base.Host
		if s.settings.Rate > 0 {
			s.limit.PerSecond = s.settings.Rate
			s.limit.Connections = 0
		}
		client.Limits = []storage.Limit{s.limit}
	}
	s.store = s.settings.Store.ForProcesses(s.settings.Shards).As(client)
}

// withLimitFor has a client try again when the host of an address throttles it.
func withLimitFor(client storage.Client, address string) storage.Client {
	if parsed, err := url.Parse(address); err == nil {
		client.Limits = []storage.Limit{{Host: parsed.Host, Tries: storage.CommonCrawl.Tries}}
	}
	return client
}

func (s *service) spent(requests, bytes int64) {
	if job := s.job.Load(); job != nil {
		(*job).Spent(requests, bytes)
	}
}

// workers is how many files are asked for at once. Those that wait for the rate limit pass it in any order, so
// there are no more of them than it lets through in a second or two.
func (s *service) workers() int {
	switch {
	case s.limit.Connections > 0:
		return s.limit.Connections
	case s.limit.PerSecond > 0:
		return int(min(math.Ceil(s.limit.PerSecond/float64(s.settings.Shards)), storage.Requests))
	case storage.TraitsOf(s.settings.CrawlBase).Remote:
		return storage.Requests
	}
	return localReaders
}
