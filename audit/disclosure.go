package audit

// This file writes the paragraph that a provider publishes. It claims only what the summary counts, and names no
// folder. A carried card repeats it, and is written before the report: so it uses no domains, outputs or gates.

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// WriteDisclosure writes disclosure.md, which follows from the summary alone.
func (s *Summary) WriteDisclosure(w io.Writer) error {
	_, err := io.WriteString(w, s.Disclosure())
	return err
}

// Disclosure is the paragraph to publish, in Markdown.
func (s *Summary) Disclosure() string { return s.disclosure("This corpus") }

// disclosure opens with the subject, which names the data.
func (s *Summary) disclosure(subject string) string {
	if s.Total.Rows == 0 {
		return "No row was checked for opt-outs from AI training.\n"
	}

	said := slices.Concat(
		s.disclosePolicy(subject),
		s.discloseDropped(),
		s.discloseKept(),
		s.discloseSources(),
		s.sayEvidence(),
		s.discloseGaps(),
	)
	return strings.Join(said, " ") + "\n"
}

func (s *Summary) disclosePolicy(subject string) []string {
	done := "was audited, and not filtered,"
	if s.Removed() {
		done = "was filtered"
	}

	settings := newPolicySettings(&s.Provenance.Policy)
	opening := fmt.Sprintf("%s %s for opt-outs from AI training with robotsieve, under the policy %s.",
		subject, done, code(s.Provenance.Policy.Name))
	return slices.Concat([]string{opening}, s.discloseSignals(settings), discloseTime(settings))
}

// discloseSignals leaves out the signals that were checked for no row.
func (s *Summary) discloseSignals(settings *policySettings) []string {
	var ways []string
	for _, signal := range s.withEvidence(settings.Signals) {
		way := strings.ReplaceAll(policy.PlainWords(signal), usageAgent, code(usageAgent))
		if agents := settings.List(signal); len(agents) > 0 {
			way += " (" + codeList(agents) + ")"
		}
		if checked := s.checkedRows(signal); checked > 0 && checked < s.Total.Rows {
			way += ", checked for " + s.partOf(checked)
		}
		ways = append(ways, way)
	}
	if ways == nil {
		return []string{"The policy acts on no opt-out that could be checked."}
	}

	said := []string{"The policy drops a page whose site is found to refuse it by: " + strings.Join(ways, "; ") + "."}
	if own := settings.List("own_tokens"); len(own) > 0 {
		said = append(said,
			"Rules addressed to "+codeList(own)+" take the place of a rule against AI training by anyone.")
	}
	if settings.Is("token_outranks_vendors", "true") {
		said = append(said, "If a site addresses AI training by anyone, its rules for single companies drop nothing.")
	}
	return said
}

const usageAgent = "__usage_ai-training"

func discloseTime(settings *policySettings) []string {
	latest := "the latest capture of the site’s robots.txt"
	if asOf := settings.Value("as_of"); asOf != "" {
		latest += " up to " + dayOf(asOf)
	}

	switch settings.Value("time") {
	case "retrieval":
		return []string{"It goes by what the site said when the page was collected, so a later opt-out does not count."}
	case "latest":
		return []string{"It goes by " + latest + ", whenever the page was collected."}
	case "either":
		return []string{"An opt-out counts if it stood when the page was collected, or stands in " + latest + "."}
	}
	return nil
}

func (s *Summary) discloseDropped() (said []string) {
	dropped := s.partOf(s.Total.Dropped)
	if s.Removed() {
		said = append(said, "Filtering removed "+dropped+".")
	} else {
		said = append(said, "Nothing was removed: filtering would drop "+dropped+".")
	}

	var others int64
	for _, ground := range []string{"override", "none", "unknown", "contested", "no_allow_rule"} {
		others += s.Tables[ByDecider][ground].Dropped
	}
	if others > 0 {
		said = append(said, fmt.Sprintf("For %s of those the ground is an override or a lack of clear consent, "+
			"and not an opt-out that was found.", humanize.Number(others)))
	}
	return said
}

// discloseKept tells of the opt-outs that were found and not honoured.
func (s *Summary) discloseKept() []string {
	said := s.sayOverruled()
	if refused := s.keptRefused(); refused > 0 {
		said = append(said, "In all, the policy keeps "+s.someRows(refused)+" whose site refuses in some way.")
	}
	if expired := s.Coverage.Expired; expired > 0 {
		said = append(said, fmt.Sprintf("For %s an opt-out was set aside, as the policy holds its capture too old.",
			s.someRows(expired)))
	}
	return said
}

func (s *Summary) discloseSources() (said []string) {
	if collected := spanOf(s.Tables[ByMonth]); collected != nil {
		months := period(monthOf(collected.First), monthOf(collected.Last), "in")
		said = append(said, "The pages were collected "+months+".")
	}

	index := &s.Provenance.Index
	if index.First == "" {
		return said
	}
	dates := period(dayOf(index.First), dayOf(index.Last), "on")
	sources := listSources(s.Provenance.EvidenceSources)
	return append(said, "The evidence is captures of robots.txt made "+dates+sources+".")
}

// maxDisclosedSources keeps the disclosure a paragraph. The page has them all.
const maxDisclosedSources = 10

// listSources is the end of a sentence, or empty.
func listSources(sources []robotsindex.SourceSummary) string {
	var names []string
	var others int
	for _, source := range sources {
		switch {
		case source.Kind == robotsindex.OtherSources:
			others += source.Files
		case len(names) == maxDisclosedSources:
			others++
		default:
			names = append(names, code(publishedName(source))+" ("+humanize.Count(source.Captures, "capture")+")")
		}
	}

	if others > 0 {
		names = append(names, humanize.Count(others, "other source"))
	}
	if names == nil {
		return ""
	}
	return ", taken from " + listWith("and", names)
}

// publishedName leaves out the folder or bucket in which a provider keeps a source.
func publishedName(source robotsindex.SourceSummary) string {
	if source.Kind == robotsindex.ServiceSource {
		return source.Name
	}
	return path.Base(source.Name)
}

// discloseGaps tells of what was not checked.
func (s *Summary) discloseGaps() (said []string) {
	if kept := s.Tables[ByEvidence][policy.NoEvidence.String()].Kept; kept > 0 {
		said = append(said, fmt.Sprintf("The policy keeps %s without evidence, which may have opted out.",
			humanize.Count(kept, "row")))
	}

	fetch := s.Provenance.Fetch
	if fetch.BudgetEnded {
		said = append(said, "A budget ended the search for evidence early, so opt-outs may have been missed.")
	}
	if fetch.FailedRows > 0 {
		said = append(said, "The requests for the evidence of "+humanize.Count(fetch.FailedRows, "row")+" failed.")
	}
	if s.Rows.Rejected > 0 {
		said = append(said, humanize.Count(s.Rows.Rejected, "line")+" could not be read, and got no verdict.")
	}
	if short := s.shortfall(); short.clauses != nil {
		said = append(said, short.sentence()+".")
	}

	places := append([]string{"sites’ terms of use"}, s.Provenance.NotEvaluated...)
	return append(said, "Not looked at: "+listWith("and", places)+".")
}

// period says "on X" or "in X" for one day or month.
func period(first, last, preposition string) string {
	if first == last {
		return preposition + " " + first
	}
	return "from " + first + " to " + last
}

// code makes a code span, in which Markdown reads no markup, entity or link.
func code(text string) string {
	text = shortText(string([]rune(text))) // each byte that is not UTF-8 is replaced, as in summary.json
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if fence != "`" || text == "" {
		text = " " + text + " "
	}
	return fence + text + fence
}

func codeList(texts []string) string {
	spans := make([]string, len(texts))
	for i, text := range texts {
		spans[i] = code(text)
	}
	return strings.Join(spans, ", ")
}
