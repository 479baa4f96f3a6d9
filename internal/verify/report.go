package verify

// This file holds the files of the report against the summary.

import (
	"context"
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/counts"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/internal/version"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/storage"
)

const (
	pagePath       = rundir.ReportDir + "/" + audit.PageName
	disclosurePath = rundir.ReportDir + "/" + audit.DisclosureName
	domainsPath    = rundir.ReportDir + "/" + audit.DomainsName
	topDomainsPath = rundir.ReportDir + "/" + audit.TopDomainsName
	unmatchedPath  = rundir.ReportDir + "/" + audit.UnmatchedName

	// maxPageBytes is far more than any release's page has.
	maxPageBytes = 64 << 20
)

func inReport(rel string) bool { return strings.HasPrefix(rel, rundir.ReportDir+"/") }

// checkReportListed holds the manifest's files of the report against those that such a summary comes with.
func (v *verifier) checkReportListed(context.Context) error {
	for rel, wanted := range map[string]bool{
		rundir.SummaryPath: true,
		pagePath:           true,
		domainsPath:        true,
		topDomainsPath:     true,
		disclosurePath:     v.summary.Layout != 0,
		unmatchedPath:      v.summary.Overrides.Entries > 0,
	} {
		switch listed := v.listed[rel] != nil; {
		case wanted && !listed:
			v.problem("%s leaves out %s, which this job writes", rundir.ManifestPath, rel)
		case listed && !wanted:
			v.problem("%s lists %s, which a report with this summary does not have", rundir.ManifestPath, rel)
		}
	}
	return nil
}

func (v *verifier) checkDomains(ctx context.Context) error {
	problems, err := counts.CheckDomains(ctx, v.dir.Store, v.dir.Join(domainsPath), v.dir.Join(topDomainsPath),
		v.summary, v.options.Workers)
	for _, problem := range problems {
		v.problem("%s", problem)
	}
	return v.unreadable(ctx, domainsPath, err)
}

// checkUnmatched compares the entries that the summary has, and counts the others.
func (v *verifier) checkUnmatched(ctx context.Context) error {
	if v.listed[unmatchedPath] == nil {
		return nil
	}
	info, err := v.dir.Store.Stat(ctx, v.dir.Join(unmatchedPath))
	if err != nil {
		return err
	}
	stream := v.dir.Store.Open(ctx, info)
	defer stream.Close()

	file := csv.NewReader(stream)
	first := v.summary.Overrides.FirstUnmatched
	agrees := true
	rows := -1 // the header is none
	for ; ; rows++ {
		cells, err := file.Read()
		if err == io.EOF {
			break
		}
		if err != nil {
			return v.unreadable(ctx, unmatchedPath, err)
		}
		if rows >= 0 && rows < len(first) && !v.isEntry(cells, &first[rows]) {
			agrees = false
		}
	}
	if !agrees || rows != v.summary.Overrides.Unmatched {
		v.problem("%s does not follow from %s", unmatchedPath, rundir.SummaryPath)
	}
	return nil
}

// isEntry allows for what each format changes: JSON the bytes that are not UTF-8, and CSV formulas and line ends.
func (v *verifier) isEntry(cells []string, entry *policy.Override) bool {
	want := []string{strconv.Itoa(entry.Line), entry.Action, entry.Match, entry.Reference}
	lists := v.summary.Provenance.Policy.Lists
	if len(lists) > 1 && 0 <= entry.List && entry.List < len(lists) {
		want = append(want, lists[entry.List].Name)
	}
	return slices.EqualFunc(cells, want, func(cell, value string) bool {
		cell = string([]rune(cell))
		value = strings.ReplaceAll(value, "\r\n", "\n")
		return cell == value || cell == "'"+value
	})
}

// checkPage makes the page and the disclosure again. checkFiles has held the files against the manifest's checksums.
func (v *verifier) checkPage(ctx context.Context) error {
	s := v.summary
	if s.Layout != audit.Layout {
		return v.checkOtherLayout(ctx)
	}

	for _, name := range s.Misworded() {
		v.problem("%s: %s does not follow from its figures", rundir.SummaryPath, name)
	}
	if carried := v.manifest.Disclosure; carried != "" && carried != s.Disclosure() {
		v.problem("%s and %s disagree on the disclosure", rundir.ManifestPath, rundir.SummaryPath)
	}
	for rel, write := range map[string]func(io.Writer) error{
		pagePath:       s.WritePage,
		disclosurePath: s.WriteDisclosure,
	} {
		summer := storage.NewSummer(io.Discard)
		err := write(summer)
		switch {
		case err != nil:
			v.problem("%s cannot be made from %s: %v", rel, rundir.SummaryPath, err)
		case summer.Sum() != v.listed[rel].Sum:
			v.problem("%s does not follow from %s", rel, rundir.SummaryPath)
		}
	}
	v.result.PageCompared = true
	return nil
}

// checkOtherLayout checks what it can of a page that this release cannot make. Anyone can claim another layout,
// so it always warns.
func (v *verifier) checkOtherLayout(ctx context.Context) error {
	if v.manifest.SameRelease() && version.String() != "devel" {
		v.problem("%s gives layout %d, but %s names this release, which writes layout %d",
			rundir.SummaryPath, v.summary.Layout, rundir.ManifestPath, audit.Layout)
		return nil
	}
	if v.listed[pagePath].Size > maxPageBytes {
		v.problem("%s is larger than any page that a release writes", pagePath)
		return nil
	}

	var page strings.Builder
	if _, err := v.dir.Store.Copy(ctx, &page, v.dir.Join(pagePath)); err != nil {
		return err
	}
	for _, claim := range v.summary.UnfoundedInPage(page.String()) {
		v.problem("%s and the figures of %s disagree on %q", pagePath, rundir.SummaryPath, claim)
	}
	v.warn("The report of %s says that another release wrote it (layout %d, not %d), so its page could not be made "+
		"again. Only the headline and warnings were checked, and any other text may have been changed: "+
		"rely on summary.json, or ask for a report by this release.", v.dir, v.summary.Layout, audit.Layout)
	return nil
}
