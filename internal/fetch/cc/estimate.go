package cc

import (
	"context"
	"math"
	"time"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
)

// These describe a typical crawl. docs/services/common-crawl.md says where they come from.
const (
	indexFiles = 300
	// indexFileBytes is the size of the needed columns in one of them.
	indexFileBytes = 12e6
	warcFiles      = 100_000
	warcFileBytes  = 1.5e6
	recordBytes    = 1000

	capturesPerOrigin = 1.5
	bodiesPerOrigin   = 0.6
	// lackingShare of the origins are looked up in the crawl before, too.
	lackingShare = 0.3

	bytesPerSecond = 50e6
	// unlimitedRate is the requests a second of one process, where the server sets no limit.
	unlimitedRate = 500
)

// Estimate reads nothing but the list of crawls, so it goes by a typical crawl.
func (s *service) Estimate(ctx context.Context, job provider.Job) (provider.Cost, error) {
	if err := s.loadCrawls(ctx); err != nil {
		return provider.Cost{}, err
	}

	var cost provider.Cost
	origins := make([]float64, len(s.crawls))
	for req, err := range job.OriginRequests(ctx) {
		if err != nil {
			return provider.Cost{}, err
		}
		chosen := s.choose(job, req)
		if len(chosen) > 0 {
			cost.Origins++
		}
		s.count(origins, chosen)
	}

	for _, n := range origins {
		requests, bytes := s.crawlCost(n)
		cost.Requests += int64(requests)
		cost.Bytes += int64(bytes)
		cost.Captures += int64(n * capturesPerOrigin)
	}

	rate := float64(unlimitedRate)
	if s.limit.PerSecond > 0 {
		rate = min(rate, s.limit.PerSecond/float64(s.settings.Shards))
	}
	seconds := max(float64(cost.Requests)/rate, float64(cost.Bytes)/bytesPerSecond)
	cost.Time = time.Duration(seconds * float64(time.Second))
	return cost, nil
}

// count adds one origin to the crawls chosen for it, and a share of it to each crawl before.
func (s *service) count(origins []float64, chosen []int) {
	previous := -1
	for _, i := range chosen {
		origins[i]++
		if s.settings.AtRetrieval && len(s.settings.Crawls) == 0 && i-1 > previous {
			origins[i-1] += lackingShare
		}
		previous = i
	}
}

// crawlCost takes the wanted rows and records to fall into files at random.
func (s *service) crawlCost(origins float64) (requests, bytes float64) {
	if origins == 0 {
		return 0, 0
	}
	// Each file of the index takes a request for its footer, and two more if it has a wanted row.
	searched := indexFiles * -math.Expm1(-origins*capturesPerOrigin/indexFiles)
	requests = 1 + indexFiles + 2*searched
	bytes = indexFiles*footerGuess + searched*indexFileBytes

	bodies := origins * bodiesPerOrigin
	perFile := bodies / warcFiles
	bytes += bodies * recordBytes
	if !s.overHTTP {
		// A record joins the request of the one before if that is near.
		near := perFile * bucketGap / warcFileBytes
		apart := math.Exp(-near)
		gaps := warcFiles * warcFileBytes * (1 - apart*(1+near))
		return requests + max(bodies*apart, -warcFiles*math.Expm1(-perFile)), bytes + gaps
	}

	// The span of k records is on average (k-1)/(k+1) of a file. This is its mean for a Poisson count.
	touched := -math.Expm1(-perFile)
	span := max(2-touched-2*touched/perFile, 0)
	return requests + warcFiles*touched, bytes + warcFiles*warcFileBytes*span
}
