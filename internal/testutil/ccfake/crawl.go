// Package ccfake stands in for Common Crawl in tests. It builds the files of
// crawls from captures, and serves them over HTTP, kindly or not.
package ccfake

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha1"
	"encoding/base32"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/robotsieve/robotsieve/internal/format/warc"
	"github.com/robotsieve/robotsieve/internal/testutil"
)

// ListPath is where the list of crawls lies among the files.
const ListPath = "collinfo.json"

// Capture is one fetch of an address.
type Capture struct {
	URL      string
	Time     time.Time
	Status   int
	Location string
	// Body is the payload as it is stored.
	Body string
	// Header holds more lines of the HTTP header, each ending in CRLF. Without it, a Content-Length is written.
	Header string
	// Truncated is the reason in WARC-Truncated.
	Truncated string
	// Revisit makes a record that has the digest of Body, but not Body.
	Revisit bool
	// Offset, if not 0, is what the index gives in place of the record's true offset.
	Offset int

	member []byte // of a record from a real file
	digest string
}

// Crawl says what a crawl holds, and how it is laid out.
type Crawl struct {
	ID string
	// From and To default to the times of the first and the last capture.
	From, To time.Time
	Captures []Capture
	// WARCFiles defaults to 4, IndexFiles to 3, and GroupRows, the rows of a row group, to 50.
	WARCFiles, IndexFiles, GroupRows int
	// Old leaves out the columns that came with 2019-47, and writes times as INT96.
	Old bool
}

// Files are the files of some crawls, by their path below the base address.
type Files map[string][]byte

// Build lays out crawls.
func Build(crawls ...Crawl) Files {
	files := Files{}
	var list []map[string]string
	for _, c := range slices.Backward(crawls) {
		c.fillDefaults()
		c.writeIndex(files, c.writeWARCs(files))
		list = append(list, map[string]string{
			"id":   c.ID,
			"name": c.ID + " Index",
			"from": c.From.UTC().Format("2006-01-02T15:04:05"),
			"to":   c.To.UTC().Format("2006-01-02T15:04:05"),
		})
	}
	files[ListPath] = testutil.Must(json.Marshal(list))
	return files
}

// Save writes the files to a new folder, which serves as a base address, and returns it.
func (f Files) Save(t testing.TB) string {
	dir := t.TempDir()
	for rel, data := range f {
		testutil.Write(t, dir, rel, data)
	}
	return dir
}

// Size adds up the files whose path has this ending, such as ".warc.gz".
func (f Files) Size(ending string) (size int64) {
	for rel, data := range f {
		if strings.HasSuffix(rel, ending) {
			size += int64(len(data))
		}
	}
	return size
}

func (c *Crawl) fillDefaults() {
	c.WARCFiles = cmp.Or(c.WARCFiles, 4)
	c.IndexFiles = cmp.Or(c.IndexFiles, 3)
	c.GroupRows = cmp.Or(c.GroupRows, 50)

	byTime := func(a, b Capture) int { return a.Time.Compare(b.Time) }
	if c.From.IsZero() {
		c.From = slices.MinFunc(c.Captures, byTime).Time
	}
	if c.To.IsZero() {
		c.To = slices.MaxFunc(c.Captures, byTime).Time
	}
}

// writeWARCs deals the captures out to the files in turn.
func (c *Crawl) writeWARCs(files Files) (rows []row) {
	const stamp = "20060102150405"
	window := c.From.UTC().Format(stamp)
	if c.From.Year() != 2016 { // the names of that year have one time
		window += "-" + c.To.UTC().Format(stamp)
	}

	var packer packer
	paths := make([]string, c.WARCFiles)
	for i := range paths {
		paths[i] = fmt.Sprintf("crawl-data/%s/segments/1700000000000.%d/robotstxt/CC-MAIN-%s-%05d.warc.gz",
			c.ID, i%10, window, i)
		files[paths[i]] = packer.pack(record("warcinfo", "", "isPartOf: "+c.ID+"\r\n"))
	}

	for i, capture := range c.Captures {
		path := paths[i%len(paths)]
		request := record("request", capture.fields(), "GET /robots.txt HTTP/1.1\r\nUser-Agent: CCBot/2.0\r\n\r\n")
		files[path] = append(files[path], packer.pack(request)...)
		if capture.member == nil {
			sum := sha1.Sum([]byte(capture.Body))
			capture.digest = base32.StdEncoding.EncodeToString(sum[:])
			capture.member = packer.pack(capture.response())
		}
		rows = append(rows, newRow(&capture, path, cmp.Or(capture.Offset, len(files[path]))))
		files[path] = append(files[path], capture.member...)
	}
	files["crawl-data/"+c.ID+"/robotstxt.paths.gz"] = packer.pack(strings.Join(paths, "\n") + "\n")
	return rows
}

func (c *Capture) fields() string {
	return "WARC-Date: " + c.Time.UTC().Format(time.RFC3339) + "\r\nWARC-Target-URI: " + c.URL + "\r\n"
}

func (c *Capture) response() string {
	fields := c.fields() + "WARC-Payload-Digest: sha1:" + c.digest + "\r\n"
	if c.Truncated != "" {
		fields += "WARC-Truncated: " + c.Truncated + "\r\n"
	}
	header := fmt.Sprintf("HTTP/1.1 %d %s\r\n", c.Status, http.StatusText(c.Status))
	if c.Location != "" {
		header += "Location: " + c.Location + "\r\n"
	}
	header += cmp.Or(c.Header, fmt.Sprintf("Content-Length: %d\r\n", len(c.Body))) + "\r\n"

	if c.Revisit {
		return record("revisit", fields, header)
	}
	return record("response", fields, header+c.Body)
}

func record(kind, fields, block string) string {
	return fmt.Sprintf("WARC/1.0\r\nWARC-Type: %s\r\n%sContent-Length: %d\r\n\r\n%s\r\n\r\n",
		kind, fields, len(block), block)
}

// A packer makes gzip members with one compressor, which is slow to set up.
type packer struct{ gzip *gzip.Writer }

func (p *packer) pack(text string) []byte {
	if p.gzip == nil {
		p.gzip = testutil.Must(gzip.NewWriterLevel(nil, gzip.BestSpeed))
	}
	var member bytes.Buffer
	p.gzip.Reset(&member)
	testutil.Must(io.WriteString(p.gzip, text))
	must(p.gzip.Close())
	return member.Bytes()
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// ReadWARC returns the captures of a real file with one gzip member for each
// record. They have no Body, and go into a crawl byte for byte.
func ReadWARC(t testing.TB, name string) (captures []Capture) {
	data, err := os.ReadFile(name)
	testutil.Check(t, err)

	source := bytes.NewReader(data)
	var unpacker gzip.Reader
	for source.Len() > 0 {
		start := len(data) - source.Len()
		testutil.Check(t, unpacker.Reset(source))
		unpacker.Multistream(false)
		text := testutil.Must(io.ReadAll(&unpacker))

		found, err := warc.NewReader(bytes.NewReader(text)).Next()
		if err == io.EOF {
			continue // it is no answer
		}
		testutil.Check(t, err)
		response := found.Response()
		captures = append(captures, Capture{
			URL:       strings.Clone(found.URI),
			Time:      testutil.Must(time.Parse(time.RFC3339, found.Date)),
			Status:    response.Status,
			Location:  strings.Clone(response.Location),
			Truncated: truncation(string(text)),
			Revisit:   found.Revisit,
			member:    data[start : len(data)-source.Len()],
			digest:    strings.Clone(strings.TrimPrefix(found.Digest, "sha1:")),
		})
	}
	return captures
}

func truncation(record string) string {
	header, _, _ := strings.Cut(record, "\r\n\r\n")
	_, rest, _ := strings.Cut(header, "\r\nWARC-Truncated: ")
	reason, _, _ := strings.Cut(rest, "\r\n")
	return reason
}
