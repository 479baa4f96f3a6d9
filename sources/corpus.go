package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/internal/table"
	"github.com/robotsieve/robotsieve/internal/when"
	"github.com/robotsieve/robotsieve/policy"
)

// Corpus is one open file of a corpus.
type Corpus struct {
	table.Reader
	// Chosen is empty for a text file without rows.
	Chosen audit.Columns

	file           *File
	parser         when.Parser
	fallback       int64 // the time of a row without one
	fallbackTiming policy.Timing
	planned        []string
	url, time      int // places in planned, or -1
	crawl, tokens  int
	measure        int
	groups         map[string]int
	extra          []int
	moreURLs       []int
}

// Request is what is wanted of a corpus file.
type Request struct {
	Layout
	NeedsTime, OnlyURLs bool
	// Like makes the file an output of that input, whose columns and path then hold.
	Like *audit.Input
	// Extra columns are given as text, and are empty if they are absent.
	Extra []string
}

// Open chooses the columns. The layout has been checked.
func Open(ctx context.Context, file *File, request Request) (*Corpus, error) {
	reader, err := file.open(ctx, append([]string{request.URLColumn}, urlNames...)...)
	if err != nil {
		return nil, err
	}
	c := &Corpus{Reader: reader, file: file, fallbackTiming: policy.NoTime, groups: map[string]int{}}
	if err := c.plan(&request); err != nil {
		reader.Close()
		return nil, err
	}
	return c, nil
}

func (c *Corpus) plan(r *Request) (err error) {
	if c.parser, err = when.NewParser(r.TimeFormat, true); err != nil {
		return err
	}
	if assumed, err := (when.Parser{}).Parse(r.AssumeTime); err == nil {
		c.fallback, c.fallbackTiming = assumed, policy.AssumedTime
	}
	source, columns := storage.Absolute(c.file.Name), c.Columns()
	if r.Like != nil {
		source, c.Chosen = r.Like.Source, r.Like.Columns
	}
	crawled, crawlInPath := when.EndOfCrawl(source)
	if r.TimeFromCrawl && crawlInPath {
		c.fallback, c.fallbackTiming = crawled, policy.AssumedTime
	}
	if c.Rows() == 0 && len(columns) == 0 {
		return nil
	}
	if r.Like == nil {
		if c.Chosen, err = r.choose(columns, r.NeedsTime, crawlInPath); err != nil {
			return err
		}
	}
	if r.OnlyURLs {
		c.Chosen = audit.Columns{URL: c.Chosen.URL}
	}
	c.url, c.time, c.crawl, c.tokens, c.measure = c.add(c.Chosen.URL), c.add(c.Chosen.Time), c.add(c.Chosen.Crawl), c.add(c.Chosen.Tokens), -1
	for _, name := range r.MoreURLColumns {
		column, err := named(columns, name, "--url-column")
		if err != nil {
			return err
		}
		c.moreURLs = append(c.moreURLs, c.add(column))
	}
	if r.Like == nil {
		if err := c.planReport(&r.Layout, columns); err != nil {
			return err
		}
	}
	for _, name := range r.Extra {
		c.extra = append(c.extra, c.add(findColumn(columns, nestedNames(name)...)))
	}
	return nil
}

func (c *Corpus) planReport(l *Layout, columns []string) error {
	if l.Measure != "" {
		column, err := named(columns, l.Measure, "--measure")
		if c.measure = c.add(column); err != nil {
			return err
		}
	}
	for _, name := range l.GroupBy {
		column, err := named(columns, cmp.Or(findColumn(columns, nestedNames(name)...), name), "--group-by")
		if c.groups[name] = c.add(column); err != nil {
			return err
		}
	}
	return nil
}

func (c *Corpus) add(column string) int {
	if column == "" {
		return -1
	}
	c.planned = append(c.planned, column)
	return len(c.planned) - 1
}

// Start takes a table.Plan's outputs, and what to do with bad lines.
func (c *Corpus) Start(outputs []table.Output, reject func(line []byte) error) error {
	return c.Reader.Start(table.Plan{Columns: c.planned, Outputs: outputs, Reject: reject})
}

// Pages is a decoded batch. Its text holds until the batch is released. Using one again saves its memory.
type Pages struct {
	audit.Batch
	// Extra holds the request's extra columns, and nil for an absent one.
	Extra [][]string
	// MoreURLs holds the values of the layout's MoreURLColumns that are not blank, by row and then by column.
	// MoreRows gives the row of each.
	MoreURLs []string
	MoreRows []int32

	columns []table.Column
}

// Decode is safe for concurrent use.
func (c *Corpus) Decode(batch table.Batch, p *Pages) error {
	for len(p.columns) < len(c.planned) {
		p.columns = append(p.columns, table.Column{})
	}
	n, err := batch.Decode(p.columns[:len(c.planned)])
	if err != nil {
		return err
	}
	text := func(i int) []string {
		if i < 0 || n == 0 {
			return nil
		}
		p.columns[i].MakeText()
		return p.columns[i].Text
	}
	p.URLs, p.Groups, p.Extra, p.Bytes, p.Tokens = text(c.url), map[string][]string{}, p.Extra[:0], p.Bytes[:0], p.Tokens[:0]
	p.MoreURLs = p.MoreURLs[:0]
	p.MoreRows = p.MoreRows[:0]
	for row := range n {
		for _, i := range c.moreURLs {
			if url := p.columns[i].String(row); strings.TrimSpace(url) != "" {
				p.MoreURLs = append(p.MoreURLs, url)
				p.MoreRows = append(p.MoreRows, int32(row))
			}
		}
	}
	for name, i := range c.groups {
		p.Groups[name] = text(i)
	}
	for _, i := range c.extra {
		p.Extra = append(p.Extra, text(i))
	}
	for _, value := range text(c.measure) {
		p.Bytes = append(p.Bytes, int64(len(value)))
	}
	for row := 0; row < n && c.tokens >= 0; row++ {
		count, _ := wholeNumber(&p.columns[c.tokens], row)
		p.Tokens = append(p.Tokens, min(max(count, 0), 1<<32))
	}
	p.Times, p.Timings = buffers.Resize(p.Times, n), buffers.Resize(p.Timings, n)
	return c.decodeTimes(batch, p, text(c.crawl))
}

func wholeNumber(column *table.Column, row int) (int64, bool) {
	if !column.IsText() {
		return column.Ints[row], !column.IsNull(row)
	}
	text := strings.TrimSpace(column.Text[row])
	if n, err := strconv.ParseInt(text, 10, 64); err == nil || text == "" {
		return n, err == nil
	}
	if groupedDigits.MatchString(text) {
		text = notDigits.ReplaceAllString(text, "")
	}
	// A column with nulls comes out of pandas as floats.
	n, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if whole := err == nil && n == math.Trunc(n) && math.Abs(n) < math.MaxInt64; !whole {
		return 0, false
	}
	return int64(n), true
}

var (
	groupedDigits = regexp.MustCompile(`^\d{1,3}([,.'\pZ]\d{3})+$`)
	notDigits     = regexp.MustCompile(`\D`)
)

var errNoTime = errors.New("no time")

// readTime fails with errNoTime for a null or blank value.
func readTime(parser when.Parser, column *table.Column, row int) (int64, error) {
	switch {
	case column.IsNull(row):
		return 0, errNoTime
	case column.IsText():
		seconds, err := parser.Parse(column.Text[row])
		if err != nil && strings.TrimSpace(column.Text[row]) == "" {
			err = errNoTime
		}
		return seconds, err
	case column.Type == table.Int64:
		return parser.Number(column.Ints[row])
	case !when.InRange(column.Ints[row]):
		return 0, when.ErrInvalid
	case column.Type == table.Date:
		return parser.Date(column.Ints[row]), nil
	}
	return column.Ints[row], nil
}

func (c *Corpus) decodeTimes(batch table.Batch, p *Pages, crawls []string) error {
	crawlEnds := map[string]int64{} // 0 for a value that names no crawl
	for row := range p.Times {
		err := errNoTime
		if c.time >= 0 {
			if p.Times[row], err = readTime(c.parser, &p.columns[c.time], row); err == nil {
				p.Timings[row] = policy.OwnTime
				continue
			}
		}
		switch {
		case errors.Is(err, when.ErrAmbiguous):
			return fmt.Errorf("%s %d: column %q has %q, whose %w", PlaceName(c.file.Rel), batch.Place(row), c.Chosen.Time, p.columns[c.time].Text[row], err)
		case !errors.Is(err, errNoTime):
			p.Times[row], p.Timings[row] = 0, policy.NoTime
			continue
		}
		if p.Times[row], p.Timings[row] = c.fallback, c.fallbackTiming; crawls == nil {
			continue
		}
		end, known := crawlEnds[crawls[row]]
		if !known {
			end, _ = when.EndOfCrawl(crawls[row])
			crawlEnds[crawls[row]] = end
		}
		if end != 0 {
			p.Times[row], p.Timings[row] = end, policy.AssumedTime
		}
	}
	return nil
}

// Scan calls visit with one batch after another, until it returns false. Bad lines are passed over.
func (c *Corpus) Scan(ctx context.Context, visit func(*Pages) (more bool, err error)) error {
	if err := c.Start(nil, func([]byte) error { return nil }); err != nil {
		return err
	}
	var pages Pages
	for more := true; more; {
		batch, err := c.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err = batch.Load(ctx); err == nil {
			err = c.Decode(batch, &pages)
		}
		if err == nil {
			more, err = visit(&pages)
		}
		if batch.Release(); err != nil {
			return err
		}
	}
	return nil
}
