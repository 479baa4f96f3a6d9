package sources

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/storage"
)

// A columnPlan says which columns are read, and the place of each among them.
type columnPlan struct {
	selection
	url, time, crawl, tokens, measure int
	moreURLs, extra, carried          []int
	groups                            map[string]int
	documents                         *documentPlaces // nil if they are not wanted
	readings                          bool            // of the rows' own headers and meta tags
}

// A planner finds the columns that a request asks of a corpus file.
type planner struct {
	corpus  *Corpus
	request *Request
	locator locator
	// urlNames and timeNames are those to look for, best first.
	urlNames, timeNames []string
	// fromKeys holds the chosen columns that are partition keys.
	fromKeys    map[string]bool
	crawlInPath bool
	// noCrawl says why the path gave no crawl, if it was asked for one.
	noCrawl error
}

func (c *Corpus) plan(ctx context.Context, request *Request) (err error) {
	c.parser, err = timeparse.NewParser(request.TimeFormat, true)
	if err != nil {
		return err
	}
	p := planner{corpus: c, request: request, fromKeys: map[string]bool{}}
	p.locator = locator{
		file:   c.file,
		reader: c.Reader,
		keys:   c.file.constants(),
		header: headerNames(request.URLColumn),
	}
	if request.Like != nil {
		c.Chosen = request.Like.Columns
		p.locator.keys = constantsOf(request.Like)
	}
	p.urlNames, p.timeNames = usualNames(c.Columns())
	p.planFallback()
	p.nameCarried()

	c.places = columnPlan{url: absent, time: absent, crawl: absent, tokens: absent, measure: absent}
	if err := p.planDocuments(); err != nil {
		return err
	}
	if c.Rows() == 0 && len(c.Columns()) == 0 {
		return nil
	}
	choose := p.choose
	if request.Like != nil {
		choose = p.chooseAgain
	}
	if err := choose(ctx); err != nil {
		return err
	}
	p.planChosen()
	if err := p.planMoreURLs(ctx); err != nil {
		return err
	}
	if err := p.planCarried(ctx); err != nil {
		return err
	}
	for _, name := range request.Extra {
		c.places.extra = append(c.places.extra, p.addExtra(name))
	}
	if request.Like != nil {
		return nil
	}
	return p.planReport(ctx)
}

// planFallback sets the time of a row that has none, and names no crawl.
func (p *planner) planFallback() {
	p.corpus.fallbackTiming = batch.NoTime
	assumed, err := timeparse.Parser{}.Parse(p.request.AssumeTime)
	if err == nil {
		p.corpus.fallback = assumed
		p.corpus.fallbackTiming = batch.AssumedTime
	}
	if !p.request.TimeFromCrawl {
		return
	}
	source := storage.Absolute(p.corpus.file.Name)
	if p.request.Like != nil {
		source = p.request.Like.Source
	}
	crawled, err := endOfCrawlInPath(source)
	p.noCrawl = err
	if err == nil {
		p.crawlInPath = true
		p.corpus.fallback = crawled
		p.corpus.fallbackTiming = batch.AssumedTime
	}
}

// require returns the first of the names that is a stored column, or else a partition key.
func (p *planner) require(ctx context.Context, names []string, missing error) (string, error) {
	column, err := p.locator.find(ctx, names)
	if err != nil || column != "" {
		return column, err
	}
	key := p.locator.keys.find(names...)
	if key == "" {
		return "", withColumns(missing, p.knownColumns())
	}
	p.fromKeys[key] = true
	return key, nil
}

// knownColumns lists the columns by the names that a user would give.
func (p *planner) knownColumns() []string {
	columns := slices.Clone(p.corpus.Columns())
	for _, name := range slices.Concat(listsOf(p.corpus.Reader), slices.Sorted(maps.Keys(p.locator.keys))) {
		if !slices.Contains(columns, name) {
			columns = append(columns, name)
		}
	}
	return columns
}

// named is require for a column that the user named with an option. The first name may lead into JSON text.
func (p *planner) named(ctx context.Context, option string, names ...string) (string, error) {
	name := names[0]
	if findColumn(storedColumns(p.corpus.Reader), names...) == "" {
		inside, err := p.locator.isInside(ctx, name)
		if err != nil || inside {
			return name, err
		}
	}
	if p.locator.hasHolder(name) {
		const missing = "there is no column %q, and no row has it as a key in JSON text: check %s"
		return p.require(ctx, names, fmt.Errorf(missing, name, option))
	}
	return p.require(ctx, names, fmt.Errorf("there is no column %q: check %s", name, option))
}

var (
	errNoURLColumn  = errors.New("there is no URL column: name it with --url-column")
	errNoTimeColumn = errors.New("there is no time column: name it with --time-column, " +
		"or do without by --assume-time, --time-from-crawl or a policy with time: latest")
)

func (p *planner) choose(ctx context.Context) (err error) {
	r := p.request
	if r.URLColumn != "" {
		p.corpus.Chosen.URL, err = p.named(ctx, "--url-column", r.URLColumn)
	} else {
		p.corpus.Chosen.URL, err = p.require(ctx, p.urlNames, errNoURLColumn)
	}
	if err != nil {
		return err
	}
	if err := p.chooseTokens(ctx); err != nil {
		return err
	}
	if r.TimeFromCrawl {
		p.corpus.Chosen.Crawl = findColumn(p.corpus.Columns(), crawlNames...)
	}
	if r.TimeColumn != "" {
		p.corpus.Chosen.Time, err = p.named(ctx, "--time-column", r.TimeColumn)
		return err
	}
	p.corpus.Chosen.Time = findColumn(p.corpus.Columns(), p.timeNames...)
	return p.requireTime(ctx)
}

func (p *planner) chooseTokens(ctx context.Context) (err error) {
	if name := p.request.TokenColumn; name != "" {
		p.corpus.Chosen.Tokens, err = p.named(ctx, "--token-column", name)
		return err
	}
	p.corpus.Chosen.Tokens = findColumn(p.corpus.Columns(), tokenNames...)
	return nil
}

// chooseAgain tells which of an input's columns were partition keys, in an output of it.
func (p *planner) chooseAgain(ctx context.Context) error {
	chosen := p.corpus.Chosen
	for _, column := range slices.Concat([]string{chosen.URL, chosen.Time}, p.request.MoreURLColumns) {
		key, err := p.locator.keyInstead(ctx, []string{column})
		if err != nil {
			return err
		}
		if key != "" {
			p.fromKeys[key] = true
		}
	}
	return nil
}

// requireTime fails if rows need a time and nothing can give them one. A partition key is the last resort.
func (p *planner) requireTime(ctx context.Context) (err error) {
	r := p.request
	hasColumn := p.corpus.Chosen.Time != "" || p.corpus.Chosen.Crawl != ""
	if !r.NeedsTime || hasColumn || r.AssumeTime != "" || p.crawlInPath {
		return nil
	}
	if !r.TimeFromCrawl {
		p.corpus.Chosen.Time, err = p.require(ctx, timeNames, errNoTimeColumn)
		return err
	}

	column, err := p.locator.find(ctx, slices.Concat(timeNames, crawlNames))
	if err != nil || column != "" {
		return err
	}
	if p.locator.hasHolder(crawlInJSON) {
		p.corpus.Chosen.Crawl, err = p.named(ctx, "--time-from-crawl", crawlInJSON)
		return err
	}
	p.corpus.Chosen.Time, err = p.require(ctx, timeNames, p.noCrawl)
	return err
}

func (p *planner) planChosen() {
	r := p.request
	names := givenOr(r.URLColumn, p.urlNames)
	p.corpus.places.url = p.add(p.corpus.Chosen.URL, names, true)
	p.corpus.places.addAlternates(p.corpus.Reader, p.corpus.places.url, names)
	if r.OnlyURLs {
		p.corpus.Chosen = Columns{URL: p.corpus.Chosen.URL}
		return
	}
	p.corpus.places.readings = true
	names = givenOr(r.TimeColumn, p.timeNames)
	p.corpus.places.time = p.add(p.corpus.Chosen.Time, names, false)
	p.corpus.places.addAlternates(p.corpus.Reader, p.corpus.places.time, names)
	if !r.NoTokens {
		p.corpus.places.tokens = p.add(p.corpus.Chosen.Tokens, givenOr(r.TokenColumn, tokenNames), false)
	}
	if p.corpus.Chosen.Crawl == crawlInJSON {
		p.corpus.places.crawl = p.add(crawlInJSON, []string{crawlInJSON}, false)
	} else if r.TimeFromCrawl {
		p.corpus.places.crawl = p.add(p.corpus.Chosen.Crawl, crawlNames, false)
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
		// An output may have lost every row that had the key.
		mayLack := p.request.Like != nil && (p.locator.byLine() || p.locator.hasHolder(name))
		if !mayLack {
			column, err = p.named(ctx, "--url-column", name)
		}
		if err != nil {
			return err
		}
		p.corpus.places.moreURLs = append(p.corpus.places.moreURLs, p.add(column, []string{name}, true))
	}
	return nil
}

func (p *planner) planReport(ctx context.Context) error {
	if name := p.request.Measure; name != "" {
		column, err := p.named(ctx, "--measure", name)
		if err != nil {
			return err
		}
		p.corpus.places.measure = p.add(column, []string{name}, false)
	}
	p.corpus.places.groups = map[string]int{}
	for _, name := range p.request.GroupBy {
		names := nestedNames(name)
		column, err := p.named(ctx, "--group-by", names...)
		if err != nil {
			return err
		}
		p.corpus.places.groups[name] = p.add(column, names, false)
	}
	return nil
}

// add plans a column that was chosen from the names, if any was, and returns its place.
func (p *planner) add(column string, names []string, urls bool) int {
	if key := p.locator.keys.find(column); p.fromKeys[key] {
		return p.corpus.places.addConstant(p.locator.keys[key])
	}
	if column == "" && p.locator.byLine() {
		column = names[0]
	}
	if column == "" {
		return absent
	}
	return p.corpus.places.add(p.corpus.Reader, column, names, urls)
}

// addExtra plans a column that is only read if the first rows have it, or it is a partition key.
func (p *planner) addExtra(name string) int {
	names := nestedNames(name)
	if column := findColumn(p.corpus.Columns(), names...); column != "" {
		return p.corpus.places.addStored(column, names, false)
	}
	if key := p.locator.keys.find(name); key != "" {
		return p.corpus.places.addConstant(p.locator.keys[key])
	}
	return absent
}
