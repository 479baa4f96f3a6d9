package synth

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/timeparse"
)

// endings are drawn evenly.
var endings = []string{
	"", "", "", "", "", "", "/", "/", "/", "/", "/", "/", "/",
	".html", ".html", ".html", ".html", ".html", ".pdf", "?from=feed",
}

// A crawler draws the pages of one file.
type crawler struct {
	*generator
	random         *rand.Rand
	origins, slugs zipf
	url            []byte
}

func (g *generator) crawler(stream int) *crawler {
	return &crawler{
		generator: g,
		random:    rand.New(rand.NewPCG(^g.Seed, uint64(stream))),
		origins:   newZipf(g.Origins+g.Origins/(originsPerGap-1), 0.7),
		slugs:     newZipf(len(g.words), 0.6),
	}
}

func (c *crawler) page() (url string, at int64) {
	c.url = append(c.url[:0], c.origin(c.origins.draw(c.random))...)
	c.url = append(append(c.url, '/'), sections[c.random.IntN(len(sections))]...)
	for _, separator := range []byte("/---") {
		c.url = append(append(c.url, separator), c.words[c.slugs.draw(c.random)]...)
	}
	c.url = append(c.url, endings[c.random.IntN(len(endings))]...)
	return string(c.url), start + c.random.Int64N(rounds*week)
}

func (g *generator) urls(w io.Writer, number int) error {
	file := layout{
		fields:    []table.Field{{Name: "url"}, {Name: "fetch_time", Type: table.Timestamp}},
		rows:      g.URLs / g.Files,
		groupRows: 250000,
		zstd:      g.Zstd,
	}
	pages := g.crawler(2 * number)
	return file.write(w, func(_ int, c []table.Column) {
		url, at := pages.page()
		c[0].Text = append(c[0].Text, url)
		c[1].Ints = append(c[1].Ints, at)
	})
}

// EachURL visits the rows of one file of the part "urls".
func EachURL(size Size, file int, visit func(url string, at int64) error) error {
	pages := newGenerator(size).crawler(2 * file)
	for range size.URLs / size.Files {
		if err := visit(pages.page()); err != nil {
			return err
		}
	}
	return nil
}

// text writes documents of 3 kB on average, in FineWeb's columns but for its score.
func (g *generator) text(w io.Writer, number int) error {
	file := layout{
		fields: []table.Field{
			{Name: "text"},
			{Name: "id"},
			{Name: "dump"},
			{Name: "url"},
			{Name: "date"},
			{Name: "file_path"},
			{Name: "language"},
			{Name: "token_count", Type: table.Int64},
		},
		rows:      g.Documents / g.Files,
		groupRows: 1000,
		zstd:      g.Zstd,
	}
	pages := g.crawler(2*number + 1)
	r := pages.random
	var text []byte
	return file.write(w, func(row int, c []table.Column) {
		words := 20 + int(330*math.Exp(0.9*r.NormFloat64()))
		text = g.appendProse(text[:0], r, words)
		url, at := pages.page()
		id := fmt.Sprintf("<urn:page:%016x%016x>", r.Uint64(), r.Uint64())
		dump := "CC-MAIN-2026-4" + strconv.Itoa(6+row%2)
		path := fmt.Sprintf("s3://crawls/%s/%03d-%04d.warc.gz", dump, number, row/4000)
		for i, value := range []string{string(text), id, dump, url, timeparse.Format(at), path, "en"} {
			c[i].Text = append(c[i].Text, value)
		}
		c[7].Ints = append(c[7].Ints, int64(words))
	})
}
