package cc

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
	"github.com/robotsieve/robotsieve/internal/format/warc"
	"github.com/robotsieve/robotsieve/robotstxt"
	"github.com/robotsieve/robotsieve/storage"
)

const (
	// maxSpan bounds one read of a WARC file. Common Crawl's have about 1.5 MB.
	maxSpan = 32 << 20
	// bucketGap is a stretch between two records that costs more than another request, where requests are not limited.
	bucketGap = 64 << 10
)

// A record is what a WARC file says of a capture.
type record struct {
	provider.Capture
	// shareable says that the payload is the whole file as it stands, so that its digest vouches for the body.
	shareable bool
}

// A reference is what only a record, and not the index, tells of where a capture leads.
type reference struct {
	record uint64 // the id of its index row
	target string // of a redirect
	digest string // of a revisit's original
}

func (r *reference) code(c *codec) {
	c.keys(&r.record)
	c.texts(&r.target, &r.digest)
}

func referenceOf(h *indexRow, found *record) *reference {
	r := &reference{record: h.id()}
	if h.isRedirect() {
		r.target = targetOf(found.URL, found.Location)
	}
	if found.Revisit && found.Status != http.StatusNotModified {
		r.digest = bareDigest(found.Digest)
	}
	return r
}

// store puts the captures of index rows, given the records of the file in which their bodies lie. A row that it
// leaves out is taken up by the next round.
func (f *fetcher) store(ctx context.Context, indexRows []*indexRow, records map[place]*record) error {
	for _, h := range indexRows {
		var err error
		found := records[h.body]
		switch {
		case found == nil:
			f.faults.noteUnread(h.body)
		case h.body == h.place:
			err = f.storeOwn(ctx, h, found)
		case found.shareable:
			err = f.put(ctx, h, f.fromIndex(h, found.Body))
		default:
			f.faults.noteUnshareable(h.digest)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *fetcher) storeOwn(ctx context.Context, h *indexRow, found *record) error {
	if h.hidesReference() {
		if err := f.found.addReference(ctx, h.site, referenceOf(h, found)); err != nil {
			return err
		}
	}
	capture := found.Capture
	capture.Time = h.time
	return f.put(ctx, h, capture)
}

// put files a capture under its own WARC file.
func (f *fetcher) put(ctx context.Context, h *indexRow, capture provider.Capture) error {
	f.progress.settle(h.weight)
	if f.job.Asked(h.question()) {
		return nil // another site leads to it too, or it was read only for its reference
	}
	return f.job.Put(ctx, &provider.Answer{
		Source:   storage.Absolute(storage.Join(f.service.settings.CrawlBase, h.file)),
		Captures: []provider.Capture{capture},
		Settles:  []string{h.question()},
	})
}

func (f *fetcher) quirks(file string) warc.Quirks {
	return warc.QuirksOf(storage.Join(f.service.settings.CrawlBase, file), file)
}

func (f *fetcher) fromIndex(h *indexRow, body []byte) provider.Capture {
	capture := provider.Capture{
		URL:      h.url,
		Time:     h.time,
		Status:   int(h.status),
		Location: h.redirect,
		Body:     body,
		Place:    h.offset,
	}
	if h.digest != "" {
		capture.Digest = "sha1:" + h.digest
	}
	return capture
}

// readRecords returns the records of one file that the index rows need and that could be had.
func (f *fetcher) readRecords(ctx context.Context, indexRows []*indexRow) (map[place]*record, error) {
	needed := map[place]*indexRow{}
	for _, h := range indexRows {
		needed[h.body] = h
	}
	inOrder := slices.SortedFunc(maps.Values(needed), func(a, b *indexRow) int {
		return cmp.Compare(a.body.offset, b.body.offset)
	})

	records := map[place]*record{}
	for len(inOrder) > 0 {
		if f.faults.hasFailed(inOrder[0].body) {
			break // the file is missing
		}
		n := f.spanLength(inOrder)
		if err := f.readSpan(ctx, inOrder[:n], records); err != nil {
			return nil, err
		}
		inOrder = inOrder[n:]
	}
	return records, nil
}

// spanLength says how many of the first index rows to read with one request.
func (f *fetcher) spanLength(indexRows []*indexRow) int {
	gap := int64(bucketGap)
	if f.service.overHTTP {
		gap = math.MaxInt64
	}
	for n := 1; n < len(indexRows); n++ {
		next := indexRows[n].body
		if next.offset-indexRows[n-1].body.end() > gap || next.end()-indexRows[0].body.offset > maxSpan {
			return n
		}
	}
	return len(indexRows)
}

func (f *fetcher) readSpan(ctx context.Context, indexRows []*indexRow, records map[place]*record) error {
	first := indexRows[0].body
	name := storage.Join(f.service.settings.CrawlBase, first.file)
	var size int64
	for _, h := range indexRows {
		size = max(size, h.body.end()-first.offset)
	}

	span := make([]byte, size)
	if err := f.service.store.ReadAt(ctx, storage.Info{Name: name, Size: -1}, span, first.offset); err != nil {
		return f.failSpan(ctx, indexRows, records, err)
	}

	quirks := f.quirks(first.file)
	var fault error
	for _, h := range indexRows {
		found, err := parseRecord(span[h.body.offset-first.offset:][:h.body.length], h, quirks)
		if err != nil {
			fault = cmp.Or(fault, fmt.Errorf("the record of %.200q at offset %d: %w", h.body.url, h.body.offset, err))
			continue
		}
		f.failuresInARow.Store(0)
		records[h.body] = found
	}
	if fault != nil {
		return f.fail(ctx, name, fault)
	}
	return nil
}

// failSpan notes a failed read. If a bad row has put the span's end beyond the file's, it reads the other records.
func (f *fetcher) failSpan(ctx context.Context, indexRows []*indexRow, records map[place]*record, cause error) error {
	file := indexRows[0].body.file
	name := storage.Join(f.service.settings.CrawlBase, file)
	if err := f.fail(ctx, name, cause); err != nil {
		return err
	}
	if errors.Is(cause, fs.ErrNotExist) {
		f.faults.noteMissing(file)
		return nil
	}
	if len(indexRows) == 1 {
		return nil
	}

	info, err := f.service.store.Stat(ctx, name)
	if err != nil {
		return f.fail(ctx, name, err)
	}
	within := slices.DeleteFunc(slices.Clone(indexRows), func(h *indexRow) bool { return h.body.end() > info.Size })
	if len(within) == 0 || len(within) == len(indexRows) {
		return nil
	}
	return f.readSpan(ctx, within, records)
}

// parseRecord reads the record for an index row's body, and makes sure that it is the one that the index describes.
func parseRecord(data []byte, h *indexRow, quirks warc.Quirks) (*record, error) {
	raw, err := warc.NewReader(bytes.NewReader(data)).Next()
	if err != nil {
		return nil, notARecord(err)
	}
	fetched, response, err := quirks.Read(raw)
	if err != nil {
		return nil, notARecord(err)
	}

	if urlKey(raw.URI) != urlKey(h.body.url) {
		return nil, fmt.Errorf("it is not the one asked for, but of %.200q", raw.URI)
	}
	if h.digest != "" && !raw.Revisit && !response.HasDigest(h.digest) {
		return nil, fmt.Errorf("its body does not have the digest %.64q, which the index gives", h.digest)
	}

	found := &record{Capture: provider.Capture{
		URL:      strings.Clone(raw.URI),
		Time:     fetched,
		Status:   response.Status,
		Location: strings.Clone(response.Location),
		Digest:   strings.Clone(raw.Digest),
		Revisit:  response.IsRevisit(),
		Place:    h.body.offset,
	}}
	if found.Status/100 == 2 && !found.Revisit {
		body, whole := response.Body(robotstxt.MaxSize)
		found.Body = bytes.Clone(body)
		found.Partial = !whole
		found.shareable = whole && !response.IsCoded() && !robotstxt.IsBinary(robotstxt.Clip(body))
	}
	return found, nil
}

// notARecord leaves out the advice that goes with a corrupt file, which does not apply to a fetch.
func notARecord(err error) error {
	if corrupt, ok := errors.AsType[*warc.Corrupt](err); ok {
		return fmt.Errorf("it is corrupt: %w", corrupt.Err)
	}
	return errors.New("the bytes there hold no answer")
}
