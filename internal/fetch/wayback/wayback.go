package wayback

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
)

const (
	defaultBase = "https://web.archive.org"

	// The public service's limits, in requests a second.
	queryRate  = 24.0 / 60
	replayRate = 8.0

	workers = 16
	// maxFailedInRow is how many sites may fail, with no success between, before the service counts as down.
	maxFailedInRow = 50
)

// What an estimate takes a file's history to cost.
const (
	usualListBytes = 20_000
	usualBodyBytes = 2_000
	usualReplays   = 3
	usualCaptures  = 12
)

type service struct {
	settings provider.Settings
	base     *url.URL
	limits   limits
}

// limits bound one request.
type limits struct {
	pageLines int
	timeout   time.Duration
}

// New returns the service at Settings.WaybackBase.
func New(settings provider.Settings) (provider.Service, error) {
	if settings.WaybackBase == "" {
		settings.WaybackBase = defaultBase
	}
	if settings.Now == nil {
		settings.Now = time.Now
	}
	settings.Shards = max(settings.Shards, 1)

	base, err := url.Parse(strings.TrimRight(settings.WaybackBase, "/"))
	if err != nil || !isBase(base) {
		return nil, errors.New("the Wayback Machine's address must be an http or https URL " +
			"without a user or a query, such as " + defaultBase)
	}
	return &service{
		settings: settings,
		base:     base,
		limits:   limits{pageLines: 5000, timeout: 2 * time.Minute},
	}, nil
}

func isBase(u *url.URL) bool {
	isWeb := u.Scheme == "http" || u.Scheme == "https"
	return isWeb && u.Host != "" && u.User == nil && u.RawQuery == "" && u.Fragment == ""
}

// Cuts returns none, since one query covers any range of time.
func (s *service) Cuts(context.Context) ([]int64, error) { return nil, nil }

// rates returns this shard's share of the queries and of the replays a second.
func (s *service) rates() (queries, replays float64) {
	shards := float64(s.settings.Shards)
	if s.settings.Rate > 0 {
		return s.settings.Rate / shards, s.settings.Rate / shards
	}
	return queryRate / shards, replayRate / shards
}

// Estimate makes no request.
func (s *service) Estimate(ctx context.Context, job provider.Job) (provider.Cost, error) {
	var cost provider.Cost
	var queries, files int64
	err := s.plan(ctx, job, func(batch []*site) error {
		for _, site := range batch {
			cost.Origins += site.origins
			queries += int64(len(site.needs))
			for _, needs := range site.needs {
				files += int64(len(needs))
			}
		}
		return nil
	})
	if err != nil {
		return provider.Cost{}, err
	}

	replays := files * usualReplays
	cost.Requests = queries + replays
	cost.Bytes = queries*usualListBytes + replays*usualBodyBytes
	cost.Captures = files * usualCaptures

	queriesPerSecond, replaysPerSecond := s.rates()
	seconds := max(float64(queries)/queriesPerSecond, float64(replays)/replaysPerSecond)
	if s.settings.Rate > 0 {
		seconds = float64(cost.Requests) / queriesPerSecond
	}
	const century = 100 * 365 * day
	cost.Time = time.Duration(min(seconds, century) * float64(time.Second))
	return cost, nil
}

// Fetch works on several sites at once, the largest first.
func (s *service) Fetch(ctx context.Context, job provider.Job) error {
	f := &fetcher{service: s, job: job, client: newClient(s, job)}
	defer f.client.transport.CloseIdleConnections()

	return s.plan(ctx, job, func(batch []*site) error {
		return f.fetchBatch(ctx, batch)
	})
}

// fetcher is what the sites of one fetch share.
type fetcher struct {
	service     *service
	job         provider.Job
	client      *client
	bodies      bodyCache
	failedInRow atomic.Int64
	// filesLeft counts a file of twin origins once.
	filesLeft atomic.Int64
}

func (f *fetcher) fetchBatch(ctx context.Context, batch []*site) error {
	for _, site := range batch {
		f.job.Expect(site.origins)
		f.job.ExpectRows(site.rows)
		f.expectFiles(len(site.needs))
	}

	group, running := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for _, site := range batch {
		if running.Err() != nil {
			break
		}
		group.Go(func() error { return f.fetchSite(running, site) })
	}
	err := group.Wait()
	if err != nil {
		return err
	}
	return ctx.Err()
}

func (f *fetcher) expectFiles(more int) {
	f.job.ExpectRequests(f.filesLeft.Add(int64(more)) * (1 + usualReplays))
}

func (f *fetcher) fetchSite(ctx context.Context, site *site) error {
	settled := true
	for _, path := range slices.Sorted(maps.Keys(site.needs)) {
		stored, err := f.fetchFile(ctx, site.needs[path])
		if err != nil {
			return err
		}
		settled = settled && stored
		f.expectFiles(-1)
	}

	f.job.Did(site.origins)
	if settled {
		f.job.SettleRows(site.rows)
	} else {
		f.job.FailRows(site.rows)
	}
	return nil
}

// fetchFile stores the history of one file for a site's origins, whole or not at all.
// A part of it would make the evidence look good, and the rest would never be asked for.
func (f *fetcher) fetchFile(ctx context.Context, needs []need) (stored bool, err error) {
	captures, err := newHistory(f).gather(ctx, needs)
	switch {
	case err != nil && ctx.Err() != nil:
		return false, ctx.Err()
	case errors.Is(err, errThrottled):
		return false, err
	case err != nil && !errors.Is(err, errExcluded):
		return false, f.fail(needs, err)
	}
	f.failedInRow.Store(0)

	source := f.service.base.String() + "/web/*/" + needs[0].address.String()
	answer := &provider.Answer{Source: source, Captures: captures}
	for _, n := range needs {
		answer.Settles = append(answer.Settles, n.questions...)
	}
	return true, f.job.Put(ctx, answer)
}

func (f *fetcher) fail(needs []need, err error) error {
	for _, n := range needs {
		f.job.Fail("wayback "+n.address.String(), err)
	}
	if f.failedInRow.Add(1) >= maxFailedInRow {
		return fmt.Errorf("%s failed for %d files in a row, so try again later: %w",
			f.service.base, maxFailedInRow, err)
	}
	return nil
}
