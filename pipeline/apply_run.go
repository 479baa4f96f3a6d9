package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/robotsieve/robotsieve/internal/hint"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
)

// A decidedRun is a whole run, whose verdict files are those that its manifest lists.
type decidedRun struct {
	folder
	identity AppliedRun
	manifest *Manifest
	verdicts []*sources.File // as manifest.Inputs, each in the version that was checked
}

func openDecidedRun(ctx context.Context, f folder, workers int) (*decidedRun, error) {
	m, raw, err := read[Manifest](ctx, f, manifestPath)
	if err != nil {
		return nil, err
	}
	if m == nil || m.Job == "" {
		return nil, hint.Errorf("%s has no run's %s, so it is no whole run: check %s, "+
			"or finish the run, with %s for a sharded one", f, manifestPath, hint.From, hint.Report)
	}
	if !slices.Contains(m.Settings.Write, sinks.Verdicts) {
		return nil, hint.Errorf("%s has no verdicts: run its job again with verdicts in %s", f, hint.Write)
	}

	r := &decidedRun{
		folder:   f,
		manifest: m,
		verdicts: make([]*sources.File, len(m.Inputs)),
		identity: AppliedRun{
			Folder:         storage.Absolute(f.dir),
			Job:            m.Job,
			ManifestSHA256: storage.SumOf(raw).SHA256,
		},
	}
	sums := map[string]storage.Sum{}
	for _, output := range m.Outputs {
		sums[output.Path] = output.Sum
	}
	err = ordered.Each(ctx, len(m.Inputs), 2*workers, func(ctx context.Context, i int) (err error) {
		rel := outputPath(&m.Inputs[i], sinks.Verdicts)
		r.verdicts[i], err = r.checkedFile(ctx, rel, sums[rel])
		return err
	})
	return r, err
}

func (r *decidedRun) checkedFile(ctx context.Context, rel string, listed storage.Sum) (*sources.File, error) {
	file, err := r.tableAt(ctx, rel)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, r.spoiled(rel, "is missing")
	}
	if err != nil {
		return nil, err
	}

	stream := r.store.Open(ctx, file.Info)
	defer stream.Close()
	summer := storage.NewSummer(io.Discard)
	if _, err := io.Copy(summer, stream); err != nil {
		return nil, err
	}
	if summer.Sum() != listed {
		return nil, r.spoiled(rel, "is not the file that "+manifestPath+" lists")
	}
	return file, nil
}

func (r *decidedRun) spoiled(rel, how string) error {
	return hint.Errorf("%s %s: restore it or run the job again, and check the run with %s", r.at(rel), how, hint.Verify)
}

func (r *decidedRun) keepColumn() string { return r.manifest.Settings.ColumnPrefix + "keep" }

// checkCounts holds what was read of an input's verdicts against the manifest.
func (r *decidedRun) checkCounts(i int, rows, kept int64) error {
	in := &r.manifest.Inputs[i]
	if rows == decidedRows(in) && kept == in.Rows.Kept {
		return nil
	}
	const how = "keeps %d of %d rows, where " + manifestPath + " gives %d of %d"
	return r.spoiled(r.verdicts[i].Rel, fmt.Sprintf(how, kept, rows, in.Rows.Kept, decidedRows(in)))
}
