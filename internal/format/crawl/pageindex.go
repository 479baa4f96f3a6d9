package crawl

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/format/warc"
	"github.com/robotsieve/robotsieve/internal/pagemeta"
	"github.com/robotsieve/robotsieve/internal/timeparse"
)

// maxSources bounds the work on records that name very many others.
const maxSources = 32

// A fetch is what decides a row, without the row's content.
type fetch struct {
	offset     int64 // in the file's text
	recordType recordType
	refs       refs
	url        string
	time       int64
	hasTime    bool
	// derived is set if the record cannot be a page in its own right, as a resource with a web address can.
	derived bool
	reading pagemeta.Reading
}

// newFetch leaves out the reading. base is the offset of text in the file's text.
func newFetch(r *record, text []byte, base int64, quirks warc.Quirks) *fetch {
	header := r.header(text)
	f := &fetch{
		offset:     base + int64(r.start),
		recordType: r.recordType,
		refs:       r.refs,
		url:        strings.Clone(ownURL(r, header)),
	}
	f.time, f.hasTime = ownTime(r, header, quirks)
	isRendering := f.url != warc.TrimBrackets(fieldOf(header, "WARC-Target-URI"))
	f.derived = r.recordType == conversion || r.recordType == companion || isRendering
	return f
}

// ownURL is the address that a record's header gives, or that of its original if it has none on the web.
func ownURL(r *record, header []byte) string {
	if !r.refs.target.onWeb && r.refs.original.onWeb {
		return pageURL(fieldOf(header, "WARC-Refers-To-Target-URI"))
	}
	return pageURL(fieldOf(header, "WARC-Target-URI"))
}

// ownTime prefers a conversion's date of the fetch to that of the converting.
func ownTime(r *record, header []byte, quirks warc.Quirks) (seconds int64, ok bool) {
	date := fieldOf(header, "WARC-Date")
	if r.recordType == conversion {
		date = cmp.Or(fieldOf(header, "WARC-Refers-To-Date"), date)
	}
	stated, err := timeparse.Parser{}.Parse(date)
	return quirks.Time(stated), err == nil
}

// urlsOf returns the web addresses of a row and of its sources, or else just the row's target.
func urlsOf(r *record, header []byte) []string {
	urls := []string{ownURL(r, header)}
	for _, source := range r.sources {
		if isWebURL(source.url) && !slices.Contains(urls, source.url) {
			urls = append(urls, source.url)
		}
	}
	if len(urls) > 1 && !isWebURL(urls[0]) {
		return urls[1:]
	}
	return urls
}

// timeOf returns when a row's content was fetched. A revisit is a fetch of its own.
func timeOf(r *record, header []byte, quirks warc.Quirks) (seconds int64, ok bool) {
	page := slices.IndexFunc(r.sources, func(f *fetch) bool { return !f.derived })
	if page < 0 || r.recordType == revisit {
		return ownTime(r, header, quirks)
	}
	return r.sources[page].time, r.sources[page].hasTime
}

// A pageIndex has all the pages of a file, by their ids and their addresses. Those of a key are in the order of time.
type pageIndex map[key][]*fetch

// readPageIndex goes through the whole file, since a copy may lie any distance before or after its page.
func readPageIndex(ctx context.Context, source table.Source, quirks warc.Quirks) (pageIndex, error) {
	stream := source.Store.Open(ctx, source.File)
	defer stream.Close()
	s := scanner{in: newInput(stream, source.Codec)}
	defer s.in.close()

	c := pageIndex{}
	for ctx.Err() == nil {
		r, err := s.scan()
		if err == io.EOF {
			c.sort()
			return c, nil
		}
		if err != nil {
			return nil, err
		}

		s.member(&r) // lets the input forget the record's stored bytes
		if r.recordType.isPage() {
			f := newFetch(&r, s.text, s.base, quirks)
			f.reading = warc.ReadingOf(r.header(s.text), s.text[r.blockStart:r.blockEnd])
			c.add(f)
		}
		if s.next >= batchSize {
			buffers.Put(s.cut())
		}
	}
	return nil, ctx.Err()
}

func (c pageIndex) add(f *fetch) {
	keys := []key{f.refs.id}
	if !f.derived {
		keys = append(keys, f.refs.target.url, f.refs.target.fetch)
		keys = append(keys, f.refs.links...)
	}
	for _, k := range keys {
		if k != (key{}) {
			c[k] = append(c[k], f)
		}
	}
}

func (c pageIndex) sort() {
	for _, fetches := range c {
		slices.SortStableFunc(fetches, func(a, b *fetch) int { return cmp.Compare(a.time, b.time) })
	}
}

// sourcesOf returns the records that a row was made from, then those that they were made from, and so on.
func (c pageIndex) sourcesOf(row *fetch) []*fetch {
	found := []*fetch{row}
	for next := 0; next < len(found); next++ {
		for _, source := range c.directSources(found[next]) {
			isNew := !slices.ContainsFunc(found, func(f *fetch) bool { return f.offset == source.offset })
			if isNew && len(found) <= maxSources {
				found = append(found, source)
			}
		}
	}
	return found[1:]
}

// directSources goes by ids where a record has any that fit, since an address may have been fetched twice.
func (c pageIndex) directSources(f *fetch) []*fetch {
	if f.recordType == response {
		return nil
	}
	if f.recordType == revisit {
		return c.named(f, append(slices.Clone(f.refs.refersTo), f.refs.original.fetch))
	}

	named := c.named(f, append(f.refs.ids(), f.refs.original.fetch))
	if slices.ContainsFunc(named, func(source *fetch) bool { return !source.derived }) {
		return named
	}
	return append(named, c.nearest(f)...)
}

// named returns the pages other than f that have one of the keys.
func (c pageIndex) named(f *fetch, keys []key) (pages []*fetch) {
	for _, k := range keys {
		for _, page := range c[k][:min(len(c[k]), maxSources)] {
			if page.offset != f.offset {
				pages = append(pages, page)
			}
		}
	}
	return pages
}

// nearest returns the fetches of f's address that are nearest to it in time.
// What may be a page in its own right takes only responses, and only those within a day.
func (c pageIndex) nearest(f *fetch) (pages []*fetch) {
	address := f.refs.target
	if !address.onWeb {
		address = f.refs.original
	}
	all := c[address.url]
	at, _ := slices.BinarySearchFunc(all, f.time, func(page *fetch, time int64) int {
		return cmp.Compare(page.time, time)
	})

	var least int64
	for _, page := range all[max(at-maxSources, 0):min(at+maxSources, len(all))] {
		gap := max(page.time-f.time, f.time-page.time)
		switch {
		case !f.derived && (page.recordType == resource || gap > timeparse.Day):
		case pages == nil || gap < least:
			pages = []*fetch{page}
			least = gap
		case gap == least:
			pages = append(pages, page)
		}
	}
	return pages
}
