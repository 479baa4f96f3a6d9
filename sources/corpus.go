package sources

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/pagemeta"
	"github.com/robotsieve/robotsieve/internal/timeparse"
)

// Columns are those of an input that were read.
type Columns struct{ URL, Time, Crawl, Tokens string }

// Input is what a run recorded of one of its inputs.
type Input struct {
	Source, Fingerprint string
	Columns             Columns
}

// Corpus is one open file of a corpus.
type Corpus struct {
	table.Reader
	// Chosen is empty for a text file without rows. For JSON Lines it holds the keys of the first
	// lines, and Finish adds those that came later.
	Chosen Columns

	file           *File
	parser         timeparse.Parser
	fallback       int64 // the time of a row without one
	fallbackTiming batch.Timing
	places         columnPlan
	carried        []table.Field
	needsTime      bool
	failOnBadLine  bool
	skipsBad       bool
	seen           usableValues
}

// Request is what is wanted of a corpus file.
type Request struct {
	Layout
	NeedsTime, OnlyURLs bool
	// NoTokens leaves the column of token counts unread.
	NoTokens bool
	// AsIfCopying gives the batches that the file has when its rows are copied, even if they are not.
	AsIfCopying bool
	// Like makes the file an output of that input, whose columns and path then hold.
	Like *Input
	// Extra columns are given as text, and are empty if they are absent.
	Extra []string
	// Carry reads the layout's CarryColumns.
	Carry bool
	// Documents reads what Dolma's attribute files repeat of each row.
	Documents bool
	// FailOnBadLine makes Scan fail as a run does: at a line that is no row, and for a file with no usable row.
	FailOnBadLine bool
}

// Open chooses the columns. The layout has been checked.
func Open(ctx context.Context, file *File, request Request) (*Corpus, error) {
	file = file.EscapedBy(request.CSVEscape)
	reader, err := file.open(ctx, headerNames(request.URLColumn)...)
	if err != nil {
		return nil, err
	}
	c := &Corpus{
		Reader:        reader,
		file:          file,
		needsTime:     request.NeedsTime && !request.OnlyURLs,
		failOnBadLine: request.FailOnBadLine,
	}
	if err := c.plan(ctx, &request); err != nil {
		reader.Close()
		return nil, err
	}
	c.places.AsIfCopying = request.AsIfCopying
	return c, nil
}

// Start takes a table.Plan's outputs, and what to do with bad lines.
func (c *Corpus) Start(outputs []table.Output, reject func(line []byte) error) error {
	plan := c.places.Plan
	plan.Outputs = outputs
	plan.Reject = reject
	c.skipsBad = reject != nil
	return c.Reader.Start(plan)
}

// Finish ends the outputs, after every batch was committed. Unless bad lines are
// passed over, it fails if no row had a usable URL, or a time that was needed.
func (c *Corpus) Finish() error {
	c.chooseLate(&c.Chosen.Time, c.places.time)
	c.chooseLate(&c.Chosen.Crawl, c.places.crawl)
	c.chooseLate(&c.Chosen.Tokens, c.places.tokens)
	if err := c.checkUsable(); err != nil {
		return err
	}
	return c.Reader.Finish()
}

func (c *Corpus) chooseLate(chosen *string, place int) {
	lines, ok := c.Reader.(table.Keyed)
	if ok && *chosen == "" && place != absent {
		*chosen = lines.Used(c.places.picks[place].stored)
	}
}

// Pages is a decoded batch. Its text holds until the batch is released. Using one again saves its memory.
type Pages struct {
	batch.Rows
	// Extra holds the request's extra columns, and nil for an absent one.
	Extra [][]string
	// Carried holds the columns of Corpus.CarriedFields.
	Carried []table.Column
	// Documents has one for each row, if the request was for them.
	Documents []batch.Document

	decoded
	firstURLs []string
	room      []string // for URLs and firstURLs, where rows can have several URLs
}

// text returns nil for an absent column, and in a batch without rows.
func (p *Pages) text(place int) []string {
	if place == absent || len(p.Times) == 0 {
		return nil
	}
	p.columns[place].MakeText()
	return p.columns[place].Text
}

// Decode is safe for concurrent use.
func (c *Corpus) Decode(stored table.Batch, p *Pages) error {
	n, err := c.places.decode(stored, &p.decoded)
	if err != nil {
		return err
	}
	p.Times = buffers.Resize(p.Times, n)
	p.Timings = buffers.Resize(p.Timings, n)
	c.decodeURLs(p)
	p.Groups = map[string][]string{}
	for name, place := range c.places.groups {
		p.Groups[name] = p.text(place)
	}
	p.Extra = p.Extra[:0]
	for _, place := range c.places.extra {
		p.Extra = append(p.Extra, p.text(place))
	}
	c.decodeSizes(p)
	c.decodeReadings(stored, p)
	if err := c.decodeCarried(stored, p); err != nil {
		return err
	}
	if err := c.decodeDocuments(stored, p); err != nil {
		return err
	}
	if err := c.decodeTimes(stored, p); err != nil {
		return err
	}
	c.seen.note(p)
	return nil
}

// A fetchedBatch has rows that may hold the answers that servers gave.
type fetchedBatch interface {
	AppendReadings([]pagemeta.Reading) []pagemeta.Reading
}

func (c *Corpus) decodeReadings(stored table.Batch, p *Pages) {
	p.Pages = p.Pages[:0]
	fetched, ok := stored.(fetchedBatch)
	if ok && c.places.readings {
		p.Pages = fetched.AppendReadings(p.Pages)
	}
}

func (c *Corpus) decodeSizes(p *Pages) {
	p.Bytes = p.Bytes[:0]
	for _, value := range p.text(c.places.measure) {
		p.Bytes = append(p.Bytes, int64(len(value)))
	}
	p.Tokens = p.Tokens[:0]
	if c.places.tokens == absent {
		return
	}
	tokens := &p.columns[c.places.tokens]
	// JSON Lines is searched for the key whether or not it has it.
	if c.Chosen.Tokens == "" && !slices.ContainsFunc(tokens.Text, func(text string) bool { return text != "" }) {
		return
	}
	for row := range p.URLs {
		count, ok := wholeNumber(tokens, row)
		if !ok || count < 0 {
			count = batch.Uncounted
		}
		p.Tokens = append(p.Tokens, min(count, 1<<32))
	}
}

func (c *Corpus) decodeTimes(stored table.Batch, p *Pages) error {
	if c.places.time != absent && allTimestamps(&p.columns[c.places.time]) {
		copy(p.Times, p.columns[c.places.time].Ints)
		clear(p.Timings) // to batch.OwnTime
		return nil
	}

	crawls := p.text(c.places.crawl)
	ends := newCrawlEnds(c.Chosen.Crawl)
	for row := range p.Times {
		var seconds int64
		err := errNoTime
		if c.places.time != absent {
			seconds, err = readTime(c.parser, &p.columns[c.places.time], row)
		}
		switch {
		case err == nil:
			p.Times[row] = seconds
			p.Timings[row] = batch.OwnTime
		case errors.Is(err, timeparse.ErrAmbiguous):
			return fmt.Errorf("%s %d: the time is %q, whose %w",
				c.file.kind.Place(), stored.Place(row), p.columns[c.places.time].String(row), err)
		case !errors.Is(err, errNoTime):
			p.Times[row] = 0
			p.Timings[row] = batch.NoTime
		case crawls != nil && ends.of(crawls[row]) != 0:
			p.Times[row] = ends.of(crawls[row])
			p.Timings[row] = batch.AssumedTime
		default:
			p.Times[row] = c.fallback
			p.Timings[row] = c.fallbackTiming
		}
	}
	return nil
}

// Scan calls visit with one batch after another, until it returns false. Bad lines are passed over, unless
// the request says otherwise. It fails at the end of a file that gives another number of rows than it states.
func (c *Corpus) Scan(ctx context.Context, visit func(*Pages) (more bool, err error)) error {
	if err := c.StartReading(); err != nil {
		return err
	}
	batches := batchLoop{reader: c.Reader}
	defer batches.release()
	var pages Pages
	decode := func(stored table.Batch) (int, error) {
		err := c.Decode(stored, &pages)
		return len(pages.Times), err
	}
	for {
		more, err := batches.decodeNext(ctx, decode)
		if err != nil {
			return err
		}
		if !more {
			return c.checkUsable()
		}
		more, err = visit(&pages)
		if err != nil || !more {
			return err
		}
	}
}

// StartReading is Start without outputs, and with bad lines treated as Scan treats them.
func (c *Corpus) StartReading() error {
	if c.failOnBadLine {
		return c.Start(nil, nil)
	}
	return c.Start(nil, ignoreBadLine)
}
