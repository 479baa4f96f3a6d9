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

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/storage"
)

const (
	// firstCrawl is the first that has an archive of robots.txt files.
	firstCrawl = "CC-MAIN-2016-36"
	// listLife is how long a copy of the list of crawls is used. The list changes monthly.
	listLife = 24 * time.Hour
	maxList  = 16 << 20
)

var crawlID = regexp.MustCompile(`^CC-MAIN-\d{4}-\d{2}$`)

// A crawl that the user named has no dates.
type crawl struct {
	id       string
	from, to int64
}

// question is settled once all of an origin's captures in the crawl are stored, with what they lead to.
func (c crawl) question(origin string) string { return "cc " + c.id + " " + origin }

func namedCrawls(ids []string) ([]crawl, error) {
	var crawls []crawl
	for _, id := range ids {
		id = strings.ToUpper(strings.TrimSpace(id))
		if !crawlID.MatchString(id) {
			return nil, fmt.Errorf("%q names no crawl: write it as CC-MAIN-2026-47", id)
		}
		if id < firstCrawl {
			return nil, fmt.Errorf("%s has no robots.txt files: Common Crawl's archives of them begin with %s",
				id, firstCrawl)
		}
		crawls = append(crawls, crawl{id: id})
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
	s.crawls = s.recentList(copyName)
	if s.crawls != nil {
		return nil
	}

	stream := s.store.Open(ctx, storage.Info{Name: s.settings.CrawlList, Size: -1})
	defer stream.Close()
	text, err := io.ReadAll(io.LimitReader(stream, maxList))
	if err != nil {
		return fmt.Errorf("getting the list of crawls: %w", err)
	}
	s.crawls, err = parseCrawls(text)
	if err != nil {
		return fmt.Errorf("%s is not Common Crawl's list of crawls: %w", storage.Public(s.settings.CrawlList), err)
	}

	if copyName == "" {
		return nil
	}
	if err := s.store.WriteFile(ctx, copyName, "", text); err != nil {
		return err
	}
	return os.Chtimes(copyName, time.Time{}, s.settings.Now())
}

// listCopy is empty where no copy is kept. Only that of the public list outlasts a fetch that succeeds.
func (s *service) listCopy() string {
	dir := s.settings.WorkDir
	if s.settings.CrawlList == defaultList {
		dir, _ = s.store.CacheDir("common-crawl")
	}
	if dir == "" || !storage.TraitsOf(s.settings.CrawlList).Remote {
		return ""
	}
	return filepath.Join(dir, fmt.Sprintf("crawls-%016x.json", xxh3.HashString(s.settings.CrawlList)))
}

// recentList returns nil for a copy that is missing, old or damaged.
func (s *service) recentList(name string) []crawl {
	info, err := os.Stat(name)
	if err != nil || s.settings.Now().Sub(info.ModTime()).Abs() > listLife {
		return nil
	}
	text, _ := os.ReadFile(name)
	crawls, _ := parseCrawls(text)
	return crawls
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

// choose returns the places of the crawls that an origin is still to be looked up in, in ascending order.
func (s *service) choose(job provider.Job, req *provider.Request) []int {
	var chosen []int
	// The crawl before is chosen only once the first has answered, so that a failure is not taken for a lack.
	add := func(i int, lacking bool) {
		switch {
		case i < 0:
		case !job.Asked(s.crawls[i].question(req.Origin)):
			chosen = append(chosen, i)
		case lacking && i > 0 && !job.Asked(s.crawls[i-1].question(req.Origin)):
			chosen = append(chosen, i-1)
		}
	}

	if len(s.settings.Crawls) > 0 {
		for i := range s.crawls {
			add(i, false)
		}
		return chosen
	}

	for _, span := range req.Spans {
		i := s.begunBy(span.First)
		if s.settings.AtRetrieval && span.Grade != provider.Fresh && i >= 0 {
			add(i, span.InEffect < s.crawls[i].from)
		}
	}
	if s.settings.AtLatest {
		add(s.latestFor(req))
	}
	slices.Sort(chosen)
	return slices.Compact(chosen)
}

// latestFor returns the crawl for the policy's latest time. One that was under
// way at as_of may have come to the origin too late, and then lacks evidence.
func (s *service) latestFor(req *provider.Request) (i int, lacking bool) {
	if s.settings.AsOf == 0 {
		return len(s.crawls) - 1, false
	}
	i = s.begunBy(s.settings.AsOf)
	if i < 0 || s.crawls[i].to <= s.settings.AsOf {
		return i, false
	}
	return i, req.Newest < s.crawls[i].from || req.Newest > s.settings.AsOf
}
