package cc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	"github.com/robotsieve/robotsieve/internal/hashset"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/storage"
)

const (
	maxHops = 5
	// maxPasses allows for a record that must be read at each hop, a revisit at the end, and a body not shared.
	maxPasses = maxHops + 3
	// maxOriginals is how many records with a revisit's digest are read, since some may prove not to be whole.
	maxOriginals = 8
	// maxScans is how many row groups are held at once.
	maxScans = 8
	// maxFailuresInARow ends a fetch from a server that answers nothing.
	maxFailuresInARow = 100
	settleBatch       = 4096
)

// A crawlRun gets the captures of some origins from one crawl.
//
// Its folder holds the plan, which lists those origins, and the parts of the index that were read. The
// plan stays until all is stored, because an origin with half of its captures may no longer be wanted.
type crawlRun struct {
	service *service
	job     provider.Job
	crawl   crawl
	dir     string

	groups []*rowGroup
	// searched has the addresses that were looked up, and originals the digests.
	searched    hashset.Set
	originals   map[string]bool
	references  referenceLog
	referencing hashset.Set // the records that have a reference in the log
	progress    progress

	gaps                gaps
	failed, indexFailed atomic.Bool
	failuresInARow      atomic.Int64
}

// fetchCrawl reports whether every request was answered.
func (s *service) fetchCrawl(ctx context.Context, job provider.Job, c crawl) (whole bool, err error) {
	v := &crawlRun{
		service:    s,
		job:        job,
		crawl:      c,
		dir:        s.folder(c),
		originals:  map[string]bool{},
		references: referenceLog{name: filepath.Join(s.folder(c), "leads")},
		progress:   progress{job: job},
	}
	if err := v.extendPlan(ctx); err != nil {
		return false, err
	}
	job.Expect(v.progress.origins)

	if err := v.openIndex(ctx); err != nil {
		return false, err
	}
	if err := v.getCaptures(ctx); err != nil {
		return false, err
	}
	v.progress.finish()

	if v.indexFailed.Load() {
		return false, nil // any origin may have rows in the part that is missing
	}
	return !v.failed.Load(), v.settle(ctx)
}

// fail notes a failed request. It returns an error only if the fetch cannot go on.
func (v *crawlRun) fail(ctx context.Context, what string, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if errors.Is(err, storage.ErrBlocked) {
		return err
	}

	v.failed.Store(true)
	v.job.Fail(storage.Public(what), err)
	if v.failuresInARow.Add(1) >= maxFailuresInARow {
		return fmt.Errorf("%d requests in a row have failed, the last with: %w", maxFailuresInARow, err)
	}
	return nil
}

func (v *crawlRun) failIndex(ctx context.Context, what string, err error) error {
	v.indexFailed.Store(true)
	return v.fail(ctx, what, err)
}

// extendPlan adds the wanted origins to those that the plan has already.
func (v *crawlRun) extendPlan(ctx context.Context) error {
	plan := v.service.planFile(v.crawl)
	return v.service.store.Write(ctx, plan, "", func(w io.Writer) error {
		var planned hashset.Set
		write := func(origin string) error {
			v.progress.origins++
			_, err := io.WriteString(w, origin+"\n")
			return err
		}
		err := eachLine(plan, func(origin string) error {
			planned.Add(xxh3.HashString(origin))
			return write(origin)
		})
		if err != nil {
			return err
		}

		planned.Settle()
		return eachLine(v.service.draftFile(), func(origin string) error {
			if planned.Has(xxh3.HashString(origin)) {
				return nil
			}
			return write(origin)
		})
	})
}

// getCaptures takes one pass, unless records tell of something that the index does not.
func (v *crawlRun) getCaptures(ctx context.Context) error {
	next := newSearch(v.groups)
	err := eachLine(v.service.planFile(v.crawl), func(origin string) error {
		v.lookFor(next, origin+robotsPath)
		return nil
	})
	if err != nil {
		return err
	}

	sortDir := filepath.Join(v.dir, "sort")
	defer os.RemoveAll(sortDir)
	work := newBatch(v.service.store, sortDir)
	for range maxPasses {
		if err := v.followReferences(ctx, next); err != nil {
			return err
		}
		if err := v.find(ctx, next, work); err != nil {
			return err
		}
		if work.size == 0 {
			break
		}

		later := newBatch(v.service.store, sortDir)
		if err := v.readBatch(ctx, work, later); err != nil {
			return err
		}
		work = later
		next = newSearch(v.groups)
	}
	return nil
}

func (v *crawlRun) lookFor(s *search, url string) {
	origin, path, ok := weburl.Split(url)
	if !ok {
		return
	}
	key := addressKey(origin, path)
	if !v.searched.Has(key) {
		s.add(origin, key)
	}
}

// follow looks for an address that another's captures rest on.
func (v *crawlRun) follow(s *search, from uint64, url string) {
	if url != "" {
		v.gaps.link(from, urlKey(url))
		v.lookFor(s, url)
	}
}

// find adds the rows of some addresses to a batch, and those of the addresses that they redirect to.
func (v *crawlRun) find(ctx context.Context, s *search, work *batch) error {
	for range maxHops + 1 {
		s.keys.Settle()
		v.searched.Merge(&s.keys)

		wanted := func(url []byte) bool { return s.keys.Has(urlKey(buffers.String(url))) }
		targets := newSearch(v.groups)
		err := v.scanAll(ctx, s.needed, "url", wanted, func(h *indexRow) error {
			if h.isRedirect() {
				v.follow(targets, urlKey(h.url), targetOf(h.url, h.redirect))
			}
			if v.isDone(h) {
				return nil
			}
			return work.add(ctx, h, h.mayShare())
		})
		if err != nil {
			return err
		}
		s = targets
	}
	return nil
}

func (v *crawlRun) isDone(h *indexRow) bool {
	return v.job.Asked(h.question()) && (!h.hidesReference() || v.referencing.Has(h.id()))
}

// scanAll calls take for one index row at a time.
func (v *crawlRun) scanAll(
	ctx context.Context, groups []*rowGroup, by string, wanted func([]byte) bool, take func(*indexRow) error,
) error {
	var mu sync.Mutex
	return ordered.Each(ctx, len(groups), maxScans, func(ctx context.Context, i int) error {
		g := groups[i]
		if g.failed {
			return nil
		}
		indexRows, err := v.scan(ctx, g, by, wanted)
		if err != nil {
			g.failed = true
			if _, ofStorage := errors.AsType[*storage.Error](err); !ofStorage || errors.Is(err, storage.ErrChanged) {
				g.file.forget()
			}
			return v.failIndex(ctx, g.file.info.Name, err)
		}

		mu.Lock()
		defer mu.Unlock()
		for i := range indexRows {
			if err := take(&indexRows[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

// followReferences adds to a search the targets that records have named, and the originals of revisits.
func (v *crawlRun) followReferences(ctx context.Context, s *search) error {
	digests := map[string]bool{}
	err := v.references.each(func(l reference) {
		v.referencing.Add(l.Record)
		v.follow(s, l.From, string(l.Target))
		if l.Digest != "" {
			v.gaps.link(l.From, xxh3.HashString(l.Digest))
		}
		if l.Digest != "" && !v.originals[l.Digest] {
			v.originals[l.Digest] = true
			digests[l.Digest] = true
		}
	})
	v.referencing.Settle()
	if err != nil || len(digests) == 0 {
		return err
	}

	// An original may be of any address, so no row group can be passed over.
	best := map[string][]indexRow{}
	wanted := func(digest []byte) bool { return digests[bareDigest(buffers.String(digest))] }
	err = v.scanAll(ctx, v.groups, "content_digest", wanted, func(h *indexRow) error {
		if !h.mayCount() {
			return nil
		}
		candidates := append(best[h.digest], *h)
		slices.SortFunc(candidates, compareOriginals)
		best[h.digest] = candidates[:min(len(candidates), maxOriginals)]
		return nil
	})
	for digest, candidates := range best {
		for i := range candidates {
			v.follow(s, xxh3.HashString(digest), candidates[i].url)
		}
	}
	return err
}

// compareOriginals puts whole files first, and does not depend on the order in which rows are found.
func compareOriginals(a, b indexRow) int {
	return cmp.Or(cmp.Compare(a.status, b.status), cmp.Compare(a.truncated, b.truncated), cmp.Compare(a.url, b.url))
}

// settle notes that the plan's origins need not be looked up in this crawl again, but for those with a gap.
func (v *crawlRun) settle(ctx context.Context) error {
	var questions []string
	put := func() error {
		answer := &provider.Answer{Source: "cc:" + v.crawl.id, Settles: questions}
		questions = nil
		return v.job.Put(ctx, answer)
	}

	lacking := v.gaps.spread()
	err := eachLine(v.service.planFile(v.crawl), func(origin string) error {
		if lacking.Has(addressKey(origin, robotsPath)) {
			return nil
		}
		questions = append(questions, v.crawl.question(origin))
		if len(questions) < settleBatch {
			return nil
		}
		return put()
	})
	if err != nil || len(questions) == 0 {
		return err
	}
	return put()
}

// progress turns the index rows that are done into origins, since an origin's index rows lie in any files.
type progress struct {
	job provider.Job

	mu                sync.Mutex
	origins, reported int64
	indexRows, done   int64
}

func (p *progress) advance(indexRows int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done += int64(indexRows)
	p.report(p.origins * p.done / p.indexRows)
}

func (p *progress) finish() { p.report(p.origins) }

func (p *progress) report(origins int64) {
	if origins > p.reported {
		p.job.Did(origins - p.reported)
		p.reported = origins
	}
}
