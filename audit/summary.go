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

// Summary is summary.json, which docs/reports.md describes.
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

// Overrides says which entries applied to no row.
type Overrides struct {
	Entries        int               `json:"entries"`
	Unmatched      int               `json:"unmatched"`
	FirstUnmatched []policy.Override `json:"first_unmatched"`
	// KeptOptOuts counts the rows that a signal would have dropped, and an override kept. Nil is not counted.
	KeptOptOuts *int64 `json:"kept_opt_outs"`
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
	// Tokens rank fairly only if every input that has rows has them.
	lacksTokens := func(in Input) bool { return in.Tokens == "" && in.Rows.Kept > 0 }
	switch {
	case s.Provenance.Measured != "":
		return "bytes"
	case s.Total.Tokens > 0 && !slices.ContainsFunc(s.Provenance.Inputs, lacksTokens):
		return "tokens"
	}
	return "rows"
}

// NoteOverrides fills in what is said of the overrides, and returns those that matched no row.
func (s *Summary) NoteOverrides(entries []policy.Override, matched []byte) (unmatched []policy.Override) {
	for i, entry := range entries {
		if i/8 >= len(matched) || matched[i/8]&(1<<(i%8)) == 0 {
			unmatched = append(unmatched, entry)
		}
	}

	s.Overrides.Entries = len(entries)
	s.Overrides.Unmatched = len(unmatched)
	s.Overrides.FirstUnmatched = append([]policy.Override{}, unmatched[:min(len(unmatched), 100)]...)
	s.Sentences = s.Headline()
	return unmatched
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
