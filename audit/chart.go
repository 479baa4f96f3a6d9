package audit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/rows/tally"
)

// A chart is a table with a bar in each row.
type chart struct {
	Title, About        string
	Rows                []chartRow
	Total               *Tally // nil where the rows overlap
	HasBytes, HasTokens bool
}

type chartRow struct {
	// A row has a label, or sums up a number of others that do not fit, or stands for any of the signals.
	Label     string
	Others    int
	AnySignal bool

	Tally
	// The widths of the bar's two parts, in percent.
	DroppedWidth, KeptWidth float64
}

// Headed is how the template gives a chart its words.
func (c chart) Headed(title, about string) chart {
	c.Title = title
	c.About = about
	return c
}

func (s *Summary) newChart(rows []chartRow) chart {
	longest := int64(1)
	for _, row := range rows {
		longest = max(longest, row.Rows)
	}
	for i := range rows {
		row := &rows[i]
		row.DroppedWidth = float64(1000*row.Dropped/longest) / 10
		row.KeptWidth = float64(1000*row.Kept/longest) / 10
	}

	return chart{
		Rows:      rows,
		Total:     &s.Total,
		HasBytes:  s.Provenance.Measured != "",
		HasTokens: s.Total.Tokens > 0,
	}
}

func (s *Summary) overlappingChart(rows []chartRow) chart {
	c := s.newChart(rows)
	c.Total = nil
	return c
}

func (s *Summary) tableChart(name string) chart { return s.newChart(largestFirst(s.Tables[name])) }

func (s *Summary) monthChart() (c chart, byYear bool) {
	t := s.Tables[tally.ByMonth]
	byYear = len(t) > maxPageMonths
	if byYear {
		t = sumYears(t)
	}

	if len(t) > maxPageMonths {
		return s.newChart(largestFirst(t)), byYear
	}
	return s.newChart(inOrder(t, slices.Sorted(maps.Keys(t)))), byYear
}

func sumYears(months Table) Table {
	years := Table{}
	for month, size := range months {
		year, _, _ := strings.Cut(month, "-")
		tally.Add(years, year, &size)
	}
	return years
}

func (s *Summary) priceChart() chart {
	var rows []chartRow
	for _, w := range s.WhatIf {
		row := chartRow{Tally: w.Tally, AnySignal: len(w.Signals) != 1}
		if !row.AnySignal {
			row.Label = w.Signals[0]
		}
		rows = append(rows, row)
	}
	return s.overlappingChart(rows)
}

// inOrder gives a row for each label that the table has.
func inOrder(t Table, labels []string) (rows []chartRow) {
	for _, label := range labels {
		if size, ok := t[label]; ok {
			rows = append(rows, chartRow{Label: label, Tally: size})
		}
	}
	return rows
}

// largestFirst sums up the rows that do not fit, so that the chart still adds up.
func largestFirst(t Table) []chartRow {
	labels := slices.SortedFunc(maps.Keys(t), func(a, b string) int {
		return cmp.Or(cmp.Compare(t[b].Rows, t[a].Rows), strings.Compare(a, b))
	})
	if len(labels) <= maxPageRows {
		return inOrder(t, labels)
	}

	shown := labels[:maxPageRows-1]
	rest := chartRow{
		Others: len(labels) - len(shown),
		Tally:  tally.Sum(t, func(key string) bool { return !slices.Contains(shown, key) }),
	}
	return append(inOrder(t, shown), rest)
}
