package diff

import (
	"context"
	"io"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// A fileDiff compares the stored verdicts of two runs on one input.
type fileDiff struct {
	differ *differ
	in     *audit.Input
	comparison
}

func (f *fileDiff) AddToTotal() { f.differ.total.add(&f.comparison) }

func (f *fileDiff) Search(ctx context.Context) (err error) {
	defer f.Close()
	f.earlier, err = f.differ.side(0, f.in).openVerdicts(ctx)
	if err != nil {
		return err
	}
	later, err := f.differ.side(1, f.in).openVerdicts(ctx)
	if err != nil {
		return err
	}
	defer later.Close()

	domains := f.differ.domains.take()
	defer f.differ.domains.giveBack(domains)
	for {
		err := later.Next()
		if err == io.EOF {
			return f.CheckEnd(f.in)
		}
		if err != nil {
			return f.brokenVerdicts(err)
		}
		if err := f.compareRow(ctx, later, domains); err != nil {
			return err
		}
	}
}

func (f *fileDiff) compareRow(ctx context.Context, later *sources.Cursor, domains domainWriter) error {
	keeps := rundir.IsTrue(later.Text(keepColumn))
	differs, err := f.next(keeps)
	if err != nil || !differs {
		return err
	}

	urls, err := f.input.urlsAt(ctx, f.earlier.Row)
	if err != nil {
		return err
	}
	if err := domains.add(ctx, urls, changeTo(keeps)); err != nil {
		return err
	}
	return f.note(ctx, groundsOf(later), keeps, urls)
}

// A Side is one run's verdicts on one input.
type Side struct {
	Dir      rundir.Dir
	Settings *rundir.Settings
	Input    *audit.Input
	// Sums are those of the run's outputs, by path.
	Sums map[string]storage.Sum
}

// The columns of openVerdicts.
const (
	keepColumn = iota
	reasonColumn
	decidedByColumn
)

// openVerdicts fails unless the file has the checksum that its run's manifest gives.
func (s Side) openVerdicts(ctx context.Context) (*sources.Cursor, error) {
	file, err := s.Dir.CheckedOutput(ctx, rundir.OutputPath(s.Input, sinks.Verdicts), s.Sums)
	if err != nil {
		return nil, err
	}
	prefix := s.Settings.ColumnPrefix
	rows, err := sources.NewCursor(ctx, file, prefix+"keep", prefix+"reason", prefix+"decided_by")
	if err != nil {
		return nil, errs.InFile(file.Name, err)
	}
	return rows, nil
}
