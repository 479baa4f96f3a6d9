package warc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"

	"github.com/robotsieve/robotsieve/internal/compress"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/synth"
)

const rules = "User-agent: *\nDisallow: /\n"

func gzipped(text string) string { return string(compress.Gzip.Append(nil, []byte(text))) }

func record(fields, block string) string {
	return synth.WARCRecord("<http://a.example/robots.txt>", 0, fields, block)
}

func TestBodies(t *testing.T) {
	var packed bytes.Buffer
	w := brotli.NewWriter(&packed)
	Must(io.WriteString(w, rules))
	Check(t, w.Close())
	const ok, failure = "HTTP/1.1 200 OK\r\n", "<failure>"
	for name, c := range map[string]struct{ fields, block, want string }{
		"plain":              {"", ok + "Content-Type: image/png\r\n\r\n" + rules, rules},
		"no reason, bare LF": {"", "HTTP/1.0 200\n\n" + rules, rules},
		"after 100 Continue": {"", "HTTP/1.1 100 Continue\r\n\r\n" + ok + "\r\n" + rules, rules},
		"chunked": {
			block: ok + "Transfer-Encoding : chunked\r\n\r\n" +
				"e;x\r\n" + rules[:14] + "\r\nC\r\n" + rules[14:] + "\r\n0\r\n\r\n",
			want: rules,
		},
		"gzip":   {"", ok + "content-encoding: GZIP\r\n\r\n" + gzipped(rules), rules},
		"brotli": {"", ok + "Content-Encoding: br\r\n\r\n" + packed.String(), rules},
		"already decoded": {
			block: ok + "Content-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n" + rules,
			want:  rules,
		},
		"already decoded brotli": {"", ok + "Content-Encoding: br\r\nContent-Length: 30\r\n\r\n" + rules, rules},
		"Common Crawl's headers": {
			block: ok + "X-Crawler-Content-Encoding: gzip\r\nX-Crawler-Transfer-Encoding: chunked\r\n\r\n" + rules,
			want:  rules,
		},
		"length too short":       {"", ok + "Content-Length: 3\r\n\r\n" + rules, rules},
		"length too long":        {"", ok + "Content-Length: 300\r\n\r\n" + rules, failure},
		"cut chunk":              {"", ok + "Transfer-Encoding: chunked\r\n\r\nff\r\n" + rules, failure},
		"cut gzip":               {"", ok + "Content-Encoding: gzip\r\n\r\n" + gzipped(rules)[:30], failure},
		"disconnect":             {"WARC-Truncated: disconnect\r\n", ok + "\r\n" + rules, failure},
		"falsely flagged as cut": {"WARC-Truncated: length\r\n", ok + "\r\n" + rules + "Allow: /", rules + "Allow: /"},
		"expands without bound": {
			block: ok + "Content-Encoding: gzip\r\n\r\n" + gzipped(strings.Repeat("#", 1<<24)),
			want:  strings.Repeat("#", 101),
		},
	} {
		r := Must(NewReader(strings.NewReader(record(c.fields, c.block))).Next())
		response := r.Response()
		body, whole := response.Body(100)
		if !whole {
			body = []byte(failure)
		}
		got := fmt.Sprint(r.URI, " ", response.Status, " ", string(body))
		Equal(t, name, got, "http://a.example/robots.txt 200 "+c.want)
	}
}

// outline has the offset of each record, and a negative one for each corrupt stretch.
func outline(data string) (offsets []int64) {
	r := NewReader(strings.NewReader(data))
	for {
		record, err := r.Next()
		if corrupt, ok := errors.AsType[*Corrupt](err); ok {
			offsets = append(offsets, -corrupt.Offset)
			continue
		}
		if err != nil {
			return offsets
		}

		response := record.Response()
		response.Body(1000)
		offsets = append(offsets, record.Offset)
	}
}

func TestCorruptRecordNamesItsOption(t *testing.T) {
	_, err := NewReader(strings.NewReader("what\n")).Next()
	Fails(t, err, "offset 0", "does not start with WARC/", "give --skip-bad to go on")
}

func TestCorruptRecords(t *testing.T) {
	plain := record("", "HTTP/1.1 200 OK\r\n\r\n"+rules)
	packed := gzipped(plain)
	n := int64(len(plain))
	z := int64(len(packed))
	Equal(t, "members", outline(packed+packed), []int64{0, z})
	Equal(t, "cut", outline(plain+plain[:n-9]), []int64{0, -n})
	Equal(t, "cut member", outline(packed+packed[:z-3]), []int64{0, -z})
	Equal(t, "garbage", outline(plain+"what\nnow\n"+plain), []int64{0, -n, n + 9})
	Equal(t, "checksum", outline(packed+packed[:z-8]+"XXXX"+packed[z-4:]+packed), []int64{0, -z, 2 * z})
	Equal(t, "garbage between members", outline(packed+"not a gzip member"+packed), []int64{0, -z, z + 17})
	Equal(t, "a little garbage", outline(packed+"no"+packed), []int64{0, -z, z + 2})
}

func FuzzReader(f *testing.F) {
	f.Add(record("WARC-Truncated: length\r\n", "HTTP/1.1 200\r\n"+
		"Transfer-Encoding: chunked\r\nContent-Encoding: br, deflate\r\n\r\n1\r\na\r\n0\r\n"))
	f.Add(gzipped(record("", "HTTP/1.1 301\r\nLocation: /\r\n\r\n")))
	f.Fuzz(func(t *testing.T, data string) {
		for _, offset := range outline(data) {
			Equal(t, "within the file", max(offset, -offset) <= int64(len(data)), true)
		}
	})
}
