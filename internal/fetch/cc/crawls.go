package cc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/format/warc"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/storage"
)

const (
	// firstCrawl is the first that has an archive of robots.txt files.
	firstCrawl = "CC-MAIN-2016-36"
	// listLife is how long a copy of the list of crawls is used. The list changes monthly.
	listLife = 24 * time.Hour
	maxList  = 16 << 20
	// listPatience is how long the list is waited for, since there is another to fall back on.
	listPatience = 10 * time.Second
)

var crawlID = regexp.MustCompile(`^CC-MAIN-\d{4}-\d{2}$`)

// A crawl that the user named, and that is not in the built-in list, has no dates.
type crawl struct {
	id       string
	from, to int64
}

// question is settled once all of an origin's captures in the crawl are stored, with what they lead to.
func (c crawl) question(origin string) string { return "cc " + c.id + " " + origin }

// begun is settled before the first of them is stored. Half of an origin's captures may look like good evidence.
func (c crawl) begun(origin string) string { return "cc-begun " + c.id + " " + origin }

// timeOf makes good the time of an index row, which may come from the site's own clock.
func (c crawl) timeOf(stated int64, file string, quirks warc.Quirks) int64 {
	at := quirks.Time(stated)
	from, to, hasWindow := timeparse.FetchWindow(file)
	isNear := func(from, to int64) bool { return from-timeparse.Day <= at && at <= to+timeparse.Day }
	switch {
	case isNear(c.from, c.to) || hasWindow && isNear(from, to):
		return at
	case c.to != 0:
		return min(max(at, c.from), c.to)
	case hasWindow && at <= 0:
		return from
	}
	return at
}

// builtInCrawls are those that were known when this version was made.
func builtInCrawls() (crawls []crawl) {
	for _, c := range timeparse.Crawls {
		if c.ID >= firstCrawl {
			crawls = append(crawls, crawl{c.ID, c.First, c.Last})
		}
	}
	return crawls
}

func namedCrawls(ids []string) ([]crawl, error) {
	var crawls []crawl
	known := builtInCrawls()
	for _, id := range ids {
		id = strings.ToUpper(strings.TrimSpace(id))
		if !crawlID.MatchString(id) {
			return nil, fmt.Errorf("%q names no crawl: write it as CC-MAIN-2026-47", id)
		}
		if id < firstCrawl {
			return nil, fmt.Errorf("%s has no robots.txt files: Common Crawl's archives of them begin with %s",
				id, firstCrawl)
		}
		named := crawl{id: id}
		if i := slices.IndexFunc(known, func(c crawl) bool { return c.id == id }); i >= 0 {
			named = known[i]
		}
		crawls = append(crawls, named)
	}
	slices.SortFunc(crawls, func(a, b crawl) int { return cmp.Compare(a.id, b.id) })
	return slices.Compact(crawls), nil
}

// loadCrawls fills s.crawls, oldest first.
func (s *service) loadCrawls(ctx context.Context) error {
	if s.crawls != nil {
		return nil
	}
	copyName := s.listCopy()
	cached, age := s.cachedList(copyName)
	if cached != nil && age <= listLife && s.settings.CrawlList == defaultList {
		s.crawls = cached
		return nil
	}

	crawls, text, err := s.readList(ctx)
	if err == nil {
		s.crawls = crawls
		if copyName != "" {
			_ = s.store.WriteFile(ctx, copyName, "", text) // the fetch needs no copy
		}
		return nil
	}
	if ctx.Err() != nil || !storage.TraitsOf(s.settings.CrawlList).Remote {
		return err
	}

	which := "built-in"
	s.crawls = builtInCrawls()
	if cached != nil && cached[len(cached)-1].id >= s.crawls[len(s.crawls)-1].id {
		which = "cached"
		s.crawls = cached
	}
	s.settings.Warn(fmt.Sprintf("Using the %s list of crawls, which ends with %s, so a newer crawl is not asked. "+
		"Fetch again later, or give a copy of collinfo.json with --cc-collinfo. The cause: %v",
		which, s.crawls[len(s.crawls)-1].id, err))
	return nil
}

func (s *service) readList(ctx context.Context) (crawls []crawl, text []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, listPatience)
	defer cancel()
	stream := s.listStore.Open(ctx, storage.Info{Name: s.settings.CrawlList, Size: -1})
	defer stream.Close()
	text, err = io.ReadAll(io.LimitReader(stream, maxList))
	if err != nil {
		return nil, nil, fmt.Errorf("getting the list of crawls: %w", err)
	}

	crawls, err = parseCrawls(text)
	if err != nil {
		name := storage.Public(s.settings.CrawlList)
		return nil, nil, fmt.Errorf("%s is not Common Crawl's list of crawls: %w", name, err)
	}
	return crawls, text, nil
}

// listCopy is empty where no copy is kept.
func (s *service) listCopy() string {
	if !storage.TraitsOf(s.settings.CrawlList).Remote {
		return ""
	}
	dir, err := s.store.CacheDir("common-crawl")
	if err != nil {
		return ""
	}
	return filepath.Join(dir, fmt.Sprintf("crawls-%016x.json", xxh3.HashString(s.settings.CrawlList)))
}

// cachedList returns nil for a copy that is missing or damaged.
func (s *service) cachedList(name string) (crawls []crawl, age time.Duration) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, 0
	}
	text, _ := os.ReadFile(name)
	crawls, _ = parseCrawls(text)
	return crawls, s.settings.Now().Sub(info.ModTime()).Abs()
}

func parseCrawls(text []byte) ([]crawl, error) {
	var listed []struct{ ID, From, To string }
	if err := json.Unmarshal(text, &listed); err != nil {
		return nil, err
	}

	var crawls []crawl
	for _, entry := range listed {
		if !crawlID.MatchString(entry.ID) || entry.ID < firstCrawl {
			continue
		}
		from, err := timeparse.Parser{}.Parse(entry.From)
		if err != nil {
			return nil, fmt.Errorf("the start of %s: %w", entry.ID, err)
		}
		to, err := timeparse.Parser{}.Parse(entry.To)
		if err != nil {
			return nil, fmt.Errorf("the end of %s: %w", entry.ID, err)
		}
		crawls = append(crawls, crawl{entry.ID, from, to})
	}
	if len(crawls) == 0 {
		return nil, errors.New("it has no crawl from " + firstCrawl + " on")
	}
	slices.SortFunc(crawls, func(a, b crawl) int { return cmp.Compare(a.from, b.from) })
	return crawls, nil
}

// begunBy returns the place of the newest crawl that began by a time, or -1.
func (s *service) begunBy(moment int64) int {
	return sort.Search(len(s.crawls), func(i int) bool { return s.crawls[i].from > moment }) - 1
}
