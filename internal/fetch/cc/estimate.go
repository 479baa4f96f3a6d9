package cc

import (
	"context"
	"math"
	"time"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
)

// A shape describes a crawl's archive and index.
type shape struct {
	// indexFileBytes is the size of the needed columns in one file of the index.
	indexFiles, indexFileBytes float64
	warcFiles, warcFileBytes   float64
	recordBytes                float64
}

// The numbers of files and the size of a WARC file are Common Crawl's own, rounded. The other sizes are estimates.
// None of these figures, or those below, has been timed against the real service.
var typicalCrawl = shape{
	indexFiles:     300,
	indexFileBytes: 12e6,
	warcFiles:      100_000,
	warcFileBytes:  1.5e6,
	recordBytes:    1000,
}

const (
	capturesPerOrigin = 1.5
	bodiesPerOrigin   = 0.6
	// lackingShare of the origins are looked up in the crawl before their rows' own, too.
	lackingShare = 0.3
	// absentShare of the origins are not in a crawl that their rows are not from. Common Crawl publishes about
	// that share for its two million top hosts.
	absentShare = 0.5
	// changedShare of an origin's bodies are new in each further crawl that its rows are looked up in.
	changedShare = 0.5

	bytesPerSecond = 50e6
	// unlimitedRate is the requests a second of one process, where the server sets no limit.
	unlimitedRate = 500

	// checkpointStep is the factor by which the origins grow between two trials of what an hour buys.
	checkpointStep = 1.05
)

// A load is what is expected of one crawl.
type load struct {
	origins, bodies float64
	// rows are those for which it is the first crawl to be asked.
	rows int64
}

// A demand adds up the requests of a job.
type demand struct {
	service *service
	loads   []load
	// origins and rows are those for which something is to be asked.
	origins, rows int64
}

func (s *service) newDemand() *demand { return &demand{service: s, loads: make([]load, len(s.crawls))} }

func (d *demand) add(job provider.Job, req *provider.Request) {
	// For each crawl, the chance that the origin is looked up there, and the share of its bodies that are new.
	chances := map[int]float64{}
	novelties := map[int]float64{}
	for _, n := range d.service.needsOf(req) {
		chance := 1.0
		isRepeat := len(chances) > 0
		for _, place := range d.service.crawlsFor(job, n) {
			c := d.service.crawls[place]
			if d.service.supersedes(n.InEffect, c) {
				break
			}
			if n.isSettled(job, c) {
				continue
			}

			novelty := 1.0
			if isRepeat || chance < 1 && !n.latest {
				novelty = changedShare
			}
			if chance == 1 {
				d.loads[place].rows += n.Rows
			}
			chances[place] = max(chances[place], chance)
			novelties[place] = max(novelties[place], novelty)
			chance *= d.service.goesOn(n)
		}
	}

	for place, chance := range chances {
		d.loads[place].origins += chance
		d.loads[place].bodies += chance * novelties[place] * bodiesPerOrigin
	}
	if len(chances) > 0 {
		d.origins++
		d.rows += req.OwnRows
	}
}

// goesOn returns the chance that a need goes on from one crawl to the one before.
func (s *service) goesOn(n need) float64 {
	switch {
	case s.isNamed():
		return 1
	case n.latest:
		return absentShare
	}
	return lackingShare
}

func (d *demand) cost(overHTTP bool) provider.Cost {
	settings := &d.service.settings
	scale := max(settings.Scale, 1)
	cost := provider.Cost{Origins: int64(float64(d.origins) * scale)}
	for _, l := range d.loads {
		requests, bytes := d.service.shape.cost(l.origins*scale, l.bodies*scale, overHTTP)
		cost.Requests += int64(requests)
		cost.Bytes += int64(bytes)
		cost.Captures += int64(l.origins * scale * capturesPerOrigin)
	}

	rate := float64(unlimitedRate)
	if overHTTP {
		rate = min(rate, d.service.limit.PerSecond/float64(settings.Shards))
	}
	seconds := max(float64(cost.Requests)/rate, float64(cost.Bytes)/bytesPerSecond)
	cost.Time = time.Duration(seconds * float64(time.Second))
	return cost
}

// Estimate reads nothing but the list of crawls, so it goes by a typical crawl.
func (s *service) Estimate(ctx context.Context, job provider.Job) (provider.Cost, error) {
	if err := s.loadCrawls(ctx); err != nil {
		return provider.Cost{}, err
	}

	d := s.newDemand()
	var rowsInAnHour, checkpoint int64
	for req, err := range job.OriginRequests(ctx) {
		if err != nil {
			return provider.Cost{}, err
		}
		d.add(job, req)
		if d.origins < checkpoint {
			continue
		}
		checkpoint = int64(float64(d.origins)*checkpointStep) + 1
		if d.cost(s.overHTTP).Time <= time.Hour {
			rowsInAnHour = d.rows
		}
	}

	cost := d.cost(s.overHTTP)
	cost.Alternatives = d.alternatives(cost, rowsInAnHour)
	return cost, nil
}

// alternatives returns the plans that take less time than the whole.
func (d *demand) alternatives(whole provider.Cost, rowsInAnHour int64) (plans []provider.Alternative) {
	if d.rows == 0 {
		return nil
	}
	offer := func(name, flags string, share float64, cost provider.Cost) {
		if cost.Time < whole.Time {
			plans = append(plans, provider.Alternative{Name: name, Flags: flags, Share: min(share, 1), Cost: cost})
		}
	}

	part := func(n int64) int64 { return int64(float64(n) / max(whole.Time.Hours(), 1)) }
	offer("a budget of an hour", "--budget 1h", float64(rowsInAnHour)/float64(d.rows), provider.Cost{
		Origins:  part(whole.Origins),
		Requests: part(whole.Requests),
		Bytes:    part(whole.Bytes),
		Captures: part(whole.Captures),
		Time:     time.Hour,
	})

	newest := len(d.loads) - 1
	for d.loads[newest].origins == 0 {
		newest--
	}
	share := float64(d.loads[newest].rows) / float64(d.rows)
	if d.service.settings.AtLatest {
		share = min(share, 1) * (1 - absentShare)
	}
	all := load{origins: float64(d.origins), bodies: float64(d.origins) * bodiesPerOrigin}
	alone := demand{service: d.service, loads: []load{all}, origins: d.origins}
	offer("the newest crawl alone", "--crawls "+d.service.crawls[newest].id, share, alone.cost(d.service.overHTTP))

	if d.service.overHTTP {
		offer("S3, with AWS credentials", "--cc-base s3://commoncrawl", 1, d.cost(false))
	}
	return plans
}

// cost takes the wanted rows and records to fall into files at random.
func (s shape) cost(origins, bodies float64, overHTTP bool) (requests, bytes float64) {
	if origins == 0 {
		return 0, 0
	}
	// Each file of the index takes a request for its footer, and two more if it has a wanted row.
	searched := s.indexFiles * -math.Expm1(-origins*capturesPerOrigin/s.indexFiles)
	requests = 1 + s.indexFiles + 2*searched
	bytes = s.indexFiles*footerGuess + searched*s.indexFileBytes

	perFile := bodies / s.warcFiles
	touched := -math.Expm1(-perFile)
	bytes += bodies * s.recordBytes
	if !overHTTP {
		// A record joins the request of the one before if that is near.
		near := perFile * bucketGap / s.warcFileBytes
		apart := math.Exp(-near)
		gaps := s.warcFiles * s.warcFileBytes * (1 - apart*(1+near))
		return requests + max(bodies*apart, s.warcFiles*touched), bytes + gaps
	}

	// The span of k records is on average (k-1)/(k+1) of a file. This is its mean for a Poisson count.
	span := max(2-touched-2*touched/perFile, 0)
	return requests + s.warcFiles*touched, bytes + s.warcFiles*s.warcFileBytes*span
}
