package warc

import (
	"bytes"
	"crypto/sha1"
	"encoding/base32"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/storage"
)

// Quirks are the known faults of one WARC file.
type Quirks struct {
	// If hasWindow is set, the file was fetched between these. If clamped is too, no date outside them is right.
	from, to  int64
	hasWindow bool
	clamped   bool
	spareLine bool
}

// spareLineName matches the files of CC-MAIN-2018-34, the one crawl of that August, with a CRLF before each body.
var spareLineName = regexp.MustCompile(`CC-MAIN-2018-34/|CC-MAIN-201808\d{8}-`)

// QuirksOf tells a file's faults from its whole name, and from rel, the end of that name without a URL's query.
func QuirksOf(name, rel string) Quirks {
	q := Quirks{spareLine: spareLineName.MatchString(filepath.ToSlash(name))}
	place := path.Join(path.Dir(filepath.ToSlash(storage.Public(name))), path.Base(rel))
	q.from, q.to, q.hasWindow = timeparse.FetchWindow(place)
	_, _, q.clamped = timeparse.UntrustedWindow(place)
	return q
}

// Time corrects the date of a record, in seconds since 1970.
func (q Quirks) Time(stated int64) int64 {
	if q.clamped || q.hasWindow && timeparse.IsFuture(stated) {
		return min(max(stated, q.from), q.to)
	}
	return stated
}

// fetchTime is Time for evidence, which must not be from the future.
func (q Quirks) fetchTime(stated int64) (int64, error) {
	fetched := q.Time(stated)
	if timeparse.IsFuture(fetched) {
		return 0, fmt.Errorf("its WARC-Date is %s: %w", timeparse.Format(stated), timeparse.ErrFuture)
	}
	return fetched, nil
}

// Read returns the time and the answer of a record, with the file's faults made good. Its error is a *Corrupt.
func (q Quirks) Read(record *Record) (fetched int64, response Response, err error) {
	stated, err := timeparse.Parser{}.Parse(record.Date)
	if err != nil || record.URI == "" {
		lack := errors.New("it lacks a WARC-Target-URI or a valid WARC-Date")
		return 0, Response{}, &Corrupt{Offset: record.Offset, Err: lack}
	}
	fetched, err = q.fetchTime(stated)
	if err != nil {
		return 0, Response{}, &Corrupt{Offset: record.Offset, Err: err}
	}

	response = record.Response()
	if q.spareLine {
		response.TrimSpareLine()
	}
	return fetched, response, nil
}

// IsCoded reports whether the body is stored in chunks or compressed, so that its meaning rests on the header.
func (h *Response) IsCoded() bool { return h.chunked || len(h.encodings) > 0 }

// HasDigest reports whether the payload has a SHA-1, given in base 32. Crawlers differ in whether they
// hash a spare line, chunks and compression, so each reading counts. So does a payload too long to be held.
func (h *Response) HasDigest(digest string) bool {
	matches := func(payload []byte) bool {
		sum := sha1.Sum(payload)
		return strings.EqualFold(base32.StdEncoding.EncodeToString(sum[:]), digest)
	}
	_, stored, _ := cutHeader(h.record.block)
	if h.record.clipped || matches(h.payload) || matches(stored) || matches(bytes.TrimPrefix(stored, []byte("\r\n"))) {
		return true
	}

	joined, _ := unchunk(h.payload)
	decoded, _ := h.Body(maxBlock)
	return matches(joined) || len(decoded) > 0 && matches(decoded)
}
