package estimate

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/origincache"
	"github.com/robotsieve/robotsieve/internal/pagemeta"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/sources"
)

// rowValues is a row that outlasts its batch.
type rowValues struct {
	url      policy.TimedURL
	moreURLs []string
	reading  pagemeta.Reading
	tokens   int64
	groups   map[string]string
}

func copyRow(pages *sources.Pages, row int) *rowValues {
	v := &rowValues{
		url:    policy.TimedURL{URL: strings.Clone(pages.URLs[row]), Time: pages.TimeOf(row)},
		tokens: tokensOf(&pages.Rows, row),
		groups: map[string]string{},
	}
	more, _ := slices.BinarySearch(pages.MoreRows, int32(row))
	for ; more < len(pages.MoreRows) && int(pages.MoreRows[more]) == row; more++ {
		v.moreURLs = append(v.moreURLs, strings.Clone(pages.MoreURLs[more]))
	}
	if len(pages.Pages) > 0 {
		v.reading = pages.Pages[row]
		page := &v.reading.Page
		for _, text := range []*string{&page.Usage, &page.Signal, &page.RobotsHeader, &page.RobotsMeta} {
			*text = strings.Clone(*text)
		}
	}
	for column := range pages.Groups {
		v.groups[column] = strings.Clone(groupOf(&pages.Rows, column, row))
	}
	return v
}

// tokensOf returns batch.Uncounted for a row without a count.
func tokensOf(rows *batch.Rows, row int) int64 {
	if len(rows.Tokens) == 0 {
		return batch.Uncounted
	}
	return rows.Tokens[row]
}

func groupOf(rows *batch.Rows, column string, row int) string {
	if len(rows.Groups[column]) == 0 {
		return ""
	}
	return rows.Groups[column][row]
}

// A sample is the rows that were drawn, with the chances that they had.
type sample struct {
	rows batch.Rows
	// chances has one for each row. The rows of a file are together.
	chances []chance
	files   []*drawnFile
}

func (s *sample) add(v *rowValues, c chance) {
	row := int32(len(s.chances))
	s.chances = append(s.chances, c)
	s.rows.Add(v.url)
	s.rows.Pages = append(s.rows.Pages, v.reading)
	s.rows.Tokens = append(s.rows.Tokens, v.tokens)
	for _, url := range v.moreURLs {
		s.rows.MoreURLs = append(s.rows.MoreURLs, url)
		s.rows.MoreRows = append(s.rows.MoreRows, row)
	}

	if s.rows.Groups == nil {
		s.rows.Groups = map[string][]string{}
	}
	for column, value := range v.groups {
		s.rows.Groups[column] = append(s.rows.Groups[column], value)
	}
}

// corpusRows is exact if every file was drawn.
func (s *sample) corpusRows() int64 {
	var rows float64
	for _, f := range s.files {
		rows += float64(f.rows) / f.chance
	}
	return int64(math.Round(rows))
}

// crawlPeriod is about the time from one crawl to the next, in seconds.
const crawlPeriod = 45 * timeparse.Day

// originScale is a rough guess at how many times the sample's origins the corpus has. With byCrawl, an origin counts
// once for each crawl. It takes origins to grow as a power of the rows (Heaps' law). The exponent is the one at the
// end of the sample, which is the share of its origins that have a single row.
func (s *sample) originScale(byCrawl bool) float64 {
	type visit struct {
		origin string
		period int64
	}
	rowsOf := map[visit]int{}
	for row, url := range s.rows.URLs {
		origin, _, _ := weburl.Split(url)
		v := visit{origin: origin}
		if byCrawl {
			v.period = s.rows.Times[row] / crawlPeriod
		}
		rowsOf[v]++
	}

	var single float64
	for _, rows := range rowsOf {
		if rows == 1 {
			single++
		}
	}
	growth := float64(s.corpusRows()) / float64(len(s.chances))
	return math.Pow(max(growth, 1), single/float64(len(rowsOf)))
}

// evaluate estimates each policy's shares.
func (s *sample) evaluate(ctx context.Context, deciders []*origincache.Decider) ([]*Outcome, error) {
	members := map[string]map[string][]int{}
	for column, values := range s.rows.Groups {
		members[column] = map[string][]int{}
		for row, value := range values {
			members[column][value] = append(members[column][value], row)
		}
		if err := checkGroups(column, len(members[column])); err != nil {
			return nil, err
		}
	}
	all := make([]int, len(s.chances))
	for row := range all {
		all[row] = row
	}

	outcomes := make([]*Outcome, len(deciders))
	err := decideUnderEach(ctx, deciders, &s.rows, func(i int) {
		outcomes[i] = &Outcome{Shares: s.sharesOf(all)}
		for column, groups := range members {
			for value, rows := range groups {
				outcomes[i].addGroup(column, value, s.sharesOf(rows))
			}
		}
	})
	return outcomes, err
}

// sharesOf takes some of the decided rows, in order.
func (s *sample) sharesOf(rows []int) Shares {
	var dropped, tokens, noEvidence []observation
	for _, row := range rows {
		ruling := &s.rows.Rulings[s.rows.Index[row]]
		c := s.chances[row]
		dropped = append(dropped, observation{chance: c, size: 1, hit: !ruling.Keep})
		size := float64(max(s.rows.Tokens[row], 0))
		tokens = append(tokens, observation{chance: c, size: size, hit: !ruling.Keep})
		noEvidence = append(noEvidence, observation{chance: c, size: 1, hit: ruling.Evidence == policy.NoEvidence})
	}
	return Shares{
		RowsSampled: int64(len(rows)),
		Rows:        estimateShare(dropped),
		Tokens:      estimateShare(tokens),
		NoEvidence:  estimateShare(noEvidence),
	}
}

// describe fills in how the rows were drawn.
func (s *sample) describe(r *Result) {
	r.RowsSampled = int64(len(s.chances))
	r.Corpus.Rows = s.corpusRows()
	r.FilesDrawn = len(s.files)
	r.Exact = r.FilesDrawn == r.Corpus.Files && r.RowsSampled == r.Corpus.Rows
	r.RowsWithTokens = s.rows.RowsWithTokens()
	for _, file := range s.files {
		if file.readWhole {
			r.FilesReadWhole++
		}
	}
}
