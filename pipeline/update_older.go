package pipeline

// An update of format 2 stored each input's changed rows as a Parquet table without a record, and an empty file if
// there were none. This file gives such a folder today's parts, so that its report can be made again.

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/diff"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/rowfile"
	"github.com/robotsieve/robotsieve/internal/rundir"
)

// convertOlderParts adds the records that it writes to the listing.
func (c *changeLog) convertOlderParts(ctx context.Context, files rundir.Listing) error {
	var older []*audit.Input
	for i := range c.job.Inputs {
		in := &c.job.Inputs[i]
		if files.Has(c.olderPartPath(in)) && !files.Has(c.recordPath(in)) {
			older = append(older, in)
			files[c.recordPath(in)] = 0
		}
	}

	return ordered.EachIO(ctx, len(older), func(ctx context.Context, i int) (err error) {
		var record rundir.PartRecord
		if rel := c.olderPartPath(older[i]); files[rel] > 0 {
			fill := func(w io.Writer) error { return c.copyOlderPart(ctx, rel, w, &record) }
			record.Sum, err = c.out.Store.WriteSummed(ctx, c.out.Join(c.partPath(older[i])), c.out.TempDir(), fill)
		}
		if err != nil {
			return err
		}
		return c.out.Write(ctx, c.recordPath(older[i]), rundir.Marshal(&record))
	})
}

func (c *changeLog) olderPartPath(in *audit.Input) string {
	return c.partsDir + "/" + rundir.StateKey(in) + ".parquet"
}

func (c *changeLog) copyOlderPart(ctx context.Context, rel string, w io.Writer, record *rundir.PartRecord) error {
	var columns []string
	for _, field := range diff.Fields {
		columns = append(columns, field.Name)
	}
	from, err := c.out.ReadTable(ctx, rel, "", columns...)
	if err != nil {
		return err
	}
	defer from.Close()

	to := rowfile.NewStorer(w)
	cells := make([]string, len(columns))
	for {
		err := from.Next()
		if err == io.EOF {
			return to.Close()
		}
		if err != nil {
			return errs.InFile(c.out.Join(rel), err)
		}

		for i := range cells {
			cells[i] = from.Text(i)
		}
		if cells[slices.Index(columns, "change")] == "now_kept" {
			record.NowKept++
		} else {
			record.NowDropped++
		}
		if err := to.Write(cells, len(strings.Join(cells, ""))); err != nil {
			return err
		}
	}
}
