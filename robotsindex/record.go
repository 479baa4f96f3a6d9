package robotsindex

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"net/http"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// Source is a file of captures.
type Source struct {
	// Name, Size and Version tell whether the index has the source already.
	Name    string
	Size    int64
	Version string
	// Unversioned says that they do not. The source is then read on every call, and known by its captures alone.
	Unversioned bool
	// Crawl names a crawl of Common Crawl, if this is one of its robots.txt archives and the call has all the others.
	Crawl string
	// Read passes every record to the writer. It may be called more than once.
	Read func(context.Context, *Writer) error
}

// Record is one fetch of any address.
type Record struct {
	URL      string
	Time     int64 // seconds since 1970
	Status   int
	Location string
	// Body is called only if it is needed. A body that is binary or not whole makes the fetch a failure.
	Body func() (body []byte, whole bool)
	// Digest is WARC's payload digest. A Revisit takes its body from a response with the same.
	Digest  string
	Revisit bool
	// Place is the offset, line or row at which people find the record in its source.
	Place int64
}

var errInvalidURL = errors.New("not an http or https URL")

// A staged record is a fetch on its way through the sort.
type staged struct {
	typ    fetchType
	status int
	time   int64
	source uint64
	place  int64
	key    string
	// a and b are the pair. For a file they are the SHA prefix and the body,
	// which a cursor over a segment gives only the first time.
	a, b string
}

func (s *staged) appendTo(b []byte) []byte {
	b = le.AppendUint64(b, newStoredFetch(s.time, s.status, s.typ, 0).word)
	b = appendString(appendString(appendString(b, s.key), s.a), s.b)
	return binary.AppendUvarint(le.AppendUint64(b, s.source), uint64(s.place))
}

// parse takes checked bytes, and keeps views of them.
func (s *staged) parse(payload []byte) {
	head := storedFetch{word: le.Uint64(payload)}
	key, rest, _ := cutBytes(payload[8:])
	a, rest, _ := cutBytes(rest)
	b, rest, _ := cutBytes(rest)
	place, _ := binary.Uvarint(rest[8:])
	*s = staged{
		typ:    head.typ(),
		status: head.status(),
		time:   head.time(),
		source: le.Uint64(rest),
		place:  int64(place),
		key:    buffers.String(key),
		a:      buffers.String(a),
		b:      buffers.String(b),
	}
}

// tally is what a source gave. Its sum does not depend on the order of the records.
type tally struct {
	Captures int64     `json:"captures"`
	Records  int64     `json:"records"` // with those that only note a digest
	Bytes    int64     `json:"bytes"`
	Skipped  int64     `json:"skipped"`
	Sum      [2]uint64 `json:"sum"`
	// Pages counts the pages that were read, and Stored those of them that say something.
	Pages  int64 `json:"pages,omitempty"`
	Stored int64 `json:"stored_pages,omitempty"`
	// Silent counts the rest, but in format 2, which did not keep their URLs.
	Silent int64 `json:"silent_pages,omitempty"`
	// Oldest and Newest are the times of its captures and pages. They are 0 if its release did not record them.
	Oldest int64 `json:"oldest_unix,omitempty"`
	Newest int64 `json:"newest_unix,omitempty"`
}

func (t *tally) add(o tally) {
	t.Captures += o.Captures
	t.Records += o.Records
	t.Bytes += o.Bytes
	t.Skipped += o.Skipped
	t.Pages += o.Pages
	t.Stored += o.Stored
	t.Silent += o.Silent
	t.Sum[0] += o.Sum[0]
	t.Sum[1] += o.Sum[1]
	if o.Oldest != 0 && (t.Oldest == 0 || o.Oldest < t.Oldest) {
		t.Oldest = o.Oldest
	}
	t.Newest = max(t.Newest, o.Newest)
}

// Writer takes the records of one source, in chunks.
type Writer struct {
	ctx       context.Context //nolint:containedctx // Commit takes none
	source    uint64
	filter    *filter
	surveying bool
	sorter    extsort.Sorter
	tally     tally // of captures
	pages     tally
}

// Chunk gathers records. Different chunks may be filled at the same time.
type Chunk struct {
	writer  *Writer
	buffer  extsort.Buffer
	tally   tally // of captures
	pages   tally
	scratch []byte
	key     []byte // of a page
	// targets is the keys that redirects given to AddAmongPages lead to.
	targets map[string]bool
}

// NewChunk is safe for concurrent use.
func (in *Writer) NewChunk() *Chunk { return &Chunk{writer: in} }

// Commit takes the records out of a chunk. Calls come one at a time, in the source's order.
func (in *Writer) Commit(c *Chunk) error {
	in.sorter.Take(&c.buffer)
	in.tally.add(c.tally)
	c.tally = tally{}
	in.pages.add(c.pages)
	c.pages = tally{}
	return in.sorter.Settle(in.ctx)
}

// Full reports whether it is time to commit the chunk.
func (c *Chunk) Full() bool { return c.buffer.Size() >= 4<<20 }

// Skip counts a record that could not be read.
func (c *Chunk) Skip() { c.tally.Skipped++ }

// Add copies what it needs of r. It fails only for a URL that is not an http or https one.
func (c *Chunk) Add(r *Record) error {
	origin, path, ok := weburl.Split(r.URL)
	if !ok {
		return errInvalidURL
	}

	s := staged{
		time:   r.Time,
		source: c.writer.source,
		place:  r.Place,
		key:    keyOf(origin, path),
	}
	if 0 <= r.Status && r.Status <= 999 {
		s.status = r.Status
	}
	s.typ = typeOfStatus(s.status)
	if s.typ == typeRedirect {
		toOrigin, toPath, ok := weburl.Resolve(origin, path, r.Location)
		if ok {
			s.a = keyOf(toOrigin, toPath)
		} else {
			s.typ = typeFailure
		}
	}

	digest := digestKey(r.Digest)
	switch {
	case s.status == http.StatusNotModified:
		s.typ = typeRevisit
		s.a = ""
		digest = ""
	case r.Revisit && digest == "":
		s.typ = typeFailure
		s.a = ""
	case r.Revisit:
		s.typ = typeRevisit
		s.b = digest
	}

	if c.writer.surveying {
		c.writer.filter.addEdges(&c.buffer, &s)
	} else if c.writer.filter.wants(s.key, digest) {
		c.stage(&s, r, digest)
	}
	return nil
}

func typeOfStatus(status int) fetchType {
	switch {
	case status/100 == 2:
		return typeFile
	case status/100 == 3:
		return typeRedirect
	case status/100 == 4 && status != http.StatusTooManyRequests:
		return typeNoFile
	}
	return typeFailure
}

func (c *Chunk) stage(s *staged, r *Record, digest string) {
	var body []byte
	if s.typ == typeFile {
		var ok bool
		body, ok = r.text()
		if ok {
			sum := sha256.Sum256(body)
			s.a = string(sum[:shaPrefix])
		} else {
			s.typ = typeFailure
		}
	}

	c.count(s, digest)
	if digest != "" && s.typ != typeRevisit && s.typ != typeFailure {
		c.putOriginal(s, digest)
	}
	if s.typ == typeFile {
		s.b = buffers.String(body)
	}
	c.put(&c.tally, hashOf(s.key), s)
}

// text returns the part of the body that is read, unless the body is missing, cut or binary.
func (r *Record) text() (body []byte, ok bool) {
	if r.Body == nil {
		return nil, false
	}
	body, whole := r.Body()
	if !whole {
		return nil, false
	}
	body = robotstxt.Clip(body)
	return body, !robotstxt.IsBinary(body)
}

// count adds a capture to the tally, by what it says and not by where it was read.
func (c *Chunk) count(s *staged, digest string) {
	identity := *s
	identity.source = 0
	identity.place = 0
	identity.b = digest
	c.tally.add(tally{Captures: 1, Sum: c.sumOf(&identity), Oldest: s.time, Newest: s.time})
}

// sumOf is a record's part of a tally's sum. The record must not say where it was read.
func (c *Chunk) sumOf(s *staged) [2]uint64 {
	c.scratch = s.appendTo(c.scratch[:0])
	sum := xxh3.Hash128(c.scratch)
	return [2]uint64{sum.Hi, sum.Lo}
}

// putOriginal notes a response under its digest, where revisits look for it.
func (c *Chunk) putOriginal(s *staged, digest string) {
	original := staged{
		typ:    typeOriginal,
		status: s.status,
		time:   s.time,
		source: s.source,
		place:  s.place,
		key:    digest,
		a:      s.key,
	}
	if s.typ == typeFile {
		original.b = s.a
	}
	c.put(&c.tally, hashOf(digest), &original)
}

func (c *Chunk) put(counts *tally, hash uint64, s *staged) {
	c.scratch = s.appendTo(c.scratch[:0])
	c.buffer.Add(hash, c.scratch)
	counts.Records++
	counts.Bytes += int64(len(c.scratch))
}

// digestKey is the same for a digest in base 32 and in hexadecimal.
func digestKey(digest string) string {
	if digest == "" {
		return ""
	}
	value := digest[strings.IndexByte(digest, ':')+1:]
	raw, err := hex.DecodeString(value)
	if err != nil {
		raw, err = base32Digits.DecodeString(strings.ToUpper(strings.TrimRight(value, "=")))
	}
	if err != nil {
		raw = []byte(value)
	}
	sum := xxh3.Hash128(raw).Bytes()
	return string(digestPrefix) + string(sum[:])
}

var base32Digits = base32.StdEncoding.WithPadding(base32.NoPadding)
