package audit

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// A chart is a table with a bar in each row.
type chart struct {
	Title string
	// Kind tells the template which words go with the keys. Without one they are shown as they are.
	Kind string
	// Column is the corpus's column whose values are the keys, if any.
	Column string
	Rows   []chartRow

	// Split shows how many of each row's rows were dropped. Otherwise a row is shown as a share of Whole.
	Split bool
	Whole int64

	Would, HasBytes, HasTokens bool
	TokensNote                 string
}

type chartRow struct {
	// A row has a key, or sums up a number of others that do not fit.
	Key    string
	Others int64

	Tally
	// Width is that of the bar, in percent.
	Width float64
}

// Headed is how the template gives a chart its title.
func (c chart) Headed(title string) chart {
	c.Title = title
	return c
}

// Absent reports whether these are the rows that have no value.
func (r chartRow) Absent() bool { return r.Key == Absent }

// shareChart shows each row as a share of some whole.
func (p *page) shareChart(kind string, rows []chartRow, whole int64) chart {
	for i := range rows {
		rows[i].Width = percent(rows[i].Rows, whole)
	}

	return chart{
		Kind:       kind,
		Rows:       rows,
		Whole:      whole,
		Would:      p.Would,
		HasBytes:   p.Provenance.Measured != "",
		HasTokens:  p.Total.Tokens > 0,
		TokensNote: p.TokensNote(),
	}
}

// splitChart shows which share of each row was dropped.
func (p *page) splitChart(kind string, rows []chartRow) chart {
	c := p.shareChart(kind, rows, p.Total.Rows)
	c.Split = true
	for i := range c.Rows {
		c.Rows[i].Width = percent(c.Rows[i].Dropped, c.Rows[i].Rows)
	}
	return c
}

// evidenceChart counts rows alone.
func (p *page) evidenceChart(kind string, rows []chartRow) chart {
	c := p.shareChart(kind, rows, p.Total.Rows)
	c.HasBytes = false
	c.HasTokens = false
	return c
}

// percent has two decimals.
func percent(part, whole int64) float64 { return rounded(100 * float64(part) / float64(max(whole, 1))) }

func (p *page) monthChart() (c chart, byYear bool) {
	t := p.Tables[ByMonth]
	byYear = len(t) > maxPageMonths
	if byYear {
		t = sumYears(t)
	}

	if len(t) > maxPageMonths {
		return p.splitChart("month", largestFirst(t)), byYear
	}
	return p.splitChart("month", inOrder(t, slices.Sorted(maps.Keys(t)))), byYear
}

func sumYears(months Table) Table {
	years := Table{}
	for month, size := range months {
		year, _, _ := strings.Cut(month, "-")
		years.add(year, &size)
	}
	return years
}

// keptOf is the kept rows of a table.
func keptOf(t Table) Table {
	kept := Table{}
	for key, size := range t {
		kept[key] = keptPart(size)
	}
	return kept
}

func keptPart(size Tally) Tally {
	return Tally{
		Rows:   size.Kept,
		Kept:   size.Kept,
		Bytes:  size.Bytes - size.DroppedBytes,
		Tokens: size.Tokens - size.DroppedTokens,
	}
}

// droppedOf is the dropped rows of a table.
func droppedOf(t Table) Table {
	dropped := Table{}
	for key, size := range t {
		dropped[key] = Tally{
			Rows:    size.Dropped,
			Dropped: size.Dropped,
			Bytes:   size.DroppedBytes,
			Tokens:  size.DroppedTokens,
		}
	}
	return dropped
}

// present leaves out the rows that have no value.
func present(t Table) Table {
	t = maps.Clone(t)
	delete(t, Absent)
	return t
}

// inOrder gives a row for each key under which the table has rows.
func inOrder(t Table, keys []string) (rows []chartRow) {
	for _, key := range keys {
		if t[key].Rows > 0 {
			rows = append(rows, chartRow{Key: key, Tally: t[key]})
		}
	}
	return rows
}

// largestFirst sums up the rows that do not fit, so that the chart still adds up.
func largestFirst(t Table) []chartRow {
	keys := slices.SortedFunc(maps.Keys(t), func(a, b string) int {
		return cmp.Or(cmp.Compare(t[b].Rows, t[a].Rows), strings.Compare(a, b))
	})
	rows := inOrder(t, keys)
	if len(rows) <= maxPageRows {
		return rows
	}

	shown := keys[:maxPageRows-1]
	rest := chartRow{
		Others: int64(len(rows) - len(shown)),
		Tally:  t.sum(func(key string) bool { return !slices.Contains(shown, key) }),
	}
	return append(rows[:len(shown)], rest)
}
