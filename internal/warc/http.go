package warc

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/squeeze"
)

// Response is the HTTP answer in a record.
type Response struct {
	Status   int // 0 if the record holds none
	Location string

	record    *Record
	payload   []byte
	length    int      // that the server announced, or -1
	encodings []string // in the order in which they were applied
	chunked   bool
	headless  bool // the header never ends
}

// Response reads the HTTP header. Common Crawl's X-Crawler-* fields describe
// what was already undone, and are not looked at.
func (r *Record) Response() Response {
	h := Response{record: r, payload: r.block}
	for {
		var header []byte
		header, h.payload, h.headless = cutHeader(h.payload)
		line, fields, _ := bytes.Cut(header, []byte{'\n'})
		if h.Status = status(line); h.Status < 100 || h.Status >= 200 || len(h.payload) == 0 {
			h.readFields(fields)
			return h
		}
	}
}

func cutHeader(message []byte) (header, payload []byte, endless bool) {
	message = bytes.TrimLeft(message, "\r\n")
	size := 0
	for line := range bytes.Lines(message) {
		if size += len(line); len(line) <= 2 && len(bytes.TrimRight(line, "\r\n")) == 0 {
			return message[:size], message[size:], false
		}
	}
	return message, nil, true
}

func status(line []byte) int {
	version, rest, _ := bytes.Cut(line, []byte{' '})
	rest = bytes.TrimSpace(rest)
	if len(version) < 4 || !is(version[:4], "HTTP") || len(rest) < 3 || len(rest) > 3 && rest[3]-'0' <= 9 {
		return 0
	}
	code, _ := strconv.ParseUint(buffers.String(rest[:3]), 10, 16)
	return int(code)
}

func (h *Response) readFields(fields []byte) {
	h.length = -1
	for name, value := range headerFields(fields) {
		switch text := buffers.String(value); {
		case is(name, "Location") && h.Location == "":
			h.Location = text
		case is(name, "Content-Length"):
			h.length, _ = strconv.Atoi(text)
		case is(name, "Content-Encoding"), is(name, "Transfer-Encoding"):
			for coding := range strings.SplitSeq(strings.ToLower(text), ",") {
				if coding = strings.TrimSpace(coding); coding == "chunked" {
					h.chunked = true
				} else if coding != "" && coding != "identity" && len(h.encodings) < 4 {
					h.encodings = append(h.encodings, coding)
				}
			}
		}
	}
}

// Body returns the decoded body, or its start if it is longer than limit. It
// is not whole if the transfer broke off or cannot be decoded. A body that the
// crawler cut at its own limit on length is whole, less its last partial line.
func (h *Response) Body(limit int) (body []byte, whole bool) {
	byLength := h.record.clipped || strings.EqualFold(h.record.truncated, "length")
	if h.record.truncated != "" && !strings.EqualFold(h.record.truncated, "length") || h.headless {
		return nil, false
	}
	body, complete := h.payload, h.chunked || h.length <= len(h.payload)
	if h.chunked {
		body, complete = unchunk(body)
	}
	for _, coding := range slices.Backward(h.encodings) {
		decoded, err := decode(coding, body, limit)
		switch {
		case err == nil && len(body) > 0:
			body, complete = decoded, true
		case len(body) == 0:
		case isText(body):
			// The crawler undid the encoding, and left the header, with the encoded length.
			complete = complete || !h.chunked
		case len(decoded) > 0:
			body, complete = decoded, false
		default:
			return nil, false
		}
	}
	switch {
	case len(body) > limit:
		return body, true
	case byLength:
		return body[:bytes.LastIndexAny(body, "\r\n")+1], true
	}
	return body, complete
}

// unchunk returns as it is a payload that is not chunked after all.
func unchunk(payload []byte) (body []byte, complete bool) {
	for rest, first := payload, true; ; first = false {
		line, after, ended := bytes.Cut(rest, []byte{'\n'})
		digits, _, _ := bytes.Cut(line, []byte{';'})
		size, err := strconv.ParseUint(string(bytes.TrimSpace(digits)), 16, 31)
		switch {
		case err != nil && first:
			return payload, true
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

var errCoding = errors.New("unknown coding")

// decode stops one byte past the limit, however far the data would expand.
func decode(coding string, data []byte, limit int) ([]byte, error) {
	var r io.ReadCloser
	switch source := bytes.NewReader(data); coding {
	case "gzip", "x-gzip":
		r = squeeze.Gzip.NewReader(source)
	case "zstd":
		r = squeeze.Zstd.NewReader(source)
	case "br":
		r = io.NopCloser(brotli.NewReader(source))
	case "deflate": // with the zlib header that it should have, or without
		var err error
		if r, err = zlib.NewReader(source); err != nil {
			r = flate.NewReader(bytes.NewReader(data))
		}
	default:
		return nil, errCoding
	}
	defer r.Close()
	decoded, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	switch {
	case errors.Is(err, gzip.ErrHeader) && len(decoded) > 0:
		return decoded, nil // stray bytes after the last member
	case err == nil && (coding == "br" || coding == "deflate") && len(decoded) < len(data) && isText(data):
		return nil, errCoding // without a checksum, some texts pass for a short stream
	}
	return decoded, err
}

// isText allows for the odd byte of a legacy character set.
func isText(data []byte) bool {
	data = data[:min(len(data), 1024)]
	odd := 0
	for _, r := range string(data) {
		if r < ' ' && !strings.ContainsRune("\t\n\v\f\r", r) {
			return false
		}
		if r == utf8.RuneError {
			odd++
		}
	}
	return odd <= len(data)/8
}
