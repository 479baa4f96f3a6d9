package warc

import (
	"bytes"
	"net/http"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/pagemeta"
)

// ReadingOf returns what the headers and meta tags of a record say, from its WARC header and its block. The status
// does not matter, since the answer speaks of itself.
func ReadingOf(header, block []byte) pagemeta.Reading {
	record := Record{block: block}
	var kind, contentType []byte
	for name, value := range HeaderFields(header) {
		switch {
		case Is(name, "WARC-Type"):
			kind = value
		case Is(name, "Content-Type"):
			contentType = value
		case Is(name, "WARC-Truncated"), Is(name, "WARC-Segment-Number"):
			record.clipped = true
		}
	}

	switch {
	case Is(kind, "response"), Is(kind, "revisit"):
		record.Revisit = Is(kind, "revisit")
		response := record.Response()
		return response.reading()
	case Is(kind, "resource"):
		// It has a body, and the header that came with it is lost.
		var said pagemeta.Builder
		resource := Response{record: &record, payload: block}
		resource.readBody(&said, mediaTypeOf(buffers.String(contentType)))
		return said.Reading(false, false)
	}
	return pagemeta.Reading{}
}

// A mediaType is a kind of content. Of several Content-Type lines, the greatest holds.
type mediaType uint8

const (
	untyped mediaType = iota
	otherMedia
	imageMedia
	htmlMedia
	xhtmlMedia
)

func (m mediaType) hasHead() bool { return m >= htmlMedia }

func mediaTypeOf(contentType string) mediaType {
	name, _, _ := strings.Cut(contentType, ";")
	name = strings.ToLower(strings.Trim(name, " \t\"'"))
	switch {
	case strings.Contains(name, "xhtml"):
		return xhtmlMedia
	case strings.Contains(name, "html"):
		return htmlMedia
	case strings.HasPrefix(name, "image/"):
		return imageMedia
	case !strings.Contains(name, "/"), strings.HasSuffix(name, "/octet-stream"), strings.HasSuffix(name, "/unknown"):
		return untyped
	}
	return otherMedia
}

// sniff tells the media type of a body that came without a useful type.
func sniff(body []byte) mediaType {
	if startsWithMarkup(body) {
		return htmlMedia
	}
	return mediaTypeOf(http.DetectContentType(body))
}

func startsWithMarkup(body []byte) bool {
	start := bytes.TrimLeft(body[:min(len(body), 512)], "\xef\xbb\xbf\xff\xfe\x00 \t\r\n")
	return bytes.HasPrefix(start, []byte("<"))
}

var unfolder = strings.NewReplacer("\r\n ", " ", "\r\n\t", " ", "\n ", " ", "\n\t", " ")

// Unfold returns a WARC or HTTP header with each field on one line.
func Unfold(header []byte) []byte {
	if bytes.Contains(header, []byte("\n ")) || bytes.Contains(header, []byte("\n\t")) {
		return []byte(unfolder.Replace(string(header)))
	}
	return header
}

func (h *Response) reading() pagemeta.Reading {
	var said pagemeta.Builder
	stated := untyped
	for name, value := range HeaderFields(Unfold(h.fields)) {
		said.Header(buffers.String(name), buffers.String(value))
		if Is(name, "Content-Type") {
			stated = max(stated, mediaTypeOf(buffers.String(value)))
		}
	}

	found, complete := h.readBody(&said, stated)
	// A 304 repeats only some of the header.
	hasHeader := h.Status != 0 && h.Status != http.StatusNotModified && !h.headless
	return said.Reading(found == imageMedia, complete && hasHeader)
}

// readBody gives the builder any meta tags, and reports whether none can have been missed.
func (h *Response) readBody(said *pagemeta.Builder, stated mediaType) (found mediaType, complete bool) {
	if stated != untyped && !stated.hasHead() {
		return stated, true
	}
	if h.record.Revisit || h.Status == http.StatusPartialContent {
		return stated, false
	}

	body, whole := h.start(pagemeta.MaxSearched + 1)
	found = stated
	if stated == untyped {
		found = sniff(body)
	}
	if !found.hasHead() {
		return found, whole || len(body) > 0
	}
	said.Tags(pagemeta.Document{Text: body, XML: found == xhtmlMedia})
	// What is neither markup nor text may be in a coding that the header does not name.
	readable := startsWithMarkup(body) || isText(body)
	return found, readable && (whole || len(body) >= pagemeta.MaxSearched)
}

// start returns as much of the body as can be decoded, unpacking at most limit bytes. Unlike Body, it gives what
// there is of a broken one. whole is false if the record lacks some of the body.
func (h *Response) start(limit int) (body []byte, whole bool) {
	body = h.payload
	whole = h.length <= len(h.payload)
	if h.chunked {
		body, whole = unchunk(body)
	}
	for _, coding := range slices.Backward(h.encodings) {
		body, whole = h.undo(coding, body, whole, limit)
	}
	if bytes.HasPrefix(body, gzipMagic) {
		body, whole = h.undo("gzip", body, whole, limit)
	}
	return body, whole && h.record.truncated == "" && !h.record.clipped && !h.record.segmented
}
