package synth

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/timeparse"
)

// Of each so many origins in the corpus, the last has no capture.
const originsPerGap = 20

func (g *generator) origin(i int) string {
	ending := ".example"
	if i%3 == 0 {
		ending = ".test"
	}
	return "https://www." + g.words[len(g.words)-1-i%len(g.words)] + strconv.Itoa(i) + ending
}

type capture struct {
	origin string
	at     int64
	kind   int
	// ownRules gives the file a rule for * that no other origin has.
	ownRules, sitemap bool
}

// capture depends on its number alone, so that all kinds of file agree.
func (g *generator) capture(n int) capture {
	const scatter = 2654435761 // a prime, so that each round has every origin once
	round := n / g.Origins
	known := int(int64(n%g.Origins) * scatter % int64(g.Origins))

	r := rand.New(rand.NewPCG(g.Seed, uint64(known)))
	c := capture{
		origin:   g.origin(known + known/(originsPerGap-1)),
		ownRules: r.IntN(4) == 0,
		sitemap:  r.IntN(5) < 3,
	}
	for i := 0; i <= round; i++ {
		if i == 0 || r.IntN(10) == 0 {
			c.kind, _ = slices.BinarySearch(g.kindEnds, r.Float64())
		}
		c.at = start + int64(i)*week - r.Int64N(timeparse.Day)
	}
	return c
}

func (c capture) url() string { return c.origin + "/robots.txt" }

func (c capture) response() (status int, body string) {
	body = kinds[c.kind].body()
	if body == "" {
		return http.StatusNotFound, ""
	}
	if c.ownRules {
		body += "\nUser-agent: *\nDisallow: /" + c.origin[len("https://www."):] + "/\n"
	}
	if c.sitemap {
		body += "Sitemap: " + c.origin + "/sitemap.xml\n"
	}
	return http.StatusOK, body
}

func (g *generator) snapshots(w io.Writer) error {
	file := layout{
		fields: []table.Field{
			{Name: "url"},
			{Name: "fetched_at", Type: table.Timestamp},
			{Name: "status", Type: table.Int32},
			{Name: "body"},
		},
		rows:      rounds * g.Origins,
		groupRows: 100000,
		zstd:      true,
	}
	return file.write(w, func(row int, c []table.Column) {
		capture := g.capture(row)
		status, body := capture.response()
		c[0].Text = append(c[0].Text, capture.url())
		c[1].Ints = append(c[1].Ints, capture.at)
		c[2].Ints = append(c[2].Ints, int64(status))
		c[3].Text = append(c[3].Text, body)
	})
}

// timeline says which kind of file each capture is.
func (g *generator) timeline(w io.Writer) error {
	file := layout{
		fields: []table.Field{
			{Name: "origin"},
			{Name: "fetched_at", Type: table.Timestamp},
			{Name: "kind", Type: table.Int32},
		},
		rows:      rounds * g.Origins,
		groupRows: 250000,
	}
	return file.write(w, func(row int, c []table.Column) {
		capture := g.capture(row)
		c[0].Text = append(c[0].Text, capture.origin)
		c[1].Ints = append(c[1].Ints, capture.at)
		c[2].Ints = append(c[2].Ints, int64(capture.kind))
	})
}

// WARCRecord is a response record.
func WARCRecord(url string, at int64, fields, block string) string {
	const format = "WARC/1.1\r\nWARC-Type: response\r\nWARC-Date: %s\r\nWARC-Target-URI: %s\r\n" +
		"%sContent-Length: %d\r\n\r\n%s\r\n\r\n"
	return fmt.Sprintf(format, timeparse.Format(at), url, fields, len(block), block)
}

func (g *generator) warc(w io.Writer, file int) error {
	var packed []byte
	for n := file; n < rounds*g.Origins/10; n += g.Files {
		capture := g.capture(n)
		status, body := capture.response()
		block := fmt.Sprintf("HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %d\r\n\r\n%s",
			status, http.StatusText(status), len(body), body)
		packed = compress.Gzip.Append(packed, []byte(WARCRecord(capture.url(), capture.at, "", block)))
	}
	_, err := w.Write(packed)
	return err
}
