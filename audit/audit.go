// Package audit holds the types of summary.json, makes a summary from a run's counts, and renders it as the
// headline and as report.html. The fields that docs/audit-and-prove.md describes are promised.
// The rest may change.
package audit

// The names of the report's files.
const (
	SummaryName    = "summary.json"
	DomainsName    = "domains.parquet"
	PageName       = "report.html"
	DisclosureName = "disclosure.md"
	TopDomainsName = "top-domains.csv"
	UnmatchedName  = "unmatched-overrides.csv"
)

// ReportNames lists every file that a report may have.
func ReportNames() []string {
	return []string{SummaryName, DomainsName, PageName, DisclosureName, TopDomainsName, UnmatchedName}
}
