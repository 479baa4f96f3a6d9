package audit

import (
	"cmp"
	"context"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/storage"
)

// The names of the report's files.
const (
	SummaryName = "summary.json"
	DomainsName = "domains.parquet"
	PageName    = "report.html"

	topDomainsName = "top-domains.csv"
	unmatchedName  = "unmatched-overrides.csv"
)

// ReportNames lists every file that a report may have.
func ReportNames() []string {
	return []string{SummaryName, DomainsName, PageName, topDomainsName, unmatchedName}
}

// Report is what a report is made from.
type Report struct {
	Counts     *Counts
	Provenance Provenance
	// Origins are the files that Ledger.WriteOrigins wrote. Their records may be in any order and under any
	// keys, and an origin may have any number of them, in one file or in several.
	Origins []storage.Info
	// Cache, if set, spares the reading of those Origins that were written through it. Write empties it.
	Cache *OriginCache
	// Overrides are the policy's.
	Overrides []policy.Override
	// Limits become the summary's gates.
	Limits Limits
	// Scratch is a local folder for the sorts, which the caller removes.
	Scratch string
	Workers int
	// AnyGroups lifts the limit of Counts.CheckGroups, for a run that was made when it held for each file alone.
	AnyGroups bool
	// Store reads Origins and writes to Scratch.
	Store *storage.Store
}

func (r *Report) workers() int { return max(r.Workers, 1) }

// Write makes each file of the report through create, which is told its name
// and may be called by several goroutines.
func (r *Report) Write(
	ctx context.Context, create func(name string, fill func(io.Writer) error) error,
) (*Summary, error) {
	if err := r.Counts.CheckGroups(); err != nil && !r.AnyGroups {
		return nil, err
	}

	scratch := &workspace{Folder: extsort.Folder{Store: r.Store, Dir: r.Scratch}}
	s := Summarize(r.Counts, r.Provenance)
	s.SetLimits(r.Limits)
	domains, err := r.readOrigins(ctx, scratch, s)
	if err != nil {
		return nil, err
	}

	ranking := newRanking(s, scratch.newBins())
	var rest errgroup.Group
	err = create(DomainsName, func(w io.Writer) error {
		if err := r.writeDomains(ctx, w, domains, s, ranking); err != nil {
			return err
		}
		// The other files are made while this one waits to be safely stored.
		rest.Go(func() error { return r.writeRest(ctx, create, s, ranking) })
		return nil
	})
	if err := cmp.Or(err, rest.Wait()); err != nil {
		return nil, err
	}
	return s, nil
}

// A creator makes the file of a name.
type creator = func(name string, fill func(io.Writer) error) error

// writeRest makes the files that need the domains to be counted.
func (r *Report) writeRest(ctx context.Context, create creator, s *Summary, ranking *ranking) error {
	unmatched := s.noteOverrides(r.Overrides, r.Counts.Matched)
	s.AIAct.KeptDomains = ranking.count
	s.AIAct.TopDomains = (ranking.count + 9) / 10

	files := []struct {
		name string
		fill func(io.Writer) error
	}{
		{topDomainsName, func(w io.Writer) error { return ranking.write(ctx, w, s.AIAct.TopDomains) }},
		{SummaryName, s.writeJSON},
		{PageName, s.WritePage},
		{unmatchedName, func(w io.Writer) error { return writeOverrides(w, unmatched) }},
	}
	if len(r.Overrides) == 0 {
		files = files[:len(files)-1]
	}
	return storage.Each(ctx, len(files), func(_ context.Context, i int) error {
		return create(files[i].name, files[i].fill)
	})
}
