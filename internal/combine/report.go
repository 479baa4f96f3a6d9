package combine

import (
	"context"
	"io"
	"path/filepath"
	"slices"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/counts"
	"github.com/robotsieve/robotsieve/storage"
)

// A creator makes a file below the folder.
type creator = func(rel string, fill func(io.Writer) error) error

// A report is what the files of a combined report are made from.
type report struct {
	store    *storage.Store
	manifest *manifest // gives the tool and the own crawl
	runs     []run
	// tables add up to the domains of all runs, and ownTables to those of the own crawl.
	tables, ownTables []string
	scratch           string
	workers           int
}

func (r *report) write(ctx context.Context, create creator) (*audit.Combined, error) {
	var all, own []audit.Run
	for _, run := range r.runs {
		all = append(all, run.Run)
		if slices.Contains(r.manifest.OwnCrawl, run.Name) {
			own = append(own, run.Run)
		}
	}
	combined := audit.Combine(r.manifest.Tool, all, r.manifest.OwnCrawl)

	merge := func(name string, tables []string, s *audit.Summary, top io.Writer) error {
		t := counts.Tables{Store: r.store, Names: tables, Scratch: filepath.Join(r.scratch, name), Workers: r.workers}
		return create(inReport(name), func(w io.Writer) error { return t.Merge(ctx, s, w, top) })
	}
	writeTop := func(w io.Writer) error {
		if own == nil {
			return merge(audit.DomainsName, r.tables, combined.Summary, w)
		}
		if err := merge(audit.DomainsName, r.tables, combined.Summary, io.Discard); err != nil {
			return err
		}
		ownSummary := audit.AddUp(own)
		err := merge(audit.OwnDomainsName, r.ownTables, ownSummary, w)
		combined.LimitToOwnCrawl(ownSummary)
		return err
	}

	for _, file := range []struct {
		name string
		fill func(io.Writer) error
	}{
		{audit.TopDomainsName, writeTop}, // first, since it counts the domains
		{audit.SummaryName, combined.WriteJSON},
		{audit.PageName, combined.WritePage},
		{audit.DisclosureName, combined.WriteDisclosure},
	} {
		if err := create(inReport(file.name), file.fill); err != nil {
			return nil, err
		}
	}
	return combined, nil
}
