// Package synth makes seeded corpora and captures, for benchmarks and tests.
package synth

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/bits"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"

	"github.com/robotsieve/robotsieve/internal/formats/pq"
	"github.com/robotsieve/robotsieve/internal/squeeze"
	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/internal/table"
	"github.com/robotsieve/robotsieve/internal/when"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// Size says how much to make. The same Size gives the same files.
type Size struct {
	Seed                     uint64
	Origins, Documents, URLs int
	// Files is how many files the documents, the URLs and the WARC records are each shared out among.
	Files int
	Zstd  bool
}

// Full is the size of the figures in docs/performance.md.
var Full = Size{Seed: 1, Origins: 1_000_000, Documents: 400_000, URLs: 10_000_000, Files: 4}

// Each origin is captured this many times, a week apart.
const (
	rounds = 4
	start  = 1793491200 // 2026-11-01
	week   = 7 * when.Day
)

var sections = []string{"news", "blog", "shop", "help", "forum", "media", "about", "members"}

const (
	plainRules  = "User-agent: *\nDisallow: /admin/\nDisallow: /*?session=\n"
	vendorRules = "User-agent: GPTBot\nUser-agent: CCBot\nUser-agent: ClaudeBot\nDisallow: /\n\n"
	tokenLine   = "\nUser-agent: " + robotstxt.PolicyToken + "\n"
)

// bodies are drawn evenly. The empty one stands for a 404.
var bodies = []string{
	"", "", "",
	plainRules, plainRules, plainRules, plainRules, plainRules, plainRules, plainRules,
	plainRules + "Content-Signal: search=yes, ai-train=no\n",
	vendorRules + plainRules,
	vendorRules + plainRules,
	vendorRules + plainRules + tokenLine + "Disallow: /\n",
	plainRules + tokenLine + "Disallow: /news/\nDisallow: /*.pdf$\nAllow: /news/a\n",
	plainRules + tokenLine + "Allow: /\n",
}

var endings = []string{"", "/", ".html", ".html", ".pdf"}

type generator struct {
	Size
	*rand.Rand
	words []string
}

// Write makes snapshots.parquet and the folders warc, text and urls in dir.
// The WARC files hold the first tenth of the captures.
func Write(ctx context.Context, dir string, size Size) error {
	g := &generator{Size: size, Rand: rand.New(rand.NewPCG(size.Seed, 0))}
	for i := range 50000 {
		word := make([]byte, 2+bits.Len(uint(i))/3+g.IntN(3))
		for j := range word {
			word[j] = "etaoinsrhldcumfpgwybvk"[g.skewed(22, 1.6)]
		}
		g.words = append(g.words, string(word))
	}

	store := storage.New(storage.Options{})
	defer store.Close()
	if err := store.Write(ctx, storage.Join(dir, "snapshots.parquet"), "", g.snapshots); err != nil {
		return err
	}

	parts := []struct {
		pattern string
		write   func(io.Writer, int) error
	}{
		{"warc/%03d.warc.gz", g.warc},
		{"text/%03d.parquet", g.text},
		{"urls/%03d.parquet", g.urls},
	}
	for file := range size.Files {
		for _, part := range parts {
			name := storage.Join(dir, fmt.Sprintf(part.pattern, file))
			err := store.Write(ctx, name, "", func(w io.Writer) error { return part.write(w, file) })
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// skewed draws from 0 to n-1, low numbers the more often the higher the power.
func (g *generator) skewed(n int, power float64) int {
	return int(float64(n) * math.Pow(g.Float64(), power))
}

func (g *generator) origin(i int) string {
	return "https://www." + g.words[i%len(g.words)] + strconv.Itoa(i) + ".example"
}

// capture depends on its number alone, so that both kinds of file agree.
func (g *generator) capture(n int) (url string, at int64, status int, body string) {
	i := n % g.Origins
	round := n / g.Origins
	draw := rand.New(rand.NewPCG(g.Seed, uint64(i)))
	body = bodies[draw.IntN(len(bodies))]
	other := bodies[draw.IntN(len(bodies))]
	if round >= 1+draw.IntN(12) {
		body = other
	}
	url = g.origin(i) + "/robots.txt"
	at = start + int64(round)*week - draw.Int64N(when.Day)
	switch {
	case body == "":
		return url, at, http.StatusNotFound, ""
	case i%2 == 0:
		body += "Sitemap: " + g.origin(i) + "/sitemap.xml\n"
	}
	return url, at, http.StatusOK, body
}

// A layout is the shape of one Parquet file.
type layout struct {
	fields          []table.Field
	rows, groupRows int
	zstd            bool
}

// write has add append each row to the columns.
func (l layout) write(w io.Writer, add func(row int, c []table.Column)) error {
	out := pq.NewWriter(w, l.fields, pq.WriterOptions{Zstd: l.zstd})
	columns := table.NewColumns(l.fields)
	for row := range l.rows {
		add(row, columns)
		if (row+1)%l.groupRows == 0 || row == l.rows-1 {
			if err := out.Flush(columns); err != nil {
				return err
			}
		}
	}
	return out.Close()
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
		url, at, status, body := g.capture(row)
		c[0].Text = append(c[0].Text, url)
		c[1].Ints = append(c[1].Ints, at)
		c[2].Ints = append(c[2].Ints, int64(status))
		c[3].Text = append(c[3].Text, body)
	})
}

// WARCRecord is a response record.
func WARCRecord(url string, at int64, fields, block string) string {
	const format = "WARC/1.1\r\nWARC-Type: response\r\nWARC-Date: %s\r\nWARC-Target-URI: %s\r\n" +
		"%sContent-Length: %d\r\n\r\n%s\r\n\r\n"
	return fmt.Sprintf(format, when.Format(at), url, fields, len(block), block)
}

func (g *generator) warc(w io.Writer, file int) error {
	var packed []byte
	for n := file; n < rounds*g.Origins/10; n += g.Files {
		url, at, status, body := g.capture(n)
		block := fmt.Sprintf("HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %d\r\n\r\n%s",
			status, http.StatusText(status), len(body), body)
		packed = squeeze.Gzip.Append(packed, []byte(WARCRecord(url, at, "", block)))
	}
	_, err := w.Write(packed)
	return err
}

// page is of an origin without a capture about one time in fifty.
func (g *generator) page() (url string, at int64) {
	url = g.origin(g.skewed(g.Origins+g.Origins/16, 3)) + "/" + sections[g.IntN(len(sections))] + "/"
	for range 3 {
		url += g.words[g.skewed(len(g.words), 2)] + "-"
	}
	url += strconv.Itoa(g.IntN(1000))
	url += endings[g.IntN(len(endings))]
	return url, start + g.Int64N(rounds*week)
}

func (g *generator) urls(w io.Writer, _ int) error {
	file := layout{
		fields:    []table.Field{{Name: "url"}, {Name: "fetch_time", Type: table.Timestamp}},
		rows:      g.URLs / g.Files,
		groupRows: 250000,
		zstd:      g.Zstd,
	}
	return file.write(w, func(_ int, c []table.Column) {
		url, at := g.page()
		c[0].Text = append(c[0].Text, url)
		c[1].Ints = append(c[1].Ints, at)
	})
}

func (g *generator) text(w io.Writer, number int) error {
	file := layout{
		fields: []table.Field{
			{Name: "text"},
			{Name: "id"},
			{Name: "dump"},
			{Name: "url"},
			{Name: "date"},
			{Name: "token_count", Type: table.Int64},
		},
		rows:      g.Documents / g.Files,
		groupRows: 1000,
		zstd:      g.Zstd,
	}
	return file.write(w, func(row int, c []table.Column) {
		var text strings.Builder
		count := 50 + g.skewed(2000, 3)
		for range count {
			text.WriteString(g.words[g.skewed(len(g.words), 9)])
			text.WriteByte(' ')
		}
		url, at := g.page()
		id := fmt.Sprintf("%d-%d", number, row)
		dump := "CC-MAIN-2026-4" + strconv.Itoa(6+row%2)
		for i, value := range []string{text.String(), id, dump, url, when.Format(at)} {
			c[i].Text = append(c[i].Text, value)
		}
		c[5].Ints = append(c[5].Ints, int64(count))
	})
}
