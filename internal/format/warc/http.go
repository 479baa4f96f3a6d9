package warc

import (
	"bytes"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/robotsieve/robotsieve/internal/buffers"
)

// leastCut is the size under which WARC-Truncated: length is not believed. RFC 9309 has crawlers read
// this much, and for two years Common Crawl flagged every answer that had no Content-Length.
const leastCut = 500 << 10

// Response is the HTTP answer in a record.
type Response struct {
	// Status is 0 if the record holds none, is one segment of several or answers a HEAD request.
	// It is 304 for a server-not-modified revisit, and 200 for a 206 whose range is the whole file.
	Status   int
	Location string

	record       *Record
	fields       []byte // the lines of the header
	payload      []byte
	length       int // that the server announced, or -1
	rangeSize    int // of the file, in a 206
	contentRange string
	encodings    []string // in the order in which they were applied
	chunked      bool
	headless     bool // the header never ends
	trimmed      bool
}

// Response reads the HTTP header. Common Crawl's X-Crawler-* fields describe
// what was already undone, and are not looked at.
func (r *Record) Response() Response {
	h := Response{record: r, payload: r.block}
	h.readHeader()
	if h.length == len(h.payload)-2 || bytes.HasPrefix(h.payload, []byte("\r\n\xef\xbb\xbf")) {
		h.TrimSpareLine()
	}

	switch {
	case r.toHead || r.segmented:
		h.Status = 0
	case r.Revisit && r.notModified:
		h.Status = http.StatusNotModified
	case h.Status == http.StatusPartialContent:
		h.readRange()
	}
	return h
}

// IsRevisit reports whether the answer's body is that of another record with the same digest.
func (h *Response) IsRevisit() bool {
	r := h.record
	return r.Revisit && !r.toHead && !r.segmented && h.Status != http.StatusPartialContent
}

// TrimSpareLine takes off the CRLF that some crawlers put between header and body.
func (h *Response) TrimSpareLine() {
	if !h.trimmed {
		h.payload, h.trimmed = bytes.CutPrefix(h.payload, []byte("\r\n"))
	}
}

// readHeader passes over interim answers.
func (h *Response) readHeader() {
	for {
		var header []byte
		header, h.payload, h.headless = cutHeader(h.payload)
		line, fields, _ := bytes.Cut(header, []byte{'\n'})
		h.Status = status(line)
		if h.Status < 100 || h.Status >= 200 || len(h.payload) == 0 {
			h.readFields(fields)
			return
		}
	}
}

var rangeFromStart = regexp.MustCompile(`(?i)^bytes[ =]*0-(\d{1,9})/(\d{1,9})$`)

func (h *Response) readRange() {
	match := rangeFromStart.FindStringSubmatch(h.contentRange)
	if match == nil {
		return
	}
	last, _ := strconv.Atoi(match[1]) // nine digits always fit
	size, _ := strconv.Atoi(match[2])
	if last+1 == size {
		h.Status = http.StatusOK
		h.rangeSize = size
	}
}

func cutHeader(message []byte) (header, payload []byte, endless bool) {
	message = bytes.TrimLeft(message, "\r\n")
	size := 0
	for line := range bytes.Lines(message) {
		size += len(line)
		if len(line) <= 2 && len(bytes.TrimRight(line, "\r\n")) == 0 {
			return message[:size], message[size:], false
		}
	}
	return message, nil, true
}

func status(line []byte) int {
	version, rest, _ := bytes.Cut(line, []byte{' '})
	rest = bytes.TrimSpace(rest)
	if len(version) < 4 || !Is(version[:4], "HTTP") || len(rest) < 3 || len(rest) > 3 && rest[3]-'0' <= 9 {
		return 0
	}
	code, _ := strconv.ParseUint(buffers.String(rest[:3]), 10, 16)
	return int(code)
}

func (h *Response) readFields(fields []byte) {
	h.fields = fields
	h.length = -1
	for name, value := range HeaderFields(fields) {
		text := buffers.String(value)
		switch {
		case Is(name, "Location") && h.Location == "":
			h.Location = text
		case Is(name, "Content-Range"):
			h.contentRange = text
		case Is(name, "Content-Length"):
			h.length, _ = strconv.Atoi(text)
		case Is(name, "Content-Encoding"), Is(name, "Transfer-Encoding"):
			h.readCodings(text)
		}
	}
}

func (h *Response) readCodings(list string) {
	for coding := range strings.SplitSeq(strings.ToLower(list), ",") {
		coding = strings.TrimSpace(coding)
		if coding == "chunked" {
			h.chunked = true
		} else if coding != "" && coding != "identity" && len(h.encodings) < 4 {
			h.encodings = append(h.encodings, coding)
		}
	}
}

// Body returns the decoded body, or its start if it holds over limit bytes of
// text. It is not whole if it is a part, or the transfer broke off, or it cannot
// be decoded. A body that the crawler cut at its own limit on length is whole, less its last partial line.
func (h *Response) Body(limit int) (body []byte, whole bool) {
	flagged := strings.EqualFold(h.record.truncated, "length")
	if h.record.truncated != "" && !flagged || h.headless || h.Status == http.StatusPartialContent {
		return nil, false
	}

	body = h.payload
	complete := h.length <= len(h.payload)
	if h.chunked {
		body, complete = unchunk(body)
	}
	complete = complete && len(body) >= h.rangeSize
	// UTF-16 takes up to two bytes for each byte of text, after its mark.
	wideLimit := 2*limit + 3
	for _, coding := range slices.Backward(h.encodings) {
		body, complete = h.undo(coding, body, complete, wideLimit+1)
	}
	if isUTF16(body) {
		limit = wideLimit
	}

	switch {
	case len(body) > limit:
		return body[:limit+1], true
	case h.record.clipped || flagged && max(len(body), len(h.payload)) >= leastCut:
		body = wholeLines(body)
		return body, len(body) > 0
	}
	return body, complete
}

func wholeLines(body []byte) []byte {
	end := bytes.LastIndexAny(body, "\r\n") + 1
	if isUTF16(body) {
		end = min(end+end%2, len(body))
	}
	return body[:end]
}

// undo takes one coding off data, and reports whether the result is complete.
func (h *Response) undo(coding string, data []byte, complete bool, limit int) ([]byte, bool) {
	decode := decoders[coding]
	if len(data) == 0 || decode == nil && isText(data) {
		return data, complete
	}
	if decode == nil {
		return nil, false
	}

	decoded, err := decode(data, limit)
	switch {
	case err == nil:
		return decoded, true
	case isText(data):
		// The crawler undid the coding, and left the header, with the encoded length.
		return data, complete || !h.chunked
	}
	return decoded, false
}

// unchunk returns as it is a payload that is not chunked after all.
func unchunk(payload []byte) (body []byte, complete bool) {
	rest := payload
	for first := true; ; first = false {
		line, after, ended := bytes.Cut(rest, []byte{'\n'})
		digits, _, _ := bytes.Cut(line, []byte{';'})
		size, err := strconv.ParseUint(string(bytes.TrimSpace(digits)), 16, 31)
		switch {
		case err != nil && first:
			return payload, len(payload) > 0
		case err == nil && size == 0:
			return body, true
		case err != nil || !ended:
			return body, false
		case int(size) > len(after):
			return append(body, after...), false
		}
		body = append(body, after[:size]...)
		rest = bytes.TrimPrefix(bytes.TrimPrefix(after[size:], []byte{'\r'}), []byte{'\n'})
	}
}
