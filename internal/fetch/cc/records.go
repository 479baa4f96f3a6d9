package cc

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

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

// readBatch stores the index rows of a batch. Those whose body turns out not to be shareable go to later.
func (v *crawlRun) readBatch(ctx context.Context, work, later *batch) error {
	v.progress.indexRows += work.size
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(v.service.workers())
	err := work.eachFile(ctx, func(indexRows []*indexRow) error {
		group.Go(func() error {
			defer v.progress.advance(len(indexRows))
			return v.readFile(ctx, indexRows, later)
		})
		return ctx.Err()
	})
	return cmp.Or(group.Wait(), err)
}

// readFile stores index rows whose bodies lie in one file. It leaves out those whose record could not be had.
func (v *crawlRun) readFile(ctx context.Context, indexRows []*indexRow, later *batch) error {
	records, err := v.readRecords(ctx, indexRows)
	if err != nil {
		return err
	}

	var references []reference
	answers := map[string]*provider.Answer{}
	for _, h := range indexRows {
		found := records[h.body.offset]
		switch {
		case !h.needsRecord():
			v.addCapture(answers, h, v.fromIndex(h, nil))
		case found == nil:
			v.gaps.lack(urlKey(h.url))
		case h.body == h.place:
			v.addCapture(answers, h, found.Capture)
			if h.hidesReference() {
				references = append(references, leadOf(h, found))
			}
		case found.shareable:
			v.addCapture(answers, h, v.fromIndex(h, found.Body))
		default:
			if err := later.add(ctx, h, false); err != nil {
				return err
			}
		}
	}

	if err := v.references.add(references); err != nil {
		return err
	}
	for _, answer := range answers {
		if err := v.job.Put(ctx, answer); err != nil {
			return err
		}
	}
	return nil
}

func leadOf(h *indexRow, found *record) reference {
	l := reference{Record: h.id(), From: urlKey(h.url)}
	if h.isRedirect() {
		l.Target = []byte(targetOf(found.URL, found.Location))
	}
	if found.Revisit && found.Status != http.StatusNotModified {
		l.Digest = bareDigest(found.Digest)
	}
	return l
}

// addCapture files a capture under its own WARC file, unless it is stored already and was read only for its reference.
func (v *crawlRun) addCapture(answers map[string]*provider.Answer, h *indexRow, capture provider.Capture) {
	question := h.question()
	if h.hidesReference() && v.job.Asked(question) {
		return
	}
	answer := answers[h.file]
	if answer == nil {
		answer = &provider.Answer{Source: storage.Absolute(storage.Join(v.service.settings.CrawlBase, h.file))}
		answers[h.file] = answer
	}
	answer.Captures = append(answer.Captures, capture)
	answer.Settles = append(answer.Settles, question)
}

func (v *crawlRun) quirks(file string) warc.Quirks {
	return warc.QuirksOf(storage.Join(v.service.settings.CrawlBase, file), file)
}

func (v *crawlRun) fromIndex(h *indexRow, body []byte) provider.Capture {
	capture := provider.Capture{
		URL:      h.url,
		Time:     v.quirks(h.file).Time(h.time),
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

// readRecords returns, by offset, the records of one file that the index rows need and that could be had.
func (v *crawlRun) readRecords(ctx context.Context, indexRows []*indexRow) (map[int64]*record, error) {
	needed := map[int64]*indexRow{}
	for _, h := range indexRows {
		if h.needsRecord() {
			needed[h.body.offset] = h
		}
	}
	inOrder := slices.SortedFunc(maps.Values(needed), func(a, b *indexRow) int {
		return cmp.Compare(a.body.offset, b.body.offset)
	})

	records := map[int64]*record{}
	for len(inOrder) > 0 {
		n := v.spanLength(inOrder)
		if err := v.readSpan(ctx, inOrder[:n], records); err != nil {
			return nil, err
		}
		inOrder = inOrder[n:]
	}
	return records, nil
}

// spanLength says how many of the first index rows to read with one request.
func (v *crawlRun) spanLength(indexRows []*indexRow) int {
	gap := int64(bucketGap)
	if v.service.overHTTP {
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

func (p place) end() int64 { return p.offset + p.length }

func (v *crawlRun) readSpan(ctx context.Context, indexRows []*indexRow, records map[int64]*record) error {
	first := indexRows[0].body
	name := storage.Join(v.service.settings.CrawlBase, first.file)
	var size int64
	for _, h := range indexRows {
		size = max(size, h.body.end()-first.offset)
	}
	if size > maxSpan {
		return v.fail(ctx, name, fmt.Errorf("the record at offset %d has over %d MiB", first.offset, maxSpan>>20))
	}

	span := make([]byte, size)
	if err := v.service.store.ReadAt(ctx, storage.Info{Name: name, Size: -1}, span, first.offset); err != nil {
		return v.fail(ctx, name, err)
	}
	v.failuresInARow.Store(0)

	quirks := v.quirks(first.file)
	var faults []error
	for _, h := range indexRows {
		found, err := parseRecord(span[h.body.offset-first.offset:][:h.body.length], h, quirks)
		if err != nil {
			faults = append(faults, fmt.Errorf("the record of %.200q at offset %d: %w", h.body.url, h.body.offset, err))
			continue
		}
		records[h.body.offset] = found
	}
	if len(faults) > 0 {
		return v.fail(ctx, name, faults[0])
	}
	return nil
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
