package robotsindex

import (
	"cmp"
	"context"
	"crypto/sha256"
	"maps"
	"slices"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/extsort"
)

// A copiedRecord is a stored fetch as a staged record, without its body.
type copiedRecord struct {
	staged
	hash    uint64
	from    *sourceInfo
	segment *segment // nil for a silent fetch
	body    uint32   // of a file
}

// eachRecord visits the records that are copied of a range of hashes. One holds until visit returns.
func (c *layerCopy) eachRecord(ctx context.Context, keys extsort.Range, visit func(*copiedRecord) error) (err error) {
	defer c.index.endRead(beginRead(), &err)
	var blobs blobCache
	var places []place
	var r copiedRecord
	err = c.selected.eachEntry(c.index.entries(ctx, c.layer, keys), keys, func(e *entryCursor) (err error) {
		places, err = blobs.places(&e.entry, places[:0])
		for n := 0; n < len(places) && err == nil; n++ {
			id, wanted := c.ids[places[n].source]
			if !wanted || e.fetch(n).typ() == typeObsolete {
				continue
			}
			err = r.read(e, n, id, places[n])
			if err == nil {
				err = visit(&r)
			}
		}
		return err
	})
	if err != nil || c.silentSource == nil {
		return err
	}

	id := c.ids[c.silentSource]
	return c.selected.eachSilent(c.index, c.layer, keys, func(row pageRow) error {
		r = copiedRecord{staged: stagedSilent(row.url(), row.time(), id), hash: row.hash, from: c.silentSource}
		return visit(&r)
	})
}

// read sets r to fetch n of an entry.
func (r *copiedRecord) read(e *entryCursor, n int, source uint64, from place) (err error) {
	s := e.fetch(n)
	if !s.typ().belongsUnder(e.key) {
		return e.segment.malformed()
	}
	*r = copiedRecord{
		staged:  staged{typ: s.typ(), status: s.status(), time: s.time(), source: source, place: from.at, key: e.key},
		hash:    e.hash,
		from:    from.source,
		segment: e.segment,
		body:    s.item,
	}
	if r.typ >= typeRedirect {
		r.a, r.b, err = e.segment.pair(s.item)
	}
	if r.typ != typeFile {
		return err
	}
	row, err := e.segment.row(bodiesSection, s.item)
	if err != nil {
		return err
	}
	r.a = buffers.String(row[4:])
	return nil
}

func (k fetchType) belongsUnder(key string) bool {
	switch k {
	case typeOriginal:
		return key[0] == digestPrefix
	case typePage:
		return key[0] == pagePrefix
	default:
		return k <= typeRevisit && isAddressKey(key)
	}
}

// Cursor gives the bodies first, in the order in which they are stored, so that each block is unpacked once.
func (c *layerCopy) Cursor(ctx context.Context, keys extsort.Range) (extsort.Cursor, error) {
	cursor := &copyCursor{index: c.index, first: keys.First}
	bodies := map[ref]struct{}{}
	var payload []byte
	err := c.eachRecord(ctx, keys, func(r *copiedRecord) error {
		if r.typ == typeFile {
			bodies[ref{segment: r.segment, n: r.body}] = struct{}{}
		}
		payload = r.appendTo(payload[:0])
		cursor.buffer.Add(r.hash, payload)
		return nil
	})
	if err != nil {
		return nil, err
	}

	cursor.bodies = slices.SortedFunc(maps.Keys(bodies), func(a, b ref) int {
		if a.segment != b.segment {
			return cmp.Compare(a.segment.name, b.segment.name)
		}
		return cmp.Compare(a.n, b.n)
	})
	cursor.buffer.Sort()
	cursor.fetches, err = cursor.buffer.Cursor(ctx, keys)
	return cursor, err
}

type copyCursor struct {
	index   *Index
	first   uint64 // the hash that bodies are given under
	bodies  []ref  // those still to give
	blobs   blobCache
	payload []byte
	buffer  extsort.Buffer
	fetches extsort.Cursor
}

func (c *copyCursor) Next() (uint64, []byte, error) {
	if len(c.bodies) > 0 {
		err := c.nextBody()
		return c.first, c.payload, err
	}
	hash, payload, err := c.fetches.Next()
	if payload == nil {
		c.buffer.Release()
	}
	return hash, payload, err
}

func (c *copyCursor) nextBody() (err error) {
	defer c.index.endRead(beginRead(), &err)
	at := c.bodies[0]
	c.bodies = c.bodies[1:]
	row, err := at.segment.row(bodiesSection, at.n)
	if err != nil {
		return err
	}
	text, err := c.blobs.blob(at.segment, bodyStore, at.n)
	if err != nil {
		return err
	}

	// Under the hash of another body, it would stand for that one at every site that has it.
	if sum := sha256.Sum256(text); [shaPrefix]byte(sum[:]) != [shaPrefix]byte(row[4:]) {
		return damaged(at.segment.name, "a body does not match its SHA-256")
	}
	body := staged{typ: typeBody, a: buffers.String(row[4:]), b: buffers.String(text)}
	c.payload = body.appendTo(c.payload[:0])
	return nil
}
