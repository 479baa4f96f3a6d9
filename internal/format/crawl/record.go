package crawl

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/warc"
)

// A recordType is a WARC-Type, as far as a filter tells them apart.
type recordType uint8

const (
	companion recordType = iota // a request, metadata, or a type that we do not know
	response
	resource
	conversion
	revisit
	continuation
	fileInfo
)

var recordTypes = map[string]recordType{
	"response":     response,
	"resource":     resource,
	"conversion":   conversion,
	"revisit":      revisit,
	"continuation": continuation,
	"warcinfo":     fileInfo,
}

// isPage reports whether every record of the type is a row.
func (r recordType) isPage() bool {
	return r == response || r == resource || r == conversion || r == revisit
}

// A record is a WARC record in a batch.
type record struct {
	// These are offsets in the batch's text. The blank line of the header is [fieldsEnd, blockStart).
	start, fieldsEnd, blockStart, blockEnd, end int

	recordType recordType
	refs       refs
	// isRow is set for a page, and for a companion that has a web address and no page near it.
	isRow bool
	// unclosed is set if no line end follows the block.
	unclosed bool
	// sources are the pages that a row was made from, the most direct first.
	sources []*fetch

	packed  []byte // as an output stores it; nil until one needs it
	outputs uint64 // of a row: a bit for each output that selected it
}

// follows reports whether the record goes where some page does.
func (r *record) follows() bool { return !r.isRow && r.recordType != fileInfo }

// header returns the record's header, with each field on one line.
func (r *record) header(text []byte) []byte { return warc.Unfold(text[r.start:r.fieldsEnd]) }

// closing returns the line ends that the record needs before another can follow it.
func (r *record) closing() string {
	if r.unclosed {
		return "\r\n\r\n"
	}
	return ""
}

// readHeader sets the type and the refs, and returns the length of the block.
func (r *record) readHeader(header []byte) (length uint64, err error) {
	var kind, size, target, date, original, originalDate string
	for name, value := range warc.HeaderFields(header) {
		text := buffers.String(value)
		switch {
		case warc.Is(name, "WARC-Type"):
			err = setOnce(&kind, name, text)
		case warc.Is(name, "Content-Length"):
			err = setOnce(&size, name, text)
		case warc.Is(name, "WARC-Target-URI"):
			err = setOnce(&target, name, text)
		case warc.Is(name, "WARC-Date"):
			date = text
		case warc.Is(name, "WARC-Record-ID"):
			r.refs.id = idKey(text)
		case warc.Is(name, "WARC-Concurrent-To"), warc.Is(name, "WARC-Segment-Origin-ID"):
			r.refs.links = append(r.refs.links, idKey(text))
		case warc.Is(name, "WARC-Refers-To"):
			r.refs.refersTo = append(r.refs.refersTo, idKey(text))
		case warc.Is(name, "WARC-Refers-To-Target-URI"):
			original = text
		case warc.Is(name, "WARC-Refers-To-Date"):
			originalDate = text
		}
		if err != nil {
			return 0, err
		}
	}

	length, err = strconv.ParseUint(size, 10, 64)
	if err != nil || kind == "" {
		return 0, errors.New("it lacks a WARC-Type or a valid Content-Length")
	}
	r.recordType = recordTypes[strings.ToLower(kind)]
	if r.recordType == resource && isCrawlerLog(warc.TrimBrackets(target)) {
		r.recordType = companion // of no page, so that the addresses in it are not kept
	}
	r.isRow = r.recordType.isPage()
	r.refs.target = targetKeys(target, date)
	r.refs.original = targetKeys(original, originalDate)
	return length, nil
}

// setOnce refuses a header that readers could take in two ways.
func setOnce(field *string, name []byte, value string) error {
	if *field != "" && *field != value {
		return fmt.Errorf("it has two values of %s", name)
	}
	*field = value
	return nil
}
