// Package counts counts a run's rows by property, by origin and by domain, and writes the files of its report.
//
//	batches ─► Counter ─► a file of origins for each input ─► Report:
//	    group by origin ─► group by domain ─► domains.parquet ─► rank the ICANN domains ─► top-domains.csv
//
// A process that counted every input itself has the sums by origin already, and leaves out the first group-by.
// Counts merge in any order, so the report does not depend on the workers, the shards or where a run was resumed.
package counts

import (
	"cmp"
	"context"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/storage"
)

type (
	groupBy     = extsort.GroupBy[figures]
	groupWriter = extsort.GroupWriter[figures]
	groupReader = extsort.GroupReader[figures]
)

// groupMemory is the least for each of the three group-bys: of origins, of domains and of ranks.
const groupMemory = 128 << 20

// A workspace makes group-bys that share their memory.
type workspace struct {
	folder extsort.Folder
	memory int // of each
	pool   extsort.ChunkPool
}

func (w *workspace) newGroupBy() *groupBy {
	return extsort.NewGroupBy(figuresCodec, w.folder, w.memory, &w.pool)
}

// Report is what a report is made from.
type Report struct {
	Counts     *audit.Counts
	Provenance audit.Provenance
	// Origins are the files that Counter.WriteOrigins wrote. Their records may be in any order and under any
	// keys, and an origin may have any number of them, in one file or in several.
	Origins []storage.Info
	// Sums, if set, stands in for Origins if it has counted the same rows.
	Sums *RunSums
	// Policy is the one that Provenance describes.
	Policy *policy.Policy
	// Limits become the summary's gates.
	Limits audit.Limits
	// Scratch is a local folder for the sorts, which the caller removes.
	Scratch string
	Workers int
	// Memory is how many bytes a group-by may hold before it spills, if that is over 128 MiB. It changes no output.
	Memory int64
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
) (*audit.Summary, error) {
	if err := r.Counts.CheckGroups(); err != nil && !r.AnyGroups {
		return nil, err
	}

	memory := max(groupMemory, int(r.Memory))
	scratch := &workspace{folder: extsort.Folder{Store: r.Store, Dir: r.Scratch}, memory: memory}
	s := audit.Summarize(r.Counts, r.Provenance)
	s.SetLimits(r.Limits)
	domains, err := r.readOrigins(ctx, scratch, s)
	if err != nil {
		return nil, err
	}

	ranking := newRanking(s, scratch.newGroupBy())
	table := domainTable{domains: domains, atMost: s.Domains.Origins, workers: r.workers()}
	var rest errgroup.Group
	err = create(audit.DomainsName, func(w io.Writer) error {
		if err := table.write(ctx, w, s, ranking); err != nil {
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
func (r *Report) writeRest(ctx context.Context, create creator, s *audit.Summary, ranking *ranking) error {
	unmatched := s.NoteOverrides(r.Policy.Overrides(), r.Counts.Matched)
	lists := s.Provenance.Policy.Lists

	files := []struct {
		name string
		fill func(io.Writer) error
	}{
		{audit.TopDomainsName, func(w io.Writer) error { return ranking.write(ctx, w, &s.AIAct) }},
		{audit.SummaryName, s.WriteJSON},
		{audit.PageName, s.WritePage},
		{audit.DisclosureName, s.WriteDisclosure},
		{audit.UnmatchedName, func(w io.Writer) error { return writeOverrides(w, unmatched, lists) }},
	}
	if s.Overrides.Entries == 0 {
		files = files[:len(files)-1]
	}
	return ordered.EachIO(ctx, len(files), func(_ context.Context, i int) error {
		return create(files[i].name, files[i].fill)
	})
}
