package sources

import (
	"context"
	"slices"

	"github.com/robotsieve/robotsieve/internal/hint"
	"github.com/robotsieve/robotsieve/internal/rows"
	"github.com/robotsieve/robotsieve/internal/rows/tally"
	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/internal/table"
	"github.com/robotsieve/robotsieve/internal/when"
)

// absent is the place of a column that is not read.
const absent = -1

// A columnPlan says which columns are read, and the place of each among them.
type columnPlan struct {
	table.Plan
	url, time, crawl, tokens, measure int
	moreURLs, extra                   []int
	groups                            map[string]int
}

// A planner finds the columns that a request asks of a corpus file.
type planner struct {
	*Corpus
	request *Request
	// byLine is set where each line has its own keys, so that a column may first come on any line.
	byLine      bool
	crawlInPath bool
	// noCrawl says why the path gave no crawl, if it was asked for one.
	noCrawl error
}

func (c *Corpus) plan(ctx context.Context, request *Request) (err error) {
	c.parser, err = when.NewParser(request.TimeFormat, true)
	if err != nil {
		return err
	}
	p := planner{Corpus: c, request: request}
	_, p.byLine = c.Reader.(table.Keyed)
	if request.Like != nil {
		c.Chosen = request.Like.Columns
	}
	p.planFallback()

	c.places = columnPlan{url: absent, time: absent, crawl: absent, tokens: absent, measure: absent}
	if c.Rows() == 0 && len(c.Columns()) == 0 {
		return nil
	}
	if request.Like == nil {
		if err := p.choose(ctx); err != nil {
			return err
		}
	}
	p.planChosen()
	if err := p.planMoreURLs(ctx); err != nil {
		return err
	}
	for _, name := range request.Extra {
		names := nestedNames(name)
		c.places.extra = append(c.places.extra, p.addPresent(findColumn(c.Columns(), names...), names))
	}
	if request.Like != nil {
		return nil
	}
	return p.planReport(ctx)
}

// planFallback sets the time of a row that has none, and names no crawl.
func (p *planner) planFallback() {
	p.fallbackTiming = rows.NoTime
	assumed, err := when.Parser{}.Parse(p.request.AssumeTime)
	if err == nil {
		p.fallback = assumed
		p.fallbackTiming = rows.AssumedTime
	}
	if !p.request.TimeFromCrawl {
		return
	}
	source := storage.Absolute(p.file.Name)
	if p.request.Like != nil {
		source = p.request.Like.Source
	}
	crawled, err := endOfCrawlInPath(source)
	p.noCrawl = err
	if err == nil {
		p.crawlInPath = true
		p.fallback = crawled
		p.fallbackTiming = rows.AssumedTime
	}
}

// find returns the first of the names that is a column, or "". It may have to read a whole file to tell.
func (p *planner) find(ctx context.Context, names []string) (string, error) {
	column := findColumn(p.Columns(), names...)
	if column != "" || !p.byLine {
		return column, nil
	}

	// Searching uses a reader up, so it takes another.
	again, err := p.file.open(ctx)
	if err != nil {
		return "", err
	}
	defer again.Close()
	return again.(table.Keyed).Search(ctx, names)
}

// require is find for a column that the file must have.
func (p *planner) require(ctx context.Context, names []string, missing error) (string, error) {
	column, err := p.find(ctx, names)
	if err == nil && column == "" {
		return "", withColumns(missing, p.Columns())
	}
	return column, err
}

// named is require for a column that the user named with an option.
func (p *planner) named(ctx context.Context, option hint.Option, names ...string) (string, error) {
	return p.require(ctx, names, hint.Errorf("there is no column %q: check %s", names[0], option))
}

var (
	errNoURLColumn  = hint.Errorf("there is no URL column: name it with %s", hint.URLColumn)
	errNoTimeColumn = hint.Errorf(
		"there is no time column: name it with %s, or do without by %s, %s or a policy with time: latest",
		hint.TimeColumn, hint.AssumeTime, hint.TimeFromCrawl)
)

func (p *planner) choose(ctx context.Context) (err error) {
	r := p.request
	if r.URLColumn != "" {
		p.Chosen.URL, err = p.named(ctx, hint.URLColumn, r.URLColumn)
	} else {
		p.Chosen.URL, err = p.require(ctx, urlNames, errNoURLColumn)
	}
	if err != nil {
		return err
	}
	p.Chosen.Tokens = findColumn(p.Columns(), tokenNames...)
	if r.TimeFromCrawl {
		p.Chosen.Crawl = findColumn(p.Columns(), crawlNames...)
	}
	if r.TimeColumn != "" {
		p.Chosen.Time, err = p.named(ctx, hint.TimeColumn, r.TimeColumn)
		return err
	}
	p.Chosen.Time = findColumn(p.Columns(), timeNames...)
	return p.requireTime(ctx)
}

// requireTime fails if rows need a time and nothing can give them one.
func (p *planner) requireTime(ctx context.Context) (err error) {
	r := p.request
	if !r.NeedsTime || p.Chosen.Time != "" || p.Chosen.Crawl != "" || r.AssumeTime != "" || p.crawlInPath {
		return nil
	}
	if !r.TimeFromCrawl {
		p.Chosen.Time, err = p.require(ctx, timeNames, errNoTimeColumn)
		return err
	}
	_, err = p.require(ctx, slices.Concat(timeNames, crawlNames), p.noCrawl)
	return err
}

func (p *planner) planChosen() {
	r := p.request
	p.places.url = p.add(p.Chosen.URL, givenOr(r.URLColumn, urlNames))
	if r.OnlyURLs {
		p.Chosen = tally.Columns{URL: p.Chosen.URL}
		return
	}
	p.places.time = p.add(p.Chosen.Time, givenOr(r.TimeColumn, timeNames))
	if !r.NoTokens {
		p.places.tokens = p.add(p.Chosen.Tokens, tokenNames)
	}
	if r.TimeFromCrawl {
		p.places.crawl = p.add(p.Chosen.Crawl, crawlNames)
	}
}

func givenOr(given string, usual []string) []string {
	if given != "" {
		return []string{given}
	}
	return usual
}

func (p *planner) planMoreURLs(ctx context.Context) (err error) {
	for _, name := range p.request.MoreURLColumns {
		column := name
		// An output may have lost every line that had the key.
		if !p.byLine || p.request.Like == nil {
			column, err = p.named(ctx, hint.URLColumn, name)
		}
		if err != nil {
			return err
		}
		p.places.moreURLs = append(p.places.moreURLs, p.add(column, []string{name}))
	}
	return nil
}

func (p *planner) planReport(ctx context.Context) error {
	if name := p.request.Measure; name != "" {
		column, err := p.named(ctx, hint.Measure, name)
		if err != nil {
			return err
		}
		p.places.measure = p.add(column, []string{name})
	}
	p.places.groups = map[string]int{}
	for _, name := range p.request.GroupBy {
		names := nestedNames(name)
		column, err := p.named(ctx, hint.GroupBy, names...)
		if err != nil {
			return err
		}
		p.places.groups[name] = p.add(column, names)
	}
	return nil
}

// add plans a column that was chosen from the names, if any was, and returns its place.
// Where each line has its own keys the choice is made again on every line.
func (p *planner) add(column string, names []string) int {
	if column == "" && p.byLine {
		column = names[0]
	}
	return p.addPresent(column, names)
}

// addPresent is add for a column that is only read if it was found.
func (p *planner) addPresent(column string, names []string) int {
	if column == "" {
		return absent
	}
	p.places.Columns = append(p.places.Columns, column)
	p.places.Names = append(p.places.Names, names)
	return len(p.places.Columns) - 1
}
