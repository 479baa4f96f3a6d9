package audit

// This file tells of the signals outside robots.txt. Few rows may have evidence of them, so no count of refusals
// stands without the count of the rows that were checked.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/policy"
)

// OtherSignal is what a run knows of one signal outside robots.txt.
type OtherSignal struct {
	Name string `json:"name"`
	// ActedOn is set if the policy drops the rows that the signal refuses.
	ActedOn bool `json:"acted_on"`
	// Checked counts the rows for which there was evidence of the signal, whatever it said.
	Checked int64 `json:"checked_rows"`
	// Refused is nil if no row was checked. Its kept rows are the price of acting on the signal.
	Refused *Tally `json:"refused"`
}

// An outsideSignal says where a signal's evidence comes from.
type outsideSignal struct {
	short          string // its name in a sentence
	inPage, inFile bool
}

var (
	tdmrepSignal = policy.TDMRep.Names()[0]
	aiTxtSignal  = policy.AITxt.Names()[0]
	// headerSignal is checked for exactly the rows whose page was seen.
	headerSignal = policy.UsageHeader.Names()[0]
	noAISignal   = policy.NoAI.Names()[0]

	outsideSignals = map[string]outsideSignal{
		tdmrepSignal: {short: "TDMRep", inPage: true, inFile: true},
		headerSignal: {short: "usage headers", inPage: true},
		noAISignal:   {short: "noai", inPage: true},
		aiTxtSignal:  {short: "ai.txt", inFile: true},
	}
)

// sumListing adds up the keys of a table that list any of the signals.
func sumListing(t Table, signals ...string) Tally {
	wanted := func(name string) bool { return slices.Contains(signals, name) }
	return t.sum(func(key string) bool { return slices.ContainsFunc(strings.Split(key, ","), wanted) })
}

// checkedRows is 0 for a run of a release that did not know the signal.
func (s *Summary) checkedRows(signal string) int64 {
	return sumListing(s.Tables[ByChecked], signal).Rows
}

// neverChecked reports whether nothing at all is known of a signal outside robots.txt.
func (s *Summary) neverChecked(signal string) bool {
	_, outside := outsideSignals[signal]
	return outside && s.checkedRows(signal) == 0
}

// withEvidence leaves out the signals that were never checked.
func (s *Summary) withEvidence(signals []string) []string {
	return slices.DeleteFunc(slices.Clone(signals), s.neverChecked)
}

func (s *Summary) fillOutside(c *Counts) {
	for _, signal := range policy.AllSignals() {
		if !signal.Outside {
			continue
		}
		other := OtherSignal{
			Name:    signal.Name,
			ActedOn: slices.Contains(s.Provenance.Policy.Signals, signal.Name),
			Checked: s.checkedRows(signal.Name),
		}
		if other.Checked > 0 {
			other.Refused = new(s.whatIf(signal.Name).Tally)
		}
		s.OtherSignals = append(s.OtherSignals, other)
	}

	if s.Provenance.Index.NotesLicenses {
		s.LicenseRows = new(c.Licensed)
	}
	s.Provenance.NotEvaluated = s.notEvaluated()
}

// notEvaluated lists the places that were looked at for no row.
func (s *Summary) notEvaluated() (places []string) {
	if s.neverChecked(headerSignal) {
		places = append(places, "HTTP headers of the pages")
	}
	if s.neverChecked(noAISignal) {
		places = append(places, "HTML meta tags")
	}
	if s.neverChecked(tdmrepSignal) || s.Provenance.NoTDMRepFiles {
		places = append(places, "TDMRep files")
	}
	if s.neverChecked(aiTxtSignal) {
		places = append(places, "ai.txt files")
	}
	return append(places, "RSL licences")
}

// honouredProtocols says of a signal outside robots.txt for how many rows it was checked, unless that is all.
func (s *Summary) honouredProtocols() []string {
	protocols := []string{}
	for _, signal := range s.withEvidence(s.Provenance.Policy.Signals) {
		protocol := protocolOf(signal)
		if checked := s.checkedRows(signal); checked > 0 && checked < s.Total.Rows {
			protocol += ", checked for " + s.partOf(checked)
		}
		protocols = append(protocols, protocol)
	}
	return protocols
}

// A shortfall is the evidence that too many rows lack, of the signals that the policy acts on.
type shortfall struct {
	// clauses is nil if there is none.
	clauses                []string
	lacksPages, lacksFiles bool
}

func (s *Summary) tooFew(checked int64) bool { return s.shareOf(s.Total.Rows-checked) > ThinShare }

// shortfall gives one clause for the signals that were checked for the same number of rows.
func (s *Summary) shortfall() (short shortfall) {
	var counts []int64
	names := map[int64][]string{}
	for _, other := range s.OtherSignals {
		if !other.ActedOn || !s.tooFew(other.Checked) {
			continue
		}
		if names[other.Checked] == nil {
			counts = append(counts, other.Checked)
		}
		signal := outsideSignals[other.Name]
		names[other.Checked] = append(names[other.Checked], signal.short)
		short.lacksPages = short.lacksPages || signal.inPage
		short.lacksFiles = short.lacksFiles || signal.inFile
	}

	for _, checked := range counts {
		short.clauses = append(short.clauses, s.sayChecked(checked, listWith("or", names[checked])))
	}
	s.addHalfChecked(&short)
	return short
}

// addHalfChecked tells where TDMRep counts as checked on the strength of only one of its sources.
func (s *Summary) addHalfChecked(short *shortfall) {
	acts := slices.Contains(s.Provenance.Policy.Signals, tdmrepSignal)
	if !acts || s.Total.Rows == 0 || s.tooFew(s.checkedRows(tdmrepSignal)) {
		return
	}

	if s.Provenance.NoTDMRepFiles {
		short.clauses = append(short.clauses, s.sayChecked(0, "TDMRep in its site’s tdmrep.json"))
		short.lacksFiles = true
	}
	if pages := s.checkedRows(headerSignal); s.tooFew(pages) {
		short.clauses = append(short.clauses, s.sayChecked(pages, "TDMRep in the page itself"))
		short.lacksPages = true
	}
}

func (s *Summary) sayChecked(rows int64, signals string) string {
	if rows == 0 {
		return "no row was checked for " + signals
	}
	return fmt.Sprintf("only %s could be checked for %s", s.partOf(rows), signals)
}

func listWith(conjunction string, items []string) string {
	last := len(items) - 1
	if last == 0 {
		return items[0]
	}
	return strings.Join(items[:last], ", ") + " " + conjunction + " " + items[last]
}

// sentence joins the clauses, and lacks its full stop.
func (short *shortfall) sentence() string {
	text := strings.Join(short.clauses, ", and ")
	return strings.ToUpper(text[:1]) + text[1:]
}

// commands lists those that add the evidence, without the sources that were asked already.
func (short *shortfall) commands(fetch Fetch) (commands []string) {
	if short.lacksPages {
		commands = append(commands, "“filter index add --pages”")
	}

	// Common Crawl has no site files.
	sources := slices.DeleteFunc(fetch.Unasked(), func(source string) bool { return source == "cc" })
	if short.lacksFiles && len(sources) > 0 {
		commands = append(commands, "“filter fetch --from "+strings.Join(sources, ",")+"”")
	}
	return commands
}

// sayOutside is the headline's part.
func (s *Summary) sayOutside() []string {
	short := s.shortfall()
	if short.clauses == nil {
		return nil
	}

	commands := short.commands(s.Provenance.Fetch)
	if commands == nil {
		return []string{short.sentence() + "."}
	}
	return []string{short.sentence() + " (see " + listWith("and", commands) + ")."}
}
