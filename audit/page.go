package audit

import (
	"bufio"
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/robotsieve/robotsieve/internal/plain"
	"github.com/robotsieve/robotsieve/internal/rows/tally"
)

var (
	//go:embed page.html
	pageText string
	//go:embed page.css
	pageStyle template.CSS
	//go:embed page.js
	pageScript template.JS
)

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"number": plain.Number, "share": plain.Share, "size": plain.Size, "join": strings.Join,
		"text": func(text string) string { return plain.Cut(plain.Line(text), 300) },
	}).Parse(pageText))
})

// These limits, with those of the summary's lists, keep the page under 2 MB.
const (
	maxPageRows   = 40
	maxPageMonths = 72
	maxPageFiles  = 50
	maxPagePolicy = 20000
)

// A chart is a table with a bar in each row.
type chart struct {
	Title, About        string
	Rows                []chartRow
	Total               *Tally // nil where the rows overlap
	HasBytes, HasTokens bool
}

type chartRow struct {
	Label string
	Tally
	// The widths of the bar's two parts, in percent.
	DroppedWidth, KeptWidth float64
}

type page struct {
	*Summary
	Style  template.CSS
	Script template.JS

	Decisions, Months, Signals, Prices, Ages, Certainty, Failures chart
	Others                                                        []chart
	Sites                                                         []Site
	Inputs                                                        []Input
	Outputs                                                       []Output
	PolicyText                                                    string
}

func (s *Summary) newChart(title, about string, t Table, labels []string) chart {
	c := chart{Title: title, About: about, Total: &s.Total, HasBytes: s.Provenance.Measured != "", HasTokens: s.Total.Tokens > 0}
	var longest int64
	for _, label := range labels {
		if size, ok := t[label]; ok {
			c.Rows, longest = append(c.Rows, chartRow{Label: label, Tally: size}), max(longest, size.Rows)
		}
	}
	for i := range c.Rows {
		row := &c.Rows[i]
		row.DroppedWidth, row.KeptWidth = float64(1000*row.Dropped/max(longest, 1))/10, float64(1000*row.Kept/max(longest, 1))/10
	}
	return c
}

// largestFirst sums up the rows that do not fit, so that the chart still adds up.
func (s *Summary) largestFirst(title, about string, t Table) chart {
	labels := slices.SortedFunc(maps.Keys(t), func(a, b string) int { return cmp.Or(cmp.Compare(t[b].Rows, t[a].Rows), strings.Compare(a, b)) })
	if len(labels) > maxPageRows {
		shown := slices.Clone(labels[:maxPageRows-1])
		rest := fmt.Sprintf("(%d others)", len(labels)-len(shown))
		sum := tally.Sum(t, func(key string) bool { return !slices.Contains(shown, key) })
		t, labels = maps.Clone(t), append(shown, rest)
		t[rest] = sum
	}
	return s.newChart(title, about, t, labels)
}

func (s *Summary) monthChart() chart {
	t, about := s.Tables[tally.ByMonth], "By the month in which the page was fetched."
	if len(t) > maxPageMonths {
		years := Table{}
		for month, size := range t {
			year, _, _ := strings.Cut(month, "-")
			tally.Add(years, year, &size)
		}
		t, about = years, "By the year in which the page was fetched. summary.json has each month."
	}
	if len(t) > maxPageMonths {
		return s.largestFirst("Opt-outs over time", about, t)
	}
	return s.newChart("Opt-outs over time", about, t, slices.Sorted(maps.Keys(t)))
}

func (s *Summary) priceChart() chart {
	t, labels := Table{}, []string{}
	for _, w := range s.WhatIf {
		label := "any of them"
		if len(w.Signals) == 1 {
			label = w.Signals[0]
		}
		t[label], labels = w.Tally, append(labels, label)
	}
	return overlapping(s.newChart("What each signal disallows", "The rows that are still kept are the price of a policy that acts on that signal too. A row can be in several lines.", t, labels))
}

func overlapping(c chart) chart {
	c.Total = nil
	return c
}

// WritePage writes report.html, which needs no other file.
func (s *Summary) WritePage(w io.Writer) error {
	table := func(name, title, about string) chart { return s.largestFirst(title, about, s.Tables[name]) }
	p := page{Summary: s, Style: pageStyle, Script: pageScript, Months: s.monthChart(), Prices: s.priceChart(),
		Decisions: s.newChart("Decisions", "", s.Tables[tally.ByDecision], []string{"kept", "dropped"}),
		Signals:   table(tally.ByDecider, "What decided", "The first signal or setting that applied. (none) is a row that nothing dropped."),
		Ages:      s.newChart("Age of the capture", "How long before the page its robots.txt was fetched.", s.Tables[tally.ByAge], tally.AgeNames[:]),
		Certainty: table(tally.ByCertainty, "Certainty", "fresh: the capture is at most a day older than the page. Otherwise the next capture would decide the same (confirmed) or not (contested), or there is none (stale)."),
		Failures: overlapping(s.largestFirst("Rows of such sites", "near_miss: a user agent that resembles the token. bad_label: an old or misspelt content label. "+
			"slid_token: a token line without rules, which joined the next group.", s.FailedOptOuts.Kinds)),
		Others: []chart{
			table(tally.ByPreference, "Preference", "What the __usage_ai-training token says."), table(tally.ByReason, "Reason", ""),
			overlapping(s.largestFirst("Vendor tokens", "A row counts under each token that disallows it.", s.VendorTokens)),
			table("content_usage", "Content-Usage", ""), table("content_signal", "Content-Signal", ""),
			table(tally.ByBasis, "Basis", "How the capture was chosen. Only retrieval is the draft's answer."),
		},
		Inputs: s.Provenance.Inputs[:min(len(s.Provenance.Inputs), maxPageFiles)], Outputs: s.Provenance.Outputs[:min(len(s.Provenance.Outputs), maxPageFiles)],
		PolicyText: plain.Cut(s.Provenance.Policy.Text, maxPagePolicy), Sites: slices.Concat(s.Domains.Largest, s.Domains.MostDropped),
	}
	for _, name := range slices.Sorted(maps.Keys(s.Groups)) {
		p.Others = append(p.Others, s.largestFirst("By "+name, "", s.Groups[name]))
	}
	slices.SortFunc(p.Sites, func(a, b Site) int { return cmp.Or(cmp.Compare(b.Rows, a.Rows), strings.Compare(a.Name, b.Name)) })
	p.Sites = slices.Compact(p.Sites)
	out := bufio.NewWriterSize(w, 64<<10)
	if err := pageTemplate().Execute(out, p); err != nil {
		return err
	}
	return out.Flush()
}
