package cc

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/hashset"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/storage"
)

const (
	// maxOriginals is how many records with a revisit's digest are read, since some may prove not to be whole.
	maxOriginals = 8
	// maxScans is how many row groups are held at once.
	maxScans = 8
)

// A lookup searches a crawl's index on behalf of a site. It has one of host, url and digest.
type lookup struct {
	crawl string
	site  uint64
	// host stands for the site's own robots.txt files: under both schemes, with and without www.
	host string
	// url is another address that a redirect leads to, and digest that of a revisit's original.
	url, digest string
	// failedIn is the id of the fetch in which a part of the index that it needs could not be had, or 0.
	failedIn uint64
}

func addressLookup(crawl string, site uint64, url string) lookup {
	origin, path, _ := weburl.Split(url)
	if isRobotsPath(path) && siteKey(origin) == site {
		return lookup{crawl: crawl, site: site, host: hostOf(origin)}
	}
	return lookup{crawl: crawl, site: site, url: url}
}

func (l *lookup) code(c *codec) {
	c.texts(&l.crawl, &l.host, &l.url, &l.digest)
	c.keys(&l.site, &l.failedIn)
}

func (l *lookup) key() uint64 {
	if l.url != "" {
		return urlKey(l.url)
	}
	return xxh3.HashString(l.host + l.digest)
}

// mayNeed returns a test of whether a row group can have the lookup's rows. An original may be of any address.
func (l *lookup) mayNeed() func(*rowGroup) bool {
	prefixes := []string{""}
	if l.host != "" {
		prefixes = surtPrefixes("https://" + l.host)
	} else if origin, _, ok := weburl.Split(l.url); ok {
		prefixes = surtPrefixes(origin)
	}
	return func(g *rowGroup) bool { return slices.ContainsFunc(prefixes, g.mayHold) }
}

// A search is lookups in one crawl, with the row groups that may hold their rows.
type search struct {
	hosts hashset.Set
	// urls and digests give the sites that ask for each.
	urls           map[uint64][]uint64
	digests        map[string][]uint64
	needed, others []*rowGroup
}

func (s *search) add(l *lookup) {
	switch {
	case l.digest != "":
		s.digests[l.digest] = append(s.digests[l.digest], l.site)
		return
	case l.url != "":
		s.urls[l.key()] = append(s.urls[l.key()], l.site)
	default:
		s.hosts.Add(l.key())
	}
	if len(s.others) == 0 {
		return
	}

	mayNeed := l.mayNeed()
	s.others = slices.DeleteFunc(s.others, func(g *rowGroup) bool {
		if !mayNeed(g) {
			return false
		}
		s.needed = append(s.needed, g)
		return true
	})
}

// sitesOf returns the sites that ask for an address.
func (s *search) sitesOf(url string) []uint64 {
	origin, path, ok := weburl.Split(url)
	if !ok {
		return nil
	}
	var sites []uint64
	if len(s.urls) > 0 {
		sites = s.urls[addressKey(origin, path)]
	}
	if isRobotsPath(path) && s.hosts.Has(xxh3.HashString(hostOf(origin))) {
		return append(slices.Clip(sites), siteKey(origin))
	}
	return sites
}

// turnTo opens a crawl's index. The local parts of one index at a time are kept.
func (f *fetcher) turnTo(ctx context.Context, c crawl) error {
	if f.index != nil && f.index.crawl == c {
		return nil
	}
	if f.index != nil {
		if err := os.RemoveAll(f.index.dir); err != nil {
			return err
		}
	}
	f.job.WorkOn(c.id)
	f.index = &crawlIndex{fetcher: f, crawl: c, dir: filepath.Join(f.service.settings.WorkDir, c.id)}
	return f.index.openIndex(ctx)
}

// find makes the lookups that each visits, and adds them to the findings together with their rows.
func (v *crawlIndex) find(ctx context.Context, each func(visit func(*lookup) error) error) error {
	s := &search{urls: map[uint64][]uint64{}, digests: map[string][]uint64{}, others: slices.Clone(v.groups)}
	err := each(func(l *lookup) error {
		s.add(l)
		return nil
	})
	if err != nil {
		return err
	}
	s.hosts.Settle()

	found := v.newSorter()
	defer found.close()
	if err := v.findAddresses(ctx, s, found); err != nil {
		return err
	}
	if err := v.findOriginals(ctx, s, found); err != nil {
		return err
	}

	failed := slices.DeleteFunc(slices.Clone(v.groups), func(g *rowGroup) bool { return !g.failed })
	err = each(func(l *lookup) error {
		if v.lacksFile.Load() || len(failed) > 0 && slices.ContainsFunc(failed, l.mayNeed()) {
			l.failedIn = v.id
		}
		return found.add(ctx, l.site, encode([]byte{lookupKind}, l))
	})
	if err != nil {
		return err
	}
	return v.found.save(ctx, found.Runs())
}

func (v *crawlIndex) findAddresses(ctx context.Context, s *search, found *sorter) error {
	wanted := func(url []byte) bool { return len(s.sitesOf(buffers.String(url))) > 0 }
	return v.scanAll(ctx, s.needed, "url", wanted, func(h *indexRow) error {
		return addForSites(ctx, found, h, s.sitesOf(h.url))
	})
}

func (v *crawlIndex) findOriginals(ctx context.Context, s *search, found *sorter) error {
	if len(s.digests) == 0 {
		return nil
	}
	best := map[string][]indexRow{}
	wanted := func(digest []byte) bool { return s.digests[bareDigest(buffers.String(digest))] != nil }
	err := v.scanAll(ctx, v.groups, "content_digest", wanted, func(h *indexRow) error {
		if !h.mayCount() {
			return nil
		}
		candidates := append(best[h.digest], *h)
		slices.SortFunc(candidates, compareOriginals)
		best[h.digest] = candidates[:min(len(candidates), maxOriginals)]
		return nil
	})
	if err != nil {
		return err
	}

	for digest, candidates := range best {
		for i := range candidates {
			if err := addForSites(ctx, found, &candidates[i], s.digests[digest]); err != nil {
				return err
			}
		}
	}
	return nil
}

// compareOriginals puts whole files first, and does not depend on the order in which rows are found.
func compareOriginals(a, b indexRow) int {
	return cmp.Or(cmp.Compare(a.status, b.status), cmp.Compare(a.truncated, b.truncated), cmp.Compare(a.url, b.url))
}

func addForSites(ctx context.Context, found *sorter, h *indexRow, sites []uint64) error {
	for _, h.site = range sites {
		if err := found.add(ctx, h.site, encode([]byte{indexRowKind}, h)); err != nil {
			return err
		}
	}
	return nil
}

// scanAll calls take for one index row at a time.
func (v *crawlIndex) scanAll(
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
			if !errs.OfStorage(err) || errors.Is(err, storage.ErrChanged) {
				g.file.forget()
			}
			return v.fail(ctx, g.file.info.Name, err)
		}
		for i := range indexRows {
			h := &indexRows[i]
			h.crawl = v.crawl.id
			h.time = v.crawl.timeOf(h.time, h.file, v.quirks(h.file))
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

// lookUp searches the indexes until no site waits for a lookup. Each hop of the redirects takes a pass.
// Under a budget it stops when half is spent, so that there is time to read what it found.
func (f *fetcher) lookUp(ctx context.Context, requests []extsort.Run) error {
	for searched := false; ; searched = true {
		more, err := f.lookUpOnce(ctx, requests, searched && f.isHalfSpent())
		if err != nil || !more {
			return err
		}
	}
}

func (f *fetcher) lookUpOnce(ctx context.Context, requests []extsort.Run, finishing bool) (more bool, err error) {
	lookups := f.newSorter()
	defer lookups.close()
	rows := make([]int64, len(f.service.crawls))
	err = f.eachSite(ctx, requests, func(s *site) error {
		for l, waiting := range f.choose(s).lookups {
			place := f.places[l.crawl]
			rows[place] += waiting
			if err := lookups.add(ctx, uint64(place), encode(nil, &l)); err != nil {
				return err
			}
		}
		return nil
	})
	next := f.nextCrawl(rows)
	if err != nil || next < 0 || finishing && f.index.crawl != f.service.crawls[next] {
		return false, err
	}

	if err := f.turnTo(ctx, f.service.crawls[next]); err != nil {
		return false, err
	}
	runs := lookups.Runs()
	return true, f.index.find(ctx, func(visit func(*lookup) error) error {
		only := extsort.Range{First: uint64(next), Last: uint64(next)}
		return extsort.Merge(ctx, runs, only, func(_ uint64, record []byte) error {
			return visit(decode(record, &lookup{}))
		})
	})
}

// nextCrawl is given the rows that wait for each crawl, and returns the place of one, or -1. It finishes the open
// crawl. It then takes the newest, so that the origins which that lacks join the lookups of the crawl before.
// Under a budget it takes the one with the most rows.
func (f *fetcher) nextCrawl(rows []int64) int {
	if f.index != nil && rows[f.places[f.index.crawl.id]] > 0 {
		return f.places[f.index.crawl.id]
	}
	next := -1
	for i, waiting := range rows {
		if waiting > 0 && (next < 0 || f.service.settings.Budget == 0 || waiting >= rows[next]) {
			next = i
		}
	}
	return next
}
