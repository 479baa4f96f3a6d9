package cc

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/fetch/provider"
)

// All that is known of a site is sorted under its key. The first byte of a record is its kind.
const (
	requestKind byte = iota
	lookupKind
	indexRowKind
	referenceKind
)

// referenceBatch is how many references a kill may lose. Their records are then read again.
const referenceBatch = 4096

type request struct{ provider.Request }

func (r *request) code(c *codec) {
	codeSpan := func(s *provider.Span) {
		grade := int64(s.Grade)
		c.numbers(&s.Rows, &s.First, &s.Last, &s.InEffect, &grade)
		s.Grade = provider.Grade(grade)
	}
	c.texts(&r.Origin)
	c.numbers(&r.OwnRows, &r.Newest)
	codeList(c, &r.Twins, func(twin *string) { c.texts(twin) })
	codeList(c, &r.Spans, codeSpan)
	codeList(c, &r.OwnSpans, codeSpan)
}

// A crawlKey is the key of an address, a host or a digest in one crawl.
type crawlKey struct {
	crawl string
	key   uint64
}

// A site is an origin and its twins, with the index rows that were found for them, wherever their redirects lead.
type site struct {
	key      uint64
	requests []*request
	// lookups has those that were made. It is false for one that a failure of this fetch left incomplete.
	lookups    map[crawlKey]bool
	indexRows  map[crawlKey][]*indexRow // by address, in order of time
	references map[uint64]*reference
}

func newSite(key uint64) *site {
	return &site{
		key:        key,
		lookups:    map[crawlKey]bool{},
		indexRows:  map[crawlKey][]*indexRow{},
		references: map[uint64]*reference{},
	}
}

func (s *site) add(record []byte, fetchID uint64) {
	switch record[0] {
	case requestKind:
		s.requests = append(s.requests, decode(record[1:], &request{}))
	case lookupKind:
		l := decode(record[1:], &lookup{})
		key := crawlKey{l.crawl, l.key()}
		if l.failedIn == 0 || l.failedIn == fetchID {
			s.lookups[key] = s.lookups[key] || l.failedIn == 0
		}
	case indexRowKind:
		h := decode(record[1:], &indexRow{})
		key := crawlKey{h.crawl, urlKey(h.url)}
		s.indexRows[key] = append(s.indexRows[key], h)
	case referenceKind:
		r := decode(record[1:], &reference{})
		s.references[r.record] = r
	}
}

// sortRows also drops the rows that two lookups have found.
func (s *site) sortRows() {
	compare := func(a, b *indexRow) int {
		return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.file, b.file), cmp.Compare(a.offset, b.offset))
	}
	for key, rows := range s.indexRows {
		slices.SortFunc(rows, compare)
		s.indexRows[key] = slices.CompactFunc(rows, func(a, b *indexRow) bool { return compare(a, b) == 0 })
	}
}

// request returns an origin's request, or one without evidence if there is none.
func (s *site) request(origin string) *request {
	if i := slices.IndexFunc(s.requests, func(r *request) bool { return r.Origin == origin }); i >= 0 {
		return s.requests[i]
	}
	return &request{provider.Request{Origin: origin, Newest: provider.Never}}
}

// findings are the lookups, index rows and references of this fetch and of those that ended early before it.
// They are files in one folder, each sorted by site.
type findings struct {
	folder extsort.Folder
	runs   []extsort.Run

	mu             sync.Mutex
	references     extsort.Buffer
	referenceCount int
}

func (d *findings) open() error {
	if err := os.MkdirAll(d.folder.Dir, 0o777); err != nil {
		return err
	}
	entries, err := os.ReadDir(d.folder.Dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".run" {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		name := filepath.Join(d.folder.Dir, entry.Name())
		d.runs = append(d.runs, extsort.NewFile(d.folder.Store, name, info.Size()))
	}
	return nil
}

// save adds a file, whole or not at all. It works after ctx ends, since its records have cost requests.
func (d *findings) save(ctx context.Context, runs []extsort.Run) error {
	ctx = context.WithoutCancel(ctx)
	file, err := d.folder.Save(ctx, true, func(w io.Writer) error { return extsort.Combine(ctx, w, runs, extsort.All) })
	if err != nil {
		return err
	}
	d.runs = append(d.runs, file)
	return nil
}

// addReference is safe for concurrent use.
func (d *findings) addReference(ctx context.Context, site uint64, r *reference) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.references.Add(site, encode([]byte{referenceKind}, r))
	d.referenceCount++
	if d.referenceCount < referenceBatch {
		return nil
	}
	return d.saveReferences(ctx)
}

func (d *findings) saveReferences(ctx context.Context) error {
	if d.referenceCount == 0 {
		return nil
	}
	d.referenceCount = 0
	d.references.Sort()
	defer d.references.Release()
	return d.save(ctx, []extsort.Run{&d.references})
}

// eachSite visits the sites that have requests.
func (f *fetcher) eachSite(ctx context.Context, requests []extsort.Run, visit func(*site) error) error {
	var current *site
	finish := func() error {
		if current == nil {
			return nil
		}
		current.sortRows()
		return cmp.Or(ctx.Err(), visit(current))
	}

	runs := slices.Concat(requests, f.found.runs)
	err := extsort.Merge(ctx, runs, extsort.All, func(key uint64, record []byte) error {
		if current == nil || current.key != key {
			if record[0] != requestKind {
				return nil // a site's requests come first
			}
			if err := finish(); err != nil {
				return err
			}
			current = newSite(key)
		}
		current.add(record, f.id)
		return nil
	})
	if errors.Is(err, extsort.ErrDamaged) {
		_ = os.RemoveAll(f.found.folder.Dir) // the next fetch looks its origins up anew
	}
	if err != nil {
		return err
	}
	return finish()
}
