package robotsindex

import (
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// PageRecord is one fetch of a page.
type PageRecord struct {
	URL  string
	Time int64 // seconds since 1970
	// Says is what the page's headers and meta tags say, in bytes that the index does not read.
	// If it is empty, only a hash of the URL and the time are kept.
	Says  []byte
	Place int64
}

// pagesID is the id of a source's pages. They count as a source of their own, because the index may have its
// captures already.
func pagesID(source uint64) uint64 { return xxh3.HashStringSeed("pages", source) }

// AddPage copies what it needs of r. It fails only for a URL that is not an http or https one.
func (c *Chunk) AddPage(r *PageRecord) error {
	origin, path, ok := weburl.Split(r.URL)
	if !ok {
		return errInvalidURL
	}
	if c.writer.surveying || !c.writer.filter.wantsPagesOf(origin) {
		return nil
	}

	c.key = appendPageKey(c.key[:0], origin, path)
	key := buffers.String(c.key)
	if len(r.Says) == 0 {
		c.addSilent(hashOfPage(key), r.Time)
		return nil
	}

	page := staged{typ: typePage, time: r.Time, key: key, a: buffers.String(r.Says)}
	c.pages.add(tally{Pages: 1, Stored: 1, Sum: c.sumOf(&page), Oldest: r.Time, Newest: r.Time})
	page.source = pagesID(c.writer.source)
	page.place = r.Place
	c.put(&c.pages, hashOf(key), &page)
	return nil
}

func (c *Chunk) addSilent(url pageHash, time int64) {
	identity := stagedSilent(url, time, url.high) // in the place of a source, the hash becomes part of the sum
	c.pages.add(tally{Pages: 1, Silent: 1, Sum: c.sumOf(&identity), Oldest: time, Newest: time})
	c.put(&c.pages, url.high, new(stagedSilent(url, time, pagesID(c.writer.source))))
}

// IsRulesFile reports whether a URL is named like a robots.txt or a site file, in any folder and with any query.
func IsRulesFile(url string) bool {
	_, path, ok := weburl.Split(url)
	return ok && isRulesPath(path)
}

func isRulesPath(path string) bool {
	path, _, _ = strings.Cut(path, "?")
	normal := string(robotstxt.NewPath(path))
	return slices.ContainsFunc(sitePaths[:], func(own string) bool { return strings.HasSuffix(normal, own) })
}

// AddAmongPages is Add for a source that is mostly pages, whose bodies the index must not keep. It keeps a fetch
// if IsRulesFile, or if an earlier one that this chunk kept redirects to it. But a build that reads its sources twice
// knows exactly what redirects reach, and keeps that.
func (c *Chunk) AddAmongPages(r *Record) error {
	if c.writer.filter != nil {
		return c.Add(r)
	}
	origin, path, ok := weburl.Split(r.URL)
	if !ok {
		return errInvalidURL
	}
	if !c.needs(origin, path) {
		return nil
	}
	c.NoteRedirect(r)
	return c.Add(r)
}

func (c *Chunk) needs(origin, path string) bool {
	return isRulesPath(path) || c.targets[keyOf(origin, path)]
}

// NoteRedirect shows the chunk a fetch that AddAmongPages will get out of turn,
// so that the target of a redirect is kept.
func (c *Chunk) NoteRedirect(r *Record) {
	origin, path, ok := weburl.Split(r.URL)
	if !ok || typeOfStatus(r.Status) != typeRedirect || !c.needs(origin, path) {
		return
	}
	toOrigin, toPath, ok := weburl.Resolve(origin, path, r.Location)
	if !ok {
		return
	}

	if c.targets == nil {
		c.targets = map[string]bool{}
	}
	c.targets[strings.Clone(keyOf(toOrigin, toPath))] = true
}

func (f *filter) wantsPagesOf(origin string) bool { return f == nil || f.isStart(origin) }
