package robotsindex

import (
	"context"
	"net/http"

	"github.com/maypok86/otter/v2"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/extsort"
)

// An entryCursor walks the entries of a layer that fall in a range of hashes.
type entryCursor struct {
	entry
	hash uint64

	interrupted func() error
	index       *Index
	layer       *layer
	keys        extsort.Range
	partition   int // the next
	rest        []byte
	end         uint32 // of rest, in the section
}

func (x *Index) entries(ctx context.Context, l *layer, keys extsort.Range) *entryCursor {
	return &entryCursor{
		interrupted: ctx.Err,
		index:       x,
		layer:       l,
		keys:        keys,
		partition:   l.partition(keys.First),
	}
}

// eachEntry visits the entries of every layer. An entry holds until visit returns.
func (x *Index) eachEntry(ctx context.Context, visit func(*entry) error) (err error) {
	defer x.endRead(beginRead(), &err)
	for _, l := range x.layers {
		cursor := x.entries(ctx, l, extsort.All)
		for {
			more, err := cursor.next()
			if err != nil {
				return err
			}
			if !more {
				break
			}
			if err := visit(&cursor.entry); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *entryCursor) next() (bool, error) {
	for {
		for len(c.rest) == 0 {
			if c.partition > c.layer.partition(c.keys.Last) {
				return false, nil
			}
			if err := c.nextSegment(); err != nil {
				return false, err
			}
		}
		size := cutEntry(c.rest, &c.entry)
		if size == 0 {
			return false, c.segment.malformed()
		}
		c.offset = c.end - uint32(len(c.rest))
		c.rest = c.rest[size:]
		c.hash = hashOf(c.key)
		if c.keys.First <= c.hash && c.hash <= c.keys.Last {
			return true, nil
		}
	}
}

func (c *entryCursor) nextSegment() (err error) {
	if err := c.interrupted(); err != nil {
		return err
	}
	c.segment, err = c.index.segment(c.layer, c.partition)
	if err != nil {
		return err
	}
	own := extsort.Partition(c.partition, c.layer.Bits)
	first := c.segment.bucket(max(own.First, c.keys.First))
	last := c.segment.bucket(min(own.Last, c.keys.Last))
	bounds, err := c.segment.readIn(directorySection, 4*first, 4*(last-first+2))
	if err != nil {
		return err
	}
	c.partition++
	c.end = le.Uint32(bounds[len(bounds)-4:])
	c.rest, err = c.segment.readIn(entriesSection, uint64(le.Uint32(bounds)), uint64(c.end-le.Uint32(bounds)))
	return err
}

// layerRun gives a layer back as the staged records that it was built from.
type layerRun struct {
	index *Index
	layer *layer
}

func (r layerRun) Cursor(ctx context.Context, keys extsort.Range) (extsort.Cursor, error) {
	return &stagedCursor{entries: r.index.entries(ctx, r.layer, keys), given: map[[shaPrefix]byte]bool{}}, nil
}

type stagedCursor struct {
	entries *entryCursor
	n       int
	places  []place
	given   map[[shaPrefix]byte]bool
	blobs   blobCache
	payload []byte
}

func (c *stagedCursor) Next() (_ uint64, _ []byte, err error) {
	e := c.entries
	defer e.index.endRead(beginRead(), &err)
	for ; c.n == len(c.places); c.n = 0 {
		if more, err := e.next(); !more {
			return 0, nil, err
		}
		c.places, err = c.blobs.places(&e.entry, c.places[:0])
		if err != nil {
			return 0, nil, err
		}
	}
	s := e.fetch(c.n)
	from := c.places[c.n]
	r := staged{
		typ:    s.typ(),
		status: s.status(),
		time:   s.time(),
		source: from.source.ID,
		place:  from.at,
		key:    e.key,
	}
	c.n++
	if s.typ() == typeFile {
		r.a, r.b, err = c.file(s.item)
	} else if s.typ() >= typeRedirect {
		r.a, r.b, err = e.segment.pair(s.item)
	}
	c.payload = r.appendTo(c.payload[:0])
	return e.hash, c.payload, err
}

func (c *stagedCursor) file(id uint32) (sha, body string, err error) {
	row, err := c.entries.segment.row(bodiesSection, id)
	if err != nil {
		return "", "", err
	}
	var text []byte
	if key := [shaPrefix]byte(row[4:]); !c.given[key] {
		c.given[key] = true
		text, err = c.blobs.blob(c.entries.segment, bodyStore, id)
	}
	return buffers.String(row[4:]), buffers.String(text), err
}

// Export visits every fetch, in a form from which Add builds an index with the
// same verdicts. A revisit is given as what it stands for. The record holds until visit returns.
func (x *Index) Export(ctx context.Context, visit func(*Record) error) error {
	h := x.NewHistory(false)
	defer h.Release()

	// This saves unpacking a block each time that a common body comes up.
	bodies := otter.Must(&otter.Options[ref, []byte]{
		MaximumWeight: 64 << 20,
		Weigher:       func(_ ref, body []byte) uint32 { return uint32(128 + len(body)) },
	})
	return x.eachEntry(ctx, func(e *entry) error {
		if !isAddressKey(e.key) {
			return nil
		}
		for n := range e.len() {
			r := h.export(e, n, bodies)
			if h.err != nil {
				return h.err
			}
			if err := visit(&r); err != nil {
				return err
			}
		}
		return nil
	})
}

func (h *History) export(e *entry, n int, bodies *otter.Cache[ref, []byte]) Record {
	answer, from, target := h.answer(e.segment, e.fetch(n))
	r := Record{URL: urlOf(e.key), Time: answer.time(), Status: answer.status()}
	if answer.isRepeat() {
		return r
	}
	switch answer.typ() {
	case typeFile:
		if r.Status == http.StatusPartialContent {
			r.Status = http.StatusOK // a table cannot show that a 206 is whole
		}
		key := ref{segment: from, n: answer.item}
		body, known := bodies.GetIfPresent(key)
		if !known {
			body = h.Body(&Capture{segment: from, body: answer.item})
			bodies.Set(key, body)
		}
		r.Body = func() ([]byte, bool) { return body, true }
	case typeRedirect:
		r.Location = urlOf(target)
	case typeRevisit:
		r.Status = 0 // it has no original, and must stay a failure
	default:
	}
	return r
}
