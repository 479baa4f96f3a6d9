package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/policy"
)

// Removed reports whether the run wrote a corpus without the dropped rows.
func (s *Summary) Removed() bool {
	const kept = "kept"
	isKept := func(o Output) bool { return strings.HasPrefix(o.Path, kept+"/") }
	return slices.Contains(s.Provenance.Wrote, kept) || slices.ContainsFunc(s.Provenance.Outputs, isKept)
}

// Headline gives the sentences that open the report, wherever it is shown. The first says what was dropped.
func (s *Summary) Headline() []string {
	return slices.Concat(s.sayDropped(), s.sayRejected(), s.sayOverruled(), s.sayFetch(), s.sayEvidence(),
		s.sayPresets(), s.sayOutside(), s.sayUnmatched(), s.sayGates())
}

// partOf spells some of the rows as "3 of 12 rows (25.0%)".
func (s *Summary) partOf(n int64) string {
	all := s.Total.Rows
	return fmt.Sprintf("%s of %s (%s)", humanize.Number(n), humanize.Count(all, "row"), humanize.Share(n, all))
}

// someRows spells some of the rows as "3 rows (25.0%)".
func (s *Summary) someRows(n int64) string {
	return fmt.Sprintf("%s (%s)", humanize.Count(n, "row"), humanize.Share(n, s.Total.Rows))
}

func (s *Summary) sayDropped() []string {
	name := s.Provenance.Policy.Name
	dropped := s.partOf(s.Total.Dropped)
	if s.Removed() {
		return []string{fmt.Sprintf("The policy “%s” dropped %s.", name, dropped)}
	}
	return []string{
		fmt.Sprintf("The policy “%s” would drop %s.", name, dropped),
		"This run wrote no filtered corpus.",
	}
}

func (s *Summary) sayRejected() []string {
	if s.Rows.Rejected == 0 {
		return nil
	}
	lines := humanize.Count(s.Rows.Rejected, "line")
	return []string{lines + " could not be read, and went to rejected/ without a verdict."}
}

func (s *Summary) sayUnmatched() []string {
	if s.Overrides.Unmatched == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s of %s matched no row: see report/%s.",
		humanize.Number(int64(s.Overrides.Unmatched)), humanize.Count(s.Overrides.Entries, "override"), UnmatchedName)}
}

func (s *Summary) sayOverruled() []string {
	kept := s.Overrides.KeptOptOuts
	switch {
	case kept == nil && s.Tables["decided_by"]["override"].Kept > 0:
		return []string{"Overrides keep some rows. How many of those had opted out was not counted."}
	case kept == nil || *kept == 0:
		return nil
	}
	return []string{fmt.Sprintf("Overrides keep %s that had opted out.", s.someRows(*kept))}
}

func (s *Summary) sayFetch() (said []string) {
	fetch := s.Provenance.Fetch
	if fetch.BudgetEnded {
		said = append(said, "The budget ended the fetch before all the evidence was in, so refusals may be missed. "+
			"A later fetch continues where it stopped.")
	}
	if fetch.FailedRows > 0 {
		said = append(said, fmt.Sprintf("The fetch’s requests for %s failed. A later fetch asks again.",
			humanize.Count(fetch.FailedRows, "row")))
	}
	return said
}

func (s *Summary) sayEvidence() []string {
	if s.predatesBases() {
		return []string{
			fmt.Sprintf("The robots.txt in effect is known for %s.", s.partOf(s.Coverage.WithEvidence)),
			"Stale evidence was not counted by the release that made this run.",
		}
	}

	g := s.Coverage.Grades
	said := s.sayNotNeeded(g.NotNeeded)
	if g.NotNeeded == 0 || g.NotNeeded < g.Rows() {
		consulted := g.Rows() - g.None - g.NotNeeded
		said = append(said, fmt.Sprintf("A capture of robots.txt was consulted for %s.", s.partOf(consulted)))
	}
	return append(said, s.sayWeakEvidence()...)
}

// sayWeakEvidence holds under any policy.
func (s *Summary) sayWeakEvidence() (said []string) {
	g := cmp.Or(s.Coverage.Grades, &Grades{None: s.Coverage.Without})
	for _, caveat := range []struct {
		rows int64
		text string
	}{
		{g.None, "there is no evidence"},
		{g.Stale, "the evidence is stale: " + staleMeans},
		{g.Contested, "the next capture would decide otherwise"},
		{g.LaterOnly, "only the latest capture or a later one was consulted, not the one in effect at retrieval"},
		{s.Rows.AssumedTime, "the time of retrieval is assumed"},
	} {
		if caveat.rows > 0 {
			said = append(said, fmt.Sprintf("For %s %s.", s.someRows(caveat.rows), caveat.text))
		}
	}
	return said
}

// sayNotNeeded tells of the kept rows that are older than the policy's horizon.
func (s *Summary) sayNotNeeded(n int64) []string {
	if n == 0 {
		return nil
	}

	horizon, _ := policy.Horizon(s.Provenance.Policy.Signals)
	return []string{
		fmt.Sprintf("No evidence is needed for %s: no robots.txt could refuse in a way that this policy acts on "+
			"before %s, and they are older.", s.partOf(n), horizon.Format(time.DateOnly)),
	}
}

func (s *Summary) sayPresets() []string {
	if s.predatesBases() || s.Coverage.Grades.NotNeeded == 0 {
		return nil
	}
	return []string{"The presets “cautious” and “retroactive” apply today’s wishes to rows that are so old."}
}

var staleMeans = fmt.Sprintf("over %d days older than the page with no later capture to confirm it, "+
	"or over a year old where today’s wishes count", policy.StaleDays)

var gateSubjects = map[string]string{
	unknownGate: "rows without evidence",
	staleGate:   "rows with stale evidence",
}

func (s *Summary) sayGates() (said []string) {
	for _, gate := range s.Gates {
		outcome := "was exceeded"
		switch {
		case gate.Value == nil:
			outcome = "could not be checked"
		case gate.Passed:
			outcome = "was met"
		}
		subject := gateSubjects[gate.Name]
		said = append(said, fmt.Sprintf("The limit of %.6g%% on %s %s.", 100*gate.Limit, subject, outcome))
	}
	return said
}
