package main

import (
	"fmt"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/humanize"
)

// printOutside tells of the signals outside robots.txt, and of RSL.
func printOutside(p *printer, s *audit.Summary) {
	if s.Total.Rows == 0 {
		return
	}

	var unchecked []string
	for _, other := range s.OtherSignals {
		if other.Refused == nil {
			unchecked = append(unchecked, other.Name)
			continue
		}
		p.line("Signal      %s: checked for %s (%s), %s", other.Name,
			humanize.Count(other.Checked, "row"), humanize.Share(other.Checked, s.Total.Rows), describePrice(s, other))
	}
	if unchecked != nil {
		p.line("Not checked %s", strings.Join(unchecked, ", "))
	}

	switch {
	case s.LicenseRows == nil:
		p.line("RSL         License lines were not counted: an earlier release made the run")
	case *s.LicenseRows > 0:
		p.line("RSL         a License line was seen for %s, and not evaluated", humanize.Count(*s.LicenseRows, "row"))
	}
}

func describePrice(s *audit.Summary, other audit.OtherSignal) string {
	t := other.Refused
	if t.Rows == 0 {
		return "refuses none of them"
	}

	said := "refuses " + describeSize(s, t.Rows, t.Tokens, t.Bytes)
	switch {
	case !other.ActedOn:
		kept := describeSize(s, t.Kept, t.Tokens-t.DroppedTokens, t.Bytes-t.DroppedBytes)
		return said + "; acting on it would also drop " + kept
	case t.Kept > 0:
		return said + "; the policy keeps " + humanize.Number(t.Kept) + " of them"
	}
	return said
}

// describeSize leaves out what the run did not measure.
func describeSize(s *audit.Summary, rows, tokens, bytes int64) string {
	var sizes []string
	if s.Provenance.Measured != "" {
		sizes = append(sizes, humanize.Size(bytes))
	}
	if s.Total.Tokens > 0 {
		sizes = append(sizes, s.TokensOfText(tokens))
	}

	if rows == 0 || sizes == nil {
		return humanize.Count(rows, "row")
	}
	return fmt.Sprintf("%s (%s)", humanize.Count(rows, "row"), strings.Join(sizes, ", "))
}
