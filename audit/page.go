package audit

import (
	"bufio"
	"cmp"
	"embed"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/robotsieve/robotsieve/internal/humanize"
)

var (
	//go:embed page*.html
	pageFiles embed.FS
	//go:embed page.css
	pageStyle template.CSS
	//go:embed page.js
	pageScript template.JS
)

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page.html").Funcs(pageFuncs).ParseFS(pageFiles, "*.html"))
})

// These limits, with those of the summary's lists, keep the page under 2 MB.
const (
	maxPageRows    = 40
	maxPageMonths  = maxBars
	maxPageFiles   = 50
	maxPagePolicy  = 20000
	maxPageDomains = 5
	maxPageSources = 3
)

// A page is the figures that page.html shows. Its words are in the templates, but for the headline and warnings.
type page struct {
	*Summary
	Style  template.CSS
	Script template.JS

	// Would is set if the run wrote no kept rows, and so removed nothing.
	Would bool
	// Sources names the first few inputs.
	Sources string
	// Collected is nil if no row has a time.
	Collected *span
	Undated   int64
	Policy    *policySettings

	Evidence evidence
	Timeline *timeline
	// KeptRefused counts the kept rows that some signal refuses.
	KeptRefused int64

	Bases, Ages, Certainty    chart
	Deciders, MostDropped     chart
	KeptReasons, KeptRefusals chart
	Refusals, Vendors, Months chart
	// ByYear is set if there are too many months for Months to show each.
	ByYear      bool
	GroupCharts []chart

	Sites      []Site
	Inputs     []Input
	Outputs    []Output
	PolicyText string
}

// WritePage writes report.html, which needs no other file and follows from the summary alone.
func (s *Summary) WritePage(w io.Writer) error {
	stored, err := asStored(s)
	if err != nil {
		return err
	}

	out := bufio.NewWriterSize(w, 64<<10)
	if err := pageTemplate().Execute(out, stored.newPage()); err != nil {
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

		Would:     !s.Removed(),
		Sources:   sourcesOf(inputs),
		Collected: spanOf(s.Tables[ByMonth]),
		Undated:   s.Tables[ByMonth][Absent].Rows,
		Policy:    newPolicySettings(&s.Provenance.Policy),

		Sites:      s.shownSites(),
		Inputs:     inputs[:min(len(inputs), maxPageFiles)],
		Outputs:    outputs[:min(len(outputs), maxPageFiles)],
		PolicyText: humanize.Cut(s.Provenance.Policy.Text, maxPagePolicy),
	}

	p.Policy.Ignored = s.withEvidence(p.Policy.Ignored)
	p.addEvidence()
	p.addDropped()
	p.addRefusals()
	return p
}

func (p *page) addEvidence() {
	p.Evidence = evidence{Sound: p.Coverage.WithEvidence, Unchecked: p.Coverage.Without}
	if !p.predatesBases() {
		p.Evidence = evidenceOf(*p.Coverage.Grades)
	}

	byMonth := map[string]evidence{}
	for month, grades := range p.Coverage.ByMonth {
		byMonth[month] = evidenceOf(grades)
	}
	p.Timeline = newTimeline(byMonth)

	bases := Table{}
	for basis, rows := range p.Coverage.ByBasis {
		bases[basis] = Tally{Rows: rows}
	}
	p.Bases = p.evidenceChart("basis", largestFirst(bases))
	p.Ages = p.evidenceChart("age", inOrder(p.Tables[ByAge], AgeNames[:]))
	p.Certainty = p.evidenceChart("certainty", largestFirst(present(p.Tables[ByCertainty])))
}

// Thin reports whether the evidence is weak, or is not known to be strong.
func (p *page) Thin() bool {
	failed := slices.ContainsFunc(p.Gates, func(gate Gate) bool { return !gate.Passed })
	if failed || p.predatesBases() || p.Evidence.Rows() == p.Evidence.Unchecked {
		return true
	}
	return float64(max(p.Evidence.Unchecked, p.Evidence.Stale)) > ThinShare*float64(p.Total.Rows)
}

// HasEvidence reports whether the run's folder holds the captures.
func (p *page) HasEvidence() bool { return slices.Contains(p.Provenance.Wrote, "evidence") }

// Outside reports whether any row was checked for a signal outside robots.txt.
func (p *page) Outside() bool {
	return slices.ContainsFunc(p.OtherSignals, func(other OtherSignal) bool { return other.Checked > 0 })
}

func (p *page) addDropped() {
	p.Deciders = p.shareChart("ground", largestFirst(droppedOf(p.Tables[ByDecider])), p.Total.Dropped)
	p.Months, p.ByYear = p.monthChart()

	domains := Table{}
	for _, site := range p.Domains.MostDropped[:min(len(p.Domains.MostDropped), maxPageDomains)] {
		domains[site.Name] = site.Tally
	}
	p.MostDropped = p.shareChart("", largestFirst(droppedOf(domains)), p.Total.Dropped)

	for _, name := range slices.Sorted(maps.Keys(p.Groups)) {
		c := p.splitChart("", largestFirst(p.Groups[name]))
		c.Column = name
		p.GroupCharts = append(p.GroupCharts, c)
	}
}

func (p *page) addRefusals() {
	refused := Table{}
	for _, signal := range p.Provenance.Policy.Evaluated {
		refused[signal] = p.whatIf(signal).Tally
	}

	p.KeptRefused = p.keptRefused()
	p.KeptRefusals = p.shareChart("signal", largestFirst(keptOf(refused)), p.Total.Kept)
	p.KeptReasons = p.shareChart("reason", largestFirst(p.keptReasons()), p.Total.Kept)
	p.Refusals = p.splitChart("signal", largestFirst(refused))
	p.Vendors = p.splitChart("", largestFirst(p.VendorTokens))
}

// keptRefused counts the kept rows that some signal refuses.
func (s *Summary) keptRefused() int64 { return s.whatIf(s.Provenance.Policy.Evaluated...).Kept }

// keptReasons tells that the rules allow the kept rows, unless a row that a rule refuses was kept too.
func (p *page) keptReasons() Table {
	reasons := keptOf(p.Tables[ByReason])
	ruled, found := reasons["rule"]
	if found && p.Tables["preference"]["disallow"].Kept == 0 {
		delete(reasons, "rule")
		reasons["allowing_rule"] = ruled
	}
	return reasons
}

func sourcesOf(inputs []Input) string {
	var names []string
	for i := range inputs {
		names = append(names, cmp.Or(inputs[i].Source, inputs[i].Path))
	}
	return humanize.List(names, maxPageSources)
}

func spanOf(months Table) *span {
	keys := slices.Sorted(maps.Keys(present(months)))
	if len(keys) == 0 {
		return nil
	}
	return &span{First: keys[0], Last: keys[len(keys)-1]}
}

func (s *Summary) shownSites() []Site {
	sites := slices.Concat(s.Domains.Largest, s.Domains.MostDropped)
	slices.SortFunc(sites, func(a, b Site) int {
		return cmp.Or(cmp.Compare(b.Rows, a.Rows), strings.Compare(a.Name, b.Name))
	})
	return slices.Compact(sites)
}
