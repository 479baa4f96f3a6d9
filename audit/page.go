package audit

import (
	"bufio"
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/robotsieve/robotsieve/internal/plain"
	"github.com/robotsieve/robotsieve/internal/rows"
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
		"number": plain.Number,
		"share":  plain.Share,
		"size":   plain.Size,
		"join":   strings.Join,
		"text":   func(text string) string { return plain.Cut(plain.Line(text), 300) },
	}).Parse(pageText))
})

// These limits, with those of the summary's lists, keep the page under 2 MB.
const (
	maxPageRows   = 40
	maxPageMonths = 72
	maxPageFiles  = 50
	maxPagePolicy = 20000
)

// A page is the figures that page.html shows. Its words are all in the template.
type page struct {
	*Summary
	Style  template.CSS
	Script template.JS

	Decisions, Deciders, Months, Prices  chart
	Ages, Certainty, Failures            chart
	Preferences, Reasons, Vendors, Bases chart
	// ByYear is set if there are too many months for Months to show each.
	ByYear bool
	// SignalCharts have their titles from the table of signals, and GroupCharts the names of their columns.
	SignalCharts, GroupCharts []chart

	Sites      []Site
	Inputs     []Input
	Outputs    []Output
	PolicyText string
}

// WritePage writes report.html, which needs no other file.
func (s *Summary) WritePage(w io.Writer) error {
	out := bufio.NewWriterSize(w, 64<<10)
	if err := pageTemplate().Execute(out, s.newPage()); err != nil {
		return err
	}
	return out.Flush()
}

func (s *Summary) newPage() *page {
	inputs := s.Provenance.Inputs
	outputs := s.Provenance.Outputs
	p := &page{
		Summary: s,
		Style:   pageStyle,
		Script:  pageScript,

		Decisions:   s.newChart(inOrder(s.Tables[tally.ByDecision], []string{"kept", "dropped"})),
		Deciders:    s.tableChart(tally.ByDecider),
		Prices:      s.priceChart(),
		Ages:        s.newChart(inOrder(s.Tables[tally.ByAge], tally.AgeNames[:])),
		Certainty:   s.tableChart(tally.ByCertainty),
		Failures:    s.overlappingChart(largestFirst(s.FailedOptOuts.Kinds)),
		Preferences: s.tableChart(tally.ByPreference),
		Reasons:     s.tableChart(tally.ByReason),
		Vendors:     s.overlappingChart(largestFirst(s.VendorTokens)),
		Bases:       s.tableChart(tally.ByBasis),

		Sites:      s.shownSites(),
		Inputs:     inputs[:min(len(inputs), maxPageFiles)],
		Outputs:    outputs[:min(len(outputs), maxPageFiles)],
		PolicyText: plain.Cut(s.Provenance.Policy.Text, maxPagePolicy),
	}
	p.Months, p.ByYear = s.monthChart()

	for _, signal := range rows.AllSignals() {
		if signal.Title != "" {
			p.SignalCharts = append(p.SignalCharts, s.tableChart(signal.Name).Headed(signal.Title, ""))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Groups)) {
		p.GroupCharts = append(p.GroupCharts, s.newChart(largestFirst(s.Groups[name])).Headed(name, ""))
	}
	return p
}

func (s *Summary) shownSites() []Site {
	sites := slices.Concat(s.Domains.Largest, s.Domains.MostDropped)
	slices.SortFunc(sites, func(a, b Site) int {
		return cmp.Or(cmp.Compare(b.Rows, a.Rows), strings.Compare(a.Name, b.Name))
	})
	return slices.Compact(sites)
}
