package audit

// This file adds the summaries of several runs up.

import (
	"encoding/json"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/storage"
)

// OwnDomainsName is the table of the own crawl's domains, in a combined report that names one.
const OwnDomainsName = "own-domains.parquet"

// Combined is the audit of several runs.
type Combined struct {
	// Summary is that of all the runs. Its fields that NotCombined names mean nothing.
	Summary  *Summary
	Datasets []Dataset
	// OwnCrawl names the datasets that top-domains.csv is limited to, if any.
	OwnCrawl []string
	// NotCombined names the fields of summary.json that the runs' reports cannot give exactly. They are null there.
	NotCombined []string

	runs []Run
}

// Combine gives all of a combined audit that needs no table of domains. It takes at least one run.
func Combine(tool string, runs []Run, ownCrawl []string) *Combined {
	c := &Combined{Summary: AddUp(runs), OwnCrawl: append([]string{}, ownCrawl...), runs: runs}
	for _, named := range groupRuns(runs, func(r Run) string { return r.Name }) {
		c.Datasets = append(c.Datasets, newDataset(named))
	}

	var hashes []byte
	for _, run := range runs {
		hashes = append(hashes, run.ManifestSHA256+"\n"...)
	}
	s := c.Summary
	s.Provenance.Tool = tool
	s.Provenance.Job = storage.SumOf(hashes).SHA256
	s.Sentences = c.Headline()
	c.warn()
	c.noteNotCombined()
	return c
}

// AddUp gives the summary that one run over the inputs of all would have, less its lists of domains and origins.
// If the policies differ, it names only the signals that all of them act on.
func AddUp(runs []Run) *Summary {
	var sum Counts
	for _, run := range runs {
		sum.Merge(run.Summary.storedCounts())
	}
	rows := sum.Tables[ByDecision].sum(nil)
	for _, name := range []string{ByChecked, ByOthers} {
		countAsUnchecked(&sum, name, runs)
	}
	partial := func(_ string, t Table) bool { return t.sum(nil) != rows }
	maps.DeleteFunc(sum.Tables, partial)
	maps.DeleteFunc(sum.Groups, partial)

	s := Summarize(&sum, sharedProvenance(runs))
	if slices.ContainsFunc(runs, func(r Run) bool { return r.Summary.RowsWithTokens == nil }) {
		s.RowsWithTokens = nil
		s.AIAct.RankedBy = s.rankedBy()
	}
	if agree(runs, (*Summary).limits) {
		s.SetLimits(runs[0].Summary.limits())
	}
	s.Overrides.FirstUnmatched = []policy.Override{}
	s.Coverage.LargestWithout = []Site{}
	s.FailedOptOuts.Origins = []Site{}
	if len(runs) == 1 {
		only := runs[0].Summary
		s.Overrides = only.Overrides
		s.Domains.Origins = only.Domains.Origins
		s.Coverage.LargestWithout = only.Coverage.LargestWithout
		s.FailedOptOuts.Origins = only.FailedOptOuts.Origins
	}
	return s
}

// storedCounts gives back the counts that Summarize took, less the overrides that matched.
func (s *Summary) storedCounts() *Counts {
	c := &Counts{
		Tables:   s.Tables,
		Groups:   s.Groups,
		Rejected: s.Rows.Rejected,
		Assumed:  s.Rows.AssumedTime,
		Expired:  s.Coverage.Expired,
		Samples:  s.Samples,
		Evidence: s.evidence(),
	}
	if s.RowsWithTokens != nil {
		c.WithTokens = *s.RowsWithTokens
	}
	if s.LicenseRows != nil {
		c.Licensed = *s.LicenseRows
	}
	return c
}

// countAsUnchecked puts into a table of the signals outside robots.txt the runs whose release checked none.
func countAsUnchecked(sum *Counts, table string, runs []Run) {
	for _, run := range runs {
		if s := run.Summary; s.Tables[table] == nil && s.Total.Rows > 0 {
			sum.Add(table, Absent, &s.Total)
		}
	}
}

// agree reports whether all runs have the same value of something.
func agree[T any](runs []Run, of func(*Summary) T) bool {
	first := of(runs[0].Summary)
	return !slices.ContainsFunc(runs, func(r Run) bool { return !reflect.DeepEqual(of(r.Summary), first) })
}

func policyHash(s *Summary) string { return s.Provenance.Policy.SHA256 }

func indexIdentity(s *Summary) string { return s.Provenance.Index.Identity }

func measuresBytes(s *Summary) bool { return s.Provenance.Measured != "" }

func sharedProvenance(runs []Run) Provenance {
	first := &runs[0].Summary.Provenance
	p := Provenance{Policy: first.Policy, Index: first.Index, Fetch: Fetch{Asked: first.Fetch.Asked}}
	p.Inputs = []Input{}
	p.Wrote = slices.Clone(first.Wrote)
	if !agree(runs, policyHash) {
		p.Policy = PolicyInfo{Name: "several", Signals: first.Policy.Signals, Evaluated: first.Policy.Evaluated}
	}
	if agree(runs, measuresBytes) {
		p.Measured = first.Measured
	}
	for _, run := range runs {
		p.include(&run.Summary.Provenance)
	}
	if !slices.ContainsFunc(runs, func(r Run) bool { return !r.Summary.Removed() }) {
		p.Wrote = union([]string{"kept"}, p.Wrote)
	}
	return p
}

// include makes p true of one more run.
func (p *Provenance) include(other *Provenance) {
	p.Inputs = append(p.Inputs, other.Inputs...)
	for _, source := range other.EvidenceSources {
		if !slices.Contains(p.EvidenceSources, source) {
			p.EvidenceSources = append(p.EvidenceSources, source)
		}
	}
	p.Wrote = intersection(p.Wrote, other.Wrote)
	p.Policy.Signals = intersection(p.Policy.Signals, other.Policy.Signals)
	p.Policy.Evaluated = union(p.Policy.Evaluated, other.Policy.Evaluated)
	p.NoTDMRepFiles = p.NoTDMRepFiles || other.NoTDMRepFiles

	p.Fetch.Asked = intersection(p.Fetch.Asked, other.Fetch.Asked)
	p.Fetch.BudgetEnded = p.Fetch.BudgetEnded || other.Fetch.BudgetEnded
	p.Fetch.FailedRows += other.Fetch.FailedRows

	index := &p.Index
	index.Pruned = index.Pruned || other.Index.Pruned
	index.NotesLicenses = index.NotesLicenses && other.Index.NotesLicenses
	index.Last = max(index.Last, other.Index.Last)
	if index.First == "" || other.Index.First != "" && other.Index.First < index.First {
		index.First = other.Index.First
	}
}

func intersection(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(item string) bool { return !slices.Contains(b, item) })
}

func union(a, b []string) []string {
	more := slices.DeleteFunc(slices.Clone(b), func(item string) bool { return slices.Contains(a, item) })
	return slices.Concat(a, more)
}

func (c *Combined) noteNotCombined() {
	several := len(c.runs) > 1
	hasOverrides := slices.ContainsFunc(c.runs, func(r Run) bool { return r.Summary.Overrides.Entries > 0 })
	for field, unknown := range map[string]bool{
		"domains.origins":                  several,
		"coverage.largest_origins_without": several,
		"failed_opt_outs.largest_origins":  several,
		"overrides.entries":                several && hasOverrides,
		"overrides.unmatched":              several && hasOverrides,
		"overrides.first_unmatched":        several && hasOverrides,
		"overrides.lists":                  several && hasOverrides,
		"provenance.policy":                !agree(c.runs, policyHash),
		"provenance.index":                 !agree(c.runs, indexIdentity),
		"provenance.outputs":               true,
	} {
		if unknown {
			c.NotCombined = append(c.NotCombined, field)
		}
	}
	slices.Sort(c.NotCombined)
}

// Fields are those of summary.json.
func (c *Combined) Fields() (map[string]json.RawMessage, error) {
	fields, err := fieldsOf(struct {
		*Summary
		Datasets    []Dataset `json:"datasets"`
		OwnCrawl    []string  `json:"own_crawl"`
		NotCombined []string  `json:"not_combined"`
	}{c.Summary, c.Datasets, c.OwnCrawl, c.NotCombined})
	if err != nil {
		return nil, err
	}

	for _, path := range c.NotCombined {
		outer, name, _ := strings.Cut(path, ".")
		inner, err := fieldsOf(fields[outer])
		if err != nil {
			return nil, err
		}
		inner[name] = nil
		if fields[outer], err = json.Marshal(inner); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func fieldsOf[T any](object T) (fields map[string]json.RawMessage, err error) {
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(text, &fields)
	return fields, err
}

// WriteJSON writes summary.json.
func (c *Combined) WriteJSON(w io.Writer) error {
	fields, err := c.Fields()
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", " ")
	return encoder.Encode(fields)
}
