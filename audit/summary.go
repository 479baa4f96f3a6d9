package audit

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/policy"
)

// summaryVersion changes only if a field changes its meaning. New fields may come at any time.
const summaryVersion = 1

// Layout numbers the wording and markup of report.html and disclosure.md. Raise it with any change that makes
// either differ for the same summary: verify renders them again only for a summary that has this number.
const Layout = 1

// vendorsSignal is the one signal that the summary has a field for, vendor_tokens.
var vendorsSignal = policy.Vendors.Names()[0]

// Summary is summary.json, which docs/audit-and-prove.md describes.
type Summary struct {
	Version int `json:"version"`
	// Layout is that of the release that wrote the report. It is 0 for one that had no such number.
	Layout     int              `json:"layout"`
	Rows       Rows             `json:"rows"`
	Preference map[string]int64 `json:"preference"`
	Reason     map[string]int64 `json:"reason"`
	Warnings   []string         `json:"warnings"`
	// Sentences is what Headline gives.
	Sentences []string `json:"headline"`
	Gates     []Gate   `json:"gates"`

	// Every table and group adds up to Total, which leaves out rejected lines.
	Total  Tally            `json:"total"`
	Tables map[string]Table `json:"tables"`
	Groups map[string]Table `json:"groups"`
	// RowsWithTokens counts the rows that the figures of tokens cover. Nil is not counted.
	RowsWithTokens *int64 `json:"rows_with_tokens"`
	// VendorTokens counts a row under each token that disallows it.
	VendorTokens map[string]Tally `json:"vendor_tokens"`
	WhatIf       []WhatIf         `json:"what_if"`
	// OtherSignals has an entry for each signal outside robots.txt.
	OtherSignals []OtherSignal `json:"other_signals"`
	// LicenseRows counts the rows whose robots.txt has a License line (RSL), which is not evaluated.
	// Nil is not counted.
	LicenseRows *int64 `json:"rows_with_license_line"`

	Coverage      Coverage      `json:"coverage"`
	FailedOptOuts FailedOptOuts `json:"failed_opt_outs"`
	Domains       Domains       `json:"domains"`
	Overrides     Overrides     `json:"overrides"`
	Samples       []Sample      `json:"dropped_samples"`
	AIAct         AIAct         `json:"ai_act"`
	Provenance    Provenance    `json:"provenance"`
}

// WhatIf is the rows that any of some signals disallows. Those that are kept are the price of acting on them.
// A signal that was checked for no row has none.
type WhatIf struct {
	Signals []string `json:"signals"`
	Tally
}

// Coverage counts the rows by their evidence.
type Coverage struct {
	// Without counts the rows of the grade no_evidence, and WithEvidence all others.
	WithEvidence int64   `json:"with_evidence"`
	Without      int64   `json:"without_evidence"`
	Share        float64 `json:"share"`
	// Expired counts the rows that a capture past max_age would have dropped.
	Expired        int64  `json:"expired_opt_outs"`
	LargestWithout []Site `json:"largest_origins_without"`

	// The rest tell of the captures that were consulted. They are nil for a run that did not count them.
	ByBasis map[string]int64  `json:"by_basis"`
	Stale   *int64            `json:"stale"`
	Grades  *Grades           `json:"grades"`
	ByMonth map[string]Grades `json:"by_month"`
}

// FailedOptOuts is the sites that probably meant to opt out.
type FailedOptOuts struct {
	Kinds   map[string]Tally `json:"kinds"`
	Origins []Site           `json:"largest_origins"`
}

// Domains sums domains.parquet up.
type Domains struct {
	Count       int64  `json:"count"`
	Origins     int64  `json:"origins"`
	Largest     []Site `json:"largest"`
	MostDropped []Site `json:"most_dropped"`
}

// Site is the rows of one origin or one registrable domain.
type Site struct {
	Name string `json:"name"`
	Tally
	Unknown   int64 `json:"unknown"`
	NearMiss  int64 `json:"near_miss"`
	BadLabel  int64 `json:"bad_label"`
	SlidToken int64 `json:"slid_token"`
}

// AIAct is figures for the public summary of training content.
type AIAct struct {
	FirstMonth  string   `json:"first_month"`
	LastMonth   string   `json:"last_month"`
	Protocols   []string `json:"protocols_honoured"`
	KeptDomains int64    `json:"kept_domains"`
	TopDomains  int64    `json:"top_domains"`
	RankedBy    string   `json:"ranked_by"`
	Notice      string   `json:"notice"`
	// SmallFirmDomains is the shorter list for small firms: 5% of KeptDomains or 1,000, whichever is fewer.
	// Nil is not counted.
	SmallFirmDomains *int64 `json:"top_domains_small_firms"`
	// Coverage is the share of the rows that do not lack evidence. Nil is not counted.
	Coverage *float64 `json:"coverage"`
	// MonthsAssumed is set if the time of any row was assumed.
	MonthsAssumed bool `json:"months_assumed"`
}

func rowCounts(t Table) map[string]int64 {
	counts := map[string]int64{}
	for key, size := range t {
		counts[key] = size.Rows
	}
	return counts
}

// spread counts the rows under each item of their comma-separated keys.
func spread(t Table) Table {
	each := Table{}
	for key, size := range t {
		for item := range strings.SplitSeq(key, ",") {
			each.add(item, &size)
		}
	}
	delete(each, Absent)
	return each
}

// Summarize gives all of a summary that needs no counts by origin.
func Summarize(c *Counts, p Provenance) *Summary {
	p.addStatements()
	s := &Summary{
		Version:      summaryVersion,
		Layout:       Layout,
		Rows:         c.Rows(),
		Preference:   rowCounts(c.Tables[ByPreference]),
		Reason:       rowCounts(c.Tables[ByReason]),
		Total:        c.Tables[ByDecision].sum(nil),
		Tables:       map[string]Table{},
		Groups:       map[string]Table{},
		VendorTokens: spread(c.Tables[vendorsSignal]),
		Samples:      append([]Sample{}, c.Samples...),
		Provenance:   p,
	}
	maps.Copy(s.Tables, c.Tables)
	maps.Copy(s.Groups, c.Groups)
	if !s.predatesGrades() {
		s.RowsWithTokens = new(c.WithTokens)
	}

	unknown := s.rowsWithoutEvidence()
	s.Coverage = Coverage{WithEvidence: s.Total.Rows - unknown, Without: unknown, Expired: c.Expired}
	s.Coverage.Share = float64(s.Coverage.WithEvidence) / float64(max(s.Total.Rows, 1))

	s.FailedOptOuts.Kinds = spread(c.Tables[ByNotes])
	delete(s.FailedOptOuts.Kinds, "web_page")

	evaluated := s.withEvidence(p.Policy.Evaluated)
	for _, signal := range evaluated {
		s.WhatIf = append(s.WhatIf, s.whatIf(signal))
	}
	s.WhatIf = append(s.WhatIf, s.whatIf(evaluated...))

	s.fillOutside(c)
	s.fillAIAct()
	s.fillEvidence(&c.Evidence)
	s.SetLimits(Limits{})
	s.warn()
	return s
}

func (s *Summary) whatIf(signals ...string) WhatIf {
	return WhatIf{Signals: signals, Tally: sumListing(s.Tables[ByRefusing], signals...)}
}

func (s *Summary) fillAIAct() {
	s.AIAct = AIAct{
		RankedBy:  s.rankedBy(),
		Protocols: s.honouredProtocols(),
		Notice: "This is evidence, not legal advice. " +
			"The form asks for the list of domains only for a provider's own crawls.",
	}

	a := &s.AIAct
	for _, month := range slices.Sorted(maps.Keys(s.Tables[ByMonth])) {
		if month != Absent && s.Tables[ByMonth][month].Kept > 0 {
			a.FirstMonth = cmp.Or(a.FirstMonth, month)
			a.LastMonth = month
		}
	}
}

func (s *Summary) rankedBy() string {
	switch {
	case s.Provenance.Measured != "":
		return "bytes"
	case s.Total.Tokens > 0 && s.allHaveTokens():
		return "tokens"
	}
	return "rows"
}

// allHaveTokens reports whether every row has a count of tokens, without which tokens do not rank domains fairly.
func (s *Summary) allHaveTokens() bool {
	if s.RowsWithTokens != nil {
		return *s.RowsWithTokens == s.Total.Rows
	}
	lacksTokens := func(in Input) bool { return in.Tokens == "" && in.Rows.Kept > 0 }
	return !slices.ContainsFunc(s.Provenance.Inputs, lacksTokens)
}

// WriteJSON writes summary.json.
func (s *Summary) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", " ")
	return encoder.Encode(s)
}

// asStored gives a summary as a reader of summary.json gets it: JSON changes text that is not UTF-8.
func asStored[T any](summary *T) (*T, error) {
	text, err := json.Marshal(summary)
	if err != nil {
		return nil, err
	}
	stored := new(T)
	return stored, json.Unmarshal(text, stored)
}

// Unbalanced names the tables that do not add up to the total.
func (s *Summary) Unbalanced() (names []string) {
	for _, tables := range []map[string]Table{s.Tables, s.Groups} {
		for name, t := range tables {
			if t.sum(nil) != s.Total || s.Total.Kept != s.Rows.Kept || s.Total.Dropped != s.Rows.Dropped {
				names = append(names, name)
			}
		}
	}
	return names
}
